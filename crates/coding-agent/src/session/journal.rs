//! A session's tree, kept in step with its stream in the store, and the log of its workers beside it.

use std::mem::discriminant;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind, Tree};
use ai::{Message, Model, Usage};
use serde::Serialize;
use serde_json::json;

use crate::api::Header;
use crate::archive::{self, SessionChoice};
use crate::config::Folders;
use crate::error::Error;
use crate::session::past::{Past, prompt_text};
use crate::store::{SessionLock, SharedStore};
use crate::workers::rules::{Event, Spend, State, WorkerId};
use crate::workers::{Common, log};

/// Fewer take too little memory to be worth the copying.
const SHED_FROM_ENTRIES: usize = 500;

pub(super) struct Journal {
    pub header: Header,
    /// Until [`load_all`](Self::load_all), it has of the `past` only the records that are in force.
    pub tree: Tree,
    /// What was compacted away, before this start or in bulk since. `None` if the tree is whole.
    past: Option<Past>,
    /// How many of the tree's first entries are those records.
    past_records: usize,
    pub store: Option<SharedStore>,
    /// A worker's stream is covered by its root's.
    _lock: Option<SessionLock>,
    stored: i64,
    /// What is in the tree but not yet in the store. It goes first, so that no stored entry lacks its parent.
    backlog: Vec<Arc<Entry>>,
    work_stored: i64,
    work_backlog: Vec<String>,
    /// By the entries that were added since it was opened.
    pub spent: Spend,
    /// Whether a compaction has been added since it was last read.
    has_compacted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    /// As far back as the model sees, so that a start costs what the context holds and not what the session does.
    InView,
}

impl Journal {
    pub(super) fn open(folders: &Folders, choice: &SessionChoice, notices: &mut Vec<String>) -> Result<Self, Error> {
        let store = (*choice != SessionChoice::Unsaved).then(|| SharedStore::open(&folders.state())).transpose()?;
        let id = store.as_ref().map(|store| archive::choose(folders, &store.lock(), choice, notices)).transpose()?;
        let header = archive::new_header(folders, id.flatten());
        let lock = store.as_ref().map(|_| SessionLock::take(&folders.state(), &header.id)).transpose()?;
        Self::read(store, lock, header, Extent::InView)
    }

    /// For a caller that holds the session's lock itself.
    pub(super) fn under_lock(store: SharedStore, header: Header) -> Result<Self, Error> {
        Self::read(Some(store), None, header, Extent::InView)
    }

    pub(super) fn of_worker(common: &Common, worker: WorkerId) -> Result<Self, Error> {
        let header = Header { id: common.stream(worker), ..common.header.clone() };
        Self::read(Some(common.store().clone()), None, header, Extent::Whole)
    }

    fn read(
        store: Option<SharedStore>,
        lock: Option<SessionLock>,
        mut header: Header,
        extent: Extent,
    ) -> Result<Self, Error> {
        let mut stored = 0;
        if let Some(store) = store.as_ref().map(SharedStore::lock) {
            stored = store.length(&header.id)?;
            store.read_back(&header.id.clone(), 0..1, |first| {
                header = first;
                false
            })?;
        }
        let (tree, backlog, work_backlog, spent) = Default::default();
        let mut journal = Self {
            header,
            tree,
            past: None,
            past_records: 0,
            store,
            _lock: lock,
            stored,
            backlog,
            work_stored: 0,
            work_backlog,
            spent,
            has_compacted: false,
        };
        journal.load(extent).map(|()| journal)
    }

    /// Call this before any work is saved.
    pub(super) fn load_work(&mut self) -> Result<State, Error> {
        let Some(store) = self.store.as_ref().filter(|_| self.stored > 0) else { return Ok(State::default()) };
        let (state, length) = log::replay(&store.lock(), &self.header.id)?;
        self.work_stored = length;
        Ok(state)
    }

    pub(super) fn stage_work(&mut self, event: &Event) {
        self.work_backlog.extend(self.store.is_some().then(|| to_json(event)));
    }

