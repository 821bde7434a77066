//! One prompt, and all that comes of it.

use std::collections::VecDeque;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::bridge::Heard;
use super::updates::Calls;
use super::{Fault, ForeignCall, ForeignSession, Permission};

/// More requests than this at once are not passed on.
const MAX_ASKED: usize = 32;

pub(crate) struct ForeignTurn {
    pub(super) session: ForeignSession,
    heard: mpsc::Receiver<Heard>,
    calls: Calls,
    ready: VecDeque<TurnEvent>,
    /// The ids of the permission requests that wait for an answer.
    asked: Vec<Value>,
    is_cancelled: bool,
}

#[derive(Debug)]
pub(crate) enum TurnEvent {
    Text(String),
    Thought(String),
    Calling(ForeignCall),
    Called(ForeignCall),
    /// US dollars, for the whole session so far.
    Cost(f64),
    Permission(Box<Permission>),
    Tokens(u64),
    /// The last.
    Ended(Result<Stop, Fault>),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Stop {
    Done,
    Cancelled,
    /// By a limit of its own, or by a refusal. Holds its word for that.
    Short(String),
}

impl ForeignTurn {
    pub(super) fn new(session: ForeignSession, heard: mpsc::Receiver<Heard>) -> Self {
        let (calls, ready, asked) = Default::default();
        Self { session, heard, calls, ready, asked, is_cancelled: false }
    }

    /// Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> TurnEvent {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return event;
            }
            match self.heard.recv().await {
                Some(Heard::Update(update)) => self.hear(&update),
                Some(Heard::Permission(id, _)) if self.is_cancelled || self.asked.len() >= MAX_ASKED => {
                    self.session.bridge.permit(&id, None)
                }
                Some(Heard::Permission(id, request)) => {
                    self.ready.extend(self.calls.hear(&request["toolCall"]));
                    let call = self.calls.get(&request["toolCall"]);
                    self.asked.push(id.clone());
                    self.ready.push_back(TurnEvent::Permission(Permission::new(id, call, &request["options"]).into()));
                }
                Some(Heard::End(answer)) => self.end(answer),
                None => self.end(Err(self.session.bridge.death())),
            }
        }
    }

    /// Chooses the option that allows or refuses just this once. A lasting one would outlive the user's answer.
    pub(crate) fn answer(&mut self, permission: &Permission, is_allowed: bool) {
        if let Some(at) = self.asked.iter().position(|id| *id == permission.id) {
            self.session.bridge.permit(&self.asked.remove(at), permission.option(is_allowed));
        }
    }

    /// Asks for the end of this turn and no other. Go on reading until it comes.
    pub(crate) fn cancel(&mut self) {
        self.is_cancelled = true;
        self.session.bridge.send(json!({"method": "session/cancel", "params": {"sessionId": self.session.id}}));
        self.withdraw();
    }

    /// For when it has ended.
    pub(crate) fn into_session(self) -> ForeignSession {
        self.session
    }

    fn hear(&mut self, update: &Value) {
        let text = update["content"]["text"].as_str().map(String::from);
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => self.ready.extend(text.map(TurnEvent::Text)),
            Some("agent_thought_chunk") => self.ready.extend(text.map(TurnEvent::Thought)),
            Some("tool_call" | "tool_call_update") => self.ready.extend(self.calls.hear(update)),
            Some("usage_update") if update["cost"]["currency"] == "USD" => {
                self.ready.extend(update["cost"]["amount"].as_f64().map(TurnEvent::Cost));
            }
            _ => {}
        }
    }

    fn end(&mut self, answer: Result<Value, Fault>) {
        self.withdraw();
        self.ready.extend(self.calls.unfinished().map(TurnEvent::Called));
        self.ready
            .extend(answer.iter().filter_map(|answer| answer["usage"]["totalTokens"].as_u64()).map(TurnEvent::Tokens));
        self.ready.push_back(TurnEvent::Ended(answer.map(|answer| match answer["stopReason"].as_str() {
            Some("end_turn") => Stop::Done,
            Some("cancelled") => Stop::Cancelled,
            other => Stop::Short(other.unwrap_or("no reason").into()),
        })));
    }

    fn withdraw(&mut self) {
        self.asked.drain(..).for_each(|id| self.session.bridge.permit(&id, None));
    }
}
