//! Markdown as it streams in.
//!
//! The source is cut into pieces: top-level blocks and list items. Each is laid out alone, and for the last time once
//! the next has begun. Only complete lines decide a cut, so the rows do not depend on how the text arrived.

use std::iter::successors;

use pulldown_cmark::{Event, Tag};

use super::Row;
use super::blocks::{self, Carry};
use super::highlight::{Highlighter, split_last_line};
use crate::theme::Theme;

/// A longer piece is cut regardless, which bounds the work that one push can cause.
const LONGEST_PIECE: usize = 32 << 10;

pub fn markdown(text: &str, width: u16, theme: &Theme) -> Vec<Row> {
    let mut layout = Layout::new(width, theme);
    layout.extend(text);
    layout.rows
}

#[derive(Debug, Clone, Default)]
pub struct Markdown {
    source: String,
    layout: Option<Box<Layout>>,
}

impl Markdown {
    pub fn push(&mut self, delta: &str) {
        self.source.push_str(delta);
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn rows(&mut self, width: u16, theme: &Theme) -> &[Row] {
        self.layout.take_if(|layout| layout.width != width || layout.theme != *theme);
        let layout = self.layout.get_or_insert_with(|| Box::new(Layout::new(width, theme)));
        if layout.seen < self.source.len() {
            layout.extend(&self.source);
        }
        &layout.rows
    }

    /// How many of the rows last returned no further text can change.
    pub fn settled(&self) -> usize {
        self.layout.as_ref().map_or(0, |layout| layout.settled_rows)
    }

    pub fn forget_layout(&mut self) {
        self.layout = None;
    }
}

#[derive(Debug, Clone, Default)]
struct Layout {
    width: u16,
    theme: Theme,
    rows: Vec<Row>,
    seen: usize,
    settled_bytes: usize,
    settled_rows: usize,
    carry: Carry,
    /// Open at the end of the settled source. Its lines settle one by one.
    fence: Option<Fence>,
}

impl Layout {
    fn new(width: u16, theme: &Theme) -> Self {
        Self { width, theme: theme.clone(), ..Self::default() }
    }

    fn extend(&mut self, source: &str) {
        self.rows.truncate(self.settled_rows);
        while let bytes @ 1.. = self.settle(&source[self.settled_bytes..]) {
            self.settled_bytes += bytes;
        }
        (self.seen, self.settled_rows) = (source.len(), self.rows.len());
        let rest = &source[self.settled_bytes..];
        if let Some(fence) = &self.fence {
            self.rows.extend(fence.code.preview(rest, self.width, &self.theme));
        } else {
            let place = self.carry.place;
            self.lay_out(rest.trim_end_matches('\r'));
            self.carry.place = place;
        }
    }

    /// Lays out the piece or line of code that starts `rest` and returns its length, or 0 if it may still change.
    fn settle(&mut self, rest: &str) -> usize {
        let window = &rest[..rest.floor_char_boundary(LONGEST_PIECE)];
        let overflows = window.len() < rest.len();
        let first_line = window.find('\n').map(|at| &window[..=at]);
        if let Some(fence) = &mut self.fence {
            let Some(line) = first_line.or(overflows.then_some(window)) else { return 0 };
            if fence.is_closed_by(line) {
                self.fence = None;
            } else {
                self.rows.extend(fence.code.rows(line.trim_end_matches(['\r', '\n']), self.width, &self.theme));
            }
            return line.len();
        }
        if let Some(line) = first_line {
            if line.trim_ascii().is_empty() {
                return line.len();
            }
            self.fence = Fence::opened_by(line);
            if self.fence.is_some() {
                self.carry = Carry::default();
                blocks::separate(&mut self.rows);
                return line.len();
            }
        }
        // Looking twice as far each time keeps the search in proportion to the piece.
        let lines_within = |bytes| split_last_line(&window[..window.floor_char_boundary(bytes)]).0;
        let mut reaches = successors(Some(128), |&bytes| (bytes < window.len()).then_some(bytes * 2));
        let forced = overflows.then(|| window.rfind('\n').map_or(window.len(), |at| at + 1));
        let Some(end) = reaches.find_map(|bytes| second_piece(lines_within(bytes))).or(forced) else { return 0 };
        self.lay_out(&window[..end]);
        self.carry.listings.clear();
        end
    }

    fn lay_out(&mut self, piece: &str) {
        blocks::lay_out(piece, self.width, &self.theme, &mut self.carry, &mut self.rows);
    }
}

/// Where the second piece begins.
fn second_piece(lines: &str) -> Option<usize> {
    let mut depth = 0;
    blocks::parser(lines).into_offset_iter().find_map(|(event, range)| {
        let begins_piece = depth == 0 || depth == 1 && event == Event::Start(Tag::Item);
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        // A range may begin in the white space of the line before.
        let start = begins_piece.then(|| range.end - lines[range].trim_ascii_start().len())?;
        lines[..start].rfind('\n').map(|at| at + 1)
    })
}

#[derive(Debug, Clone)]
struct Fence {
    marks: String,
    code: Highlighter,
}

impl Fence {
    fn opened_by(line: &str) -> Option<Self> {
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let info = line.trim_start_matches(mark);
        let marks = &line[..line.len() - info.len()];
        (marks.len() >= 3 && (mark == '~' || !info.contains('`')))
            .then(|| Self { marks: marks.into(), code: Highlighter::new(info) })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let marks = line.trim_start_matches(' ');
        line.len() - marks.len() < 4
            && marks.starts_with(&self.marks)
            && marks.trim_start_matches(&self.marks[..1]).trim_ascii().is_empty()
    }
}
