//! Explains a failed match with the file's real lines, so that the next try succeeds.

use std::iter;
use std::ops::Range;

use memchr::memchr_iter;

use super::view::View;
use crate::tools::files::excerpt;

pub(super) const MAX_PLACES: usize = 5;
const MAX_QUOTED_LINES: usize = 40;
/// A file this short is quoted in place of asking for a read.
const MAX_WHOLE_BYTES: usize = 1000;
/// Lines less alike than this would only mislead.
const MIN_LIKENESS: f64 = 0.25;

pub(super) fn ambiguous(view: &View, places: &[usize]) -> String {
    let count = if places.len() > MAX_PLACES { format!("more than {MAX_PLACES}") } else { places.len().to_string() };
    let mut message = format!("occurs {count} times. Add nearby text that makes it unique.");
    for &place in places.iter().take(MAX_PLACES) {
        let line = lines_before(&view.text, place);
        message += &format!("\n\nAt line {}. {}", view.line_number(place), quote(view, line..line + 1, place));
    }
    message
}

pub(super) fn not_found(view: &View, old: &str) -> String {
    let [text, needle] = [&view.text, old].map(|text| text.replace([' ', '\t'], ""));
    let height = old.lines().count();
    if let Some(at) = text.find(&needle).filter(|_| !needle.trim().is_empty()) {
        let first = lines_before(&text, at);
        let (difference, quoted) = (whitespace_difference(view, first, old), quote(view, first..first + height, 0));
        return format!("differs from the file in whitespace{difference}. Copy it exactly.\n\n{quoted}");
    }
    match nearest(&text, &needle, height) {
        Some(first) => format!(
            "was not found. Call edit again, and copy it exactly from the nearest text.\n\n{}",
            quote(view, first..first + height, 0)
        ),
        None if (1..=MAX_WHOLE_BYTES).contains(&view.text.len()) => format!(
            "was not found, nor anything like it. Call edit again with text copied from the file.\n\n{}",
            quote(view, 0..MAX_QUOTED_LINES, 0)
        ),
        None => "was not found, nor anything like it. Read the file and copy the text exactly.".into(),
    }
}

/// Names the first indentation that differs between `old` and the lines from index `first`.
fn whitespace_difference(view: &View, first: usize, old: &str) -> String {
    let mut pairs = line_starts(view).skip(first).zip(old.lines()).enumerate();
    let difference = pairs.find_map(|(index, (start, quoted))| {
        let (real, given) = (indentation(&view.text[start..]), indentation(quoted));
        // A quotation may begin anywhere in its first line.
        let agrees = real == given || quoted.trim().is_empty() || (index == 0 && real.ends_with(given));
        (!agrees).then(|| {
            let line = view.line_number(start);
            format!(": line {line} is indented with {}, but you gave {}", describe(real), describe(given))
        })
    });
    difference.unwrap_or_else(|| ": the spaces or tabs inside a line".into())
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn describe(indentation: &str) -> String {
    let counted = |blank, name| match indentation.matches(blank).count() {
        0 => None,
        1 => Some(format!("1 {name}")),
        count => Some(format!("{count} {name}s")),
    };
    match (counted('\t', "tab"), counted(' ', "space")) {
        (Some(tabs), Some(spaces)) => format!("{tabs} and {spaces}"),
        (tabs, spaces) => tabs.or(spaces).unwrap_or_else(|| "nothing".into()),
    }
}

/// The index of the first of the `height` lines that share the most trigrams with `needle`, for their length.
fn nearest(text: &str, needle: &str, height: usize) -> Option<usize> {
    fn trigrams(line: &str) -> impl Iterator<Item = usize> {
        line.as_bytes().array_windows().map(|&[a, b, c]| u32::from_le_bytes([a, b, c, 0]) as usize)
    }
    let (mut wanted, mut wanted_count) = (vec![false; 1 << 24], 0);
    for trigram in needle.lines().flat_map(trigrams) {
        (wanted[trigram], wanted_count) = (true, wanted_count + 1);
    }
    let score =
        |line| trigrams(line).fold((0, 0), |(hits, all), trigram| (hits + usize::from(wanted[trigram]), all + 1));

    let leaving = iter::repeat_n("", height).chain(text.lines());
    let (mut hits, mut all, mut best, mut best_likeness) = (0, 0, None, MIN_LIKENESS);
    for (index, (entering, leaving)) in text.lines().map(score).zip(leaving.map(score)).enumerate() {
        (hits, all) = (hits + entering.0 - leaving.0, all + entering.1 - leaving.1);
        let likeness = 2.0 * hits.min(wanted_count) as f64 / (all + wanted_count) as f64;
        if likeness > best_likeness {
            (best, best_likeness) = (Some((index + 1).saturating_sub(height)), likeness);
        }
    }
    best
}

/// The lines with these indices and one more each way. Numbers stay outside, so that the text can be copied.
/// A long line is cut around `focus`, if it holds that offset.
fn quote(view: &View, lines: Range<usize>, focus: usize) -> String {
    let window = line_starts(view).take(lines.end + 1).skip(lines.start.saturating_sub(1));
    let starts: Vec<_> = window.take(MAX_QUOTED_LINES).collect();
    let focused = starts.iter().rfind(|&&start| start <= focus);
    let quoted = starts.iter().map(|start| {
        let (line, at) = view.line(if Some(start) == focused { focus } else { *start });
        format!("{}\n", excerpt::around(&line, at))
    });
    let [first, last] = [starts.first(), starts.last()].map(|start| view.line_number(start.copied().unwrap_or(0)));
    format!("Lines {first}-{last}:\n```\n{}```", quoted.collect::<String>())
}

fn line_starts<'a>(view: &'a View) -> impl Iterator<Item = usize> + 'a {
    let after_breaks = memchr_iter(b'\n', view.text.as_bytes()).map(|at| at + 1);
    iter::once(0).chain(after_breaks).filter(|&start| start < view.text.len())
}

fn lines_before(text: &str, at: usize) -> usize {
    memchr_iter(b'\n', &text.as_bytes()[..at]).count()
}
