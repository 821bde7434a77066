//! The fullscreen view: a window on the rows that follows the end until it is scrolled.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::Transcript;
use super::cell::Cell;
use super::selection::{Point, glyphs};
use super::sheet::Place;
use crate::render::Row;
use crate::theme::{Theme, Tone};

const MORE_BELOW: &str = " ↓ more below ";
/// The rows that stay in view when a page is turned.
const PAGE_OVERLAP: u16 = 2;

impl Transcript {
    pub fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let area = area.intersection(buffer.area);
        if area.is_empty() {
            return;
        }
        self.area = area;
        self.prepare(area.width, theme, false);
        self.continue_drag();
        if let Some(top) = self.top {
            self.scroll_to(top);
        }
        let rows = self.visible();
        for ((_, row), y) in rows.iter().zip(area.y..) {
            buffer.set_line(area.x, y, &row.line, area.width);
        }
        if let Some(search) = &self.search {
            for found in search.find(&rows) {
                let emphasis =
                    if search.is_current(&found) { Modifier::BOLD | Modifier::UNDERLINED } else { Modifier::empty() };
                highlight(&rows, &found, theme.style(Tone::Match).add_modifier(emphasis), area, buffer);
            }
        }
        if let Some(selected) = self.selection.as_ref().and_then(|selection| selection.range()) {
            highlight(&rows, &selected, theme.style(Tone::Selection), area, buffer);
        }
        if self.top.is_some() {
            let x = area.x + area.width.saturating_sub(MORE_BELOW.chars().count() as u16);
            let style = Style::reset().patch(theme.style(Tone::Accent));
            buffer.set_stringn(x, area.bottom() - 1, MORE_BELOW, area.width.into(), style);
        }
    }

    /// Moves down by `rows`, or up if it is negative.
    pub fn scroll(&mut self, rows: i32) {
        let (top, distance) = (self.first_visible(), rows.unsigned_abs() as usize);
        let top = if rows < 0 { self.sheet.back(top, distance) } else { self.sheet.forward(top, distance) };
        self.scroll_to(top);
    }

    pub fn page(&mut self, down: bool) {
        let rows = i32::from(self.area.height.saturating_sub(PAGE_OVERLAP).max(1));
        self.scroll(if down { rows } else { -rows });
    }

    pub(crate) fn half_page(&mut self, down: bool) {
        let rows = i32::from((self.area.height / 2).max(1));
        self.scroll(if down { rows } else { -rows });
    }

    pub fn top(&mut self) {
        self.scroll_to(Place::default());
    }

    pub(crate) fn bottom(&mut self) {
        self.top = None;
    }

    pub fn jump_to_prompt(&mut self, forward: bool) {
        let top = self.first_visible();
        let is_prompt = |&cell: &usize| matches!(self.sheet.cells()[cell], Cell::Prompt(_));
        let cell = if forward {
            (top.cell + 1..self.sheet.end().cell).find(is_prompt).unwrap_or(self.sheet.end().cell)
        } else {
            (0..top.cell + usize::from(top.row > 0)).rfind(is_prompt).unwrap_or(0)
        };
        self.scroll_to(Place { cell, row: 0 });
    }

    /// Follows the end again if nothing would be left below.
    pub(super) fn scroll_to(&mut self, top: Place) {
        let below = self.sheet.forward(top, self.area.height.into());
        self.top = (below < self.sheet.end()).then_some(top);
    }

    pub(super) fn visible(&mut self) -> Vec<(Place, Row)> {
        let top = self.first_visible();
        self.sheet.rows(top).take(self.area.height.into()).collect()
    }

    fn first_visible(&mut self) -> Place {
        self.top.unwrap_or_else(|| self.sheet.back(self.sheet.end(), self.area.height.into()))
    }
}

fn highlight(rows: &[(Place, Row)], range: &Range<Point>, style: Style, area: Rect, buffer: &mut Buffer) {
    let lines = rows.iter().zip(area.rows()).filter(|((place, _), _)| (range.start.0..=range.end.0).contains(place));
    for ((place, row), line) in lines {
        for (columns, _) in glyphs(row).filter(|(columns, _)| range.contains(&(*place, columns.start))) {
            let glyph = Rect::new(line.x.saturating_add(columns.start), line.y, columns.len() as u16, 1);
            buffer.set_style(glyph.intersection(line), style);
        }
    }
}
