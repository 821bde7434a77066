//! Measures and draws text by the cells that it takes in a terminal.
//!
//! A buffer gives the halfwidth marks `ﾞ` and `ﾟ` a cell each, as terminals do. `unicode-width` gives them none, and
//! ratatui's `Line` goes by that, so it draws the next span over them.

use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use ratatui::text::Line;

/// A control character counts as one cell, like the sign that is shown for it.
pub(crate) fn width(text: &str) -> usize {
    if text.len() == 1 { 1 } else { text.cell_width().into() }
}

/// On the first row of `area`.
pub(crate) fn draw(line: &Line, area: Rect, buffer: &mut Buffer) {
    if let Some(row) = area.intersection(buffer.area).rows().next().filter(|row| !row.is_empty()) {
        buffer.set_style(row, line.style);
        buffer.set_line(row.x, row.y, line, row.width);
    }
}
