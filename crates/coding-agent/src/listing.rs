//! Names in a sentence, and titles in a list, of a bounded length.

const MAX_LISTED: usize = 20;

pub(crate) fn listed(names: &[String]) -> String {
    first_of(names, MAX_LISTED)
}

/// The rest are only counted.
pub(crate) fn first_of(names: &[impl std::borrow::Borrow<str>], limit: usize) -> String {
    match names.split_at_checked(limit) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub(crate) fn first_line(text: &str, max_chars: usize) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(max_chars).collect()
}
