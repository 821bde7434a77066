//! Lays out a unified diff, with line numbers and the changed words marked.

use std::ops::Range;

use ratatui::text::{Line, Span};
use similar::{Algorithm, DiffOp, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use super::{Row, wrap};
use crate::theme::{Theme, Tone};

const BETWEEN_HUNKS: &str = "⋮";
/// Comparing words is quadratic at worst, and a larger change reads as a rewrite anyway.
const MOST_WORDS: usize = 1000;

/// A line of a hunk. A removed line has its old number, and the others their new one.
struct Entry<'a> {
    sign: char,
    number: usize,
    text: &'a str,
}

pub fn diff(patch: &str, width: u16, theme: &Theme) -> Vec<Row> {
    let hunks = hunks(patch);
    let digits = hunks.iter().flatten().map(|entry| entry.number).max().unwrap_or(0).to_string().len();
    // On a very narrow screen the numbers give way, and then the signs.
    let gutter = [digits + 3, 2].into_iter().find(|gutter| gutter * 2 <= width.into()).unwrap_or(0);
    let dim = theme.style(Tone::Dim);
    let mut rows = Vec::new();
    for hunk in &hunks {
        if !rows.is_empty() && width > 0 {
            let mark = format!("{BETWEEN_HUNKS:>0$}", gutter.saturating_sub(3));
            rows.push(Row::default().indent(Span::styled(mark, dim)));
        }
        let runs = hunk.chunk_by(|a, b| a.sign == b.sign || (a.sign, b.sign) == ('-', '+'));
        for (entry, line) in runs.flat_map(|run| run.iter().zip(marked(run, theme))) {
            let sign = Span::styled(format!("{} ", entry.sign), line.style);
            for (index, mut row) in wrap(line, width - gutter as u16).into_iter().enumerate() {
                if gutter > 0 {
                    row = row.indent(sign.clone());
                }
                if gutter > 2 {
                    let number = if index == 0 { entry.number.to_string() } else { String::new() };
                    row = row.indent(Span::styled(format!("{number:>digits$} "), dim));
                }
                rows.push(row);
            }
        }
    }
    rows
}

/// The first row of each hunk, among rows from [`diff`].
pub fn hunk_starts(rows: &[Row]) -> Vec<usize> {
    let parts = |row: &Row| row.text().is_empty() && row.line.iter().any(|span| span.content.ends_with(BETWEEN_HUNKS));
    (0..rows.len()).filter(|&at| at == 0 || parts(&rows[at - 1])).collect()
}

/// The counts in a hunk's header tell a removed `-- comment` from the header of the next file.
fn hunks(patch: &str) -> Vec<Vec<Entry<'_>>> {
    let mut hunks = Vec::new();
    let (mut old, mut new) = (0..0, 0..0);
    for line in patch.lines() {
        if let Some(ranges) = header(line) {
            (old, new) = ranges;
            hunks.push(Vec::new());
            continue;
        }
        let mut text = line.chars();
        let sign = text.next().unwrap_or(' ');
        let number = match sign {
            '-' => old.next(),
            '+' => new.next(),
            ' ' => old.next().and(new.next()),
            _ => None,
        };
        if let (Some(number), Some(hunk)) = (number, hunks.last_mut()) {
            hunk.push(Entry { sign, number, text: text.as_str() });
        }
    }
    hunks
}

fn header(line: &str) -> Option<(Range<usize>, Range<usize>)> {
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let start: usize = start.parse().ok()?;
        Some(start..start.checked_add(count.parse().ok()?)?)
    };
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    Some((range(old)?, range(new)?))
}

/// Styles a run of unchanged lines, or of removed lines and those that replace them.
fn marked<'a>(run: &[Entry<'a>], theme: &Theme) -> Vec<Line<'a>> {
    let mut changed = changed_words(run).into_iter();
    let line = |entry: &Entry<'a>| {
        let (tone, mark) = match entry.sign {
            '-' => (Tone::Removed, Tone::RemovedWord),
            '+' => (Tone::Added, Tone::AddedWord),
            _ => (Tone::Text, Tone::Text),
        };
        let words: Vec<_> = words(entry.text).zip(&mut changed).collect();
        let kept: usize = words.iter().filter(|(_, changed)| !changed).map(|(word, _)| word.trim().len()).sum();
        let span = |(word, changed)| Span::styled(word, theme.style(if changed { mark } else { tone }));
        // Marks help only where enough of the line is left to set them off.
        let helps = kept > 0 && kept * 4 >= entry.text.trim().len();
        let line: Line = if helps { words.into_iter().map(span).collect() } else { Span::raw(entry.text).into() };
        line.style(theme.style(tone))
    };
    run.iter().map(line).collect()
}

/// Whether each word of a run changed. Empty if they were not compared.
fn changed_words(run: &[Entry]) -> Vec<bool> {
    let side = |sign| -> Vec<_> {
        run.iter().filter(|entry| entry.sign == sign).flat_map(|entry| words(entry.text)).take(MOST_WORDS).collect()
    };
    let (old, new) = (side('-'), side('+'));
    if ![&old, &new].iter().all(|words| (1..MOST_WORDS).contains(&words.len())) {
        return Vec::new();
    }
    let mut changed = vec![true; old.len() + new.len()];
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            changed[old_index..][..len].fill(false);
            changed[old.len() + new_index..][..len].fill(false);
        }
    }
    changed
}

/// Prose keeps `a.b` together, but in code those are two names.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_word_bounds().flat_map(|word| word.split_inclusive('.'))
}
