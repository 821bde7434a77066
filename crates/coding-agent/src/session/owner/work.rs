//! The root's part in delegation: passing on calls and commands, and saving the crew's steps.

use ai::{Message, ToolResult};

use crate::api::{Board, LATEST_GOAL, RunEvent, SessionEvent, Step, TranscriptPage, WorkCommand};
use crate::error::Error;
use crate::grant::approvals::Appeal;
use crate::session::journal::Journal;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;
use crate::tools::delegate::Delegation;
use crate::tools::steps;
use crate::workers::rules::{Event, Phase};
use crate::workers::{Crew, News, Root};

impl Owner {
    pub(super) async fn delegate(&mut self, first: Delegation) {
        // Calls that were made together share one wait for the disk.
        for call in [first].into_iter().chain(std::iter::from_fn(|| self.inbox.delegations.try_recv().ok())) {
            if let Some(crew) = &mut self.crew {
                crew.serve(call, Root { choice: &self.choice, tree: &self.journal.tree }).await;
            }
        }
        self.advance();
    }

    pub(super) async fn direct(&mut self, command: WorkCommand) -> Result<(), Error> {
        let choice = match command {
            WorkCommand::Research { .. } => self.research_choice().await,
            _ => self.own_choice().clone(),
        };
        let crew = self.crew.as_mut().ok_or_else(no_crew)?;
        crew.obey(command.clone(), Root { choice: &choice, tree: &self.journal.tree }).await?;
        let is_goal =
            |name: &str| crew.state.open_goal().is_some_and(|goal| name == LATEST_GOAL || name == goal.to_string());
        let next_bulletin = crew.state.bulletins_made;
        match command {
            WorkCommand::SetGoal { checks, .. } if !checks.is_empty() => {
                let text = format!("When you stop, the host runs `{}`, which must pass.", checks.join("` and `"));
                _ = self.queues.context.push(Message::custom("goal", text));
            }
            // The goal is judged again, and its failure sends the root on.
            WorkCommand::Resume(task) | WorkCommand::Pause { goal: Some(task), is_paused: false }
                if is_goal(&task) && !self.turns.is_running() =>
            {
                self.rest.claims_goal = true;
                self.rest.wait_from(next_bulletin);
            }
            WorkCommand::Review { .. } | WorkCommand::Research { .. } if !self.turns.is_running() => {
                self.rest.wait_from(next_bulletin);
            }
            _ => {}
        }
        self.advance();
        self.crew.as_ref().and_then(Crew::breakdown).map_or(Ok(()), Err)
    }

    pub(super) fn board(&self) -> Board {
        self.crew.as_ref().map(Crew::board).unwrap_or_default()
    }

    pub(super) fn transcript(&self, task: &str, cursor: i64) -> Result<TranscriptPage, Error> {
        self.crew.as_ref().ok_or_else(no_crew)?.transcript(task, cursor)
    }

    /// A check that a kill cut off begins again with the session, though the root waits for nothing.
    pub(super) fn is_judging_goal(&self) -> bool {
        let state = self.crew.as_ref().map(|crew| &crew.state);
        state.is_some_and(|state| {
            state.open_goal().is_some_and(|goal| matches!(state.task(goal).phase, Phase::Judging(..)))
        })
    }

    pub(super) async fn research_if_idle(&mut self) {
        if !self.shared.config.settings.research.enabled || self.turns.is_running() {
            return;
        }
        self.step();
        let is_due = |crew: &&Crew| self.rest.wakes_from.is_some_and(|first| crew.would_wake(first));
        let Some((question, research)) = self.crew.as_ref().filter(is_due).and_then(Crew::idle_question) else {
            return;
        };
        let choice = self.research_choice().await;
        if let Some(crew) = &mut self.crew
            && let Err(error) =
                crew.research(&question, research, Root { choice: &choice, tree: &self.journal.tree }).await
        {
            self.notify(format!("the goal cannot be researched: {error}"));
        }
    }

    /// Saves a step of the crew's, and only then lets it act.
    pub(super) fn step(&mut self) {
        let Some(crew) = &mut self.crew else { return };
        let events = crew.plan();
        if crew.breakdown().is_none()
            && let Err(error) = self.journal.save_work(&events)
        {
            crew.break_down(error);
        }
        for news in crew.act() {
            let events = match news {
                News::Event(event) => vec![event],
                News::Tell(message) => self.desk.hear(Appeal::Tell(message), None).into_iter().collect(),
                News::Ask(worker, request, reply) => {
                    self.desk.hear(Appeal::Ask(request, reply), Some(worker.to_string())).into_iter().collect()
                }
                News::Stopped(worker) => self.desk.withdraw(Some(&worker.to_string())),
            };
            self.publish_all(events);
        }
    }

    /// Saves what `change` stages in one transaction with `delivery`, so that the root is told of each end once.
    pub(super) fn deliver<T>(
        &mut self,
        delivery: Option<Event>,
        change: impl FnOnce(&mut Journal) -> T,
    ) -> Result<T, Error> {
        let outcome = self.journal.transact(|journal| {
            delivery.iter().for_each(|event| journal.stage_work(event));
            change(journal)
        })?;
        if let (Some(crew), Some(event)) = (&mut self.crew, delivery) {
            crew.state.apply(event);
        }
        Ok(outcome)
    }

    /// Keeps the checks of workers' claims apart from the root's own changes.
    pub(super) fn note_call(&mut self, event: &RunEvent) {
        let (RunEvent::ToolExecutionStart { tool_name, .. } | RunEvent::ToolExecutionEnd { tool_name, .. }) = event
        else {
            return;
        };
        let writes = self.runtime.tools.iter().any(|tool| tool.spec().name == *tool_name && !tool.is_read_only());
        if let Some(crew) = self.crew.as_mut().filter(|_| writes) {
            crew.note_root_writes(matches!(event, RunEvent::ToolExecutionStart { .. }));
            if crew.is_active() {
                self.step();
            }
        }
    }

    pub(super) fn note_steps(&mut self, result: &ToolResult) {
        if let Some(data) = result.details.clone().filter(|_| result.tool_name == steps::NAME && !result.is_error) {
            self.journal.stage(OwnEntry::STEPS.with(data));
            self.publish(SessionEvent::StepsChanged { steps: self.steps() });
        }
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        self.journal.tree.latest(|kind| OwnEntry::STEPS.read(kind)).unwrap_or_default()
    }
}

fn no_crew() -> Error {
    Error::usage("this pi is itself a worker, so it has no workers or goals", "unset PI_PARENT_PID and PI_SESSION_ROLE")
}
