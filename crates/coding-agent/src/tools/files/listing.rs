//! The first results in path order, whatever order they are found in, in bounded memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use agent::tool::Output;

use super::MAX_OUTPUT_BYTES;

/// Text to show, and how it counts against the limits.
pub(super) struct Row {
    text: String,
    size: Size,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    results: usize,
    bytes: usize,
}

pub(super) struct Listing {
    rows: BTreeMap<PathBuf, Vec<Row>>,
    size: Size,
    limit: usize,
}

impl Row {
    pub(super) fn result(text: String) -> Self {
        Self { size: Size { results: 1, bytes: text.len() + 1 }, text }
    }

    /// Context or a notice, which takes room but is no result.
    pub(super) fn aside(text: String) -> Self {
        Self { size: Size { results: 0, bytes: text.len() + 1 }, text }
    }
}

impl Size {
    pub(super) fn plus(self, row: &Row) -> Self {
        Self { results: self.results + row.size.results, bytes: self.bytes + row.size.bytes }
    }

    fn minus(self, row: &Row) -> Self {
        Self { results: self.results - row.size.results, bytes: self.bytes - row.size.bytes }
    }

    pub(super) fn exceeds(self, limit: usize) -> bool {
        self.results > limit || self.bytes > MAX_OUTPUT_BYTES
    }
}

impl Listing {
    pub(super) fn new(limit: Option<usize>, default: usize) -> Self {
        Self {
            rows: BTreeMap::new(),
            size: Size::default(),
            limit: limit.filter(|&limit| limit > 0).unwrap_or(default),
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    /// False once nothing at or below `path` could be shown.
    pub(super) fn has_room_for(&self, path: &Path) -> bool {
        !self.size.exceeds(self.limit) || self.rows.last_key_value().is_none_or(|(last, _)| path < last)
    }

    pub(super) fn add(&mut self, path: PathBuf, rows: Vec<Row>) {
        self.size = rows.iter().fold(self.size, Size::plus);
        self.rows.entry(path).or_default().extend(rows);
        // What is kept goes just over the limits, as the proof that there is more.
        while let Some(last) = self.rows.last_entry()
            && let without = last.get().iter().fold(self.size, Size::minus)
            && without.exceeds(self.limit)
        {
            last.remove();
            self.size = without;
        }
    }

    /// `plural` names the results, and `narrow` says how to get fewer.
    pub(super) fn finish(self, plural: &str, narrow: &str) -> Output {
        let (mut lines, mut size) = (Vec::new(), Size::default());
        for row in self.rows.into_values().flatten() {
            size = size.plus(&row);
            if size.results > self.limit {
                lines.push(format!("[More than {} {plural}. Raise limit, or {narrow}.]", self.limit));
                break;
            } else if size.bytes > MAX_OUTPUT_BYTES {
                lines.push(format!("[Cut at 50 KB. To see the rest, {narrow}.]"));
                break;
            }
            lines.push(row.text);
        }
        if !size.exceeds(self.limit) && size.results == 0 {
            lines.push(format!("No {plural}."));
        }
        Output::text(lines.join("\n"))
    }
}
