//! Makes outside text safe to show: whatever a model, a tool or a file name holds, it stays text.

use std::borrow::Cow;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

/// Replaces every control character but newline and tab with a visible sign, and CRLF with a newline.
pub fn inert(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() && c != '\n' && c != '\t' || reorders(c);
    if !text.contains(acts) {
        return text.into();
    }
    let picture =
        |c: char| char::from_u32(0x2400 + c as u32).filter(|_| c < ' ').unwrap_or(char::REPLACEMENT_CHARACTER);
    text.replace("\r\n", "\n").chars().map(|c| if acts(c) { picture(c) } else { c }).collect()
}

/// One inert line of at most `columns` cells.
pub fn line(text: &str, columns: usize) -> String {
    let mut line = String::new();
    let mut used = 0;
    let words = inert(&text[..text.floor_char_boundary(columns * 8)]).split_whitespace().collect::<Vec<_>>().join(" ");
    // The characters of an emoji do not add up to its width.
    for grapheme in words.graphemes(true) {
        used += usize::from(grapheme.cell_width());
        if used >= columns {
            line.push('…');
            break;
        }
        line.push_str(grapheme);
    }
    line
}

/// Overrides of the text's direction, which can make a command read as another.
fn reorders(c: char) -> bool {
    matches!(c, '\u{202d}' | '\u{202e}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_visible() {
        assert_eq!(inert("a\x1b[2J\x07\u{9b}\r\n\tb\r"), "a␛[2J␇\u{fffd}\n\tb␍");
    }

    #[test]
    fn a_line_is_measured_in_cells() {
        assert_eq!(line("漢字\n漢字 more", 8), "漢字 漢…");
        assert_eq!(line("⚠️⚠️⚠️⚠️", 6), "⚠️⚠️…");
        assert_eq!(line("👨‍👩‍👧 ok", 6), "👨‍👩‍👧 ok");
    }
}
