//! Admission: whether there is room for a task, decided before anything is created.

use std::sync::Arc;

use super::decide::{Decided, Decision};
use super::{Actor, Birth, Contract, Ending, Event, MAX_OPEN_TASKS, Phase, Rejection, TaskId, Terms};

impl Decision<'_> {
    pub(super) fn start(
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

    pub(super) fn set_goal(&mut self, instructions: String, terms: Arc<Terms>) -> Decided {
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

    pub(super) fn admit(&self, goal: Option<TaskId>, terms: &Terms) -> Decided {
        match self.state.is_paused(goal) {
            true => Err(Rejection::Paused),
            false if self.load() + weight(terms) > MAX_OPEN_TASKS => Err(Rejection::Full),
            false => Ok(()),
        }
    }

    /// Whether a task that has ended may be open again.
    pub(super) fn reopen(&self, id: TaskId) -> Decided {
        let task = self.state.task(id);
        self.require_current(id).and_then(|()| self.admit(task.goal, &task.terms))
    }

    pub(super) fn require_current(&self, id: TaskId) -> Decided {
        let task = self.state.task(id);
        match task.worker.map(|worker| (worker, self.state.worker(worker))) {
            _ if task.verifies.is_some() => Err(Rejection::NotNow(id, "is a verifier, and has had its say")),
            None if self.state.latest_goal() != Some(id) => Err(Rejection::NotNow(id, "has given way to another goal")),
            Some((worker, known)) if known.is_retired => Err(Rejection::Retired(worker)),
            Some((worker, known)) if known.task != id => Err(Rejection::MovedOn(worker, known.task)),
            _ => Ok(()),
        }
    }

    /// A verifier's place is taken when its subject is admitted, so there is always room to dispatch it.
    fn load(&self) -> usize {
        self.state.open_tasks().filter(|(_, task)| task.verifies.is_none()).map(|(_, task)| weight(&task.terms)).sum()
    }
}

fn weight(terms: &Terms) -> usize {
    1 + usize::from(terms.verifier.is_some())
}