    /// Saves all of these events or none. All but those that only count spending survive a loss of power.
    pub(super) fn save_work(&mut self, events: &[Event]) -> Result<(), Error> {
        if events.is_empty() {
            return Ok(());
        }
        events.iter().for_each(|event| self.stage_work(event));
        let is_routine = events.iter().all(|event| matches!(event, Event::Spent { .. }));
        let saved = if is_routine { self.save() } else { self.save_through_power_loss() };
        self.work_backlog.clear();
        saved
    }

    fn cost_of(kind: &EntryKind) -> Spend {
        let is_call = matches!(kind, EntryKind::Message { message } if matches!(**message, Message::ToolResult(_)));
        Spend { calls: is_call.into(), ..kind.usage().map(Spend::from).unwrap_or_default() }
    }

    pub(super) fn cost_of_all(tree: &Tree) -> Spend {
        let mut total = Spend::default();
        tree.entries().iter().for_each(|entry| total.add(Self::cost_of(&entry.kind)));
        total
    }

    pub(super) fn load_all(&mut self) -> Result<(), Error> {
        if self.past.is_some() { self.load(Extent::Whole) } else { Ok(()) }
    }

    /// Lets go of what compactions have hidden, so that memory follows the context and not the session's age. It is
    /// then as after a resume.
    pub(super) fn shed(&mut self) {
        let can_be_read_again = self.is_stored() && self.backlog.is_empty();
        if !self.has_compacted || self.tree.entries().len() < SHED_FROM_ENTRIES || !can_be_read_again {
            return;
        }
        // After a failure it only keeps more in memory.
        self.has_compacted = self.load(Extent::InView).is_err();
    }

    /// Of the whole session, on every branch.
    pub(super) fn usage(&self) -> Usage {
        let mut total = self.past.as_ref().map(Past::usage).unwrap_or_default();
        let since = &self.tree.entries()[self.past_records..];
        since.iter().filter_map(|entry| entry.kind.usage()).for_each(|usage| total += usage);
        total
    }

    pub(super) fn first_prompt(&self) -> Option<String> {
        let loaded = || self.tree.entries().iter().find_map(|entry| prompt_text(entry));
        self.past.as_ref().and_then(Past::first_prompt).or_else(loaded)
    }

    /// The latest given on any branch.
    pub(super) fn name(&self) -> Option<String> {
        self.tree.entries().iter().rev().find_map(|entry| match &entry.kind {
            EntryKind::SessionInfo { name } => Some(name.clone()),
            _ => None,
        })?
    }

    pub(super) fn is_stored(&self) -> bool {
        self.stored > 0
    }

    /// Adds an entry that is saved with the next one to be committed. A session with no prompt thus leaves no trace.
    pub(super) fn stage(&mut self, kind: EntryKind) -> Arc<Entry> {
        self.spent.add(Self::cost_of(&kind));
        self.has_compacted |= matches!(kind, EntryKind::Compaction(_));
        let entry = self.tree.append(kind);
        self.backlog.extend(self.store.is_some().then(|| entry.clone()));
        entry
    }

    pub(super) fn stage_message(&mut self, message: impl Into<Arc<Message>>) -> Arc<Entry> {
        self.stage(EntryKind::Message { message: message.into() })
    }

    /// In the form of upstream's entry for what is spent outside the conversation. `kind` says on what.
    pub(super) fn stage_usage(&mut self, kind: &str, model: &Model, usage: Usage) {
        let entry =
            json!({"type": "usage", "kind": kind, "provider": model.provider, "model": model.id, "usage": usage});
        self.stage(EntryKind::Foreign(entry.as_object().cloned().unwrap_or_default()));
    }

    pub(super) fn hides_messages(&self) -> bool {
        self.tree.path().any(|entry| matches!(entry.kind, EntryKind::Compaction(_) | EntryKind::ContextEdit { .. }))
    }

