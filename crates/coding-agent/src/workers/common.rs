//! What a root and its workers have in common.

use std::sync::{Arc, OnceLock};

use agent::tree::Entry;

use crate::api::{Header, TranscriptPage};
use crate::config::Config;
use crate::error::Error;
use crate::extension::Extensions;
use crate::grant::{Grant, GrantOptions};
use crate::harness::Harnesses;
use crate::lanes::Lane;
use crate::models::ModelRegistry;
use crate::snapshots::Snapshots;
use crate::store::{SharedStore, Store};
use crate::workers::rules::WorkerId;

#[derive(Clone)]
pub(crate) struct Common {
    pub config: Arc<Config>,
    pub registry: Arc<ModelRegistry>,
    /// The root's.
    pub grant: Arc<Grant>,
    /// What it was compiled from.
    pub grant_options: GrantOptions,
    /// The root's.
    pub snapshots: Arc<Snapshots>,
    /// The root's. They see its workers' calls.
    pub extensions: Arc<Extensions>,
    pub harnesses: Harnesses,
    pub header: Header,
    pub is_stored: bool,
    pub skip_instructions: bool,
    /// Empty at first in a session that is not stored, whose workers' transcripts are then kept in memory.
    pub store: OnceLock<SharedStore>,
}

impl Common {
    pub(crate) fn store(&self) -> &SharedStore {
        self.store.get_or_init(|| Store::in_memory().into())
    }

    pub(crate) fn stream(&self, worker: WorkerId) -> String {
        Store::substream(&self.header.id, &worker.to_string())
    }

    pub(crate) fn lane(&self, worker: WorkerId) -> Result<Lane, Error> {
        Lane::new(&self.grant, &self.header.id, &worker.to_string())
    }

    /// The messages among the `entries` that follow the cursor.
    pub(crate) fn transcript(&self, worker: WorkerId, cursor: i64, entries: i64) -> Result<TranscriptPage, Error> {
        let (store, stream) = (self.store().lock(), self.stream(worker));
        let (start, length) = (cursor.max(1), store.length(&stream)?);
        let end = start.saturating_add(entries).min(length).max(start);
        let mut messages = Vec::new();
        store.read_back(&stream, start..end, |entry: Entry| {
            messages.extend(entry.kind.message());
            true
        })?;
        messages.reverse();
        Ok(TranscriptPage { messages, next_cursor: end, has_more: end < length })
    }
}
