//! The cells as one long run of rows, of which only a bounded few are ever laid out.

use std::collections::HashMap;
use std::ops::Range;

use ratatui::text::Span;

use super::cell::{Cell, Look, MARGIN, Voice};
use crate::render::Row;
use crate::terminal::graphics::Graphics;
use crate::theme::Tone;

const MAX_LAID_OUT: usize = 1024;

#[derive(Default)]
pub(super) struct Sheet {
    cells: Vec<Cell>,
    look: Look,
    /// The cells that are laid out, with their rows unless they keep their own.
    laid_out: HashMap<usize, Vec<Row>>,
    /// The cell that a search has opened.
    unfolded: Option<usize>,
    pub graphics: Graphics,
}

/// A row of a cell. The blank row above a cell counts as its first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub cell: usize,
    pub row: usize,
}

/// A place in terms that survive wrapping: the letters before it, and the rows without any since the last.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    cell: usize,
    letters: usize,
    bare_rows: usize,
}

impl Sheet {
    pub(super) fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub(super) fn look(&self) -> &Look {
        &self.look
    }

    pub(super) fn end(&self) -> Place {
        Place { cell: self.cells.len(), row: 0 }
    }

    pub(super) fn push(&mut self, cell: Cell) -> usize {
        self.cells.push(cell);
        self.cells.len() - 1
    }

    /// Hands out a cell to change, and takes its rows to be out of date.
    pub(super) fn edit(&mut self, cell: usize) -> &mut Cell {
        self.laid_out.entry(cell).and_modify(Vec::clear);
        &mut self.cells[cell]
    }

    pub(super) fn set_look(&mut self, look: Look) {
        self.look = look;
        self.forget(|_| true);
    }

    /// Opens one cell, folds the one that was open, and returns it.
    pub(super) fn unfold(&mut self, cell: Option<usize>) -> Option<usize> {
        let before = std::mem::replace(&mut self.unfolded, cell);
        for cell in before.into_iter().chain(cell) {
            self.edit(cell);
        }
        before
    }

    pub(super) fn height(&mut self, cell: usize) -> usize {
        match self.body(cell).len() {
            0 => 0,
            rows => rows + self.gap(cell),
        }
    }

    /// How many rows of a live cell will never change.
    pub(super) fn settled_height(&mut self, cell: usize) -> usize {
        let (height, keeps_rows) = (self.height(cell), self.keeps_rows(cell));
        match &self.cells[cell] {
            Cell::Prose(prose) if keeps_rows => height.min(self.gap(cell) + prose.markdown.settled()),
            _ => 0,
        }
    }

    /// The rows from `start` on, as they are drawn.
    pub(super) fn rows(&mut self, start: Place) -> impl Iterator<Item = (Place, Row)> {
        let mut next = start;
        std::iter::from_fn(move || {
            let place = self.forward(next, 0);
            next = Place { row: place.row + 1, ..place };
            (place < self.end()).then(|| (place, self.row(place)))
        })
    }

    pub(super) fn rows_of(&mut self, cell: usize, rows: Range<usize>) -> Vec<(Place, Row)> {
        let places = (rows.start..rows.end.min(self.height(cell))).map(|row| Place { cell, row });
        places.map(|place| (place, self.row(place))).collect()
    }

    /// The row that is `rows` further down, or the end.
    pub(super) fn forward(&mut self, from: Place, mut rows: usize) -> Place {
        let mut start = from.row;
        for cell in from.cell..self.cells.len() {
            let left = self.height(cell).saturating_sub(start);
            if rows < left {
                return Place { cell, row: start + rows };
            }
            (rows, start) = (rows - left, 0);
        }
        self.end()
    }

    /// The row that is `rows` further up, or the start.
    pub(super) fn back(&mut self, mut from: Place, mut rows: usize) -> Place {
        while rows > from.row && from.cell > 0 {
            rows -= from.row;
            from = Place { cell: from.cell - 1, row: self.height(from.cell - 1) };
        }
        Place { row: from.row.saturating_sub(rows), ..from }
    }

    pub(super) fn bookmark(&mut self, Place { cell, row }: Place) -> Bookmark {
        let rows = if row == 0 { Vec::new() } else { self.rows_of(cell, 0..row) };
        let counts = rows.iter().map(|(_, row)| letters(row));
        Bookmark {
            cell,
            letters: counts.clone().sum(),
            bare_rows: counts.rev().take_while(|&count| count == 0).count(),
        }
    }

    pub(super) fn locate(&mut self, mut mark: Bookmark) -> Place {
        let mut place = Place { cell: mark.cell, row: 0 };
        while mark.letters + mark.bare_rows > 0 && place.row < self.height(place.cell) {
            match letters(&self.row(place)) {
                count if count > mark.letters => break,
                _ if mark.letters == 0 => mark.bare_rows -= 1,
                count => mark.letters -= count,
            }
            place.row += 1;
        }
        place
    }

    fn row(&mut self, Place { cell, row }: Place) -> Row {
        let Some(index) = row.checked_sub(self.gap(cell)) else { return Row::default() };
        let mut row = self.body(cell)[index].clone();
        match &self.cells[cell] {
            Cell::Prompt(_) if index == 0 => return row.indent(self.look.span(Tone::Accent, " > ")),
            Cell::Prose(prose) if prose.voice == Voice::Thinking && self.keeps_rows(cell) => {
                let style = self.look.theme.style(Tone::Thinking);
                row.line.spans.iter_mut().for_each(|span| span.style = span.style.patch(style));
            }
            _ => {}
        }
        row.indent(Span::raw(MARGIN))
    }

    fn gap(&self, cell: usize) -> usize {
        let above = self.cells[..cell].iter().rfind(|above| !matches!(above, Cell::Dropped));
        // What a divider divides from is in scrollback.
        let is_divider = matches!(self.cells[cell], Cell::Divider(_));
        above.map_or(is_divider, |above| !(above.is_step() && self.cells[cell].is_step())).into()
    }

    fn keeps_rows(&self, cell: usize) -> bool {
        let shows_thinking = self.look.shows_thinking || self.unfolded == Some(cell);
        matches!(&self.cells[cell], Cell::Prose(prose) if prose.voice == Voice::Answer || shows_thinking)
    }

    fn body(&mut self, cell: usize) -> &[Row] {
        if self.laid_out.len() >= MAX_LAID_OUT {
            self.forget(|other| other.abs_diff(cell) > MAX_LAID_OUT / 4);
        }
        let keeps_rows = self.keeps_rows(cell);
        let rows = self.laid_out.entry(cell).or_default();
        match (&mut self.cells[cell], keeps_rows) {
            (Cell::Prose(prose), true) => prose.markdown.rows(self.look.width(), &self.look.theme),
            (content, _) => {
                if rows.is_empty() {
                    let is_expanded = self.look.is_expanded || self.unfolded == Some(cell);
                    *rows = content.lay_out(&Look { is_expanded, ..self.look.clone() }, &mut self.graphics);
                }
                rows
            }
        }
    }

    fn forget(&mut self, is_unwanted: impl Fn(usize) -> bool) {
        for (cell, _) in self.laid_out.extract_if(|&cell, _| is_unwanted(cell)) {
            if let Cell::Prose(prose) = &mut self.cells[cell] {
                prose.markdown.forget_layout();
            }
        }
    }
}

fn letters(row: &Row) -> usize {
    super::selection::glyphs(row).filter(|(_, glyph)| glyph.starts_with(char::is_alphanumeric)).count()
}
