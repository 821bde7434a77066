//! The append-only view: rows are handed out once, as soon as they can no longer change.

use ratatui::text::Line;

use super::Transcript;
use super::cell::Cell;
use super::sheet::Place;
use crate::theme::Theme;

impl Transcript {
    /// The rows that have become final since the last call.
    pub fn take_settled(&mut self, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        self.prepare(width, theme, true);
        let mut lines = Vec::new();
        while self.appended < self.sheet.end() {
            let Place { cell, row } = self.appended;
            let is_open = self.sheet.cells()[cell].is_live() || self.open_lookups == Some(cell);
            let end = if is_open { self.sheet.settled_height(cell) } else { usize::MAX };
            lines.extend(self.sheet.rows_of(cell, row..end).into_iter().map(|(_, row)| row.line));
            if is_open {
                self.appended.row = row.max(end);
                break;
            }
            self.appended = Place { cell: cell + 1, row: 0 };
        }
        lines
    }

    /// Rows in scrollback cannot unfold, so the last prompt and what followed it are handed out again.
    pub(crate) fn repeat_last_exchange(&mut self) {
        let prompt = self.sheet.cells().iter().rposition(|cell| matches!(cell, Cell::Prompt(_)));
        if self.sheet.look().is_scrollback && self.appended.cell > prompt.map_or(0, |cell| cell + 1) {
            self.appended = Place { cell: prompt.unwrap_or(0), row: 0 };
        }
    }

    /// The rows that [`take_settled`](Self::take_settled) has not handed out.
    pub fn unsettled(&mut self, width: u16, theme: &Theme) -> Vec<Line<'static>> {
        self.prepare(width, theme, true);
        self.sheet.rows(self.appended).map(|(_, row)| row.line).collect()
    }
}
