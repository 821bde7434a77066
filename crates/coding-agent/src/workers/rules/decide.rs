//! Admission, leases, and the say that the root and the user have over a task.

use std::sync::Arc;

use super::due::may_lease;
use super::{
    Actor, Birth, Claim, Command, Contract, Ending, Event, Fence, MAX_LETTERS, MAX_OPEN_TASKS, Need, Notice, Outcome,
    Phase, Rejection, Request, RequestId, Stage, State, Task, TaskId, Terms, WorkerId, words,
};

pub(super) type Decided = Result<(), Rejection>;

/// The events of one command, as they are put together. `state` is from before all of them.
pub(super) struct Decision<'a> {
    pub state: &'a State,
    pub now: u64,
    pub events: Vec<Event>,
}

pub fn decide(state: &State, command: Command, now: u64) -> Result<Vec<Event>, Rejection> {
    let mut decision = Decision { state, now, events: Vec::new() };
    decision.take(command).map(|()| decision.events)
}

impl<'a> Decision<'a> {
    fn take(&mut self, command: Command) -> Decided {
        let state = self.state;
        match command {
            Command::Start { instructions, depends_on, contract, terms, birth } => {
                self.start(instructions, depends_on, contract, terms, birth)
            }
            Command::FollowUp(task, text, by) => self.follow_up(task, text, by),
            Command::Interrupt(id, by) => match self.task_of(id, by)? {
                Task {
                    worker: Some(_), phase: Phase::Running(_) | Phase::Suspended { .. } | Phase::Queued, ..
                } => self.move_to(id, Phase::Interrupted(by)),
                _ => Err(Rejection::NotNow(id, "is not at work")),
            },
            Command::Resume(task, by) => self.resume(task, None, by),
            Command::Cancel(task, by) => self.cancel(task, by),
            Command::Retire { worker, discard } => {
                let task = state.workers.get(worker.0).ok_or(Rejection::UnknownWorker(worker))?.task;
                if state.open.contains(&task) {
                    return Err(Rejection::NotNow(task, "is still open; wait for it, or cancel it"));
                }
                self.record(Event::Retired { worker, discard })
            }
            Command::SetGoal { text, terms } => self.set_goal(text, terms),
            Command::Pause { goal: Some(goal), .. } if state.open_goal() != Some(goal) => {
                Err(Rejection::NotNow(goal, "is not an open goal"))
            }
            Command::Pause { goal, is_paused } => self.record(Event::Paused { goal, is_paused }),
            Command::Answer { request, is_approved } => self.answer(request, is_approved),
            Command::Vouch(task) => self.vouch(task),
            Command::Bind(worker, grant) => match state.workers.get(worker.0) {
                Some(known) if known.grant.is_none() && state.request_for(Some(known.task)).is_none() => {
                    self.record(Event::Bound { worker, grant })
                }
                _ => Err(Rejection::NotDue),
            },
            Command::Ask(request) => {
                let is_open = request.task.is_none_or(|task| state.open.contains(&task));
                due_if(is_open && state.request_for(request.task).is_none())?;
                self.record(Event::Requested(request))
            }
            Command::Lease(task) => {
                due_if(may_lease(state, task, self.task(task)?, self.now))?;
                self.move_to(task, Phase::Running(state.fence + 1))
            }
            Command::Suspend(task) => due_if(state.running.contains(&task)).and_then(|()| self.suspend(task, 0)),
            Command::DispatchVerifier(task) => self.dispatch_verifier(task),
            Command::Reconcile(task) => self.reconcile(task),
            Command::Open { pid, limits } => self.record(Event::Opened { pid, limits }),
            // Whatever became of the lease, the money is gone.
            Command::Spend(worker, total) => {
                let known = state.workers.get(worker.0).ok_or(Rejection::UnknownWorker(worker))?.spent;
                let is_news = total.since(known) != Default::default();
                self.events.extend(is_news.then_some(Event::Spent { worker, total, at: self.now }));
                Ok(())
            }
            Command::Checkpoint(id, fence) => {
                let task = self.leased(id, fence)?;
                let is_held_up = state.is_paused(task.goal) || state.needs_more_money();
                if is_held_up || task.reached_limit(task.spent).is_some() { self.suspend(id, 0) } else { Ok(()) }
            }
            Command::Finish { task, fence, read, outcome } => self.finish(task, fence, read, outcome),
            Command::Examined(task, fence, examination) => self.examined(task, fence, examination),
            Command::Concluded(task, fence, conclusion) => self.concluded(task, fence, conclusion),
            Command::Released(worker) => self.record(Event::Released(worker)),
            Command::Rest => {
                let is_the_roots_turn = |goal: &TaskId| state.task(*goal).phase == Phase::Queued;
                let goal = state.open_goal().filter(is_the_roots_turn).ok_or(Rejection::NotDue)?;
                due_if(!state.is_paused(Some(goal)))?;
                self.claim(goal, Claim::default())
            }
            Command::Stir => {
                let is_judged = |goal: &TaskId| state.task(*goal).phase != Phase::Queued;
                let goal = state.open_goal().filter(is_judged).ok_or(Rejection::NotDue)?;
                self.drop_verifier(goal);
                self.move_to(goal, Phase::Queued)
            }
            Command::Deliver(notices) => {
                due_if(notices.iter().all(|notice| state.outbox.contains_key(notice)))?;
                self.record(Event::Delivered(notices))
            }
        }
    }

