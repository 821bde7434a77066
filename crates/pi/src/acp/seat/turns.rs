//! A session's turns, one after another. A turn ends when the session settles, and not when the root stops.

use agent_client_protocol_schema::v1 as acp;
use coding_agent::api::{Command, Event, Prompt, RunEvent, SessionEvent};
use coding_agent::{Error, slash};
use serde_json::{Value, json};

use crate::acp::client::{Outcome, refusal, unknown_session};
use crate::acp::seat::{Request, Seat};
use crate::remote::Topic;

const MAX_QUEUED: usize = 256;

pub(super) struct PromptTurn {
    id: Value,
    pub is_cancelled: bool,
    is_cut_off: bool,
    /// Whether all of its replies were empty, once it has had one.
    is_blank: Option<bool>,
    ending: Option<Result<acp::StopReason, Error>>,
}

impl Seat {
    pub(super) fn line_up(&mut self, request: Request) {
        if self.queue.len() < MAX_QUEUED {
            return self.queue.push_back(request);
        }
        let full = Error::usage(format!("{MAX_QUEUED} prompts are queued already"), "wait for some to end");
        request.id().inspect(|id| self.updates.client.answer(id, Err(refusal(full))));
    }

    pub(super) async fn cancel(&mut self, wanted: Option<Value>) {
        let is_meant = |id: &Value| wanted.as_ref().is_none_or(|wanted| wanted == id);
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_cancelled && is_meant(&turn.id)) {
            turn.is_cancelled = true;
            // The editor now dismisses whatever it was asked, and that is no answer to a request that waits in the store.
            self.asks.withdraw(|topic| matches!(topic, Topic::Work(_)), &self.updates);
            _ = self.link.session.send(Command::Abort).await;
        } else if let Some(at) =
            self.queue.iter().position(|request| matches!(request, Request::Prompt(id, _) if is_meant(id)))
        {
            let request = self.queue.remove(at);
            request
                .as_ref()
                .and_then(Request::id)
                .inspect(|id| self.updates.client.answer(id, stop(acp::StopReason::Cancelled)));
        } else if self.turn.is_none() && wanted.is_none() {
            // A worker's report may have started a run that is no turn of the editor's.
            _ = self.link.session.send(Command::Abort).await;
        }
    }

    pub(super) fn hear(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.updates.show(&event);
            match (&event, &mut self.turn) {
                (Event::Run(RunEvent::TurnEnd { message, tool_results }), Some(turn)) => {
                    let is_silent = message.as_assistant().is_some_and(|reply| reply.text().trim().is_empty());
                    *turn.is_blank.get_or_insert(true) &= is_silent && tool_results.is_empty();
                    turn.is_cut_off =
                        message.as_assistant().is_some_and(|reply| reply.stop_reason == ai::StopReason::Length);
                }
                (Event::Session(SessionEvent::AgentSettled { aborted, error, .. }), Some(turn)) => {
                    turn.ending.get_or_insert(match error {
                        _ if *aborted => Ok(acp::StopReason::Cancelled),
                        Some(_) if turn.is_cut_off => Ok(acp::StopReason::MaxTokens),
                        Some(error) => Err(error.clone()),
                        None if turn.is_blank == Some(true) => {
                            Err(Error::failed("the model's reply was empty", "try again, or pick another model"))
                        }
                        None => Ok(acp::StopReason::EndTurn),
                    });
                }
                (Event::Session(SessionEvent::AgentSettled { error: Some(error), .. }), None) => {
                    self.updates.notice(&error.with_next_step());
                }
                (Event::Session(SessionEvent::AgentWaiting | SessionEvent::CommandsChanged), _) => self.is_stale = true,
                (Event::Session(event), _) => self.asks.hear(event, &self.updates),
                (Event::Run(_), _) => {}
            }
        }
    }

    /// Answers the turn if it has ended, and takes up what waited for that.
    pub(super) async fn advance(&mut self) {
        let client = self.updates.client.clone();
        loop {
            if let Some(PromptTurn { id, is_cancelled, ending: Some(ending), .. }) =
                self.turn.take_if(|turn| turn.ending.is_some())
            {
                _ = self.refresh().await;
                let ending = if is_cancelled { Ok(acp::StopReason::Cancelled) } else { ending };
                client.answer(&id, ending.map_err(failure).and_then(stop));
            } else if std::mem::take(&mut self.is_stale) {
                _ = self.refresh().await;
            } else {
                match self.queue.pop_front_if(|_| self.turn.is_none()) {
                    Some(Request::Prompt(id, prompt)) => {
                        if let Err(error) = self.begin(&id, prompt).await {
                            self.turn = None;
                            client.answer(&id, Err(refusal(error)));
                        }
                    }
                    Some(Request::Change { id, change, lists_options }) => {
                        client.answer(&id, self.change(change, lists_options).await);
                    }
                    _ => return,
                }
            }
        }
    }

    /// A run that a worker's report started may be under way, or ending. The prompt follows it, and only a settling
    /// that leaves the session idle is the prompt's own.
    async fn begin(&mut self, id: &Value, prompt: Prompt) -> Result<(), Error> {
        let before = self.status().await?;
        let slash::Translation { commands, settles } = slash::translate(prompt, &before.commands, Command::FollowUp)?;
        for command in commands {
            self.link.session.send(command).await?;
        }
        let (status, events) = self.link.catch_up().await?;
        let is_settling = |event: &Event| matches!(event, Event::Session(SessionEvent::AgentSettled { .. }));
        let mut settlings = events.iter().enumerate().rev().filter(|(_, event)| is_settling(event));
        let is_idle = !status.is_running && !status.is_waiting;
        let own_start = settlings.nth(is_idle.into()).map_or(0, |(at, _)| at + 1);
        let mut events = events.into_iter();
        self.hear(events.by_ref().take(own_start));
        let ending = (!settles).then_some(Ok(acp::StopReason::EndTurn));
        self.turn = Some(PromptTurn { id: id.clone(), is_cancelled: false, is_cut_off: false, is_blank: None, ending });
        self.hear(events);
        Ok(())
    }

    /// For a session that has closed.
    pub(super) fn abandon_turns(&mut self) {
        let Self { turn, queue, updates, .. } = self;
        if let Some(PromptTurn { id, ending, .. }) = turn.take() {
            updates
                .client
                .answer(&id, ending.unwrap_or(Ok(acp::StopReason::Cancelled)).map_err(failure).and_then(stop));
        }
        for request in queue.drain(..) {
            let is_prompt = matches!(request, Request::Prompt(..));
            let outcome =
                if is_prompt { stop(acp::StopReason::Cancelled) } else { Err(unknown_session(&updates.session)) };
            request.id().inspect(|id| updates.client.answer(id, outcome));
        }
    }
}

fn stop(reason: acp::StopReason) -> Outcome {
    Ok(json!(acp::PromptResponse::new(reason)))
}

/// Whatever ended a run, the request's parameters were not to blame.
fn failure(error: Error) -> acp::Error {
    let is_usage = error.kind == coding_agent::ErrorKind::Usage;
    refusal(if is_usage { Error::failed(error.message, error.hint) } else { error })
}