    /// Stages a setting's entry, unless the last of its kind says the same.
    pub(super) fn stage_change(&mut self, kind: EntryKind) {
        if self.tree.latest(|each| (discriminant(each) == discriminant(&kind)).then_some(each)) != Some(&kind) {
            self.stage(kind);
        }
    }

    /// Saves what `change` stages, or, if that fails, leaves the session as if it had not been called.
    pub(super) fn transact<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        let (mark, staged) = (self.tree.mark(), self.backlog.len());
        let outcome = change(self);
        self.save().map(|()| outcome).inspect_err(|_| {
            self.tree.rewind(mark);
            self.backlog.truncate(staged);
            self.work_backlog.clear();
        })
    }

    pub(super) fn last_message(&self) -> Option<&Message> {
        self.tree.latest(|kind| if let EntryKind::Message { message } = kind { Some(&**message) } else { None })
    }

    /// Saves what was staged, if the session has been saved before.
    pub(super) fn save_if_stored(&mut self) -> Result<(), Error> {
        if self.is_stored() { self.save() } else { Ok(()) }
    }

    /// After a failure the entries stay staged, and the next save tries them again.
    pub(super) fn save(&mut self) -> Result<(), Error> {
        let has_news = !self.backlog.is_empty() || !self.work_backlog.is_empty();
        if let Some(store) = self.store.as_ref().filter(|_| has_news).map(SharedStore::lock) {
            let header = (self.stored == 0).then(|| to_json(&self.header));
            let bodies: Vec<_> = header.into_iter().chain(self.backlog.iter().map(to_json)).collect();
            store.transact(|| {
                store.append(&self.header.id, self.stored, &bodies)?;
                store.append(&log::stream(&self.header.id), self.work_stored, &self.work_backlog)
            })?;
            self.stored += bodies.len() as i64;
            self.work_stored += self.work_backlog.len() as i64;
            self.backlog.clear();
            self.work_backlog.clear();
        }
        Ok(())
    }

    pub(super) fn save_through_power_loss(&mut self) -> Result<(), Error> {
        let wait_for_disk =
            |journal: &Self, wait| journal.store.as_ref().map_or(Ok(()), |store| store.lock().wait_for_disk(wait));
        wait_for_disk(self, true)?;
        self.save().and(wait_for_disk(self, false))
    }

    /// Reads back from the leaf, which is the last entry. After a failure the tree is as it was.
    fn load(&mut self, extent: Extent) -> Result<(), Error> {
        let Some(store) = self.store.as_ref().filter(|_| self.stored > 1) else { return Ok(()) };
        let mut entries: Vec<Entry> = Vec::new();
        let (mut next_on_path, mut first_kept) = (None, None);
        store.lock().read_back(&self.header.id, 1..self.stored, |entry: Entry| {
            let is_on_path = entries.is_empty() || next_on_path.as_ref() == Some(&entry.id);
            if is_on_path {
                next_on_path = entry.parent_id.clone();
                if let (EntryKind::Compaction(compaction), None) = (&entry.kind, &first_kept) {
                    first_kept = Some(compaction.first_kept_entry_id.clone());
                }
            }
            let is_last_needed = is_on_path && first_kept.as_ref() == Some(&entry.id);
            entries.push(entry);
            extent == Extent::Whole || !is_last_needed
        })?;
        let first_read = self.stored - entries.len() as i64;
        let past = (first_read > 1).then(|| Past::new(store.clone(), self.header.id.clone(), first_read));
        let records = past.as_ref().map(|past| past.records(next_on_path.as_deref())).transpose()?.unwrap_or_default();
        (self.past, self.past_records) = (past, records.len());
        entries.extend(records);
        self.tree = Tree::default();
        let unsaved = self.backlog.iter().map(|entry| Entry::clone(entry));
        entries.into_iter().rev().chain(unsaved).for_each(|entry| _ = self.tree.insert(entry));
        Ok(())
    }
}

