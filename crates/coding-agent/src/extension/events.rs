//! Tells extensions what happens, one after the other, and makes one answer of theirs.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use ai::{Content, CustomMessage, Image, Message};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Prompt, RunEvent};
use crate::extension::peer::Patience;
use crate::extension::{ExtensionFault, Extensions, Incoming, Peer};
use crate::grant::Secrets;

const MAX_COMPLETIONS: usize = 1000;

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
        self.consult(name, event, |_, _| Ok(Continue(()))).await;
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
        let mut is_handled = false;
        let hearing = self.consult("input", event, |event, mut answer| {
            is_handled = answer["action"] == "handled";
            if answer["action"] == "transform" {
                field::<String>(&answer, "text")?;
                field::<Vec<Image>>(&answer, "images")?;
                overlay(event, &mut answer, &["text", "images"]);
            }
            Ok(stop_if(is_handled))
        });
        let event = hearing.await;
        if is_handled {
            return None;
        }
        let text = event["text"].as_str().map_or(prompt.text, Into::into);
        Some(Prompt { text, images: Vec::<Image>::deserialize(&event["images"]).unwrap_or(prompt.images), ..prompt })
    }

    pub(crate) async fn prepare(&self, prompt: &str, system: &str, secrets: &Secrets) -> Preparation {
        let mut messages = Vec::new();
        let event = json!({"prompt": prompt, "systemPrompt": system});
        let event = self.consult("before_agent_start", event, |event, mut answer| {
            answer.get_mut("messages").into_iter().for_each(|messages| secrets.mask_json(messages));
            let added = field::<Vec<CustomMessage>>(&answer, "messages");
            field::<String>(&answer, "systemPrompt")?;
            overlay(event, &mut answer, &["systemPrompt"]);
            messages.extend(added?.into_iter().flatten().map(Message::Custom));
            Ok(Continue(()))
        });
        let system = event.await["systemPrompt"].as_str().filter(|wanted| *wanted != system).map(Into::into);
        Preparation { system, messages }
    }

    /// The messages that they want sent in place of `history`, if those are others.
    pub(crate) async fn shape(&self, history: &[Arc<Message>]) -> Option<Vec<Arc<Message>>> {
        let event = self.listens("context").then(|| json!({"messages": history}))?;
        let mut wanted = None;
        self.consult("context", event, |event, mut answer| {
            match field::<Vec<Message>>(&answer, "messages")? {
                Some(messages) if messages.is_empty() => return Err("it leaves no message to send".into()),
                Some(messages) => wanted = Some(messages),
                None => {}
            }
            overlay(event, &mut answer, &["messages"]);
            Ok(Continue(()))
        })
        .await;
        let wanted = wanted?;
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
            Ok(stop_if(summary.is_some()))
        })
        .await;
        summary
    }

    /// Whether none objects.
    pub(crate) async fn allows(&self, name: &str, event: Value) -> bool {
        let mut is_allowed = true;
        self.consult(name, event, |_, answer| {
            is_allowed = answer["cancel"] != true;
            Ok(stop_if(!is_allowed))
        })
        .await;
        is_allowed
    }

    pub(crate) async fn run_command(&self, name: &str, args: &str) -> Result<(), ExtensionFault> {
        let (Some(peer), stop) = (self.peer_with(name), self.state().stop.clone()) else { return Ok(()) };
        let running = peer.request("command/run", json!({"name": name, "args": args}), Patience::Long, None);
        stop.run_until_cancelled(running).await.transpose().map(drop)
    }

    /// The values that may replace `args`, each with its description.
    pub(crate) async fn complete_command(
        &self,
        name: &str,
        args: &str,
        secrets: &Secrets,
    ) -> Option<Vec<(String, String)>> {
        // With less patience, typing could get a process stopped that is only busy with a tool.
        let params = json!({"name": name, "args": args});
        let mut answer = self.peer_with(name)?.request("command/complete", params, Patience::Long, None).await.ok()?;
        secrets.mask_json(&mut answer);
        let described = |item: &Value| {
            Some((item["value"].as_str()?.into(), item["description"].as_str().unwrap_or_default().into()))
        };
        Some(answer.as_array()?.iter().filter_map(described).take(MAX_COMPLETIONS).collect())
    }

    fn peer_with(&self, command: &str) -> Option<&Arc<Peer>> {
        self.peers.iter().find(|peer| peer.offer().commands.iter().any(|offered| offered.name == command))
    }

    /// `take` folds an answer into the event, and says whether the next listener is asked. One that fails, or whose
    /// answer `take` refuses, is reported and passed over.
    async fn consult(
        &self,
        name: &str,
        event: Value,
        mut take: impl FnMut(&mut Value, Value) -> Result<ControlFlow<()>, String>,
    ) -> Value {
        let (mut event, stop) = (typed(name, event), self.state().stop.clone());
        let patience = if name == "session_before_compact" { Patience::Long } else { Patience::Usual };
        for peer in self.listeners(name).filter(|peer| !peer.has_ended()).collect::<Vec<_>>() {
            let asking = peer.request("event", event.clone(), patience, None);
            let Some(answer) = stop.run_until_cancelled(asking).await else { break };
            match answer.and_then(|answer| take(&mut event, answer).map_err(|reason| peer.fault(name, reason))) {
                Ok(Continue(())) => {}
                Ok(Break(())) => break,
                Err(fault) => self.report(fault).await,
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

fn stop_if(is_settled: bool) -> ControlFlow<()> {
    if is_settled { Break(()) } else { Continue(()) }
}

/// A field that an answer may have.
fn field<T: DeserializeOwned>(answer: &Value, key: &str) -> Result<Option<T>, String> {
    Option::deserialize(&answer[key]).map_err(|error| format!("`{key}` in its answer is malformed: {error}"))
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
