//! Narrows a match to the bytes that really change.
//!
//! Whatever `oldText` and `newText` share stays as the file has it: its line endings, quotes and legacy bytes.

use std::ops::Range;

use super::diff;
use super::view::View;

/// Bytes of the file, and what takes their place.
pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

/// The one place in a view that `old` folds to. Lines of `old` and `new` end in LF.
pub(super) struct Match<'a> {
    pub view: &'a View<'a>,
    pub range: Range<usize>,
    pub old: String,
    pub new: String,
}

impl Match<'_> {
    pub(super) fn source(&self) -> Range<usize> {
        self.view.source_offset(self.range.start)..self.view.source_offset(self.range.end)
    }

    pub(super) fn splices(&self) -> Vec<Splice> {
        let [old, new] = [&self.old, &self.new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let (mut splices, mut at) = (Vec::new(), self.range.start);
        for op in diff::lines(&old, &new) {
            let (old, new) = (&old[op.old_range()], &new[op.new_range()]);
            // Changed lines are paired off, so that each keeps its own ending. The surplus goes as one piece.
            let paired = old.len().min(new.len());
            let surplus = [old[paired..].concat(), new[paired..].concat()];
            for (old, new) in old.iter().copied().zip(new.iter().copied()).chain([(&*surplus[0], &*surplus[1])]) {
                let [old, new] = [old, new].map(|text| self.view.fold.units(text).collect::<Vec<_>>());
                if old != new {
                    splices.push(self.narrow(at, &old, &new));
                }
                at += folded_len(&old);
            }
        }
        splices
    }

    /// Turns `old`, which starts at `at` in the view, into `new`, sparing their common start and end.
    fn narrow(&self, at: usize, old: &[(&str, char)], new: &[(&str, char)]) -> Splice {
        let prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let suffix = old[prefix..].iter().rev().zip(new[prefix..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (start, end) = (at + folded_len(&old[..prefix]), at + folded_len(&old[..old.len() - suffix]));
        let mut text: String = new[prefix..new.len() - suffix].iter().map(|(unit, _)| *unit).collect();
        if text.contains('\n') {
            // Lines added at the end of the match belong with its last line, not with the one after.
            text = text.replace('\n', self.view.line_ending(start.min(self.range.end - 1)));
        }
        Splice { range: self.view.source_offset(start)..self.view.source_offset(end), text }
    }
}

fn folded_len(units: &[(&str, char)]) -> usize {
    units.iter().map(|(_, folded)| folded.len_utf8()).sum()
}

/// The `region` of `text` after `splices`, which lie inside it, in order.
pub(super) fn apply(text: &[u8], region: Range<usize>, splices: &[Splice]) -> Vec<u8> {
    let (mut result, mut kept) = (Vec::with_capacity(region.len()), region.start);
    for splice in splices {
        result.extend_from_slice(&text[kept..splice.range.start]);
        result.extend_from_slice(splice.text.as_bytes());
        kept = splice.range.end;
    }
    result.extend_from_slice(&text[kept..region.end]);
    result
}