pub(super) fn no_session() -> Error {
    Error::failed("this folder has no session", "run it in the folder where pi worked")
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("entries have only string keys")
}

#[cfg(test)]
mod tests {
    use agent::tree::Compaction;
    use ai::Content;
    use serde_json::json;

    use super::*;
    use crate::session::own_entry::OwnEntry;
    use crate::store::Store;

    fn reply(tokens: u64) -> EntryKind {
        let usage = Usage { output: tokens, ..Usage::default() };
        let message = json!({
            "role": "assistant", "content": [], "api": "a", "provider": "p", "model": "m", "usage": usage,
            "stopReason": "stop", "timestamp": 0,
        });
        EntryKind::Message { message: serde_json::from_value(message).unwrap() }
    }

    /// Adds what a session might, on a tree that is whole.
    fn grow(journal: &mut Journal, rng: &mut fastrand::Rng) {
        let (number, text) = (rng.u64(..1000), rng.u32(..).to_string());
        let any = |among: Vec<&Arc<Entry>>| among.get(number as usize % (among.len() + 1)).map(|it| it.id.clone());
        let usage = Some(Usage { input: number, ..Usage::default() });
        let kind = match rng.u8(..16) {
            0 => {
                let to = any(journal.tree.entries().iter().collect());
                journal.tree.branch_from(to.as_deref());
                EntryKind::BranchSummary { from_id: None, summary: text, usage }
            }
            1 | 2 => {
                let first_kept_entry_id = any(journal.tree.path().take(4).collect()).unwrap_or_default();
                let details = json!(null);
                EntryKind::Compaction(
                    Compaction { summary: text, first_kept_entry_id, tokens_before: 0, usage, details }.into(),
                )
            }
            3 => EntryKind::SessionInfo { name: Some(text) },
            4 => OwnEntry::MEMORY.with(text),
            5..8 => OwnEntry::STEPS.with(number),
            8..12 => reply(number),
            _ => EntryKind::Message { message: Message::user(vec![Content::text(text)]).into() },
        };
        journal.stage(kind);
    }

    /// All that a session reads of its journal without loading the whole.
    fn shown(journal: &Journal) -> impl PartialEq + std::fmt::Debug + use<> {
        let tree = &journal.tree;
        let steps: Vec<u64> = tree.ancestry().filter_map(|kind| OwnEntry::STEPS.read(kind)).collect();
        let notes: Option<String> = tree.entries().iter().find_map(|entry| OwnEntry::MEMORY.read(&entry.kind));
        let context: Vec<_> = tree.context().iter().map(|visible| visible.entry.id.clone()).collect();
        (steps, notes, journal.name(), journal.usage(), journal.first_prompt(), context)
    }

    #[test]
    fn a_journal_that_is_resumed_or_has_shed_its_past_shows_what_the_whole_one_does() {
        let mut tallies = 0;
        for seed in 0..20 {
            let (store, mut rng) = (SharedStore::from(Store::in_memory()), fastrand::Rng::with_seed(seed));
            let header = Header { version: 3, id: "a".into(), timestamp: agent::tree::now(), cwd: String::new() };
            let mut live = Journal::under_lock(store.clone(), header.clone()).unwrap();
            for length in [SHED_FROM_ENTRIES, 2 * SHED_FROM_ENTRIES] {
                (0..SHED_FROM_ENTRIES).for_each(|_| grow(&mut live, &mut rng));
                live.save().unwrap();
                let (whole, resumed) = (shown(&live), Journal::under_lock(store.clone(), header.clone()).unwrap());
                assert_eq!(shown(&resumed), whole, "seed {seed}");
                live.shed();
                assert_eq!(shown(&live), whole, "seed {seed}");
                assert_eq!(live.tree.entries().len(), resumed.tree.entries().len());
                live.load_all().unwrap();
                assert_eq!((live.tree.entries().len(), shown(&live)), (length, whole));
            }
            tallies += store.lock().length("a/tallies").unwrap();
        }
        assert!(tallies > 20);
    }
}
