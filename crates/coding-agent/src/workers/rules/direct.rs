//! The say that the root and the user have over work that exists.

use std::collections::BTreeSet;

use super::decide::{Decided, Decision};
use super::{
    Actor, Ending, Event, MAX_LETTERS, Need, Phase, Rejection, Request, RequestId, Stage, Task, TaskId, WorkerId, words,
};

impl Decision<'_> {
    pub(super) fn follow_up(&mut self, id: TaskId, text: String, by: Actor) -> Decided {
        let task = self.task_of(id, by)?;
        let worker = task.worker.ok_or(Rejection::NotNow(id, "is a goal; send the root a prompt"))?;
        match task.phase {
            Phase::Ended(Ending::Completed | Ending::Cancelled, _) => {
                let (goal, terms) = (self.state.open_goal(), task.terms.clone());
                self.require_current(id)?;
                self.admit(goal, &terms)?;
                let (worker, depends_on) = (Some(worker), Vec::new());
                self.record(Event::TaskAdded { goal, worker, verifies: None, depends_on, terms, instructions: text })
            }
            _ if task.letters.len() >= MAX_LETTERS => Err(Rejection::MailboxFull(id)),
            Phase::Judging(..) => Err(Rejection::NotNow(id, "is being checked; wait for the outcome")),
            Phase::Ended(..) | Phase::Interrupted(_) => self.resume(id, Some(text), by),
            _ => self.record(Event::Mailed { task: id, text }),
        }
    }

    pub(super) fn interrupt(&mut self, id: TaskId, by: Actor) -> Decided {
        let task = self.task_of(id, by)?;
        match task.phase {
            Phase::Running(_) | Phase::Suspended { .. } | Phase::Queued if task.worker.is_some() => {
                self.move_to(id, Phase::Interrupted(by))
            }
            _ => Err(Rejection::NotNow(id, "is not at work")),
        }
    }

    pub(super) fn resume(&mut self, id: TaskId, letter: Option<String>, by: Actor) -> Decided {
        let task = self.task_of(id, by)?;
        match task.phase {
            Phase::Interrupted(Actor::User) if by == Actor::Root => Err(Rejection::NotTheRoots(id)),
            Phase::Interrupted(_) if self.state.is_paused(task.goal) => Err(Rejection::Paused),
            Phase::Interrupted(_) => {
                self.events.extend(letter.map(|text| Event::Mailed { task: id, text }));
                let was_rejected = task.attempts.last().is_some_and(|attempt| attempt.rejection.is_some());
                let is_between_attempts = was_rejected || task.counted_attempts().is_empty();
                if is_between_attempts { self.move_to(id, Phase::Queued) } else { self.suspend(id, 0) }
            }
            Phase::Ended(ending @ (Ending::Failed | Ending::Blocked | Ending::Held), _) => {
                self.reopen(id)?;
                self.events.push(Event::Renewed(id));
                if ending == Ending::Held && letter.is_none() {
                    return self.judge(id, Stage::Examining);
                }
                // Or the transcript's last claim would be reported again.
                let text = letter.unwrap_or_else(|| words::GO_ON.into());
                self.events.extend(task.worker.map(|_| Event::Mailed { task: id, text }));
                self.move_to(id, Phase::Queued)
            }
            Phase::Queued if task.worker.is_none() => self.record(Event::Paused { goal: Some(id), is_paused: false }),
            Phase::Ended(..) => Err(Rejection::NotNow(id, "is over; follow_up gives its worker another task")),
            _ => Err(Rejection::NotNow(id, "is not stopped")),
        }
    }

    pub(super) fn cancel(&mut self, id: TaskId, by: Actor) -> Decided {
        if self.task_of(id, by)?.is_over() {
            return Err(Rejection::NotNow(id, "is over already"));
        }
        let mut doomed = BTreeSet::from([id]);
        // What depends on a task, or verifies it, comes after it. A dependant that is stuck could never go on either.
        for (other, task) in self.state.tasks_after(id).filter(|(_, task)| !task.is_over()) {
            let served = task.verifies.iter().chain(&task.goal).filter(|_| task.ending().is_none());
            if served.chain(&task.depends_on).any(|cause| doomed.contains(cause)) {
                doomed.insert(other);
            }
        }
        for each in doomed {
            let reason = match by {
                _ if each != id => format!("{id} was cancelled"),
                Actor::Root => "the root asked for that".into(),
                Actor::User => "the user asked for that".into(),
            };
            match by {
                Actor::Root => self.move_to(each, Phase::Ended(Ending::Cancelled, reason))?,
                Actor::User => self.end(each, Ending::Cancelled, reason, None)?,
            }
        }
        Ok(())
    }

    pub(super) fn retire(&mut self, worker: WorkerId, discard: bool) -> Decided {
        let task = self.worker(worker)?.task;
        if self.state.open.contains(&task) {
            return Err(Rejection::NotNow(task, "is still open; wait for it, or cancel it"));
        }
        self.record(Event::Retired { worker, discard })
    }

    pub(super) fn answer(&mut self, request: RequestId, is_approved: bool) -> Decided {
        let Request { task, need } = self.state.requests.get(&request).ok_or(Rejection::UnknownRequest(request))?;
        self.events.push(Event::Answered { request, is_approved });
        let reason = match need {
            _ if is_approved => return Ok(()),
            Need::Authority(_) => "the user refused it more authority",
            Need::Budget(_) | Need::Spending => "the user refused to spend more",
        };
        let waits_for_money = |each: &Task| each.worker.is_some() && !matches!(each.phase, Phase::Judging(..));
        let open = self.state.open_tasks();
        let mut refused = open.filter(|(id, each)| task.map_or(waits_for_money(each), |task| task == *id));
        refused.try_for_each(|(id, _)| self.end(id, Ending::Blocked, reason.into(), None))
    }
}
