//! Leases: what must come before one, and what its holder may report.

use std::sync::Arc;

use super::decide::{Decided, Decision, due_if};
use super::due::may_lease;
use super::{Ending, Event, Fence, Limits, Need, Outcome, Phase, Rejection, Request, Spend, Task, TaskId, WorkerId};
use crate::grant::WorkerGrant;

impl<'a> Decision<'a> {
    /// What the last process was checking is begun again, since nobody knows what was written meanwhile.
    pub(super) fn open(&mut self, pid: u32, limits: Limits) -> Decided {
        self.events.push(Event::Opened { pid, limits });
        for (fence, (id, task)) in (self.state.fence + 1..).zip(self.state.open_tasks()) {
            if let Phase::Judging(_, stage) = &task.phase {
                self.move_to(id, Phase::Judging(fence, stage.clone()))?;
            }
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, worker: WorkerId, grant: Arc<WorkerGrant>) -> Decided {
        let known = self.worker(worker)?;
        due_if(known.grant.is_none() && self.awaits_policy(known.task))?;
        self.record(Event::Bound { worker, grant })
    }

    pub(super) fn ask(&mut self, request: Request) -> Decided {
        due_if(match (request.task, &request.need) {
            (None, Need::Spending) => self.state.needs_more_money() && self.state.request_for(None).is_none(),
            (Some(task), Need::Authority(_) | Need::Budget(_)) => self.awaits_policy(task),
            _ => false,
        })?;
        self.record(Event::Requested(request))
    }

    /// Policy speaks only between leases, since an approval takes the grant away.
    fn awaits_policy(&self, id: TaskId) -> bool {
        matches!(self.task(id), Ok(Task { worker: Some(_), phase: Phase::Queued | Phase::Suspended { .. }, .. }))
            && self.state.request_for(Some(id)).is_none()
    }

    pub(super) fn lease(&mut self, id: TaskId) -> Decided {
        due_if(may_lease(self.state, id, self.task(id)?, self.now))?;
        self.move_to(id, Phase::Running(self.state.fence + 1))
    }

    /// It takes no fence: whatever became of the lease, the money is gone.
    pub(super) fn spend(&mut self, worker: WorkerId, total: Spend) -> Decided {
        let is_news = total.since(self.worker(worker)?.spent) != Spend::default();
        self.events.extend(is_news.then_some(Event::Spent { worker, total, at: self.now }));
        Ok(())
    }

    pub(super) fn ask_leave(&mut self, id: TaskId, fence: Fence) -> Decided {
        let task = self.leased(id, fence)?;
        let is_held_up = self.state.is_paused(task.goal) || self.state.needs_more_money();
        if is_held_up || task.reached_limit(task.spent).is_some() { self.suspend(id, 0) } else { Ok(()) }
    }

    pub(super) fn finish(&mut self, id: TaskId, fence: Fence, read: usize, outcome: Outcome) -> Decided {
        let task = self.leased(id, fence)?;
        match outcome {
            Outcome::Failure { cause, retry_at: Some(not_before) } => {
                self.events.push(Event::Stumbled { task: id, cause });
                self.suspend(id, not_before)
            }
            Outcome::Failure { cause, retry_at: None } => self.end(id, Ending::Failed, cause, None),
            // A message came in as it finished, and may change its answer.
            Outcome::Claim(_) if read < task.letters.len() => self.suspend(id, 0),
            Outcome::Claim(claim) => self.claim(id, claim),
        }
    }

    /// A worker that was presumed dead may still report; its lease has moved on.
    fn leased(&self, id: TaskId, fence: Fence) -> Result<&'a Task, Rejection> {
        Some(self.task(id)?).filter(|task| task.phase == Phase::Running(fence)).ok_or(Rejection::StaleFence(id))
    }
}
