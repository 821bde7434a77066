//! What follows a run: another, a wait for workers or for a goal's checks, or the session's settling.

use agent::queue::Queue;
use agent::run::Outcome;
use ai::{Hint, Message};

use crate::api::{RoutingOutcome, SessionEvent};
use crate::error::Error;
use crate::session::owner::Owner;
use crate::session::turn::{Finished, Work};
use crate::workers::rules::{Command, Ending, Phase};
use crate::workers::view;

/// Where the root stands between runs.
#[derive(Default)]
pub(in crate::session) struct Rest {
    /// How its last run ended, until the session settles.
    outcome: Option<Result<Option<Outcome>, Error>>,
    /// Whether its stopping has yet to be put to the open goal.
    pub(super) claims_goal: bool,
    is_judged: bool,
    /// The first bulletin that may start a run. `None` while a script's first prompt is on its way, and once the root is
    /// out of rounds.
    pub wakes_from: Option<u64>,
}

impl Rest {
    /// The session settles once the work that the user has just begun is over.
    pub(super) fn wait_from(&mut self, bulletin: u64) {
        self.outcome.get_or_insert(Ok(None));
        self.wakes_from.get_or_insert(bulletin);
    }
}

impl Owner {
    pub(super) fn finish(&mut self, mut finished: Finished) {
        let was_cancelled = self.turns.is_cancelled();
        self.turns.finished(&mut finished);
        self.context.forget_overflow();
        self.abandon_compaction();
        self.end_routing(match finished.outcome {
            Ok(Some(Outcome::Done) | None) => RoutingOutcome::Done,
            Ok(Some(Outcome::Cancelled)) => RoutingOutcome::Aborted,
            _ => RoutingOutcome::Failed,
        });
        if self.titler.is_wanted && finished.outcome == Ok(Some(Outcome::Done)) && self.journal.name().is_none() {
            self.titler.ask(self.shared.clone(), self.journal.first_prompt().unwrap_or_default());
        }
        self.consider_waiting_appeals();
        let withdrawn = self.desk.withdraw(None);
        self.publish_all(withdrawn);
        self.publish_all(finished.changes.map(SessionEvent::FilesChanged));
        // What was queued as the run ended, or behind one that failed, still gets its turn.
        let mut queued = [Queue::Steering, Queue::FollowUp].into_iter().map(|queue| (queue, self.dequeue(queue)));
        match queued.find(|(_, messages)| !messages.is_empty()) {
            Some((queue, messages)) => match self.start(messages) {
                Ok(()) => self.queues.is_steered = queue == Queue::Steering,
                Err(error) => self.stay_put(Err(error)),
            },
            None if self.context.has_demand() && finished.outcome.is_ok() => {
                self.turns.start(self.history(), Work::Shrink)
            }
            None => {
                self.come_to_rest(finished.outcome);
                // A stop that came too late for the run is still meant for what follows it.
                if was_cancelled && self.duty.is_none() {
                    self.stop_root();
                }
            }
        }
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
            if self.rest.outcome.take().is_some() {
                self.settle(Err(error));
            }
        } else if is_woken {
            self.start(Vec::new()).unwrap_or_else(|error| self.stay_put(Err(error)));
        } else if is_busy {
            // The root goes on waiting.
        } else if std::mem::take(&mut self.rest.claims_goal) && crew.decide(Command::Rest).is_ok() {
            self.rest.is_judged = true;
            self.advance();
        } else if let Some(outcome) = self.rest.outcome.take() {
            let shortfall = self.shortfall();
            self.rest.is_judged = false;
            self.settle(shortfall.map_or(outcome, Err));
        }
    }

    fn settle(&mut self, outcome: Result<Option<Outcome>, Error>) {
        let text = self.last_answer(outcome == Ok(Some(Outcome::Done)));
        let aborted = outcome == Ok(Some(Outcome::Cancelled));
        let (check, was_prompted) = (self.answer.take(), outcome != Ok(None));
        let (answer, error) = match outcome {
            Ok(Some(Outcome::Done)) => match check.map(|check| check.accept(text.as_deref().unwrap_or_default())) {
                None => (text, None),
                Some(Ok(json)) => (Some(json), None),
                Some(Err(error)) => (None, Some(error)),
            },
            Ok(Some(Outcome::Cancelled) | None) => (None, None),
            Ok(Some(Outcome::Failed(failure))) => (None, Some(failure.into())),
            Ok(Some(Outcome::CutOff)) => {
                let hint = Hint::resume("ask for the rest").then(", or raise the model's maxTokens in models.json");
                let error = Error::failed("the reply was cut off at the model's output limit", hint);
                (text.filter(|_| check.is_none()), Some(error))
            }
            // An answer that could not be saved is still worth having.
            Err(error) => (text.filter(|_| check.is_none()), Some(error)),
        };
        self.journal.shed();
        self.conclude(SessionEvent::AgentSettled { aborted, answer, error }, was_prompted);
    }

    /// If the run `is_done`, the user may have run a command of their own since.
    fn last_answer(&self, is_done: bool) -> Option<String> {
        let is_aside = |message: &Message| is_done && matches!(message, Message::Custom(_));
        let last = self.journal.tree.latest(|kind| kind.message().filter(|message| !is_aside(message)))?;
        let reply = last.as_assistant()?;
        (reply.is_complete() && reply.tool_calls().next().is_none()).then(|| reply.text())
    }

    /// Why a session that has come to rest has not done what it was asked.
    fn shortfall(&self) -> Option<Error> {
        let state = &self.crew.as_ref()?.state;
        if let Some(id) = state.requests.keys().next() {
            let hint = Hint::resume(&format!("answer with `pi workers approve {id}` or `reject {id}`, then go on"));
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
