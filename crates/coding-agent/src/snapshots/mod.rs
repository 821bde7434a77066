//! Records what the agent does to files during each prompt, so that it can be shown, undone and redone.
//!
//! The store holds one picture of the workspace. A scan brings it up to date, and each difference that fell inside a
//! command becomes a step of that command's prompt. File tools report their own steps. All else is the user's.

mod blame;
mod expiry;
mod fingerprint;
mod journal;
mod patch;
mod recorder;
mod restore;
mod revert;
mod scan;
mod sight;
mod store;
mod tool;
mod walk;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent::tool::Tool;
use serde::Serialize;

pub use self::fingerprint::fingerprint;
use self::recorder::{Recording, Warnings};
use self::restore::Direction;
use self::store::Store;
use crate::error::Error;
use crate::grant::Grant;

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Snapshots {
    grant: Arc<Grant>,
    warnings: Arc<Warnings>,
    open: Mutex<Option<Arc<Recording>>>,
}

/// What the agent changed during one prompt.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub files: Vec<String>,
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FileDiff {
    pub path: String,
    /// In git's format, with paths from the workspace's root.
    pub patch: String,
    pub added: usize,
    pub removed: usize,
}

/// What an undo or a redo did, or would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Report {
    pub restored: Vec<String>,
    /// Restored around changes that someone else made.
    pub merged: Vec<String>,
    /// Each path that was not touched, and why.
    pub left: Vec<(String, String)>,
}

impl Snapshots {
    pub fn new(grant: Arc<Grant>) -> Arc<Self> {
        Arc::new(Self { grant, warnings: Arc::default(), open: Mutex::default() })
    }

    /// Opens a prompt's record, and ends the one before. Call it within the runtime.
    pub fn begin(&self, session: &str, prompt: &str) {
        *self.open() = Some(Recording::start(self.grant.clone(), self.warnings.clone(), session, prompt));
    }

    /// Makes a tool's changes part of the open record.
    pub fn record(self: &Arc<Self>, tool: Box<dyn Tool>) -> Box<dyn Tool> {
        if tool.is_read_only() { tool } else { Box::new(tool::Recorded { tool, snapshots: self.clone() }) }
    }

    /// Says that the running call waits for the user's approval. What changes until [`Self::resume`] is the user's.
    pub async fn pause(&self) {
        if let Some(recording) = self.recording() {
            recording.pause().await;
        }
    }

    /// Await this before the call gets its answer.
    pub async fn resume(&self) {
        if let Some(recording) = self.recording() {
            recording.resume().await;
        }
    }

    /// Ends the open record. `None` if the agent changed no file.
    pub async fn finish(&self) -> Option<Summary> {
        let recording = self.open().take()?;
        let diffs = recording.finish().await;
        (!diffs.is_empty()).then(|| Summary {
            added: diffs.iter().map(|diff| diff.added).sum(),
            removed: diffs.iter().map(|diff| diff.removed).sum(),
            files: diffs.into_iter().map(|diff| diff.path).collect(),
        })
    }

    /// The agent's net changes over `prompts`, which are given oldest first.
    pub async fn diff(&self, session: &str, prompts: &[String]) -> Result<Vec<FileDiff>, Error> {
        self.with_records(session, prompts, patch::diffs).await
    }

    /// The same files' names, without the cost of comparing them.
    pub(crate) async fn changed(&self, session: &str, prompts: &[String]) -> Result<Vec<String>, Error> {
        let work = |store: &Store, grant: &Grant, records: &[i64]| {
            let is_of_file = |step: &store::Step| step.doubt.is_none() && (step.old.is_file() || step.new.is_file());
            let history = store.history(records, store::Author::Agent)?;
            Ok(history
                .iter()
                .filter(|(_, steps)| steps.iter().any(is_of_file))
                .map(|(path, _)| grant.display(path))
                .collect())
        };
        self.with_records(session, prompts, work).await
    }

    pub async fn undo(&self, session: &str, prompt: &str, preview: bool) -> Result<Report, Error> {
        self.restore(session, prompt, Direction::Undo, preview).await
    }

    pub async fn redo(&self, session: &str, prompt: &str, preview: bool) -> Result<Report, Error> {
        self.restore(session, prompt, Direction::Redo, preview).await
    }

    async fn restore(&self, session: &str, prompt: &str, direction: Direction, preview: bool) -> Result<Report, Error> {
        let work = move |store: &Store, grant: &Grant, records: &[i64]| {
            restore::run(store, grant, records[0], direction, preview)
        };
        self.with_records(session, &[prompt.into()], work).await
    }

    /// Does `work` on the records of those prompts that have one, if any has.
    async fn with_records<T: Default + Send + 'static>(
        &self,
        session: &str,
        prompts: &[String],
        work: impl FnOnce(&Store, &Grant, &[i64]) -> Fallible<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (grant, session, prompts) = (self.grant.clone(), session.to_owned(), prompts.to_owned());
        let task = tokio::task::spawn_blocking(move || {
            let Some(store) = Store::existing(&grant.folders.state())? else { return Ok(T::default()) };
            let records = store.records(&session, &prompts)?;
            // A prompt that was cut short has commands whose changes no scan has seen yet.
            if records.iter().any(|&record| journal::path(&store, record).exists())
                && let Some(scope) = walk::Scope::of(&grant)
            {
                scan::run(&store, &scope)?;
            }
            if records.is_empty() { Ok(T::default()) } else { work(&store, &grant, &records) }
        });
        task.await.unwrap_or_else(|error| Err(error.into())).map_err(explain)
    }

    fn recording(&self) -> Option<Arc<Recording>> {
        self.open().clone()
    }

    fn open(&self) -> MutexGuard<'_, Option<Arc<Recording>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Erases a session's records, and every copy that only they held. `state` is the project's state folder.
pub fn forget(state: &Path, session: &str) -> Result<(), Error> {
    Store::existing(state)
        .and_then(|store| store.map_or(Ok(()), |store| expiry::forget(&store, session)))
        .map_err(explain)
}

fn explain(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    error.downcast().map_or_else(
        |error| Error::failed(format!("cannot use the snapshots: {error}"), "check free disk space and permissions"),
        |explained| *explained,
    )
}
