//! The first results in path order, whatever order they are found in, in bounded memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use agent::tool::{Call, Output};

use super::output_bytes;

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
    limit: Size,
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

    pub(super) fn exceeds(self, limit: Self) -> bool {
        self.results > limit.results || self.bytes > limit.bytes
    }
}

impl Listing {
    pub(super) fn new(limit: Option<usize>, default: usize, call: &Call) -> Self {
        Self {
            rows: BTreeMap::new(),
            size: Size::default(),
            limit: Size { results: limit.filter(|&limit| limit > 0).unwrap_or(default), bytes: output_bytes(call) },
        }
    }

    pub(super) fn limit(&self) -> Size {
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
            if size.results > self.limit.results {
                lines.push(format!("[More than {} {plural}. Raise limit, or {narrow}.]", self.limit.results));
                break;
            } else if size.bytes > self.limit.bytes {
                lines.push(format!("[Cut at {} KB. To see the rest, {narrow}.]", self.limit.bytes >> 10));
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