    fn start(
        &mut self,
        instructions: String,
        depends_on: Vec<TaskId>,
        contract: Arc<Contract>,
        terms: Arc<Terms>,
        birth: Option<Birth>,
    ) -> Decided {
        let goal = self.state.open_goal();
        // A task can name only those before it, so there is never a cycle.
        for id in &depends_on {
            match self.task_of(*id, Actor::Root)? {
                task if task.goal != goal => return Err(Rejection::OtherObjective(*id)),
                task if task.ending() == Some(Ending::Cancelled) => return Err(Rejection::CancelledDependency(*id)),
                _ => {}
            }
        }
        self.admit(goal, &terms)?;
        self.events.extend(birth.filter(|birth| !self.state.births.contains_key(&birth.digest)).map(Event::Forked));
        let worker = Some(self.add_worker(contract));
        self.record(Event::TaskAdded { goal, worker, verifies: None, depends_on, terms, instructions })
    }

    fn set_goal(&mut self, instructions: String, terms: Arc<Terms>) -> Decided {
        match self.state.open_goal() {
            Some(replaced)
                if self.load() - weight(&self.state.task(replaced).terms) + weight(&terms) <= MAX_OPEN_TASKS =>
            {
                self.drop_verifier(replaced);
                self.move_to(replaced, Phase::Ended(Ending::Cancelled, "another goal took its place".into()))?;
            }
            _ if self.load() + weight(&terms) > MAX_OPEN_TASKS => return Err(Rejection::Full),
            _ => {}
        }
        let goal = Some(TaskId(self.state.tasks.len()));
        self.record(Event::TaskAdded {
            goal,
            worker: None,
            verifies: None,
            depends_on: Vec::new(),
            terms,
            instructions,
        })
    }

    fn admit(&self, goal: Option<TaskId>, terms: &Terms) -> Decided {
        match self.state.is_paused(goal) {
            true => Err(Rejection::Paused),
            false if self.load() + weight(terms) > MAX_OPEN_TASKS => Err(Rejection::Full),
            false => Ok(()),
        }
    }

    /// A verifier's place is taken when its subject is admitted, so there is always room to dispatch it.
    fn load(&self) -> usize {
        self.state.open_tasks().filter(|(_, task)| task.verifies.is_none()).map(|(_, task)| weight(&task.terms)).sum()
    }

