//! Wraps the draft into rows, lazily: an edit costs the rows in view, however long the draft is.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::buffer::CellWidth;
use unicode_segmentation::UnicodeSegmentation;

use super::content::{Content, MARK};
use crate::text::inert;

/// A grapheme or a chip, as it is drawn.
pub(super) struct Glyph<'a> {
    pub offset: usize,
    pub shown: Cow<'a, str>,
    pub cells: usize,
    pub is_chip: bool,
}

pub(super) fn glyphs(content: &Content, range: Range<usize>) -> impl Iterator<Item = Glyph<'_>> {
    content.text()[range.clone()].grapheme_indices(true).map(move |(at, grapheme)| {
        let offset = range.start + at;
        let shown = match grapheme {
            MARK => inert(&content.label_at(offset)).replace(['\n', '\t'], " ").into(),
            "\t" => "    ".into(),
            "\n" => "".into(),
            _ => inert(grapheme),
        };
        Glyph { offset, cells: shown.cell_width().into(), shown, is_chip: grapheme == MARK }
    })
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub start: usize,
    pub end: usize,
    /// Where the next row starts: at `end` after a wrap, and one further after a newline.
    pub next: Option<usize>,
}

pub(super) struct Layout {
    width: usize,
    /// The first rows, as far as they have been asked for.
    rows: Vec<Row>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { width: usize::MAX, rows: Vec::new() }
    }
}

impl Layout {
    pub(super) fn resize(&mut self, width: usize) {
        if width != self.width {
            *self = Self { width, rows: Vec::new() };
        }
    }

    pub(super) fn forget_from(&mut self, offset: usize) {
        // Where a row ends depends on the first glyph that overflows it, which may land two rows below.
        self.rows.truncate(self.rows.partition_point(|row| row.start < offset).saturating_sub(3));
    }

    /// The first `count` rows, or all if there are fewer.
    pub(super) fn rows(&mut self, content: &Content, count: usize) -> &[Row] {
        while self.rows.len() < count && self.grow(content) {}
        &self.rows[..count.min(self.rows.len())]
    }

    /// The row and the column of an offset.
    pub(super) fn locate(&mut self, content: &Content, offset: usize) -> (usize, usize) {
        while self.rows.last().is_none_or(|row| row.start <= offset) && self.grow(content) {}
        let row = self.rows.partition_point(|row| row.start <= offset) - 1;
        (row, glyphs(content, self.rows[row].start..offset).map(|glyph| glyph.cells).sum())
    }

    /// The offset nearest to a row and a column.
    pub(super) fn offset(&mut self, content: &Content, row: usize, column: usize) -> usize {
        let rows = self.rows(content, row + 1);
        let row = rows[rows.len() - 1];
        let (mut used, mut last) = (0, row.start);
        for glyph in glyphs(content, row.start..row.end) {
            (used, last) = (used + glyph.cells, glyph.offset);
            if used > column {
                return last;
            }
        }
        // The end of a wrapped row is the start of the next.
        if row.next == Some(row.end) { last } else { row.end }
    }

    fn grow(&mut self, content: &Content) -> bool {
        let start = self.rows.last().map_or(Some(0), |row| row.next);
        self.rows.extend(start.map(|start| self.wrap(content, start)));
        start.is_some()
    }

    fn wrap(&self, content: &Content, start: usize) -> Row {
        let text = content.text();
        let wrapped_at = |end| Row { start, end, next: Some(end) };
        let (mut used, mut word_start, mut follows_gap) = (0, None, false);
        for Glyph { offset, shown, cells, .. } in glyphs(content, start..text.len()) {
            if text[offset..].starts_with('\n') {
                return Row { start, end: offset, next: Some(offset + 1) };
            }
            // Scripts of wide characters have no spaces, and may break anywhere.
            if offset > start && (follows_gap || cells > 1) {
                word_start = Some(offset);
            }
            used += cells;
            if used > self.width && shown == " " {
                // One space may hang in the column that is kept for the caret.
                return wrapped_at(offset + 1);
            } else if used > self.width && offset > start {
                return wrapped_at(word_start.unwrap_or(offset));
            }
            follows_gap = shown == " " || cells > 1;
        }
        Row { start, end: text.len(), next: None }
    }
}
