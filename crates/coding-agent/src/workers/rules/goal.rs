//! What is particular to a goal: when the root claims it, what keeps it open, and when it has stalled.

use super::decide::{Decided, Decision, due_if};
use super::{Attempt, Claim, Phase, Rejection, TaskId};

/// A goal has stalled after so many rounds in a row that changed no file, or that failed in the same way.
const MAX_IDLE_ROUNDS: usize = 5;
const MAX_LIKE_ROUNDS: usize = 20;

impl Decision<'_> {
    pub(super) fn rest(&mut self) -> Decided {
        let state = self.state;
        let goal =
            state.open_goal().filter(|goal| state.task(*goal).phase == Phase::Queued).ok_or(Rejection::NotDue)?;
        // Sent back now, the root could only cancel what the user has yet to decide on.
        let awaits_user = !state.requests.is_empty() && !self.unproven_tasks(goal).is_empty();
        due_if(!state.is_paused(Some(goal)) && !awaits_user)?;
        self.claim(goal, Claim::default())
    }

    pub(super) fn stir(&mut self) -> Decided {
        let is_judged = |goal: &TaskId| self.state.task(*goal).phase != Phase::Queued;
        let goal = self.state.open_goal().filter(is_judged).ok_or(Rejection::NotDue)?;
        self.drop_verifier(goal);
        self.move_to(goal, Phase::Queued)
    }

    /// A goal's tasks that need evidence and have none. Each keeps it open, until it completes or is cancelled.
    pub(super) fn unproven_tasks(&self, goal: TaskId) -> Vec<TaskId> {
        if !self.state.goals.contains_key(&goal) {
            return Vec::new();
        }
        let own = self.state.tasks_after(goal).filter(|(_, task)| task.goal == Some(goal));
        own.filter(|(_, task)| task.needs_evidence() && !task.is_over()).map(|(id, _)| id).collect()
    }
}

/// `rounds` ends with the one that has just failed, for `reasons`, on `tree`.
pub(super) fn stall(rounds: &[Attempt], reasons: &str, tree: Option<&String>) -> Option<String> {
    // A round that a prompt cut short says nothing either way.
    let earlier = || rounds.iter().rev().skip(1).filter(|round| round.rejection.is_some());
    let found = [tree].into_iter().chain(earlier().map(|round| round.trees.as_ref().map(|trees| &trees.0)));
    let left = earlier().map(|round| round.trees.as_ref().map(|trees| &trees.1));
    if found.zip(left).take_while(|(found, left)| found == left).count() >= MAX_IDLE_ROUNDS {
        return Some(format!("no file changed in {MAX_IDLE_ROUNDS} rounds"));
    }
    // Times and process ids differ from run to run.
    let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let is_alike = |round: &&Attempt| round.rejection.as_deref().map(shape) == Some(shape(reasons));
    let alike = 1 + earlier().take_while(is_alike).count();
    (alike >= MAX_LIKE_ROUNDS).then(|| format!("it failed in the same way {MAX_LIKE_ROUNDS} times"))
}
