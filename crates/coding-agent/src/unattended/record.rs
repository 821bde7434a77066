//! How far each task has got. A stage is saved before the next begins, so a rerun takes up where a kill left off.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::Report;
use super::checkout::{Baseline, Leftovers};
use super::operator::Repo;
use super::task::{Origin, Task};
use crate::config::{Folders, files};
use crate::disk::Lock;
use crate::error::Error;

const VERIFIED: &str = "verified.json";
const LOCK: &str = "lock";
const LATEST: &str = "latest.json";

/// One repository's records. They are apart from its sessions, so that they can be kept where those are not.
pub(super) struct Ledger(PathBuf);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    /// Of its file. A scheduled agent has one for all of its slots.
    pub name: String,
    pub digest: String,
    pub slot: Option<DateTime>,
    pub is_from_hub: bool,
    pub completion_event: Option<String>,
    /// The failed attempts that spent tokens.
    pub failures: u32,
    /// This attempt's id, which is its session's too.
    pub attempt: String,
    pub stage: Stage,
    /// What each pre-step printed, masked. A mail that was fetched may not come again.
    pub gathered: Vec<String>,
    pub baseline: Option<Baseline>,
    /// The files that the run changed.
    pub changed: BTreeSet<String>,
    /// The commit that passed.
    pub verified: Option<String>,
    pub leftovers: Option<Leftovers>,
    pub report: Report,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stage {
    #[default]
    Preparing,
    Working,
    Verifying,
    Pushing,
    /// Takes failed work off the branch.
    Withdrawing,
    Reporting,
    Done,
}

impl Stage {
    /// Whether the branch may hold commits that are neither accepted nor withdrawn.
    pub(super) fn has_unsettled_work(self) -> bool {
        matches!(self, Self::Working | Self::Verifying)
    }
}

impl Ledger {
    pub(super) fn of(repo: &Repo, folders: &Folders) -> Self {
        let state = Folders { cwd: repo.root.clone(), ..folders.clone() }.state();
        Self(folders.agent.join("runs").join(state.file_name().unwrap_or_default()))
    }

    /// Keeps the repository to one run. `None` if another has it.
    pub(super) fn lock(&self) -> Result<Option<Lock>, Error> {
        Lock::try_take(&self.0.join(LOCK)).map_err(|error| Error::unwritable(&self.0, error))
    }

    pub(super) async fn wait_for_lock(&self) -> Result<Lock, Error> {
        let path = self.0.join(LOCK);
        let locked = tokio::task::spawn_blocking(move || Lock::wait_for(&path)).await;
        locked.unwrap_or_else(|error| Err(error.into())).map_err(|error| Error::unwritable(&self.0, error))
    }

    pub(super) fn of_task(&self, task: &Task) -> Result<Option<Record>, Error> {
        self.named(&Record::name_for(task))
    }

    /// The record of the last run to begin. No other can be unfinished.
    pub(super) fn latest(&self) -> Result<Option<Record>, Error> {
        files::load::<String>(&self.0.join(LATEST))?.map_or(Ok(None), |name| self.named(&name))
    }

    pub(super) fn begin(&self, record: &Record) -> Result<(), Error> {
        files::store(&self.0.join(LATEST), &record.name)?;
        self.save(record)
    }

    pub(super) fn save(&self, record: &Record) -> Result<(), Error> {
        files::store(&self.0.join(&record.name), record)
    }

    /// The commits of all runs that passed. No other may be pushed.
    pub(super) fn verified(&self) -> Result<BTreeSet<String>, Error> {
        files::load(&self.0.join(VERIFIED)).map(Option::unwrap_or_default)
    }

    pub(super) fn add_verified(&self, commits: &[String]) -> Result<(), Error> {
        let mut all = self.verified()?;
        all.extend(commits.iter().cloned());
        files::store(&self.0.join(VERIFIED), &all)
    }

    fn named(&self, name: &str) -> Result<Option<Record>, Error> {
        files::load(&self.0.join(name))
    }
}

impl Record {
    /// A new attempt. `earlier` is the finished record that it replaces.
    pub(super) fn new(task: &Task, earlier: Option<&Self>) -> Self {
        let (id, repo, agent) = (task.spec.id.clone(), task.repo.name.clone(), task.spec.agent.clone());
        Self {
            name: Self::name_for(task),
            digest: task.digest(),
            slot: if let Origin::Schedule { slot, .. } = task.origin { Some(slot) } else { None },
            is_from_hub: task.origin == Origin::Hub,
            completion_event: task.spec.completion_event.clone(),
            failures: earlier.filter(|earlier| earlier.is_of(task)).map_or(0, |earlier| earlier.failures),
            attempt: uuid::Uuid::now_v7().to_string(),
            report: Report { id, repo, agent, started_at: Some(agent::tree::now()), ..Report::default() },
            ..Self::default()
        }
    }

    pub(super) fn is_of(&self, task: &Task) -> bool {
        self.name == Self::name_for(task) && self.report.id == task.spec.id && self.digest == task.digest()
    }

    /// The name under which the run commits, and is known to a hub.
    pub(super) fn identity(&self) -> String {
        format!("agt-{}", self.report.agent.as_deref().unwrap_or("pi"))
    }

    fn name_for(task: &Task) -> String {
        match (&task.origin, &task.spec.agent) {
            (Origin::Schedule { .. }, Some(agent)) => format!("agent-{agent}.json"),
            _ => format!("task-{:032x}.json", xxh3_128(task.spec.id.as_bytes())),
        }
    }
}
