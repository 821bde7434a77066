//! Worktree lanes: a worker's own checkout, kept on top of the user's branch and landed there as one commit.
//!
//! The worker only edits files. The host does the rest with git's plumbing, so there is never a rebase or a merge in
//! progress, and it notes each step that changes files before taking it, so the next call finishes what a kill cut off.

mod checkout;
mod gate;
mod plumbing;
mod record;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent::tool::Tool;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Folders;
use crate::error::Error;
use crate::git::Repository;
use crate::grant::{Grant, Site, Workspace, lanes_folder};
pub use crate::snapshots::fingerprint;

use self::checkout::Proposal;
use self::worktree::Worktree;

/// Those who wait for the lock on landing wait here, and not each on a thread.
static LANDING_QUEUE: Mutex<()> = Mutex::const_new(());

#[derive(Clone)]
pub struct Lane(Arc<Plan>);

/// Where a lane's parts are, whether or not they exist yet.
struct Plan {
    name: String,
    path: PathBuf,
    /// The worker's working directory.
    cwd: PathBuf,
    branch: String,
    /// The user's checkout.
    repository: Repository,
    home: Arc<Site>,
    /// For what only the host may touch.
    private: PathBuf,
    landing_lock: PathBuf,
    /// The project's state folder.
    state: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    /// The lane's files that the sync changed.
    pub incoming: Vec<String>,
    /// Listed until their markers are gone. One that can have none, as in a binary or a deleted file, is listed once.
    pub conflicts: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Landing {
    /// There is no commit if nothing changed.
    Landed {
        commit: Option<String>,
        files: Vec<String>,
    },
    /// The files are not those that were checked, or the user's branch moved while the gate ran.
    Stale,
    Conflicts(Vec<String>),
    GateFailed(String),
    /// Only the user can clear the way, and this says how.
    Held(String),
}

impl Lane {
    pub fn new(root: &Grant, session: &str, worker: &str) -> Result<Self, Error> {
        let repository = Workspace::around(root.cwd()).repository.ok_or_else(|| {
            Error::usage("a worktree needs a git repository", "run `git init` and commit, or work without a worktree")
        })?;
        let name = name(session, worker);
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(Error::usage(format!("`{name}` cannot name a worktree"), "use letters, digits, - and _"));
        }
        let lanes = lanes_folder(&root.folders);
        let (path, below) = (lanes.join(&name), root.cwd().strip_prefix(&repository.root).unwrap_or(Path::new("")));
        let key = xxh3_64(repository.common_dir.as_os_str().as_encoded_bytes());
        Ok(Self(Arc::new(Plan {
            cwd: path.join(below),
            branch: format!("pi/wt/{name}"),
            home: root.home().clone(),
            private: lanes.with_file_name("lane-records"),
            landing_lock: root.folders.agent.join(format!("locks/landing-{key:016x}")),
            state: root.folders.state(),
            name,
            path,
            repository,
        })))
    }

    /// Where a lane's files are if it is open, whether or not its repository is still there.
    pub(crate) fn place(folders: &Folders, session: &str, worker: &str) -> PathBuf {
        lanes_folder(folders).join(name(session, worker))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn branch(&self) -> &str {
        &self.0.branch
    }

    /// Makes the worktree from the tip of the user's branch, which becomes its target. An open lane stays as it is.
    pub async fn open(&self) -> Result<(), Error> {
        self.work(|plan| Worktree::open(plan).map(drop)).await
    }

    /// Saves the worker's files as one commit on top of the target's tip.
    pub async fn sync(&self) -> Result<Synced, Error> {
        self.work(|plan| Worktree::resume(plan)?.sync()).await
    }

    /// What lands is the files as they were before `gate` ran. It is not run if nothing can land.
    pub async fn land(
        &self,
        message: &str,
        expected_tree: Option<&str>,
        gate: impl Future<Output = Result<(), String>> + Send,
    ) -> Result<Landing, Error> {
        let _turn = LANDING_QUEUE.lock().await;
        let lock = self.work(|plan| record::lock(&plan.landing_lock)).await?;
        let message = message.to_owned();
        let proposal = self.work(move |plan| Proposal::prepare(plan, &message)).await?;
        let is_stale = async || match expected_tree {
            Some(expected) => fingerprint(self.path()).await != expected,
            None => false,
        };
        let proposal = match proposal {
            Ok(_) | Err(Landing::Landed { commit: None, .. }) if is_stale().await => return Ok(Landing::Stale),
            Ok(proposal) => proposal,
            Err(settled) => return Ok(settled),
        };
        if let Err(reason) = gate.await {
            return Ok(Landing::GateFailed(reason));
        }
        // The lock goes along, since this step runs to its end even if the caller stops waiting.
        self.work(move |plan| proposal.land(plan).inspect(|_| drop(lock))).await
    }

    /// Removes the worktree and its branch. Unless `discard` is set, unlanded work keeps both, and gives `false`.
    pub async fn release(&self, discard: bool) -> Result<bool, Error> {
        self.work(move |plan| worktree::release(plan, discard)).await
    }

    /// The same, on this thread.
    pub(crate) fn release_now(&self, discard: bool) -> Result<bool, Error> {
        worktree::release(&self.0, discard)
    }

    /// Has a stale lane sync before each call of a tool that can write.
    pub fn guard(&self, tool: Box<dyn Tool>) -> Box<dyn Tool> {
        if tool.is_read_only() { tool } else { Box::new(gate::Gated { tool, lane: self.clone() }) }
    }

    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Plan) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let plan = self.0.clone();
        let done = tokio::task::spawn_blocking(move || work(&plan)).await;
        done.map_err(|error| Error::failed(format!("the work on {} stopped: {error}", self.branch()), "try again"))?
    }
}

/// A session's id may be long, end like another's, or hold what git allows in no branch's name.
fn name(session: &str, worker: &str) -> String {
    format!("{:08x}-{worker}", xxh3_64(session.as_bytes()) as u32)
}
