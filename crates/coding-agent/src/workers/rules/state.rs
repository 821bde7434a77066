//! What the log of a session's work adds up to. Times are milliseconds since the Unix epoch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use ai::Message;
use serde::{Deserialize, Serialize};

use super::{Actor, Claim, Contract, Fence, Limits, RequestId, Research, Spend, TaskId, Terms, WorkerId};
use crate::grant::{Authority, WorkerGrant};
use crate::listing::first_line;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    /// The process that last took the session up.
    pub pid: u32,
    pub limits: Limits,
    /// The objective of all work that belongs to no goal.
    pub standing: Objective,
    /// Each goal is an objective, named by the task that the root works on.
    pub goals: BTreeMap<TaskId, Objective>,
    pub tasks: Vec<Task>,
    pub workers: Vec<Worker>,
    pub births: HashMap<String, Arc<[Message]>>,
    /// Only those that wait for an answer.
    pub requests: BTreeMap<RequestId, Request>,
    pub requests_made: usize,
    /// What the root has yet to be told.
    pub outbox: BTreeMap<u64, Bulletin>,
    pub bulletins_made: u64,
    pub fence: Fence,
    pub spent: Spend,
    /// What workers had spent when the user last agreed to more.
    pub agreed_usd: f64,
    /// The latest fence at the time when work that can change the shared workspace last stopped.
    pub last_write: Fence,
    /// These spare the scheduler a look at work that is over.
    pub open: BTreeSet<TaskId>,
    pub running: BTreeSet<TaskId>,
    /// Worktrees that can go, each with whether the user has given up its unlanded work.
    pub spare_lanes: BTreeMap<WorkerId, bool>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Objective {
    pub is_paused: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub goal: Option<TaskId>,
    /// `None` for a goal, which is the root's own task.
    pub worker: Option<WorkerId>,
    pub verifies: Option<TaskId>,
    pub depends_on: Vec<TaskId>,
    pub terms: Arc<Terms>,
    /// The instructions, then all that its worker was told since.
    pub letters: Vec<String>,
    pub phase: Phase,
    pub moved_at: u64,
    pub attempts: Vec<Attempt>,
    pub claim: Option<Claim>,
    /// Orders the worktrees that wait to land.
    pub claimed_under: Fence,
    /// For the present claim.
    pub evidence: Vec<Evidence>,
    pub stale_rounds: u32,
    pub spent: Spend,
    pub active_ms: u64,
    pub renewed: Renewal,
}

