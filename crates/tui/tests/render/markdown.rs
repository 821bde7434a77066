//! What each kind of markdown looks like, and copies as.

use pirs_tui::render::markdown;
use pirs_tui::theme::Tone;
use ratatui::style::Style;

use crate::{THEME, copied, shown, styled};

#[track_caller]
fn check(source: &str, width: u16, expected: &[&str]) {
    assert_eq!(shown(&markdown(source, width, &THEME)), expected);
}

#[test]
fn marks_become_styles() {
    let rows = markdown("## Title\nsome **bold**, *slanted* and `code`", 40, &THEME);
    assert_eq!(shown(&rows), ["Title", "", "some bold, slanted and code"]);
    assert_eq!(styled(&rows, THEME.style(Tone::Heading)), ["Title"]);
    assert_eq!(styled(&rows, Style::new().bold()), ["bold"]);
    assert_eq!(styled(&rows, Style::new().italic()), ["slanted"]);
    assert_eq!(styled(&rows, THEME.style(Tone::InlineCode)), ["code"]);
}

#[test]
fn no_link_hides_its_target() {
    check("[docs](http://a.test) <http://b.test>", 40, &["docs (http://a.test) http://b.test"]);
    check("[docs][1]\n\nend\n\n[1]: http://a.test", 40, &["[docs][1]", "", "end", "", "[1]: http://a.test"]);
}

#[test]
fn html_is_text() {
    check("<div>\nhi\n</div>\n\na Vec<T> &#27;", 40, &["<div>", "hi", "</div>", "", "a Vec<T> ␛"]);
}

#[test]
fn lists_nest_hang_and_copy_as_written() {
    let source = "1. one two three four\n   - [x] done\n   - [ ] open\n2. next\n\n3. apart\n";
    check(source, 16, &["1. one two three", "   four", "   - [x] done", "   - [ ] open", "2. next", "", "3. apart"]);
    assert_eq!(copied(&markdown(source, 16, &THEME)), source);
    check("1. a\n1. b\n1. c\n\ntext\n\n1. d", 16, &["1. a", "2. b", "3. c", "", "text", "", "1. d"]);
}

#[test]
fn a_list_keeps_its_spacing_with_no_final_newline() {
    check("- one\n- two", 20, &["- one", "- two"]);
    check("- one\n\n- two", 20, &["- one", "", "- two"]);
}

#[test]
fn quotes_have_a_bar_and_rules_span_the_width() {
    check("> one two three\n>\n> four\n\n---", 10, &["│ one two", "│ three", "│ ", "│ four", "", "──────────"]);
}

#[test]
fn a_column_has_room_for_halfwidth_kana_as_they_are_drawn() {
    let rule = "─".repeat(ratatui::buffer::CellWidth::cell_width("ｶﾞｲﾄﾞ").into());
    check("| a |\n|-|\n| ｶﾞｲﾄﾞ |", 40, &["a", &rule, "ｶﾞｲﾄﾞ"]);
}

#[test]
fn tables_align_then_wrap_then_become_records() {
    let table = "| Name | Size | Note |\n|-|-:|-|\n| 漢字 | 1 | short and sweet |\n| b | 200 | ok |";
    check(
        table,
        40,
        &["Name  Size  Note", "────  ────  ───────────────", "漢字     1  short and sweet", "b      200  ok"],
    );
    let rule = "────  ────  ─────────";
    check(table, 21, &["Name  Size  Note", rule, "漢字     1  short and", "            sweet", rule, "b      200  ok"]);
    check(table, 15, &["Name: 漢字", "Size: 1", "Note: short and", "sweet", "", "Name: b", "Size: 200", "Note: ok"]);
}

#[test]
fn code_is_highlighted_and_copies_exactly() {
    let code = "/* a\nb */\nfn main() {\n\n    say(\"hello\", 42);\n}\n";
    let nested: String = code.lines().map(|line| format!("  {line}\n")).collect();
    for source in [format!("```rust\n{code}```"), format!("- ```rust,no_run\n{nested}  ```")] {
        assert_eq!(copied(&markdown(&source, 16, &THEME)), code);
        let rows = markdown(&source, 40, &THEME);
        assert_eq!(styled(&rows, THEME.style(Tone::Comment)), ["/* a", "b */"]);
        assert_eq!(styled(&rows, THEME.style(Tone::Keyword)), ["fn"]);
        assert_eq!(styled(&rows, THEME.style(Tone::String)), ["\"hello\""]);
        assert_eq!(styled(&rows, THEME.style(Tone::Number)), ["42"]);
    }
}

#[test]
fn only_a_matching_fence_closes_code() {
    check("````\n```\n~~~~\n````\nafter", 40, &["  ```", "  ~~~~", "", "after"]);
    check("```unknown\nx\n``", 40, &["  x"]);
}

#[test]
fn absurd_input_keeps_its_text() {
    for prefix in [">", "- ", "*a ", "["] {
        let rows = markdown(&(prefix.repeat(20_000) + " end"), 40, &THEME);
        assert!(copied(&rows).ends_with("end\n") && rows.iter().all(|row| row.line.width() <= 40), "{prefix}");
    }
}
