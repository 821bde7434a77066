//! The root's part in delegation: saving the crew's steps, being woken by its bulletins, and knowing when all is at rest.

use agent::run::Outcome;
use ai::{Message, ToolResult};

use crate::api::{Board, LATEST_GOAL, RunEvent, SessionEvent, Step, TranscriptPage, WorkCommand};
use crate::error::Error;
use crate::grant::approvals::Appeal;
use crate::session::journal::Journal;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;
use crate::tools::delegate::Delegation;
use crate::tools::steps;
use crate::workers::rules::{Command, Ending, Event, Phase};
use crate::workers::{Crew, News, Root, view};

/// Where the root stands between runs.
#[derive(Default)]
pub(in crate::session) struct Rest {
    /// How its last run ended, until the session settles.
    outcome: Option<Result<Option<Outcome>, Error>>,
    /// Whether its stopping has yet to be put to the open goal.
    claims_goal: bool,
    is_judged: bool,
    /// The first bulletin that may start a run. `None` while a script's first prompt is on its way, and once the root is
    /// out of rounds.
    pub wakes_from: Option<u64>,
}

impl Rest {
    /// The session settles once the work that the user has just begun is over.
    fn wait_from(&mut self, bulletin: u64) {
        self.outcome.get_or_insert(Ok(None));
        self.wakes_from.get_or_insert(bulletin);
    }
}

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

    /// A run has ended, and nothing is queued.
    pub(super) fn come_to_rest(&mut self, outcome: Result<Option<Outcome>, Error>) {
        match (&outcome, &mut self.duty) {
            (_, Some(duty)) => duty.outcome = Some(outcome),
            (Ok(Some(Outcome::Done) | None), _) if self.crew.is_some() => {
                self.rest.claims_goal |= outcome == Ok(Some(Outcome::Done));
                // A `!` command or a compaction does not take the place of an answer that waits.
                self.rest.outcome = self.rest.outcome.take().filter(|_| outcome == Ok(None)).or(Some(outcome));
                self.advance();
                if self.rest.outcome.is_some() {
                    self.publish(SessionEvent::AgentWaiting);
                }
            }
            _ => self.stay_put(outcome),
        }
    }

    /// After a stop or a failure, what has happened so far does not start the root again. Workers go on.
    pub(super) fn stay_put(&mut self, outcome: Result<Option<Outcome>, Error>) {
        self.stir();
        if let Some(crew) = &mut self.crew {
            self.rest.wakes_from = (!crew.take_out_of_rounds()).then_some(crew.state.bulletins_made);
        }
        self.settle(outcome);
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.rest.outcome.is_some()
    }

    /// A check that a kill cut off begins again with the session, though the root waits for nothing.
    pub(super) fn is_judging_goal(&self) -> bool {
        let state = self.crew.as_ref().map(|crew| &crew.state);
        state.is_some_and(|state| {
            state.open_goal().is_some_and(|goal| matches!(state.task(goal).phase, Phase::Judging(..)))
        })
    }

    pub(super) async fn research_if_idle(&mut self) {
        if !self.shared.config.settings.research_lane.enabled || self.turns.is_running() {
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

    /// The root is no longer claiming anything.
    pub(super) fn stir(&mut self) {
        self.rest = Rest { wakes_from: Some(0), ..Rest::default() };
        if self.crew.as_mut().is_some_and(|crew| crew.decide(Command::Stir).is_ok()) {
            self.step();
        }
    }

    /// Does all that has become due, for the crew and then for the root.
    pub(super) fn advance(&mut self) {
        self.step();
        let Some(crew) = self.crew.as_mut().filter(|_| !self.turns.is_running()) else { return };
        let is_woken = self.rest.wakes_from.is_some_and(|first| crew.would_wake(first)) && !crew.is_researching_goal();
        let is_busy = crew.is_active() || self.desk.can_ask && !crew.state.requests.is_empty();
        if let Some(error) = crew.halted.clone() {
            self.rest.outcome.take().into_iter().for_each(|_| self.settle(Err(error.clone())));
        } else if is_woken {
            self.start(Vec::new()).unwrap_or_else(|error| self.stay_put(Err(error)));
        } else if is_busy {
        } else if std::mem::take(&mut self.rest.claims_goal) && crew.decide(Command::Rest).is_ok() {
            self.rest.is_judged = true;
            self.advance();
        } else if let Some(outcome) = self.rest.outcome.take() {
            let shortfall = self.shortfall();
            self.rest.is_judged = false;
            self.settle(shortfall.map_or(outcome, Err));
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
            events.into_iter().for_each(|event| self.publish(event));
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
        self.crew.iter_mut().zip(delivery).for_each(|(crew, event)| crew.state.apply(event));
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

    /// What a compaction carries over besides the conversation.
    pub(super) fn open_work(&self) -> String {
        const MAX_TASKS: usize = 20;

        let steps = self.steps().iter().map(|step| format!("\n- {} {}", step.status.mark(), step.text)).collect();
        let state = self.crew.as_ref().map(|crew| &crew.state);
        let goal = state.and_then(|state| Some(state.task(state.open_goal()?)));
        let goal =
            goal.map(|goal| format!("\n{}", agent::compact::excerpt(&goal.letters[0], 2000))).unwrap_or_default();
        let tasks = state.iter().flat_map(|state| state.open_tasks()).filter(|(_, task)| task.worker.is_some());
        let tasks = tasks.take(MAX_TASKS).map(|(id, task)| format!("\n- {id}: {}", task.title())).collect();
        let sections = [("The goal", goal), ("Your step list", steps), ("Tasks that workers have open", tasks)];
        sections
            .iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(title, body)| format!("\n\n## {title}{body}"))
            .collect()
    }

    /// Why a session that has come to rest has not done what it was asked.
    fn shortfall(&self) -> Option<Error> {
        let state = &self.crew.as_ref()?.state;
        if let Some(id) = state.requests.keys().next() {
            let hint = format!("answer with `pi workers approve {id}` or `reject {id}`, then go on with -c");
            return Some(Error::failed(
                format!("work waits for approval: {}", view::request(state, *id).question),
                hint,
            ));
        }
        match &state.task(state.latest_goal()?).phase {
            Phase::Ended(Ending::Completed | Ending::Cancelled, _) => None,
            Phase::Ended(_, reason) if self.rest.is_judged => Some(Error::failed(
                format!("the goal was not reached: {reason}"),
                "say what to try next, and set it again",
            )),
            Phase::Queued if !self.desk.can_ask && state.is_paused(state.open_goal()) => {
                Some(Error::failed("the goal is paused", "take it up with `pi workers resume`"))
            }
            _ => None,
        }
    }
}

fn no_crew() -> Error {
    Error::usage("this pi is itself a worker, so it has no workers or goals", "unset PI_PARENT_PID and PI_SESSION_ROLE")
}