/// What a task had used when its budget was last renewed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Renewal {
    pub spent: Spend,
    pub active_ms: u64,
    pub attempts: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Phase {
    /// Its next lease begins an attempt. For a goal, it is the root's turn.
    Queued,
    Running(Fence),
    /// Its next lease goes on with the same attempt.
    Suspended {
        not_before: u64,
    },
    Interrupted(Actor),
    Judging(Fence, Stage),
    Ended(Ending, String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Stage {
    /// The host brings a worktree up to date, and runs the checks.
    Examining,
    Verifying {
        tree: String,
        verifier: Option<TaskId>,
    },
    /// The host makes sure that the tree is still the one that was judged, and lands a worktree.
    Concluding {
        tree: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Completed,
    Failed,
    /// The work could not go on.
    Blocked,
    /// The work is claimed, but could not be judged or landed.
    Held,
    Cancelled,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Attempt {
    /// Failed requests in a row, and the last one's cause.
    pub stumbles: u32,
    pub stumbled_on: Option<String>,
    pub rejection: Option<String>,
    /// The tree as its checks found it, and as they left it.
    pub trees: Option<(String, String)>,
}

/// Something that the host itself observed in a task's favour.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub source: Source,
    /// `None` for the user's word, which is acted on at once.
    pub tree: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Check { criterion: usize, status: i32 },
    Verifier(TaskId),
    User,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Worker {
    pub contract: Arc<Contract>,
    pub approved: Authority,
    pub grant: Option<Arc<WorkerGrant>>,
    /// Its latest, and the only one that can be open.
    pub task: TaskId,
    pub spent: Spend,
    pub is_retired: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// `None` where it holds up all workers.
    pub task: Option<TaskId>,
    pub need: Need,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Need {
    Authority(Authority),
    /// Names the limit that the task has reached.
    Budget(String),
    Spending,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bulletin {
    pub task: TaskId,
    pub text: String,
    /// If not, it goes with whatever the root is sent next.
    pub wakes: bool,
}

impl State {
    pub fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id.0]
    }

    pub fn worker(&self, id: WorkerId) -> &Worker {
        &self.workers[id.0]
    }

    pub fn open_tasks(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        self.open.iter().map(|id| (*id, self.task(*id)))
    }

    pub(super) fn tasks_after(&self, id: TaskId) -> impl Iterator<Item = (TaskId, &Task)> {
        (id.0 + 1..self.tasks.len()).map(|later| (TaskId(later), &self.tasks[later]))
    }

    /// However it stands.
    pub(crate) fn latest_goal(&self) -> Option<TaskId> {
        self.goals.keys().next_back().copied()
    }

    pub fn open_goal(&self) -> Option<TaskId> {
        self.latest_goal().filter(|goal| self.open.contains(goal))
    }

    pub fn is_paused(&self, goal: Option<TaskId>) -> bool {
        self.standing.is_paused || goal.is_some_and(|goal| self.goals[&goal].is_paused && self.open.contains(&goal))
    }

    pub fn contract(&self, task: &Task) -> Option<&Contract> {
        task.worker.map(|worker| &*self.worker(worker).contract)
    }

    /// A worker's later tasks are ordinary ones.
    pub(crate) fn research(&self, task: &Task) -> Option<&Research> {
        let research = self.contract(task)?.research.as_ref()?;
        let first = self.tasks.iter().find(|each| each.worker == task.worker)?;
        std::ptr::eq(first, task).then_some(research)
    }

    /// The worker in whose worktree a task is done. A verifier works in its subject's.
    pub fn lane(&self, task: &Task) -> Option<WorkerId> {
        let judged = task.verifies.map_or(task, |subject| self.task(subject));
        judged.worker.filter(|worker| self.worker(*worker).contract.worktree)
    }

    pub fn request_for(&self, task: Option<TaskId>) -> Option<RequestId> {
        self.requests.iter().find(|(_, request)| request.task == task).map(|(id, _)| *id)
    }

    pub fn unmet_dependency(&self, task: &Task) -> Option<TaskId> {
        task.depends_on.iter().copied().find(|id| self.task(*id).ending() != Some(Ending::Completed))
    }

    pub(super) fn needs_more_money(&self) -> bool {
        self.limits.ask_every_usd.is_some_and(|step| self.spent.usd >= self.agreed_usd + step)
    }

    fn writes_to_workspace(&self, task: &Task) -> bool {
        self.contract(task).is_some_and(|contract| !contract.worktree && !contract.wants.read_only)
    }

    pub(super) fn has_writers(&self) -> bool {
        self.open_tasks().any(|(_, task)| self.is_writing(task))
    }

    /// A landing changes the shared workspace too.
    pub(super) fn is_writing(&self, task: &Task) -> bool {
        match task.phase {
            Phase::Running(_) => self.writes_to_workspace(task),
            Phase::Judging(_, Stage::Concluding { .. }) => self.lane(task).is_some(),
            _ => false,
        }
    }

    /// The folder that a task has to itself while it runs.
    pub(super) fn reserved_folder(&self, task: &Task) -> Option<&Path> {
        self.contract(task)?.wants.folder.as_deref().filter(|_| self.writes_to_workspace(task))
    }
}

impl Task {
    pub fn ending(&self) -> Option<Ending> {
        if let Phase::Ended(ending, _) = self.phase { Some(ending) } else { None }
    }

    /// Unlike one that is stuck, it can never be taken up again.
    pub fn is_over(&self) -> bool {
        matches!(self.ending(), Some(Ending::Completed | Ending::Cancelled))
    }

    pub fn title(&self) -> String {
        const TITLE_CHARS: usize = 80;
        first_line(&self.letters[0], TITLE_CHARS)
    }

    pub(crate) fn needs_evidence(&self) -> bool {
        !self.terms.criteria.is_empty() || self.terms.verifier.is_some()
    }

    /// The attempts that count against its budget.
    pub(super) fn counted_attempts(&self) -> &[Attempt] {
        &self.attempts[self.renewed.attempts..]
    }

    pub(super) fn reached_limit(&self, spent: Spend) -> Option<String> {
        self.terms.budget.reached(spent.since(self.renewed.spent), self.active_ms - self.renewed.active_ms)
    }

    /// For a task that is running.
    pub(super) fn deadline(&self) -> u64 {
        let left = self.terms.budget.max_wall_clock_ms.saturating_sub(self.active_ms - self.renewed.active_ms);
        self.moved_at.saturating_add(left)
    }
}
