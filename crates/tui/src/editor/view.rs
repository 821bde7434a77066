//! Draws the draft, and under it the menu or the search that is open.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::Editor;
use super::layout::glyphs;
use super::search::Search;
use crate::text;
use crate::theme::{Theme, Tone};

const GUTTER: u16 = 2;
const PLACEHOLDER: &str = "Ask anything · / commands · @ files · ! shell";
const SEARCH_LABEL: &str = "  history: ";

/// The rows of the draft that were last drawn.
#[derive(Default)]
pub(super) struct View {
    top: usize,
    pub height: usize,
}

impl Editor {
    /// The rows that the draft and any popup need, up to `available`.
    pub fn height(&mut self, width: u16, available: u16) -> u16 {
        self.prepare(width);
        (self.field.rows(available.into()).len() as u16).saturating_add(self.popup_height()).min(available)
    }

    /// Returns where the terminal's cursor belongs.
    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Position {
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return area.as_position();
        }
        self.prepare(area.width);
        let room = area.height.saturating_sub(self.popup_height()).max(1);
        let draft = Rect { height: self.field.rows(room.into()).len() as u16, ..area };
        let popup = Rect { y: draft.bottom(), height: area.height - draft.height, ..area };
        let mut caret = self.render_draft(draft, buffer, theme);
        if let Some(search) = self.search.as_ref().filter(|_| !popup.is_empty()) {
            caret = render_search(search, popup, buffer, theme);
        } else if let Some(completion) = &self.completion {
            completion.menu.render(popup, buffer, theme);
        }
        Position { x: caret.x.min(area.right() - 1), ..caret }
    }

    fn prepare(&mut self, width: u16) {
        self.collect_matches();
        self.collect_arguments();
        // The last column is kept for the caret.
        self.field.resize(width.saturating_sub(GUTTER + 1).max(1).into());
    }

    fn popup_height(&self) -> u16 {
        match &self.search {
            Some(search) => 1 + search.menu.height(self.menu_rows).max(1),
            None => self.completion.as_ref().map_or(0, |completion| completion.menu.height(self.menu_rows)),
        }
    }

    fn render_draft(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Position {
        let ((row, column), height) = (self.field.place(), usize::from(area.height));
        let top = self.view.top.clamp((row + 1).saturating_sub(height), row);
        let rows = self.field.rows(top + height);
        let top = rows.len() - height;
        let rows = rows[top..].to_vec();
        self.view = View { top, height };

        let (prompt, plain) = if self.is_shell() { (Tone::Warning, Tone::Warning) } else { (Tone::Accent, Tone::Text) };
        for (index, (line, row)) in area.rows().zip(rows).enumerate() {
            let (sign, tone) = match index {
                0 if top == 0 => (">", prompt),
                0 => ("↑", Tone::Dim),
                _ if index + 1 == height && row.next.is_some() => ("↓", Tone::Dim),
                _ => ("", Tone::Dim),
            };
            put(buffer, line, 0, sign, theme.style(tone));
            let mut x = GUTTER.into();
            for glyph in glyphs(self.field.content(), row.start..row.end) {
                put(buffer, line, x, &glyph.shown, theme.style(if glyph.is_chip { Tone::Accent } else { plain }));
                x += glyph.cells;
            }
        }
        if self.is_empty() {
            let hint = text::line(PLACEHOLDER, area.width.saturating_sub(GUTTER).into());
            put(buffer, area, GUTTER.into(), &hint, theme.style(Tone::Dim));
        }
        Position::new(area.x.saturating_add(GUTTER).saturating_add(column as u16), area.y + (row - top) as u16)
    }
}

fn render_search(search: &Search, area: Rect, buffer: &mut Buffer, theme: &Theme) -> Position {
    let query = text::inert(&search.query);
    put(buffer, area, 0, SEARCH_LABEL, theme.style(Tone::Dim));
    put(buffer, area, SEARCH_LABEL.len(), &query, theme.style(Tone::Text));
    let list = Rect { y: area.y + 1, height: area.height - 1, ..area };
    search.menu.render(list, buffer, theme);
    if search.menu.choices.is_empty() {
        put(buffer, list, GUTTER.into(), "no match", theme.style(Tone::Dim));
    }
    Position::new((area.x + SEARCH_LABEL.len() as u16).saturating_add(query.cell_width()), area.y)
}

/// Writes as much as fits on the area's first row, from a column on.
fn put(buffer: &mut Buffer, area: Rect, column: usize, text: &str, style: Style) {
    if column < area.width.into() && area.height > 0 {
        buffer.set_stringn(area.x + column as u16, area.y, text, usize::from(area.width) - column, style);
    }
}
