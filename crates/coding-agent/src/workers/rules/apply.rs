//! The events of the log, and what each does to the state. A released event never changes its meaning.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Attempt, Birth, Bulletin, Claim, Contract, Ending, Evidence, Limits, Need, Objective, Phase, Request, RequestId,
    Spend, Stage, State, Task, TaskId, Terms, Worker, WorkerId,
};
use crate::grant::WorkerGrant;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    /// A process took the session up, so every lease from before is void.
    Opened {
        pid: u32,
        limits: Limits,
    },
    Paused {
        goal: Option<TaskId>,
        is_paused: bool,
    },
    Forked(Birth),
    /// The task that follows is its first.
    WorkerAdded(Arc<Contract>),
    Bound {
        worker: WorkerId,
        grant: Arc<WorkerGrant>,
    },
    Retired {
        worker: WorkerId,
        discard: bool,
    },
    Released(WorkerId),
    /// With no worker, it is a goal.
    TaskAdded {
        goal: Option<TaskId>,
        worker: Option<WorkerId>,
        verifies: Option<TaskId>,
        depends_on: Vec<TaskId>,
        terms: Arc<Terms>,
        instructions: String,
    },
    Mailed {
        task: TaskId,
        text: String,
    },
    Moved {
        task: TaskId,
        phase: Phase,
        at: u64,
    },
    /// All that a worker's transcript has cost so far.
    Spent {
        worker: WorkerId,
        total: Spend,
        at: u64,
    },
    Stumbled {
        task: TaskId,
        cause: String,
    },
    Claimed {
        task: TaskId,
        claim: Claim,
    },
    Examined {
        task: TaskId,
        trees: (String, String),
    },
    Observed {
        task: TaskId,
        evidence: Evidence,
    },
    WentStale(TaskId),
    Rejected {
        task: TaskId,
        reasons: String,
    },
    /// Its attempts start afresh. Only an approval lets it spend more.
    Renewed(TaskId),
    Requested(Request),
    Answered {
        request: RequestId,
        is_approved: bool,
    },
    Notified(Bulletin),
    Delivered(Vec<u64>),
}

