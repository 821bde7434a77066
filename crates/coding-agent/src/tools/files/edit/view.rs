//! A file's text as a model would quote it, with the way back to the real bytes.

use std::iter;

use memchr::{memchr, memchr_iter, memmem, memrchr};

/// Which differences a match ignores.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold {
    /// Only the kind of line ending.
    Exact,
    /// Also trailing blanks and the typographic forms of quotes, dashes and spaces.
    Loose,
}

impl Fold {
    pub(super) fn apply(self, text: &str) -> String {
        self.units(text).map(|(_, folded)| folded).collect()
    }

    /// Splits text into the pieces that each fold to one character.
    pub(super) fn units(self, mut text: &str) -> impl Iterator<Item = (&str, char)> {
        // Remembering the rest of a run of blanks keeps a long run from being measured again at each step.
        let mut blanks = 0;
        iter::from_fn(move || {
            let first = text.chars().next()?;
            if self == Self::Loose && blanks == 0 {
                blanks = text.len() - text.trim_start_matches(|c| c == '\t' || plain(c) == ' ').len();
            }
            let (len, folded) = match text.as_bytes()[blanks..] {
                [b'\r', b'\n', ..] => (blanks + 2, '\n'),
                [b'\r' | b'\n', ..] => (blanks + 1, '\n'),
                _ => (first.len_utf8(), if self == Self::Loose { plain(first) } else { first }),
            };
            let unit;
            (unit, text) = text.split_at(len);
            blanks = blanks.saturating_sub(len);
            Some((unit, folded))
        })
    }
}

fn plain(c: char) -> char {
    match c {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    }
}

pub(super) struct View<'a> {
    pub fold: Fold,
    /// Folded, with U+FFFD for legacy bytes just as `read` shows them.
    pub text: String,
    source: &'a [u8],
    /// Offsets in `text` and in `source`, at each point where the distance between them changes.
    anchors: Vec<(usize, usize)>,
}

impl<'a> View<'a> {
    pub(super) fn new(source: &'a [u8], fold: Fold) -> Self {
        let (mut text, mut anchors, mut offset) = (String::with_capacity(source.len()), vec![(0, 0)], 0);
        let mut push = |len: usize, folded: char| {
            text.push(folded);
            offset += len;
            if len != folded.len_utf8() {
                anchors.push((text.len(), offset));
            }
        };
        for chunk in source.utf8_chunks() {
            fold.units(chunk.valid()).for_each(|(unit, folded)| push(unit.len(), folded));
            if !chunk.invalid().is_empty() {
                push(chunk.invalid().len(), char::REPLACEMENT_CHARACTER);
            }
        }
        Self { fold, text, source, anchors }
    }

    /// Where `needle` starts, counting occurrences that overlap.
    pub(super) fn occurrences(&self, needle: &str) -> impl Iterator<Item = usize> {
        let finder = memmem::Finder::new(needle);
        let mut from = 0;
        iter::from_fn(move || {
            let start = from + finder.find(&self.text.as_bytes()[from..])?;
            from = start + 1;
            Some(start)
        })
    }

    pub(super) fn source_offset(&self, at: usize) -> usize {
        let (in_text, in_source) = self.anchors[self.anchors.partition_point(|anchor| anchor.0 <= at) - 1];
        in_source + (at - in_text)
    }

    /// Counted as `read` and `grep` count, for which a lone CR ends no line.
    pub(super) fn line_number(&self, at: usize) -> usize {
        1 + memchr_iter(b'\n', &self.source[..self.source_offset(at)]).count()
    }

    /// The real ending of the line that holds `at`, or of the one before if it has none.
    pub(super) fn line_ending(&self, at: usize) -> &'static str {
        let (before, after) = self.text.as_bytes().split_at(at);
        let Some(end) = memchr(b'\n', after).map(|len| at + len).or_else(|| memrchr(b'\n', before)) else {
            return "\n";
        };
        match self.source[..self.source_offset(end + 1)] {
            [.., b'\r', b'\n'] => "\r\n",
            [.., b'\r'] => "\r",
            _ => "\n",
        }
    }

    /// The real text of the line that holds `at`, and the place of `at` in it.
    pub(super) fn line(&self, at: usize) -> (String, usize) {
        let (before, after) = self.source.split_at(self.source_offset(at));
        let ends_line = |byte: &u8| matches!(byte, b'\r' | b'\n');
        let before = String::from_utf8_lossy(before.rsplit(ends_line).next().unwrap_or_default());
        let after = String::from_utf8_lossy(after.split(ends_line).next().unwrap_or_default());
        (format!("{before}{after}"), before.len())
    }
}
