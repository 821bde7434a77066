//! The stored entries from before the model's view. They are left in the store, and read only as far as needed.

use std::sync::OnceLock;

use agent::tree::{Entry, EntryKind};
use ai::{Content, Message, Usage};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Error;
use crate::session::own_entry::OwnEntry;
use crate::store::{SharedStore, Store};

/// Fewer are added up again faster than a tally is saved.
const ENTRIES_PER_TALLY: i64 = 256;

pub(super) struct Past {
    store: SharedStore,
    stream: String,
    /// The number of the first entry that is not past.
    end: i64,
    usage: OnceLock<Usage>,
    first_prompt: OnceLock<Option<String>>,
}

#[derive(Deserialize)]
struct Identity {
    id: String,
}

/// The usage of all entries before number `end`. Tallies have a stream of their own, and only save reading.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "tally")]
struct Tally {
    end: i64,
    usage: Usage,
}

impl Past {
    pub(super) fn new(store: SharedStore, stream: String, end: i64) -> Self {
        Self { store, stream, end, usage: OnceLock::new(), first_prompt: OnceLock::new() }
    }

    /// The records that are in force for a child of `parent`, newest first.
    ///
    /// Only a record, or what the store indexes as one, can begin a branch. Between two of them the path thus takes
    /// every entry, and the only messages that are read are those that it leaves out.
    pub(super) fn records(&self, parent: Option<&str>) -> Result<Vec<Entry>, Error> {
        let (store, mut indexed) = (self.store.lock(), Vec::new());
        store.read_back_records(&self.stream, 1..self.end, |seq, entry: Entry| {
            indexed.push((seq, entry));
            true
        })?;
        let (mut records, mut path_resumes_at) = (Vec::new(), self.seq_of(&store, parent, self.end)?);
        for (seq, entry) in indexed {
            if seq <= path_resumes_at {
                path_resumes_at = self.seq_of(&store, entry.parent_id.as_deref(), seq)?;
                records.extend(is_record(&entry.kind).then_some(entry));
            } else if holds_on_every_branch(&entry.kind) {
                // With a parent that no entry has, `Tree::ancestry` goes on to the record before it.
                records.push(Entry { parent_id: Some(String::new()), ..entry });
            }
        }
        Ok(records)
    }

    /// On every branch. It is only shown, so a past that cannot be read counts for nothing.
    pub(super) fn usage(&self) -> Usage {
        *self.usage.get_or_init(|| self.add_up().unwrap_or_default())
    }

    pub(super) fn first_prompt(&self) -> Option<String> {
        let prompt_at = |seq| {
            let mut prompt = None;
            _ = self.store.lock().read_back(&self.stream, seq..seq + 1, |entry: Entry| {
                prompt = prompt_text(&entry);
                false
            });
            prompt
        };
        self.first_prompt.get_or_init(|| (1..self.end).find_map(prompt_at)).clone()
    }

    fn add_up(&self) -> Result<Usage, Error> {
        let (store, tallies) = (self.store.lock(), Store::substream(&self.stream, "tallies"));
        let (count, mut known) = (store.length(&tallies)?, None);
        // After a branch, the past may end earlier than it once did.
        store.read_back(&tallies, 0..count, |tally: Tally| {
            known = (tally.end <= self.end).then_some(tally);
            known.is_none()
        })?;
        let Tally { end: counted_to, mut usage } = known.unwrap_or(Tally { end: 1, usage: Usage::default() });
        store.read_back(&self.stream, counted_to..self.end, |entry: Entry| {
            usage += entry.kind.usage().unwrap_or_default();
            true
        })?;
        if self.end - counted_to >= ENTRIES_PER_TALLY {
            // If it cannot be saved, the next start adds them up again.
            _ = store.insert(&tallies, count, &json!(Tally { end: self.end, usage }).to_string());
        }
        Ok(usage)
    }

    /// The header's number, 0, if there is no such entry.
    fn seq_of(&self, store: &Store, id: Option<&str>, before: i64) -> Result<i64, Error> {
        let Some(id) = id else { return Ok(0) };
        let mut seq = before - 1;
        store.read_back(&self.stream, 1..before, |entry: Identity| {
            let is_other = entry.id != id;
            seq -= i64::from(is_other);
            is_other
        })?;
        Ok(seq)
    }
}

pub(super) fn prompt_text(entry: &Entry) -> Option<String> {
    let message = entry.kind.message().filter(|message| matches!(**message, Message::User(_)))?;
    Some(Content::joined(message.input()).into())
}

fn is_record(kind: &EntryKind) -> bool {
    !matches!(kind, EntryKind::Message { .. } | EntryKind::Compaction(_) | EntryKind::ContextEdit { .. })
}

/// The session's name, and the notes that it began with.
fn holds_on_every_branch(kind: &EntryKind) -> bool {
    matches!(kind, EntryKind::SessionInfo { .. }) || OwnEntry::MEMORY.read::<String>(kind).is_some()
}
