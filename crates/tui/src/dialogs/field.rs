//! One line of text input.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_segmentation::UnicodeSegmentation;

use crate::dialogs::press::Press;
use crate::text;
use crate::theme::{Theme, Tone};

const PROMPT: &str = "> ";

#[derive(Default)]
pub(crate) struct Field {
    text: String,
    cursor: usize,
    is_hidden: bool,
}

impl Field {
    /// Shows a dot for each character.
    pub(crate) fn hidden() -> Self {
        Self { is_hidden: true, ..Self::default() }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Returns whether the text changed.
    pub(crate) fn key(&mut self, key: KeyEvent) -> bool {
        let (cursor, length) = (self.cursor, self.text.len());
        let (before, after) = self.text.split_at(cursor);
        let left = cursor - before.graphemes(true).next_back().map_or(0, str::len);
        let right = cursor + after.graphemes(true).next().map_or(0, str::len);
        match key.into() {
            Press::Char(c) => self.paste(c.encode_utf8(&mut [0; 4])),
            Press::Key(KeyCode::Left) | Press::Control('b') => self.cursor = left,
            Press::Key(KeyCode::Right) | Press::Control('f') => self.cursor = right,
            Press::Key(KeyCode::Home) | Press::Control('a') => self.cursor = 0,
            Press::Key(KeyCode::End) | Press::Control('e') => self.cursor = length,
            Press::Key(KeyCode::Backspace) | Press::Control('h') => self.remove(left..cursor),
            Press::Key(KeyCode::Delete) => self.remove(cursor..right),
            Press::Control('w') => self.remove(before.trim_end().rfind(' ').map_or(0, |space| space + 1)..cursor),
            Press::Control('u') => self.remove(0..cursor),
            Press::Control('k') => self.remove(cursor..length),
            _ => {}
        }
        self.text.len() != length
    }

    pub(crate) fn paste(&mut self, text: &str) {
        let text = text::inert(&text.replace(['\r', '\n', '\t'], " ")).into_owned();
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    /// Scrolls sideways to keep the cursor in view, and returns where that is.
    pub(crate) fn render(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Position {
        let room = usize::from(area.width).saturating_sub(PROMPT.len() + 1);
        let shown = |grapheme| if self.is_hidden { "•" } else { grapheme };
        let (before, after) = self.text.split_at(self.cursor);
        let (mut visible, mut column) = (Vec::new(), 0);
        for grapheme in before.graphemes(true).rev().map(shown) {
            let cells = usize::from(grapheme.cell_width());
            if column + cells > room {
                break;
            }
            column += cells;
            visible.push(grapheme);
        }
        visible.reverse();
        visible.extend(after.graphemes(true).map(shown).take(room));
        Line::from(vec![Span::styled(PROMPT, theme.style(Tone::Accent)), visible.concat().into()]).render(area, buffer);
        Position::new(area.x + ((PROMPT.len() + column) as u16).min(area.width.saturating_sub(1)), area.y)
    }

    fn remove(&mut self, range: Range<usize>) {
        self.cursor = range.start;
        self.text.drain(range);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_follows_halfwidth_kana_as_they_are_drawn() {
        let (mut field, area) = (Field::default(), Rect::new(0, 0, 20, 1));
        field.paste("ｶﾞｲﾄﾞ.");
        let mut buffer = Buffer::empty(area);
        let cursor = field.render(area, &mut buffer, &Theme::default());
        assert_eq!(buffer[(cursor.x - 1, 0)].symbol(), ".");
    }
}
