//! Brings the projections up to date when a listing or a search needs them. A run never writes to them.
//!
//! Sessions are read outside any transaction, or a running one could wait in vain for its turn to write. What another
//! process has changed meanwhile is then left as that one has it.

use std::collections::BTreeSet;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::archive::project::ProjectSessions;
use crate::archive::{SessionSummary, WorkersShare};
use crate::error::Error;
use crate::store::{Backlog, Store, SummaryRow};
use crate::workers::log;

const SESSIONS_PER_COMMIT: usize = 64;
const MAX_PROMPT_CHARS: usize = 200;

/// A summary's next state, and what it was worked out from.
struct Update<'a> {
    id: &'a str,
    before: SummaryRow,
    tombstone: Option<i64>,
    /// Or else the session was read from its start.
    extends_before: bool,
    /// `None` for a session that is gone.
    after: Option<SummaryRow>,
}

pub(super) fn catch_up_summaries(project: &ProjectSessions) -> Result<(), Error> {
    let store = project.store;
    let (grown, indexed) = (store.unindexed()?, store.indexed_files()?);
    let has_other_files = |id: &&String| indexed.get(*id).map_or("", String::as_str) != stamps(project, id);
    let stale = indexed.keys().chain(project.ids_in_files()).filter(has_other_files);
    let stale = Vec::from_iter(stale.chain(grown.iter().map(|(id, _)| id)).collect::<BTreeSet<_>>());
    let mut is_complete = true;
    for ids in stale.chunks(SESSIONS_PER_COMMIT) {
        let updates = ids.iter().map(|id| Update::read(project, id)).collect::<Result<Vec<_>, _>>()?;
        store.transact(|| updates.iter().try_for_each(|update| update.write(store).map(|done| is_complete &= done)))?;
    }
    match grown.iter().map(|(_, event)| *event).max() {
        Some(event) if is_complete => store.set_watermark(event),
        _ => Ok(()),
    }
}

/// Makes searchable all that the summaries count. It takes several times as long as they do, so a listing leaves it.
pub(super) fn catch_up_texts(project: &ProjectSessions) -> Result<(), Error> {
    let store = project.store;
    loop {
        let backlogs = store.backlogs(SESSIONS_PER_COMMIT)?;
        if backlogs.is_empty() {
            return Ok(());
        }
        let texts = backlogs.iter().map(|backlog| texts_of(project, backlog)).collect::<Result<Vec<_>, _>>()?;
        store.transact(|| {
            let current = store.backlogs(SESSIONS_PER_COMMIT)?;
            let mut unchanged = backlogs.iter().zip(&texts).filter(|(backlog, _)| current.contains(backlog));
            unchanged.try_for_each(|(backlog, texts)| store.clear_backlog(backlog, texts))
        })?;
    }
}

impl<'a> Update<'a> {
    fn read(project: &ProjectSessions, id: &'a str) -> Result<Self, Error> {
        let (store, files) = (project.store, stamps(project, id));
        let (tombstone, before) = (store.tombstone(id)?, store.summary(id)?);
        // Only the log is sure to have grown at its end.
        let known = serde_json::from_str(&before.body).ok().filter(|_| before.files.is_empty() && files.is_empty());
        let mut update = Self { id, before, tombstone, extends_before: known.is_some(), after: None };
        let (mut summary, mut entries) = match known {
            Some(summary) => (summary, update.before.entries),
            None if project.has(id)? => (empty_summary(project, id)?, 0),
            None => return Ok(update),
        };
        project.read(id, entries, |_, entry| {
            entries += 1;
            add(&mut summary, entry);
            Ok(())
        })?;
        add_workers(&mut summary, store);
        let (modified, body) = (summary.modified.as_millisecond(), json!(summary).to_string());
        update.after = Some(SummaryRow { files, entries, modified, body });
        Ok(update)
    }

    /// Returns whether it still applied.
    fn write(&self, store: &Store) -> Result<bool, Error> {
        if store.tombstone(self.id)? != self.tombstone || store.summary(self.id)? != self.before {
            return Ok(false);
        }
        if !self.extends_before {
            store.unindex(self.id)?;
        }
        self.after.iter().try_for_each(|row| store.save_summary(self.id, row)).map(|()| true)
    }
}

fn empty_summary(project: &ProjectSessions, id: &str) -> Result<SessionSummary, Error> {
    let created = Timestamp::deserialize(&project.header(id)?["timestamp"]).unwrap_or_default();
    let cwd = project.folders.cwd.display().to_string();
    Ok(SessionSummary { id: id.into(), cwd, created, modified: created, ..SessionSummary::default() })
}

/// A work log that cannot be read must not keep every session from being listed.
fn add_workers(summary: &mut SessionSummary, store: &Store) {
    if let Some((state, _)) = log::replay(store, &summary.id).ok().filter(|(state, _)| !state.workers.is_empty()) {
        let now = WorkersShare { tokens: state.spent.tokens, cost: state.spent.usd };
        let before = summary.workers.replace(now).unwrap_or_default();
        summary.tokens = summary.tokens.saturating_add(now.tokens.saturating_sub(before.tokens));
        summary.cost += now.cost - before.cost;
    }
}

/// Each with the number of its entry.
fn texts_of(project: &ProjectSessions, backlog: &Backlog) -> Result<Vec<(i64, String)>, Error> {
    let (mut texts, mut number) = (Vec::new(), backlog.searchable);
    project.read(&backlog.stream, backlog.searchable, |_, entry| {
        number += 1;
        texts.extend(said(&entry.kind).filter(|_| number <= backlog.counted).map(|text| (number, text)));
        Ok(())
    })?;
    Ok(texts)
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