    fn follow_up(&mut self, id: TaskId, text: String, by: Actor) -> Decided {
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

    fn resume(&mut self, id: TaskId, letter: Option<String>, by: Actor) -> Decided {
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

    /// Whether a task that has ended may be open again.
    pub(super) fn reopen(&self, id: TaskId) -> Decided {
        let task = self.state.task(id);
        self.require_current(id).and_then(|()| self.admit(task.goal, &task.terms))
    }

    fn require_current(&self, id: TaskId) -> Decided {
        let task = self.state.task(id);
        match task.worker.map(|worker| (worker, self.state.worker(worker))) {
            _ if task.verifies.is_some() => Err(Rejection::NotNow(id, "is a verifier, and has had its say")),
            None if self.state.latest_goal() != Some(id) => Err(Rejection::NotNow(id, "has given way to another goal")),
            Some((worker, known)) if known.is_retired => Err(Rejection::Retired(worker)),
            Some((worker, known)) if known.task != id => Err(Rejection::MovedOn(worker, known.task)),
            _ => Ok(()),
        }
    }

    fn cancel(&mut self, id: TaskId, by: Actor) -> Decided {
        if matches!(self.task_of(id, by)?.ending(), Some(Ending::Completed | Ending::Cancelled)) {
            return Err(Rejection::NotNow(id, "is over already"));
        }
        let mut doomed = vec![id];
        // What depends on a task, or verifies it, comes after it.
        for (other, task) in self.state.open_tasks().filter(|(other, _)| *other > id) {
            let mut causes = task.depends_on.iter().chain(&task.verifies).chain(&task.goal);
            doomed.extend(causes.any(|cause| doomed.contains(cause)).then_some(other));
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

    fn answer(&mut self, request: RequestId, is_approved: bool) -> Decided {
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

    fn finish(&mut self, id: TaskId, fence: Fence, read: usize, outcome: Outcome) -> Decided {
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

    pub(super) fn task(&self, id: TaskId) -> Result<&'a Task, Rejection> {
        self.state.tasks.get(id.0).ok_or(Rejection::UnknownTask(id))
    }

    fn task_of(&self, id: TaskId, by: Actor) -> Result<&'a Task, Rejection> {
        let is_theirs = |task: &&Task| by == Actor::User || task.worker.is_some() && task.verifies.is_none();
        Some(self.task(id)?).filter(is_theirs).ok_or(Rejection::NotTheRoots(id))
    }

    pub(super) fn add_worker(&mut self, contract: Arc<Contract>) -> WorkerId {
        self.events.push(Event::WorkerAdded(contract));
        WorkerId(self.state.workers.len())
    }

    /// The root hears of a verifier only through its subject.
    pub(super) fn end(&mut self, id: TaskId, ending: Ending, reason: String, fresh: Option<&Claim>) -> Decided {
        let task = self.state.task(id);
        if task.verifies.is_none() {
            let text = words::ending(self.state, id, ending, &reason, fresh.or(task.claim.as_ref()));
            let wakes = task.worker.is_some() && ending != Ending::Cancelled;
            self.events.push(Event::Notified(Notice { task: id, text, wakes }));
        }
        self.move_to(id, Phase::Ended(ending, reason))
    }

    fn suspend(&mut self, task: TaskId, not_before: u64) -> Decided {
        self.move_to(task, Phase::Suspended { not_before })
    }

    pub(super) fn move_to(&mut self, task: TaskId, phase: Phase) -> Decided {
        self.record(Event::Moved { task, phase, at: self.now })
    }

    pub(super) fn record(&mut self, event: Event) -> Decided {
        self.events.push(event);
        Ok(())
    }
}

fn weight(terms: &Terms) -> usize {
    1 + usize::from(terms.verifier.is_some())
}

pub(super) fn due_if(condition: bool) -> Decided {
    if condition { Ok(()) } else { Err(Rejection::NotDue) }
}
