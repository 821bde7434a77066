//! The draft with its caret. Every change goes through here, so each can be undone.

use std::collections::VecDeque;
use std::ops::Range;

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use super::content::{Content, MARK};
use super::layout::{Layout, Row};

const MAX_UNDO_STEPS: usize = 1000;

#[derive(Default)]
pub(super) struct Field {
    content: Content,
    /// Always between graphemes.
    caret: usize,
    layout: Layout,
    undo: VecDeque<Change>,
}

struct Change {
    added: Range<usize>,
    removed: Content,
    caret: usize,
}

impl Field {
    pub(super) fn content(&self) -> &Content {
        &self.content
    }

    pub(super) fn text(&self) -> &str {
        self.content.text()
    }

    pub(super) fn caret(&self) -> usize {
        self.caret
    }

    pub(super) fn move_to(&mut self, offset: usize) {
        let text = self.text();
        let mut cursor = GraphemeCursor::new(offset, text.len(), true);
        self.caret = match cursor.is_boundary(text, 0) {
            Ok(true) => offset,
            _ => cursor.next_boundary(text, 0).ok().flatten().unwrap_or(text.len()),
        };
    }

    /// Leaves the caret after the new content, and returns the old.
    pub(super) fn replace(&mut self, range: Range<usize>, new: impl Into<Content>) -> Content {
        let new = new.into();
        let added = range.start..range.start + new.text().len();
        if range.is_empty() && added.is_empty() {
            return new;
        }
        let (caret, removed) = (self.caret, self.splice(range, new));
        self.move_to(added.end);
        if self.undo.len() == MAX_UNDO_STEPS {
            self.undo.pop_front();
        }
        self.undo.push_back(Change { added, removed: removed.clone(), caret });
        removed
    }

    pub(super) fn replace_all(&mut self, new: Content) -> Content {
        self.replace(0..self.text().len(), new)
    }

    pub(super) fn insert(&mut self, new: impl Into<Content>) {
        self.replace(self.caret..self.caret, new);
    }

    /// Makes the last insertion one step of undo with the insertion that it follows.
    pub(super) fn join_insertions(&mut self) {
        let mut latest = self.undo.iter_mut().rev();
        if let (Some(last), Some(earlier)) = (latest.next(), latest.next())
            && earlier.added.end == last.added.start
        {
            earlier.added.end = last.added.end;
            self.undo.pop_back();
        }
    }

    pub(super) fn undo(&mut self) {
        if let Some(Change { added, removed, caret }) = self.undo.pop_back() {
            self.splice(added, removed);
            self.caret = caret;
        }
    }

    fn splice(&mut self, range: Range<usize>, new: Content) -> Content {
        self.layout.forget_from(range.start);
        self.content.splice(range, new)
    }

    pub(super) fn before(&self) -> &str {
        &self.text()[..self.caret]
    }

    pub(super) fn after(&self) -> &str {
        &self.text()[self.caret..]
    }

    pub(super) fn left(&self) -> usize {
        self.caret - self.before().graphemes(true).next_back().map_or(0, str::len)
    }

    pub(super) fn right(&self) -> usize {
        self.caret + self.after().graphemes(true).next().map_or(0, str::len)
    }

    pub(super) fn word_left(&self) -> usize {
        self.caret - word_length(self.before().graphemes(true).rev())
    }

    pub(super) fn word_right(&self) -> usize {
        self.caret + word_length(self.after().graphemes(true))
    }

    pub(super) fn line_start(&self) -> usize {
        self.before().rfind('\n').map_or(0, |at| at + 1)
    }

    pub(super) fn line_end(&self) -> usize {
        self.caret + self.after().find('\n').unwrap_or(self.after().len())
    }

    pub(super) fn resize(&mut self, width: usize) {
        self.layout.resize(width);
    }

    pub(super) fn rows(&mut self, count: usize) -> &[Row] {
        self.layout.rows(&self.content, count)
    }

    /// The caret's row and column.
    pub(super) fn place(&mut self) -> (usize, usize) {
        self.layout.locate(&self.content, self.caret)
    }

    pub(super) fn move_to_place(&mut self, row: usize, column: usize) {
        self.caret = self.layout.offset(&self.content, row, column);
    }
}

/// In bytes: any spaces, and then one chip, a run of letters or a run of punctuation.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let (mut length, mut in_letters) = (0, None);
    for grapheme in graphemes {
        let is_space = grapheme.starts_with(char::is_whitespace);
        let is_letter = grapheme.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        match in_letters {
            None if grapheme == MARK => return length + MARK.len(),
            None if !is_space => in_letters = Some(is_letter),
            Some(in_letters) if is_space || grapheme == MARK || in_letters != is_letter => break,
            _ => {}
        }
        length += grapheme.len();
    }
    length
}