impl State {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Opened { pid, limits } => {
                (self.pid, self.limits) = (pid, limits);
                for id in self.running.clone() {
                    self.move_task(id, Phase::Suspended { not_before: 0 }, self.task(id).moved_at);
                }
                let needs_money = self.needs_more_money();
                self.requests.retain(|_, request| request.need != Need::Spending || needs_money);
            }
            Event::Paused { goal: None, is_paused } => self.standing = Objective { is_paused },
            Event::Paused { goal: Some(goal), is_paused } => _ = self.goals.insert(goal, Objective { is_paused }),
            Event::Forked(Birth { digest, turns }) => _ = self.births.insert(digest, turns),
            Event::WorkerAdded(contract) => self.workers.push(Worker {
                contract,
                approved: Default::default(),
                grant: None,
                task: TaskId(self.tasks.len()),
                spent: Spend::default(),
                is_retired: false,
            }),
            Event::Bound { worker, grant } => self.workers[worker.0].grant = Some(grant),
            Event::Retired { worker, discard } => {
                self.workers[worker.0].is_retired = true;
                self.spare_lanes.extend(self.worker(worker).contract.worktree.then_some((worker, discard)));
            }
            Event::Released(worker) => _ = self.spare_lanes.remove(&worker),
            Event::TaskAdded { goal, worker, verifies, depends_on, terms, instructions } => {
                let id = TaskId(self.tasks.len());
                match worker {
                    Some(worker) => {
                        self.workers[worker.0].task = id;
                        self.spare_lanes.remove(&worker);
                    }
                    None => _ = self.goals.insert(id, Objective::default()),
                }
                self.open.insert(id);
                self.tasks.push(Task {
                    goal,
                    worker,
                    verifies,
                    depends_on,
                    terms,
                    letters: vec![instructions],
                    phase: Phase::Queued,
                    moved_at: 0,
                    attempts: Vec::new(),
                    claim: None,
                    claimed_under: 0,
                    evidence: Vec::new(),
                    stale_rounds: 0,
                    spent: Spend::default(),
                    active_ms: 0,
                    renewed: Default::default(),
                });
            }
            Event::Mailed { task, text } => self.tasks[task.0].letters.push(text),
            Event::Moved { task, phase, at } => self.move_task(task, phase, at),
            Event::Spent { worker, total, at } => {
                let worker = &mut self.workers[worker.0];
                let (task, more) = (&mut self.tasks[worker.task.0], total.since(worker.spent));
                [&mut worker.spent, &mut task.spent, &mut self.spent].into_iter().for_each(|spent| spent.add(more));
                // A reply that got as far as a call ends a run of failures.
                if let Some(attempt) = task.attempts.last_mut().filter(|_| more.calls > 0) {
                    (attempt.stumbles, attempt.stumbled_on) = (0, None);
                }
                task.count_time(at);
            }
            Event::Stumbled { task, cause } => self.update_attempt(task, |attempt| {
                (attempt.stumbles, attempt.stumbled_on) = (attempt.stumbles + 1, Some(cause));
            }),
            Event::Claimed { task, claim } => {
                let task = &mut self.tasks[task.0];
                task.attempts.extend(task.worker.is_none().then(Attempt::default));
                (task.claim, task.stale_rounds) = (Some(claim), 0);
            }
            Event::Examined { task, trees } => self.update_attempt(task, |attempt| attempt.trees = Some(trees)),
            Event::Observed { task, evidence } => self.tasks[task.0].evidence.push(evidence),
            Event::WentStale(task) => self.tasks[task.0].stale_rounds += 1,
            Event::Rejected { task, reasons } => self.update_attempt(task, |attempt| attempt.rejection = Some(reasons)),
            Event::Renewed(task) => {
                let task = &mut self.tasks[task.0];
                (task.renewed.attempts, task.stale_rounds) = (task.attempts.len(), 0);
            }
            Event::Requested(request) => {
                self.requests.insert(RequestId(self.requests_made), request);
                self.requests_made += 1;
            }
            Event::Answered { request, is_approved } => {
                if let Some(request) = self.requests.remove(&request).filter(|_| is_approved) {
                    self.approve(request);
                }
            }
            Event::Notified(bulletin) => {
                self.outbox.insert(self.bulletins_made, bulletin);
                self.bulletins_made += 1;
            }
            Event::Delivered(bulletins) => bulletins.iter().for_each(|bulletin| _ = self.outbox.remove(bulletin)),
        }
    }

    fn move_task(&mut self, id: TaskId, phase: Phase, at: u64) {
        self.running.remove(&id);
        if self.is_writing(self.task(id)) {
            self.last_write = self.fence;
        }
        let lane = self.lane(self.task(id)).filter(|_| self.task(id).verifies.is_none());
        let task = &mut self.tasks[id.0];
        task.count_time(at);
        if let Phase::Running(fence) | Phase::Judging(fence, _) = phase {
            self.fence = self.fence.max(fence);
            if !matches!(task.phase, Phase::Judging(..)) {
                task.claimed_under = fence;
            }
        }
        match &phase {
            Phase::Running(_) => {
                let is_new = task.phase == Phase::Queued || task.attempts.is_empty();
                task.attempts.extend(is_new.then(Attempt::default));
                self.running.insert(id);
            }
            Phase::Queued | Phase::Judging(_, Stage::Examining) => task.evidence.clear(),
            Phase::Ended(Ending::Completed, _) => self.spare_lanes.extend(lane.map(|lane| (lane, false))),
            _ => {}
        }
        (task.phase, task.moved_at) = (phase, at);
        if task.ending().is_none() {
            self.open.insert(id);
            return;
        }
        self.open.remove(&id);
        let has_work = self.open_tasks().any(|(_, task)| task.worker.is_some());
        self.requests.retain(|_, request| request.task.map_or(has_work, |task| task != id));
    }

    fn update_attempt(&mut self, task: TaskId, update: impl FnOnce(&mut Attempt)) {
        if let Some(attempt) = self.tasks[task.0].attempts.last_mut() {
            update(attempt);
        }
    }

    /// Approval is not authority: the worker waits until policy has compiled its grant again.
    fn approve(&mut self, Request { task, need }: Request) {
        let Some(task) = task.map(|task| &mut self.tasks[task.0]) else { return self.agreed_usd = self.spent.usd };
        let Some(worker) = task.worker.map(|worker| &mut self.workers[worker.0]) else { return };
        worker.grant = None;
        match need {
            Need::Authority(authority) => worker.approved = authority,
            _ => (task.renewed.spent, task.renewed.active_ms) = (task.spent, task.active_ms),
        }
    }
}

impl Task {
    fn count_time(&mut self, until: u64) {
        if let Phase::Running(_) = self.phase {
            self.active_ms += until.saturating_sub(self.moved_at);
            self.moved_at = until;
        }
    }
}
