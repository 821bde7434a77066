//! Records what the agent does to files during each prompt, so that it can be shown, undone and redone.
//!
//! The store holds one picture of the workspace. A scan brings it up to date, and each difference that fell inside a
//! command becomes a step of that command's prompt. File tools report their own steps. All else is the user's.
//! A worker in the workspace adds to the record of its root's latest prompt.

mod blame;
mod expiry;
mod fingerprint;
mod patch;
mod recorder;
mod restore;
mod revert;
mod scan;
mod sight;
mod store;
mod timeline;
mod tool;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent::tool::Tool;
use serde::Serialize;

pub use self::fingerprint::fingerprint;
use self::recorder::{Heading, Ledger, Recording};
use self::restore::Direction;
use self::store::SnapshotStore;
use crate::api::{ChangeSummary, Restoration};
use crate::disk::Lock;
use crate::error::Error;
use crate::grant::Grant;

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Snapshots {
    /// The root's.
    grant: Arc<Grant>,
    /// The working directory, if these are a worker's.
    workers_cwd: Option<PathBuf>,
    ledger: Arc<Ledger>,
    open: Mutex<Option<Arc<Recording>>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FileDiff {
    pub path: String,
    /// In git's format, with paths from the workspace's root.
    pub patch: String,
    pub added: usize,
    pub removed: usize,
}

impl Snapshots {
    pub fn new(grant: Arc<Grant>) -> Arc<Self> {
        Arc::new(Self { grant, workers_cwd: None, ledger: Arc::default(), open: Mutex::default() })
    }

    /// For a worker that can change this workspace. It costs nothing until the worker's first call.
    pub(crate) fn for_worker(&self, cwd: &Path) -> Arc<Self> {
        self.ledger.has_workers.store(true, Relaxed);
        let (grant, ledger) = (self.grant.clone(), self.ledger.clone());
        Arc::new(Self { grant, workers_cwd: Some(cwd.into()), ledger, open: Mutex::default() })
    }

    /// Names the prompt that workers' changes count under from now on.
    pub(crate) fn aim(&self, session: &str, prompt: Option<&str>) {
        *self.heading() = prompt.map(|prompt| Heading { session: session.into(), prompt: prompt.into() });
    }

    /// Opens a prompt's record, and ends the one before. Call it within the runtime.
    pub fn begin(&self, session: &str, prompt: &str) {
        self.aim(session, Some(prompt));
        self.reopen();
    }

    /// The same for the prompt that is aimed at, whose record a run with no prompt of its own adds to.
    pub(crate) fn reopen(&self) {
        *self.open() = self.new_recording().inspect(Recording::scan_ahead);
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

    /// Ends the open record. `None` if the agent changed no file, and for a worker, whose root sums up for it.
    pub async fn finish(&self) -> Option<ChangeSummary> {
        let recording = self.open().take()?;
        let has_calls = recording.finish().await;
        if self.workers_cwd.is_some() {
            self.note_call();
            return None;
        }
        let has_news = self.ledger.has_news.swap(false, Relaxed);
        let diffs = if has_calls || has_news { recording.diffs(has_news).await } else { Vec::new() };
        (!diffs.is_empty()).then(|| ChangeSummary {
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
        let work = |store: &SnapshotStore, grant: &Grant, records: &[i64]| {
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

    pub async fn undo(&self, session: &str, prompt: &str, preview: bool) -> Result<Restoration, Error> {
        self.restore(session, prompt, Direction::Undo, preview).await
    }

    pub async fn redo(&self, session: &str, prompt: &str, preview: bool) -> Result<Restoration, Error> {
        self.restore(session, prompt, Direction::Redo, preview).await
    }

    async fn restore(
        &self,
        session: &str,
        prompt: &str,
        direction: Direction,
        preview: bool,
    ) -> Result<Restoration, Error> {
        let work = move |store: &SnapshotStore, grant: &Grant, records: &[i64]| {
            restore::run(store, grant, records[0], direction, preview)
        };
        self.with_records(session, &[prompt.into()], work).await
    }

    /// Does `work` on the records of those prompts that have one, if any has.
    async fn with_records<T: Default + Send + 'static>(
        &self,
        session: &str,
        prompts: &[String],
        work: impl FnOnce(&SnapshotStore, &Grant, &[i64]) -> Fallible<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (grant, session, prompts) = (self.grant.clone(), session.to_owned(), prompts.to_owned());
        let task = tokio::task::spawn_blocking(move || {
            let Some(store) = SnapshotStore::existing(&grant.folders.state())? else { return Ok(T::default()) };
            let records = store.records(&session, &prompts)?;
            // A prompt that was cut short has commands whose changes no scan has seen yet.
            if !timeline::paths(&store, &records)?.is_empty()
                && let Some(scope) = walk::Scope::of(&grant)
            {
                scan::run(&store, &scope)?;
            }
            if records.is_empty() { Ok(T::default()) } else { work(&store, &grant, &records) }
        });
        task.await.unwrap_or_else(|error| Err(error.into())).map_err(explain)
    }

    /// A worker follows its root from prompt to prompt.
    fn recording_for_call(&self) -> Option<Arc<Recording>> {
        let mut open = self.open();
        if self.workers_cwd.is_some() && open.as_ref().map(|open| &open.heading) != self.heading().as_ref() {
            *open = self.new_recording();
        }
        open.clone()
    }

    fn note_call(&self) {
        self.ledger.has_news.fetch_or(self.workers_cwd.is_some(), Relaxed);
    }

    fn new_recording(&self) -> Option<Arc<Recording>> {
        self.heading().clone().map(|heading| Recording::new(self.grant.clone(), self.ledger.clone(), heading))
    }

    fn cwd(&self) -> &Path {
        self.workers_cwd.as_deref().unwrap_or(self.grant.cwd())
    }

    fn heading(&self) -> MutexGuard<'_, Option<Heading>> {
        self.ledger.heading.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn recording(&self) -> Option<Arc<Recording>> {
        self.open().clone()
    }

    fn open(&self) -> MutexGuard<'_, Option<Arc<Recording>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps what `change` does to `files` from counting as the work of a command that runs meanwhile, even if pi is
/// killed halfway: the next scan takes them as it finds them.
pub(crate) fn exempt<T>(state: &Path, files: &[PathBuf], change: impl FnOnce() -> T) -> T {
    let pass_over = |store: &SnapshotStore, lock: &Lock| {
        let with_missing_folders = |file| {
            let missing = Path::ancestors(file).skip(1).take_while(|above| !above.exists());
            missing.chain([file])
        };
        let mut paths = files.iter().map(PathBuf::as_path).flat_map(with_missing_folders);
        // A store that cannot be written records no command either.
        _ = store.atomically(lock, || paths.try_for_each(|path| store.depict(path, None)));
    };
    let held = SnapshotStore::existing(state).ok().flatten().and_then(|store| Some((store.lock().ok()?, store)));
    held.iter().for_each(|(lock, store)| pass_over(store, lock));
    let outcome = change();
    // For the folders that it has emptied and removed.
    held.iter().for_each(|(lock, store)| pass_over(store, lock));
    outcome
}

/// Erases a session's records, and every copy that only they held. `state` is the project's state folder.
pub fn forget(state: &Path, session: &str) -> Result<(), Error> {
    SnapshotStore::existing(state)
        .and_then(|store| store.map_or(Ok(()), |store| expiry::forget(&store, session)))
        .map_err(explain)
}

fn explain(error: Box<dyn std::error::Error + Send + Sync>) -> Error {
    error.downcast().map_or_else(
        |error| Error::failed(format!("cannot use the snapshots: {error}"), "check free disk space and permissions"),
        |explained| *explained,
    )
}
