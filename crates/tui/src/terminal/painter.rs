//! Turns frames into bytes. Only rows that have changed are written, each as a whole, so that a terminal that
//! disagrees about a character's width spoils no more than the rest of its row.

use std::fmt::Write;

use coding_agent::config::TuiMode;
use crossterm::Command;
use crossterm::style::SetStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Line;

use crate::terminal::graphics::Graphics;
use crate::text::inert;

/// Holds the picture, hides the cursor, and stops a row that is too wide from wrapping.
const BEGIN: &str = "\x1b[?2026h\x1b[?25l\x1b[?7l";
const END: &str = "\x1b[?7h\x1b[?2026l";

pub(crate) struct Frame {
    /// Final rows, which go above the frame and so into scrollback.
    pub settled: Vec<Line<'static>>,
    pub buffer: Buffer,
    pub cursor: Option<Position>,
}

pub(crate) struct Painter {
    mode: TuiMode,
    /// What is on screen, with the cells that each row takes.
    rows: Vec<(String, usize)>,
    cursor: Position,
}

impl Painter {
    pub(crate) fn new(mode: TuiMode) -> Self {
        Self { mode, rows: Vec::new(), cursor: Position::ORIGIN }
    }

    pub(crate) fn paint(&mut self, frame: &Frame, graphics: &Graphics) -> String {
        let width = frame.buffer.area.width;
        let rows: Vec<_> =
            frame.buffer.content.chunks(usize::from(width).max(1)).map(|row| encode(row, graphics)).collect();
        let mut out = String::from(BEGIN);
        if !frame.settled.is_empty() {
            out += &self.erase();
            out += &Self::scrollback(&frame.settled, width, graphics);
        }
        if self.mode == TuiMode::Regular && rows.len() < self.rows.len() {
            self.go_to(&mut out, rows.len() as u16);
            out += "\x1b[J";
        }
        for (index, row) in rows.iter().enumerate() {
            if self.rows.get(index) != Some(row) {
                self.go_to(&mut out, index as u16);
                // All of it: tmux would rewrap a row that was erased only in part as if it were still as long.
                out += "\x1b[2K";
                out += &row.0;
            }
        }
        self.rows = rows;
        if let Some(cursor) = frame.cursor {
            self.go_to(&mut out, cursor.y);
            _ = write!(out, "\x1b[{}G\x1b[?25h", cursor.x + 1);
            self.cursor.x = cursor.x;
        }
        out + END
    }

    /// Removes the frame, and leaves the cursor where it began.
    pub(crate) fn erase(&mut self) -> String {
        let mut out = String::new();
        self.go_to(&mut out, 0);
        self.rows.clear();
        // From the second column: tmux copies a screen into scrollback when it is erased from the corner.
        out + "\x1b[2K\x1b[C\x1b[J\r"
    }

    /// The terminal has rewrapped the rows above the cursor to the new width.
    pub(crate) fn resized(&mut self, width: u16) -> String {
        let width = usize::from(width).max(1);
        let above = self.rows.iter().take(self.cursor.y.into()).map(|(_, cells)| cells.div_ceil(width).max(1));
        self.cursor.y = (above.sum::<usize>() + usize::from(self.cursor.x) / width) as u16;
        self.erase()
    }

    pub(crate) fn scrollback(lines: &[Line<'static>], width: u16, graphics: &Graphics) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, 1));
        let rows = lines.iter().map(|line| {
            buffer.reset();
            buffer.set_line(0, 0, line, width);
            encode(&buffer.content, graphics).0 + "\r\n"
        });
        rows.collect()
    }

    fn go_to(&mut self, out: &mut String, row: u16) {
        match (self.mode, self.cursor.y.checked_sub(row)) {
            (TuiMode::Fullscreen, _) => _ = write!(out, "\x1b[{};1H", row + 1),
            (_, Some(0)) => out.push('\r'),
            (_, Some(up)) => _ = write!(out, "\r\x1b[{up}A"),
            // Only a line feed scrolls at the bottom of the screen.
            (_, None) => *out += &"\r\n".repeat((row - self.cursor.y).into()),
        }
        self.cursor = Position::new(0, row);
    }
}

/// A row without its trailing blanks, and the cells that it takes. Whatever is drawn passes the filter here.
fn encode(cells: &[Cell], graphics: &Graphics) -> (String, usize) {
    let is_blank = |cell: &Cell| cell.bg == Color::Reset && cell.modifier.is_empty() && cell.symbol() == " ";
    let length = cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
    let (mut text, mut style, mut column) = (String::with_capacity(length + 16), Style::new(), 0);
    let chosen = |colour| Some(colour).filter(|colour| *colour != Color::Reset);
    while let Some(cell) = cells[..length].get(column) {
        if let Some(strip) = graphics.strip(cell) {
            // Terminals differ in where an image leaves the cursor. With room made below, none scrolls.
            _ = write!(text, "\x1b[0m\n\n\x1b[2A\x1b[{}G\x1b7{strip}\x1b8", column + 1);
            let end =
                cells[column..length].iter().position(|other| other != cell).map_or(length, |count| column + count);
            _ = write!(text, "\x1b[{}G", end + 1);
            (style, column) = (Style::new(), end);
            continue;
        }
        let wanted = Style { fg: chosen(cell.fg), bg: chosen(cell.bg), add_modifier: cell.modifier, ..Style::new() };
        if wanted != style {
            text += "\x1b[0m";
            _ = SetStyle(wanted.into_crossterm()).write_ansi(&mut text);
            style = wanted;
        }
        column += match cell.symbol() {
            plain if matches!(plain.as_bytes(), [b' '..=b'~']) => {
                text += plain;
                1
            }
            symbol => {
                text += &inert(symbol).replace(['\n', '\t'], " ");
                crate::cells::width(symbol).max(1)
            }
        };
    }
    text += if style == Style::new() { "" } else { "\x1b[0m" };
    (text, column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_halfwidth_mark_neither_leaves_a_gap_nor_hides_what_follows() {
        let mut buffer = Buffer::empty(Rect::new(0, 0, 10, 1));
        crate::cells::draw(&Line::from(vec!["ｶﾞｲﾄﾞ".into(), "ab".into()]), buffer.area, &mut buffer);
        assert_eq!(encode(&buffer.content, &Graphics::default()), ("ｶﾞｲﾄﾞab".into(), 7));
    }
}
