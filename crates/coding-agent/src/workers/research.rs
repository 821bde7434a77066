//! Research: a read-only worker on the user's question, or on what keeps a goal open.

use std::sync::Arc;

use agent::excerpt;

use super::profile::RESEARCH;
use super::rules::{Command, Criterion, Ending, Phase, Research, State, TaskId};
use super::{Crew, Root};
use crate::api::SessionEvent;
use crate::error::Error;
use crate::tools::delegate::WorkOrder;

const MAX_IDLE_RUNS: usize = 10;
const MAX_QUESTION_BYTES: usize = 16 << 10;

impl Crew {
    pub(crate) async fn research(&mut self, question: &str, research: Research, root: Root<'_>) -> Result<(), Error> {
        if question.trim().is_empty() {
            return Err(Error::usage("there is no question", "give one, as in /research where are retries counted?"));
        }
        let order = WorkOrder {
            instructions: excerpt(question, MAX_QUESTION_BYTES).into(),
            profile: Some(RESEARCH.into()),
            tool_names: Some(self.common.grant.tools_for_workers()),
            ..WorkOrder::default()
        };
        let mut command = self.common.commission(order, Vec::new(), &root).await?.command;
        if let Command::Start { contract, .. } = &mut command {
            Arc::make_mut(contract).research = Some(research);
        }
        self.submit(command)
    }

    /// What to look into, if a goal has just failed in a way that is new and nothing else is going on.
    pub(crate) fn idle_question(&self) -> Option<(String, Research)> {
        let (state, settings) = (&self.state, &self.common.config.settings.research);
        let id = state.open_goal().filter(|goal| !self.is_active() && !state.is_paused(Some(*goal)))?;
        let goal = Some(state.task(id)).filter(|goal| goal.phase == Phase::Queued && self.halted.is_none())?;
        let reasons = goal.attempts.last()?.rejection.as_ref()?;
        let is_open = |criterion: &Criterion| match criterion {
            Criterion::Check { command, .. } => reasons.contains(&format!("`{command}`")),
            Criterion::Statement(_) => true,
        };
        let open = goal.terms.criteria.iter().enumerate().filter(|(_, each)| is_open(each)).map(|(at, _)| at).collect();
        let research = Research::Idle { goal: id, open };
        let done = state.workers.iter().filter_map(|worker| worker.contract.research.as_ref());
        let done: Vec<_> = done.filter(|research| **research != Research::Asked).collect();
        let is_due = !done.contains(&&research) && done.len() < settings.max_runs_per_session.unwrap_or(MAX_IDLE_RUNS);
        let question = format!(
            "Research why this goal is not reached, and where a change is needed.\n\n{}\n\n{reasons}",
            goal.letters[0]
        );
        is_due.then_some((question, research))
    }

    /// The root's next round waits for it, so that the files hold still and the report is of use.
    pub(crate) fn is_researching_goal(&self) -> bool {
        self.is_active() && self.state.open.iter().any(|task| is_idle(&self.state, *task))
    }
}

pub(super) fn is_idle(state: &State, task: TaskId) -> bool {
    matches!(state.research(state.task(task)), Some(Research::Idle { .. }))
}

/// For the user, if they asked for this task and it has ended.
pub(super) fn report(state: &State, id: TaskId) -> Option<SessionEvent> {
    let task = state.task(id);
    let (Phase::Ended(ending, reason), Some(Research::Asked)) = (&task.phase, state.research(task)) else {
        return None;
    };
    Some(SessionEvent::ResearchEnd {
        task: id.to_string(),
        report: task.claim.as_ref().map(|claim| claim.in_full()),
        failure: (*ending != Ending::Completed).then(|| format!("the research did not finish: {reason}")),
    })
}
