//! Finds text in the rows as they read: whatever its case, across wraps, and behind folds.

use std::ops::Range;

use super::Transcript;
use super::selection::{Point, reading};
use super::sheet::Place;
use crate::render::Row;

#[derive(Clone)]
pub(super) struct Search {
    query: String,
    /// The bottom of the view when the search began. Each new query starts from here.
    origin: Point,
    current: Option<Point>,
}

impl Search {
    pub(super) fn find(&self, rows: &[(Place, Row)]) -> Vec<Range<Point>> {
        let (mut text, mut points) = (String::new(), Vec::new());
        for (point, glyph) in reading(rows) {
            text.extend(lowercase(glyph));
            points.resize(text.len(), point);
        }
        let range = |(start, found): (usize, &str)| {
            let (place, column) = points[start + found.len() - 1];
            points[start]..(place, column.saturating_add(1))
        };
        text.match_indices(&self.query).map(range).collect()
    }

    pub(super) fn is_current(&self, found: &Range<Point>) -> bool {
        self.current == Some(found.start)
    }

    /// Markup may come between the words of a match, but the source has to hold each of them.
    fn may_match(&self, source: &str) -> bool {
        let source = if source.is_ascii() { source.to_ascii_lowercase() } else { lowercase(source).collect() };
        let mut words = self.query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).peekable();
        if words.peek().is_none() { source.contains(&self.query) } else { words.all(|word| source.contains(word)) }
    }
}

impl Transcript {
    /// Shows the nearest match upward, and says whether there is one. An empty query ends the search.
    pub fn search(&mut self, query: &str) -> bool {
        let origin = self.search.take().map(|search| search.origin);
        if query.is_empty() {
            return false;
        }
        let origin = origin.unwrap_or_else(|| (self.visible().last().map_or(Place::default(), |row| row.0), u16::MAX));
        self.search = Some(Search { query: lowercase(query).collect(), origin, current: None });
        self.next_match(false)
    }

    /// Shows the next match further down or up, going round at the ends.
    pub fn next_match(&mut self, forward: bool) -> bool {
        let Some(search) = self.search.clone() else { return false };
        let count = self.sheet.cells().len();
        if count == 0 {
            return false;
        }
        let from = search.current.unwrap_or(search.origin);
        // The first cell comes round again, for the matches on the other side of `from`.
        for step in 0..=count {
            let cell = (from.0.cell + if forward { step } else { count - step }) % count;
            if !search.may_match(&self.sheet.cells()[cell].source()) {
                continue;
            }
            let unfolded = self.sheet.unfold(None);
            let is_ahead = |point: &Point| step > 0 || if forward { *point > from } else { *point < from };
            // Seen from the end, all of the last cell is above, also the rows that unfolding adds.
            let mut points = self.reveal(&search, cell).into_iter();
            let is_wanted = |point: &Point| search.current.is_none() && self.top.is_none() || is_ahead(point);
            if let Some(point) = if forward { points.find(is_wanted) } else { points.rfind(is_wanted) } {
                self.search = Some(Search { current: Some(point), ..search });
                self.bring_into_view(point.0);
                return true;
            }
            self.sheet.unfold(unfolded);
        }
        false
    }

    /// The matches in a cell, which is left unfolded if that shows more of them.
    fn reveal(&mut self, search: &Search, cell: usize) -> Vec<Point> {
        let folded = search.find(&self.sheet.rows_of(cell, 0..usize::MAX));
        self.sheet.unfold(Some(cell));
        let mut found = search.find(&self.sheet.rows_of(cell, 0..usize::MAX));
        if found.len() <= folded.len() {
            self.sheet.unfold(None);
            found = folded;
        }
        found.into_iter().map(|found| found.start).collect()
    }

    fn bring_into_view(&mut self, place: Place) {
        // The last row may be under the hint that there is more.
        if !self.visible().iter().rev().skip(1).any(|(visible, _)| *visible == place) {
            let top = self.sheet.back(place, usize::from(self.area.height / 2));
            self.scroll_to(top);
        }
    }
}

fn lowercase(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}
