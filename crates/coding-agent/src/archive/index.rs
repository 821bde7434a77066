//! Brings the projections up to date when a listing or a search needs them. A run never writes to them.

use std::collections::BTreeSet;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::archive::project::ProjectSessions;
use crate::archive::{SessionSummary, WorkersShare};
use crate::error::Error;
use crate::store::Indexed;
use crate::workers::log;

/// Few enough that a running session does not wait long for its turn to write.
const SESSIONS_PER_COMMIT: usize = 64;
const MAX_PROMPT_CHARS: usize = 200;

pub(super) fn catch_up(project: &ProjectSessions) -> Result<(), Error> {
    let store = project.store;
    let (grown, indexed) = (store.unindexed()?, store.indexed_files()?);
    let has_other_files = |id: &&String| indexed.get(*id).map_or("", String::as_str) != stamps(project, id);
    let stale = indexed.keys().chain(project.ids_in_files()).filter(has_other_files);
    let stale = Vec::from_iter(stale.chain(grown.iter().map(|(id, _)| id)).collect::<BTreeSet<_>>());
    for ids in stale.chunks(SESSIONS_PER_COMMIT) {
        store.transact(|| ids.iter().try_for_each(|id| update(project, id)))?;
    }
    grown.iter().map(|(_, event)| *event).max().map_or(Ok(()), |event| store.set_watermark(event))
}

fn update(project: &ProjectSessions, id: &str) -> Result<(), Error> {
    let (store, files) = (project.store, stamps(project, id));
    let mut row = store.indexed(id)?;
    // Only the log is sure to have grown at its end.
    let mut summary = match serde_json::from_str(&row.body) {
        Ok(summary) if row.files.is_empty() && files.is_empty() => summary,
        _ => {
            store.unindex(id)?;
            if !project.has(id)? {
                return Ok(());
            }
            row = Indexed { key: row.key, files, ..Indexed::default() };
            let created = Timestamp::deserialize(&project.header(id)?["timestamp"]).unwrap_or_default();
            let cwd = project.folders.cwd.display().to_string();
            SessionSummary { id: id.into(), cwd, created, modified: created, ..SessionSummary::default() }
        }
    };
    project.read(id, row.entries, |_, entry| {
        row.entries += 1;
        add(&mut summary, entry);
        said(&entry.kind).map_or(Ok(()), |text| store.index_text(&row, &text))
    })?;
    // A work log that cannot be read must not keep every session from being listed.
    if let Some((state, _)) = log::replay(store, id).ok().filter(|(state, _)| !state.workers.is_empty()) {
        let now = WorkersShare { tokens: state.spent.tokens, cost: state.spent.usd };
        let before = summary.workers.replace(now).unwrap_or_default();
        summary.tokens = summary.tokens.saturating_add(now.tokens.saturating_sub(before.tokens));
        summary.cost += now.cost - before.cost;
    }
    store.index(id, &Indexed { modified: summary.modified.as_millisecond(), body: json!(summary).to_string(), ..row })
}

fn stamps(project: &ProjectSessions, id: &str) -> String {
    project.pending(id).flat_map(|file| [&file.stamp, ";"]).collect()
}

fn add(summary: &mut SessionSummary, entry: &Entry) {
    summary.modified = summary.modified.max(entry.timestamp);
    if let Some(usage) = entry.kind.usage() {
        summary.tokens = summary.tokens.saturating_add(usage.prompt_tokens()).saturating_add(usage.output);
        summary.cost += usage.cost.total;
    }
    match &entry.kind {
        EntryKind::SessionInfo { name } => summary.name = name.clone().filter(|name| !name.is_empty()),
        EntryKind::Message { message } => {
            summary.messages += 1;
            if let (Message::User(user), "") = (&**message, summary.first_prompt.as_str()) {
                summary.first_prompt = Content::joined(&user.content).trim().chars().take(MAX_PROMPT_CHARS).collect();
            }
        }
        _ => {}
    }
}

/// Calls and their results are left out: they would drown what people remember of a session.
fn said(kind: &EntryKind) -> Option<String> {
    let text = match kind {
        EntryKind::Message { message } => match &**message {
            Message::User(user) => Content::joined(&user.content).into(),
            other => other.as_assistant()?.text(),
        },
        EntryKind::SessionInfo { name: text } | EntryKind::Label { label: text, .. } => text.clone()?,
        EntryKind::Compaction(compaction) => compaction.summary.clone(),
        EntryKind::BranchSummary { summary, .. } => summary.clone(),
        _ => return None,
    };
    (!text.is_empty()).then_some(text)
}
