//! A session's tree, kept in step with its stream in the store, and the log of its workers beside it.

use std::collections::HashSet;
use std::mem::discriminant;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind, Tree};
use ai::{Content, Message, Usage};
use serde::Serialize;

use crate::api::Header;
use crate::archive::{self, SessionChoice};
use crate::config::Folders;
use crate::error::Error;
use crate::store::{SessionLock, SharedStore};
use crate::workers::log;
use crate::workers::rules::{Event, Spend, State};

/// Fewer take too little memory to be worth the copying.
const SHED_FROM_ENTRIES: usize = 500;

pub(super) struct Journal {
    pub header: Header,
    /// Until [`load_all`](Self::load_all), it lacks the messages that were compacted away, before this start or in bulk since.
    pub tree: Tree,
    is_whole: bool,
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
    shed: Shed,
}

/// What is still told of the entries that were let go.
#[derive(Default)]
struct Shed {
    usage: Usage,
    first_prompt: Option<String>,
}

impl Journal {
    pub(super) fn open(folders: &Folders, choice: &SessionChoice, notices: &mut Vec<String>) -> Result<Self, Error> {
        let store = (*choice != SessionChoice::Unsaved).then(|| SharedStore::open(&folders.state())).transpose()?;
        let id =
            store.as_ref().map(|store| archive::choose(folders, &mut store.lock(), choice, notices)).transpose()?;
        let header = archive::new_header(folders, id.flatten());
        let lock = store.as_ref().map(|_| SessionLock::take(&folders.state(), &header.id)).transpose()?;
        Self::read(store, lock, header, false)
    }

    /// For a caller that holds the session's lock itself.
    pub(super) fn under_lock(store: SharedStore, header: Header) -> Result<Self, Error> {
        Self::read(Some(store), None, header, false)
    }

    pub(super) fn of_worker(store: SharedStore, header: Header) -> Result<Self, Error> {
        Self::read(Some(store), None, header, true)
    }

    fn read(
        store: Option<SharedStore>,
        lock: Option<SessionLock>,
        mut header: Header,
        whole: bool,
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
            is_whole: true,
            store,
            _lock: lock,
            stored,
            backlog,
            work_stored: 0,
            work_backlog,
            spent,
            has_compacted: false,
            shed: Shed::default(),
        };
        journal.load(whole).map(|()| journal)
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

    /// Saves all of these events or none. All but checkpoints survive a loss of power.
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

    pub(super) fn cost_of(kind: &EntryKind) -> Spend {
        let is_call = matches!(kind, EntryKind::Message { message } if matches!(**message, Message::ToolResult(_)));
        Spend { calls: is_call.into(), ..kind.usage().map(Spend::from).unwrap_or_default() }
    }

    pub(super) fn cost_of_all(tree: &Tree) -> Spend {
        let mut total = Spend::default();
        tree.entries().iter().for_each(|entry| total.add(Self::cost_of(&entry.kind)));
        total
    }

    pub(super) fn load_all(&mut self) -> Result<(), Error> {
        if self.is_whole { Ok(()) } else { self.load(true).map(|()| self.shed = Shed::default()) }
    }

    /// Lets go of what compactions have hidden, so that memory follows the context and not the session's age. It is
    /// then as after a resume.
    pub(super) fn shed(&mut self) {
        let can_be_read_again = self.is_stored() && self.backlog.is_empty();
        let is_at_the_end = self.tree.leaf().map(|leaf| &leaf.id) == self.tree.entries().last().map(|last| &last.id);
        if !(self.has_compacted && self.tree.entries().len() >= SHED_FROM_ENTRIES && can_be_read_again && is_at_the_end)
        {
            return;
        }
        let Some(first_seen) = self.tree.since_compaction().last().map(|entry| entry.id.clone()) else { return };
        // Once the path is cut, nothing would tell an undone prompt's records from the rest.
        let in_force: HashSet<_> = self.tree.ancestry().map(std::ptr::from_ref).collect();
        let (mut kept, mut is_seen) = (Tree::default(), false);
        self.shed.first_prompt = self.first_prompt();
        for entry in self.tree.entries() {
            is_seen |= entry.id == first_seen;
            let is_record = match entry.kind {
                EntryKind::Message { .. } | EntryKind::Compaction(_) | EntryKind::ContextEdit { .. } => false,
                EntryKind::SessionInfo { .. } => true,
                _ => in_force.contains(&std::ptr::from_ref(&entry.kind)),
            };
            match is_seen || is_record {
                true => _ = kept.insert(Entry::clone(entry)),
                false => self.shed.usage += entry.kind.usage().unwrap_or_default(),
            }
        }
        (self.tree, self.is_whole, self.has_compacted) = (kept, false, false);
    }

