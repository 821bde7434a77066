//! Takes each command to its rule, and holds the few moves that all rules are made of.

use std::sync::Arc;

use super::{
    Actor, Bulletin, Claim, Command, Contract, Ending, Event, Phase, Rejection, State, Task, TaskId, Worker, WorkerId,
    words,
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
            Command::Interrupt(task, by) => self.interrupt(task, by),
            Command::Resume(task, by) => self.resume(task, None, by),
            Command::Cancel(task, by) => self.cancel(task, by),
            Command::Retire { worker, discard } => self.retire(worker, discard),
            Command::SetGoal { text, terms } => self.set_goal(text, terms),
            Command::Pause { goal: Some(goal), .. } if state.open_goal() != Some(goal) => {
                Err(Rejection::NotNow(goal, "is not an open goal"))
            }
            Command::Pause { goal, is_paused } => self.record(Event::Paused { goal, is_paused }),
            Command::Answer { request, is_approved } => self.answer(request, is_approved),
            Command::Vouch(task) => self.vouch(task),
            Command::Bind(worker, grant) => self.bind(worker, grant),
            Command::Ask(request) => self.ask(request),
            Command::Lease(task) => self.lease(task),
            Command::Suspend(task) => due_if(state.running.contains(&task)).and_then(|()| self.suspend(task, 0)),
            Command::DispatchVerifier(task) => self.dispatch_verifier(task),
            Command::Reconcile(task) => self.reconcile(task),
            Command::Open { pid, limits } => self.open(pid, limits),
            Command::Spend(worker, total) => self.spend(worker, total),
            Command::AskLeave(task, fence) => self.ask_leave(task, fence),
            Command::Finish { task, fence, read, outcome } => self.finish(task, fence, read, outcome),
            Command::Examined(task, fence, examination) => self.examined(task, fence, examination),
            Command::Concluded(task, fence, conclusion) => self.concluded(task, fence, conclusion),
            Command::Released(worker) => {
                due_if(state.spare_lanes.contains_key(&worker))?;
                self.record(Event::Released(worker))
            }
            Command::Rest => self.rest(),
            Command::Stir => self.stir(),
            Command::Deliver(bulletins) => {
                due_if(bulletins.iter().all(|bulletin| state.outbox.contains_key(bulletin)))?;
                self.record(Event::Delivered(bulletins))
            }
        }
    }

    pub(super) fn task(&self, id: TaskId) -> Result<&'a Task, Rejection> {
        self.state.tasks.get(id.0).ok_or(Rejection::UnknownTask(id))
    }

    pub(super) fn worker(&self, id: WorkerId) -> Result<&'a Worker, Rejection> {
        self.state.workers.get(id.0).ok_or(Rejection::UnknownWorker(id))
    }

    pub(super) fn task_of(&self, id: TaskId, by: Actor) -> Result<&'a Task, Rejection> {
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
            let wakes = task.worker.is_some() && ending != Ending::Cancelled && self.state.research(task).is_none();
            self.events.push(Event::Notified(Bulletin { task: id, text, wakes }));
        }
        self.move_to(id, Phase::Ended(ending, reason))
    }

    pub(super) fn suspend(&mut self, task: TaskId, not_before: u64) -> Decided {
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

pub(super) fn due_if(condition: bool) -> Decided {
    if condition { Ok(()) } else { Err(Rejection::NotDue) }
}
