//! Shortens a line for quoting.

use std::borrow::Cow;

pub(super) const MAX_LINE_BYTES: usize = 500;

/// The part of `line` around byte `focus`, with `…` wherever something was cut.
pub(super) fn around(line: &str, focus: usize) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let start = line.ceil_char_boundary(focus.saturating_sub(MAX_LINE_BYTES / 4).min(line.len() - MAX_LINE_BYTES));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let mark = |cut| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len())).into()
}
