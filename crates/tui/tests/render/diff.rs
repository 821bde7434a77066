//! Diffs.

use pirs_tui::render::{diff, hunk_starts};
use pirs_tui::theme::Tone;

use crate::{THEME, copied, shown, styled};

const PATCH: &str = "\
--- a/one
+++ b/one
@@ -9,2 +9,2 @@ fn main
 ⋮
-let total = cart.price;
+let total = cart.cost;
--- a/two
+++ b/two
@@ -1 +1 @@
--- comment
+rewritten
\\ No newline at end of file
";

#[test]
fn lines_are_numbered_and_hunks_parted() {
    let rows = diff(PATCH, 40, &THEME);
    let (old, new) = ("10 - let total = cart.price;", "10 + let total = cart.cost;");
    assert_eq!(shown(&rows), [" 9   ⋮", old, new, " ⋮", " 1 - -- comment", " 1 + rewritten"]);
    assert_eq!(hunk_starts(&rows), [0, 4]);
}

#[test]
fn changed_words_are_marked_unless_the_line_was_rewritten() {
    let rows = diff(PATCH, 40, &THEME);
    assert_eq!(styled(&rows, THEME.style(Tone::RemovedWord)), ["price"]);
    assert_eq!(styled(&rows, THEME.style(Tone::AddedWord)), ["cost"]);
}

#[test]
fn numbers_and_signs_are_not_copied() {
    let text = "⋮\nlet total = cart.price;\nlet total = cart.cost;\n\n-- comment\nrewritten\n";
    for width in 1..40 {
        assert_eq!(copied(&diff(PATCH, width, &THEME)), text);
    }
}