    pub(super) fn usage(&self) -> Usage {
        let mut total = self.shed.usage;
        self.tree.entries().iter().filter_map(|entry| entry.kind.usage()).for_each(|usage| total += usage);
        total
    }

    pub(super) fn first_prompt(&self) -> Option<String> {
        self.shed.first_prompt.clone().or_else(|| {
            let mut messages = self.tree.entries().iter().filter_map(|entry| entry.kind.message());
            messages
                .find(|message| matches!(**message, Message::User(_)))
                .map(|first| Content::joined(first.input()).into())
        })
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

    /// Reads back from the leaf, which is the last entry. Unless `whole`, it stops where the model's view does, so
    /// that a start costs what the context holds and not what the session does.
    fn load(&mut self, whole: bool) -> Result<(), Error> {
        let Some(store) = self.store.as_ref().filter(|_| self.stored > 1).map(SharedStore::lock) else { return Ok(()) };
        let mut entries: Vec<Entry> = Vec::new();
        let (mut next_on_path, mut first_kept) = (None, None);
        store.read_back(&self.header.id, 1..self.stored, |entry: Entry| {
            let is_on_path = entries.is_empty() || next_on_path.as_ref() == Some(&entry.id);
            if is_on_path {
                next_on_path = entry.parent_id.clone();
                if let (EntryKind::Compaction(compaction), None) = (&entry.kind, &first_kept) {
                    first_kept = Some(compaction.first_kept_entry_id.clone());
                }
            }
            let is_last_needed = is_on_path && first_kept.as_ref() == Some(&entry.id);
            entries.push(entry);
            whole || !is_last_needed
        })?;
        let unread = 1..self.stored - entries.len() as i64;
        self.is_whole = unread.is_empty();
        if !self.is_whole {
            store.read_back_records(&self.header.id, unread, |record| {
                entries.push(record);
                true
            })?;
        }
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
    use serde_json::Value;

    use super::*;
    use crate::store::Store;

    #[test]
    fn shedding_keeps_the_records_in_force_and_none_of_an_abandoned_branch() {
        let header = Header { version: 3, id: "a".into(), timestamp: agent::tree::now(), cwd: String::new() };
        let mut journal = Journal::under_lock(Store::in_memory().into(), header).unwrap();
        let record = |name: &str| EntryKind::Custom { custom_type: name.into(), data: Value::Null };
        let kept = journal.stage(record("kept"));
        journal.stage(record("undone"));
        journal.tree.branch_from(Some(&kept.id));
        for _ in 0..SHED_FROM_ENTRIES {
            journal.stage(EntryKind::Message { message: Message::user(vec![Content::text("first")]).into() });
        }
        let (summary, first_kept_entry_id, tokens_before, usage, details) = Default::default();
        journal.stage(EntryKind::Compaction(
            Compaction { summary, first_kept_entry_id, tokens_before, usage, details }.into(),
        ));
        journal.save().unwrap();
        journal.shed();
        assert_eq!(Vec::from_iter(journal.tree.ancestry().skip(1)), [&record("kept")]);
        assert_eq!(journal.first_prompt().as_deref(), Some("first"));
        journal.load_all().unwrap();
        assert_eq!(journal.tree.entries().len(), SHED_FROM_ENTRIES + 3);
    }
}
