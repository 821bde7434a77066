//! Streaming, and what holds for any input.

use fastrand::Rng;
use pirs_tui::render::{Markdown, Row, diff, markdown, plain};
use ratatui::style::Style;

use crate::{THEME, shown};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", "\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "    ", "\t", "word", "two words", "漢字", "👨‍👩‍👧", "e\u{301}",
    "\x1b[2J", "\u{9b}", "# ", "- ", "\n- ", "\n1. ", "> ", "[x] ", "**", "*", "`", "\n```", "```json\n", "~~~", "\"",
    "---", "===", "| a | b |\n", "|-|-:|\n", "|", "[a](b)", "[a]", "\n[a]: b\n", "<div>", "<!--", "-->", "+", "\\",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..40)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
}

#[test]
fn streaming_in_any_pieces_equals_rendering_at_once() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let (text, width) = (text(&mut rng), rng.u16(..50));
        let whole = markdown(&text, width, &THEME);
        let mut stream = Markdown::default();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let delta;
            (delta, rest) = rest.split_at(rest.ceil_char_boundary(rng.usize(1..12)));
            stream.push(delta);
            let rows = stream.rows(width, &THEME).to_vec();
            assert!(whole.starts_with(&rows[..stream.settled()]), "a settled row changed in {text:?}");
        }
        assert_eq!(stream.rows(width, &THEME), whole, "{text:?}");
    }
}

#[test]
fn no_row_is_too_wide_or_holds_a_control_character() {
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let (text, width) = (text(&mut rng), rng.u16(..30));
        let patch = format!("@@ -1,99 +1,99 @@\n-{text}\n+{text}");
        let rows = [markdown(&text, width, &THEME), plain(&text, Style::new(), width), diff(&patch, width, &THEME)];
        for Row { line, .. } in rows.concat() {
            assert!(
                line.width() <= width.into() && !line.iter().any(|span| span.content.contains(char::is_control)),
                "{text:?} {width}"
            );
        }
    }
}

#[test]
fn long_blocks_settle_as_they_grow() {
    for (opening, line, unsettled) in [("```rust\n", "let x = 1;\n", 0), ("", "- item\n", 1), ("", "text\n\n", 2)] {
        let mut stream = Markdown::default();
        stream.push(opening);
        for _ in 0..50 {
            stream.push(line);
            assert!(stream.rows(40, &THEME).len() <= stream.settled() + unsettled, "{line:?}");
        }
    }
}

#[test]
fn even_an_endless_paragraph_settles() {
    let mut stream = Markdown::default();
    stream.push(&"word ".repeat(20_000));
    assert!(stream.rows(80, &THEME).len() < 2 * stream.settled());
}

#[test]
fn a_new_width_lays_out_anew() {
    let mut stream = Markdown::default();
    stream.push("one two\n\nthree\n");
    assert_eq!(shown(stream.rows(20, &THEME)), ["one two", "", "three"]);
    assert_eq!(shown(stream.rows(5, &THEME)), ["one", "two", "", "three"]);
    stream.forget_layout();
    assert_eq!((stream.settled(), stream.source()), (0, "one two\n\nthree\n"));
}
