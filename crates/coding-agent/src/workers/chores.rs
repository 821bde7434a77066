//! The slow work that the rules ask for: running a worker, checking its claim, landing it, and clearing up.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Common;
use super::line::Assignment;
use super::rules::{CheckResult, Conclusion, Criterion, Examination, State, TaskId, Terms, WorkerId};
use crate::error::Error;
use crate::grant::{Approvals, WorkerGrant, Workspace};
use crate::lanes::{self, Landing, Lane};
use crate::tools::bash::Shell;

/// What is needed to judge one claim.
pub(super) struct Trial {
    common: Arc<Common>,
    lane: Option<WorkerId>,
    /// Checks may write where the task is done, even if its worker may not.
    grant: WorkerGrant,
    terms: Arc<Terms>,
    title: String,
    cancel: CancellationToken,
}

/// `None` if the task has no lease.
pub(super) fn assignment(state: &State, id: TaskId) -> Option<Assignment> {
    let task = state.task(id);
    let worker = state.worker(task.worker?);
    let mut letters = task.letters.clone();
    for (dependency, done) in task.depends_on.iter().map(|id| (id, state.task(*id))) {
        let report = done.claim.as_ref().map(|claim| claim.quoted()).unwrap_or_default();
        letters[0] += &format!("\n\nThis builds on task {dependency}, which has completed. {report}");
    }
    Some(Assignment {
        worker: task.worker?,
        task: id,
        contract: worker.contract.clone(),
        grant: worker.grant.clone()?,
        lane: state.lane(task),
        is_verifier: task.verifies.is_some(),
        birth: worker.contract.birth.as_ref().and_then(|digest| state.births.get(digest).cloned()),
        letters,
    })
}

/// What to tell the user, if the worktree stays.
pub(super) async fn release(common: &Common, worker: WorkerId, discard: bool) -> Option<String> {
    let lane = common.lane(worker).ok()?;
    let (path, branch) = (lane.path().display(), lane.branch());
    match lane.release(discard).await {
        Ok(true) => None,
        Ok(false) => {
            Some(format!("{worker} has work that has not landed; it is kept in {path}, on the branch {branch}"))
        }
        Err(error) => Some(format!("{error}; the worktree {path} stays")),
    }
}

impl Trial {
    pub(super) fn new(common: Arc<Common>, state: &State, id: TaskId, cancel: CancellationToken) -> Self {
        let task = state.task(id);
        let grant = task.worker.and_then(|worker| state.worker(worker).grant.as_deref().cloned()).unwrap_or_default();
        let grant = WorkerGrant { read_only: false, ..grant };
        Self { common, lane: state.lane(task), grant, terms: task.terms.clone(), title: task.title(), cancel }
    }

    pub(super) async fn examine(&self) -> Result<Examination, Error> {
        let lane = self.open_lane().await?;
        if let Some(lane) = &lane
            && let conflicts = lane.sync().await?.conflicts
            && !conflicts.is_empty()
        {
            return Ok(Examination::Conflicts(conflicts));
        }
        let before = self.fingerprint(lane.as_ref()).await;
        let (shell, mut results) = (self.shell(lane.as_ref()), Vec::new());
        let limit = Duration::from_millis(self.common.config.settings.worker_delegation.check_timeout_ms);
        for (criterion, each) in self.terms.criteria.iter().enumerate() {
            if let Criterion::Check { command, by_user } = each {
                let checked = shell.check(command, *by_user, limit, &self.cancel).await;
                results.push(CheckResult { criterion, status: checked.status, output: checked.output });
            }
        }
        shell.close().await;
        let after = if results.is_empty() { before.clone() } else { self.fingerprint(lane.as_ref()).await };
        Ok(Examination::Checked { trees: (before, after), results })
    }

    /// `tree` is the one that was judged.
    pub(super) async fn conclude(&self, tree: Option<&str>) -> Result<Conclusion, Error> {
        let Some(lane) = self.open_lane().await? else {
            let is_stale = tree.is_some() && tree != Some(&self.fingerprint(None).await);
            return Ok(if is_stale { Conclusion::Stale } else { Conclusion::Stands(String::new()) });
        };
        let settings = &self.common.config.settings.worktree_sync;
        let gate = async {
            if let Some(command) = &settings.gate_command {
                let (shell, limit) = (self.shell(Some(&lane)), Duration::from_millis(settings.gate_timeout_ms));
                let checked = shell.check(command, true, limit, &self.cancel).await;
                shell.close().await;
                if !checked.passed {
                    return Err(format!("$ {command}\n{}", checked.output));
                }
            }
            if self.cancel.is_cancelled() { Err("cancelled".into()) } else { Ok(()) }
        };
        Ok(match lane.land(&self.title, tree, gate).await? {
            Landing::Landed { commit: None, .. } => Conclusion::Stands("it changed no file".into()),
            Landing::Landed { commit: Some(commit), files } => {
                Conclusion::Stands(format!("it landed as {commit:.12}, which changes {}", files.join(", ")))
            }
            Landing::Stale => Conclusion::Stale,
            Landing::Conflicts(files) => Conclusion::Conflicts(files),
            Landing::GateFailed(output) => Conclusion::GateFailed(output),
            Landing::Held(reason) => Conclusion::Impossible(reason),
        })
    }

    async fn open_lane(&self) -> Result<Option<Lane>, Error> {
        let Some(lane) = self.lane.map(|worker| self.common.lane(worker)).transpose()? else { return Ok(None) };
        lane.open().await.map(|()| Some(lane))
    }

    async fn fingerprint(&self, lane: Option<&Lane>) -> String {
        let cwd = self.common.grant.cwd();
        let workspace = Workspace::around(cwd).root.unwrap_or_else(|| cwd.into());
        lanes::fingerprint(lane.map(Lane::path).or(self.grant.folder.as_deref()).unwrap_or(&workspace)).await
    }

    fn shell(&self, lane: Option<&Lane>) -> Arc<Shell> {
        let grant = self.common.grant.for_worker(&self.grant, lane.map(Lane::path), Approvals::default());
        Shell::standalone(&self.common.config, grant.into(), self.common.is_stored)
    }
}
