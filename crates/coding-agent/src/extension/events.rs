//! Tells extensions what happens, one after the other, and makes one answer of theirs.

use std::sync::Arc;

use ai::{Content, CustomMessage, Image, Message};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Prompt, RunEvent};
use crate::extension::peer::Patience;
use crate::extension::{ExtensionFault, Extensions, Incoming, Peer};

/// What extensions want ahead of a run.
#[derive(Default)]
pub(crate) struct Preparation {
    pub system: Option<String>,
    pub messages: Vec<Message>,
}

impl Extensions {
    pub(crate) fn listens(&self, event: &str) -> bool {
        self.listeners(event).next().is_some()
    }

    pub(super) fn listeners(&self, event: &str) -> impl Iterator<Item = &Arc<Peer>> {
        self.peers.iter().filter(move |peer| peer.offer().events.iter().any(|wanted| wanted == event))
    }

    /// For events that nothing waits on.
    pub(crate) fn announce(&self, name: &str, event: impl Fn() -> Value) {
        self.listeners(name).for_each(|peer| peer.notify("event", typed(name, event())));
    }

    /// Returns once each listener has dealt with it.
    pub(crate) async fn tell(&self, name: &str, event: Value) {
        self.consult(name, event, |_, _| true).await;
    }

    /// The run's events go by upstream's names, in the form that `--mode json` prints.
    pub(crate) fn follow(&self, event: &RunEvent) -> Option<(&'static str, Value)> {
        let (name, is_awaited) = match event {
            _ if self.peers.is_empty() => return None,
            RunEvent::AgentStart => ("agent_start", true),
            RunEvent::AgentEnd { .. } => ("agent_end", true),
            RunEvent::TurnStart => ("turn_start", true),
            RunEvent::TurnEnd { .. } => ("turn_end", true),
            RunEvent::MessageStart { .. } => ("message_start", false),
            RunEvent::MessageUpdate { .. } => ("message_update", false),
            RunEvent::MessageEnd { .. } => ("message_end", false),
            RunEvent::ToolExecutionStart { .. } => ("tool_execution_start", false),
            RunEvent::ToolExecutionUpdate { .. } => ("tool_execution_update", false),
            RunEvent::ToolExecutionEnd { .. } => ("tool_execution_end", false),
            _ => return None,
        };
        if !is_awaited {
            self.announce(name, || json!(event));
        }
        (is_awaited && self.listens(name)).then(|| (name, json!(event)))
    }

    /// The prompt as they want it, or `None` if one has dealt with it.
    pub(crate) async fn hear_input(&self, prompt: Prompt, mut event: Value) -> Option<Prompt> {
        let images: Vec<_> = prompt.images.iter().cloned().map(Content::Image).collect();
        (event["text"], event["images"]) = (prompt.text.as_str().into(), json!(images));
        let event = self.consult("input", event, |event, mut answer| {
            event["handled"] = (answer["action"] == "handled").into();
            if answer["action"] == "transform" {
                overlay(event, &mut answer, &["text", "images"]);
            }
            event["handled"] == false
        });
        let event = Some(event.await).filter(|event| event["handled"] != true)?;
        let text = event["text"].as_str().map_or(prompt.text, Into::into);
        Some(Prompt { text, images: Vec::<Image>::deserialize(&event["images"]).unwrap_or(prompt.images), ..prompt })
    }

    pub(crate) async fn prepare(&self, prompt: &str, system: &str) -> Preparation {
        let mut messages = Vec::new();
        let event = json!({"prompt": prompt, "systemPrompt": system});
        let event = self.consult("before_agent_start", event, |event, mut answer| {
            let added = Vec::<CustomMessage>::deserialize(&answer["messages"]).unwrap_or_default();
            messages.extend(added.into_iter().map(Message::Custom));
            overlay(event, &mut answer, &["systemPrompt"]);
            true
        });
        let system = event.await["systemPrompt"].as_str().filter(|wanted| *wanted != system).map(Into::into);
        Preparation { system, messages }
    }

    /// The messages that they want sent in place of `history`, if those are others.
    pub(crate) async fn shape(&self, history: &[Arc<Message>]) -> Option<Vec<Arc<Message>>> {
        let event = self.listens("context").then(|| json!({"messages": history}))?;
        let event = self.consult("context", event, |event, mut answer| {
            overlay(event, &mut answer, &["messages"]);
            true
        });
        let wanted = Vec::<Message>::deserialize(&event.await["messages"]).ok().filter(|wanted| !wanted.is_empty())?;
        // A message that is the same must be the same allocation, or it is encoded again.
        let kept = |(at, message): (usize, Message)| {
            history.get(at).filter(|known| ***known == message).cloned().unwrap_or_else(|| message.into())
        };
        Some(wanted.into_iter().enumerate().map(kept).collect::<Vec<_>>()).filter(|wanted| wanted != history)
    }

    /// A summary of their own, for a compaction.
    pub(crate) async fn summarise(&self, event: impl FnOnce() -> Value) -> Option<String> {
        let (name, mut summary) = ("session_before_compact", None);
        self.consult(name, self.listens(name).then(event)?, |_, answer| {
            summary = answer["compaction"]["summary"].as_str().filter(|text| !text.trim().is_empty()).map(Into::into);
            summary.is_none()
        })
        .await;
        summary
    }

    /// Whether none objects.
    pub(crate) async fn allows(&self, name: &str, event: Value) -> bool {
        let mut is_allowed = true;
        self.consult(name, event, |_, answer| {
            is_allowed = answer["cancel"] != true;
            is_allowed
        })
        .await;
        is_allowed
    }

    pub(crate) async fn run_command(&self, name: &str, args: &str) -> Result<(), ExtensionFault> {
        let offers = |peer: &&Arc<Peer>| peer.offer().commands.iter().any(|command| command.name == name);
        let (Some(peer), stop) = (self.peers.iter().find(offers), self.state().stop.clone()) else { return Ok(()) };
        let running = peer.request("command/run", json!({"name": name, "args": args}), Patience::Long, None);
        stop.run_until_cancelled(running).await.transpose().map(drop)
    }

    /// `take` folds an answer into the event, and says whether the next listener is asked. One that fails is passed over.
    async fn consult(&self, name: &str, event: Value, mut take: impl FnMut(&mut Value, Value) -> bool) -> Value {
        let (mut event, stop) = (typed(name, event), self.state().stop.clone());
        let patience = if name == "session_before_compact" { Patience::Long } else { Patience::Usual };
        for peer in self.listeners(name).filter(|peer| !peer.has_ended()).collect::<Vec<_>>() {
            match stop.run_until_cancelled(peer.request("event", event.clone(), patience, None)).await {
                Some(Ok(answer)) if !answer.is_object() || take(&mut event, answer.clone()) => {}
                Some(Err(fault)) => self.report(fault).await,
                _ => break,
            }
        }
        event
    }

    pub(super) async fn report(&self, fault: ExtensionFault) {
        if let Some(outbox) = &self.outbox {
            _ = outbox.send(Incoming::Fault(fault)).await;
        }
    }
}

pub(super) fn typed(name: &str, mut event: Value) -> Value {
    event["type"] = name.into();
    event
}

pub(super) fn overlay(event: &mut Value, answer: &mut Value, keys: &[&str]) {
    for key in keys {
        if let Some(value) = answer.get_mut(key).filter(|value| !value.is_null()) {
            event[key] = value.take();
        }
    }
}
