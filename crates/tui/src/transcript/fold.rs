//! Shortens long text to its first or last rows, and says how much is left out.

use ratatui::text::Span;

use super::cell::Look;
use crate::render::{self, Row};
use crate::theme::Tone;
use crate::words::counted;

pub(super) const INDENT: &str = "  ";
const TAIL_ROWS: usize = 5;

/// The first `limit` rows. Only the lines that can be among them are laid out.
pub(super) fn head<'a>(
    mut lines: impl Iterator<Item = &'a str>,
    limit: usize,
    look: &Look,
    lay_out: impl Fn(&str) -> Vec<Row>,
) -> Vec<Row> {
    let limit = if look.is_expanded { usize::MAX } else { limit };
    let mut rows = lay_out(&lines.by_ref().take(limit).collect::<Vec<_>>().join("\n"));
    let hidden = lines.count() + rows.len().saturating_sub(limit);
    rows.truncate(limit);
    rows.extend(left_out(hidden, "more line", look));
    rows
}

/// The last rows of a program's output, where its verdict is, indented.
pub(super) fn tail(output: &str, look: &Look) -> Vec<Row> {
    let (look, limit) = (look.narrowed(INDENT.len()), if look.is_expanded { usize::MAX } else { TAIL_ROWS });
    let lines: Vec<_> = output.trim_end().lines().collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(limit));
    let mut rows: Vec<_> =
        last.iter().flat_map(|line| render::output(line, look.theme.style(Tone::Dim), look.width())).collect();
    let hidden = earlier.len() + rows.drain(..rows.len().saturating_sub(limit)).count();
    indented([left_out(hidden, "earlier line", &look), rows].concat())
}

pub(super) fn indented(rows: Vec<Row>) -> Vec<Row> {
    hanging(INDENT.into(), rows)
}

/// Puts `label` before the first row, and lines the others up with it.
pub(super) fn hanging(label: Span<'static>, rows: Vec<Row>) -> Vec<Row> {
    let blank = Span::raw(" ".repeat(label.width()));
    let labels = std::iter::once(label).chain(std::iter::repeat(blank));
    rows.into_iter().zip(labels).map(|(row, label)| row.indent(label)).collect()
}

fn left_out(count: usize, noun: &str, look: &Look) -> Vec<Row> {
    match look.keys.expand.as_str() {
        _ if count == 0 => Vec::new(),
        "" => look.plain(Tone::Dim, &format!("… {}", counted(count, noun))),
        key => look.plain(Tone::Dim, &format!("… {} ({key})", counted(count, noun))),
    }
}
