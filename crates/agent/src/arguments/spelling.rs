//! Which name or choice a model meant by one that the schema does not have.

use serde_json::Value;

/// Other harnesses' names for a required argument, which models bring along. Compared in [`plain`] spelling.
const ALIASES: [(&str, &[&str]); 6] = [
    ("path", &["filepath", "file", "filename"]),
    ("oldtext", &["oldstring", "oldstr", "old"]),
    ("newtext", &["newstring", "newstr", "new"]),
    ("content", &["contents", "filetext", "text"]),
    ("command", &["cmd"]),
    ("pattern", &["query", "regex"]),
];

/// Likewise for the values of an enum.
const SYNONYMS: [(&str, &[&str]); 10] = [
    ("completed", &["done", "complete", "success"]),
    ("blocked", &["failed", "partial"]),
    ("pending", &["todo"]),
    ("inprogress", &["active", "doing"]),
    ("tasks", &["list"]),
    ("result", &["status"]),
    ("followup", &["send"]),
    ("sandbox", &["none", "default", "sandboxed"]),
    ("off", &["none"]),
    ("list", &["read", "show"]),
];

/// The one key that can mean `name`. Aliases count only for a required argument, where a guess beats a failure.
pub(super) fn key_for<'a>(name: &str, is_required: bool, keys: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let aliases = if is_required { &ALIASES[..] } else { &[] };
    only(keys.filter(|key| means(key, name, aliases)))
}

/// The one choice that `given` can mean.
pub(super) fn choice_for<'a>(given: &str, choices: &'a [Value]) -> Option<&'a Value> {
    only(choices.iter().filter(|choice| choice.as_str().is_some_and(|choice| means(given, choice, &SYNONYMS))))
}

fn means(given: &str, wanted: &str, other_words: &[(&str, &[&str])]) -> bool {
    let (given, wanted) = (plain(given), plain(wanted));
    given == wanted || other_words.iter().any(|(word, others)| *word == wanted && others.contains(&given.as_str()))
}

fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    candidates.next().filter(|_| candidates.next().is_none())
}

fn plain(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}
