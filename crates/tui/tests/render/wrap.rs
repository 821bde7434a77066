//! Wrapping, and plain text.

use pirs_tui::render::{output, plain, wrap};
use ratatui::style::Style;

use crate::{copied, shown};

#[test]
fn rows_break_between_words_then_between_graphemes() {
    assert_eq!(shown(&wrap("one two three abcdefghij".into(), 7)), ["one two", "three", "abcdefg", "hij"]);
    assert_eq!(shown(&wrap("ab漢字e\u{301}👨‍👩‍👧".into(), 3)), ["ab", "漢", "字e\u{301}", "👨‍👩‍👧"]);
    assert_eq!(shown(&wrap("漢a".into(), 1)), ["…", "a"]);
}

#[test]
fn copying_undoes_the_wrapping_at_any_width() {
    let text = "    indented  twice   spaced 漢字 漢字 and-a-very-long-word \n\nend\n";
    for width in 2..70 {
        assert_eq!(copied(&plain(text, Style::new(), width)), text, "at {width}");
    }
}

#[test]
fn command_output_keeps_its_text_and_loses_its_effects() {
    let printed = "\x1b[1;31mred\x1b[0m\tx\r\n10%\r\x1b[K99%\r\na\x1b[2J\x1b]0;t\x07b";
    assert_eq!(shown(&output(printed, Style::new(), 40)), ["red x", "99%", "a␛[2J␛]0;t␇b"]);
}
