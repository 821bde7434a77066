//! Lists and searches sessions, whether they are stored or still only in upstream's files.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::archive::index;
use crate::archive::project::{self, ProjectSessions};
use crate::config::Folders;
use crate::error::Error;
use crate::store::Store;

const SNIPPET_BYTES: usize = 160;
const BYTES_BEFORE_MATCH: usize = 30;

/// The counts are of all branches.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub id: String,
    pub name: Option<String>,
    /// Its start, if it is long.
    pub first_prompt: String,
    pub cwd: String,
    pub created: Timestamp,
    pub modified: Timestamp,
    pub messages: u64,
    pub tokens: u64,
    /// US dollars.
    pub cost: f64,
    /// The part of those two that its workers used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<WorkersShare>,
    /// From a search: one line around a match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkersShare {
    pub tokens: u64,
    pub cost: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Scope {
    /// Every working directory's sessions, and not only this one's.
    pub all: bool,
    pub limit: Option<usize>,
}

/// Newest first.
pub fn list(folders: &Folders, scope: Scope) -> Result<Vec<SessionSummary>, Error> {
    gather(folders, scope, |ProjectSessions { store, .. }| {
        store.summaries(None, scope.limit)?.iter().map(|(_, body)| parse(store, body)).collect()
    })
}

/// The sessions in which each word of `text` was said, or a longer one that begins so. Newest first.
pub fn search(folders: &Folders, text: &str, scope: Scope) -> Result<Vec<SessionSummary>, Error> {
    let words = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    gather(folders, scope, |project @ ProjectSessions { store, .. }| {
        index::catch_up_texts(project)?;
        let hits = words.iter().map(|word| Ok((word, store.places_of(word)?))).collect::<Result<Vec<_>, Error>>()?;
        let Some((word, rarest)) = hits.iter().min_by_key(|(_, places)| places.len()) else { return Ok(Vec::new()) };
        let keys: Vec<_> =
            rarest.keys().copied().filter(|key| hits.iter().all(|(_, places)| places.contains_key(key))).collect();
        let found = store.summaries(Some(&keys), scope.limit)?;
        let (texts, word) = (store.texts_at(found.iter().map(|(key, _)| rarest[key]))?, word.to_lowercase());
        let found = found.iter().zip(texts);
        found
            .map(|((_, body), text)| Ok(SessionSummary { snippet: Some(snippet(&text, &word)), ..parse(store, body)? }))
            .collect()
    })
}

fn gather(
    folders: &Folders,
    scope: Scope,
    query: impl Fn(&ProjectSessions) -> Result<Vec<SessionSummary>, Error>,
) -> Result<Vec<SessionSummary>, Error> {
    let others = if scope.all { project::others(folders) } else { Vec::new() };
    let mut found = Vec::new();
    for folders in others.iter().chain([folders]) {
        let store = Store::open(&folders.state())?;
        let project = ProjectSessions::survey(folders, &store)?;
        index::catch_up_summaries(&project)?;
        found.extend(query(&project)?);
    }
    found.sort_by_key(|summary| Reverse(summary.modified));
    found.truncate(scope.limit.unwrap_or(usize::MAX));
    Ok(found)
}

fn parse(store: &Store, body: &str) -> Result<SessionSummary, Error> {
    serde_json::from_str(body).map_err(|error| store.unreadable(error))
}

/// FTS5's own would run the whole query again for each session.
fn snippet(text: &str, lower_case_word: &str) -> String {
    // Lower case has the same length in nearly every letter, and the place need only be near.
    let found = text.to_lowercase().find(lower_case_word).unwrap_or(0);
    let start = text.floor_char_boundary(found.saturating_sub(BYTES_BEFORE_MATCH));
    let end = text.floor_char_boundary(start + SNIPPET_BYTES);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let line = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    [ellipsis(start > 0), &line, ellipsis(end < text.len())].concat()
}
