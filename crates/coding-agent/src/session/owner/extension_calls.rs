//! What extensions ask their session to do.

use std::sync::Arc;

use agent::event::RunEvent;
use agent::queue::Queue;
use agent::tool::Call;
use agent::tree::EntryKind;
use ai::{CustomMessage, Message, UserMessage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::api::{Command, Event, ExtensionDisplay, Prompt, SessionEvent, Severity, extension_failure};
use crate::error::Error;
use crate::extension::{ExtensionFault, Incoming, Offer, Peer, Responder};
use crate::grant::Outcome;
use crate::models::Choice;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;
use crate::session::owner::liaison::Arrival;
use crate::session::turn::Shared;

impl Owner {
    pub(super) async fn hear_extension(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Fault(fault) => self.tell_of(fault),
            Incoming::Spent(model, usage) => {
                self.journal.stage_usage("extension", &model, usage);
                // If it cannot be saved now, it goes with the next entry.
                _ = self.journal.save_if_stored();
            }
            Incoming::Ended(peer, reason) => {
                self.close_dialogs(|responder| responder.is_for(&peer));
                if self.shared.extensions.includes(&peer) {
                    let reason = format!("{reason}; /reload starts it again");
                    self.tell_of(ExtensionFault { extension: peer.name.clone(), occasion: "exit".into(), reason });
                }
            }
            Incoming::Call { peer, method, params, responder } => {
                let mut responder = Some(responder);
                let answer = self.serve_extension(&peer, &method, params, &mut responder).await;
                match (responder, answer.map_err(|error| error.message)) {
                    (Some(Responder { id: None, .. }), Err(reason)) => {
                        self.tell_of(ExtensionFault { extension: peer.name.clone(), occasion: method, reason });
                    }
                    (Some(responder), answer) => responder.answer(answer),
                    (None, _) => {}
                }
            }
        }
    }

    /// What is answered later takes the responder.
    async fn serve_extension(
        &mut self,
        peer: &Arc<Peer>,
        method: &str,
        mut params: Value,
        responder: &mut Option<Responder>,
    ) -> Result<Value, Error> {
        if ["ui/display", "session/prompt", "session/sendMessage", "session/appendEntry"].contains(&method) {
            self.bench.grant.secrets.mask_json(&mut params);
        }
        let queue = if params["deliverAs"] == "followUp" { Queue::FollowUp } else { Queue::Steering };
        let model = || format!("{}/{}", text(&params, "provider"), text(&params, "id"));
        match method {
            "register" => {
                let offer = Offer::parse(params).map_err(refusal)?;
                offer.failures().into_iter().for_each(|message| self.notify(message));
                peer.set_offer(offer);
                self.refresh_runtime();
                self.publish(SessionEvent::CommandsChanged);
            }
            "error" => {
                let extension = params["path"].as_str().unwrap_or(&peer.name).into();
                self.tell_of(ExtensionFault {
                    extension,
                    occasion: text(&params, "event"),
                    reason: text(&params, "error"),
                });
            }
            "cancel" => {
                let id = params.get("id");
                self.close_dialogs(|responder| responder.is_for(peer) && responder.id.as_ref() == id);
                let requests = self.liaison.requests.iter();
                requests
                    .filter(|(own, own_id, _)| Arc::ptr_eq(own, peer) && own_id.as_ref() == id)
                    .for_each(|(.., cancel)| cancel.cancel());
            }
            "ui/dialog" if self.desk.can_ask && !self.liaison.is_stopping && !self.liaison.is_closing => {
                let dialog = parse(params)?;
                let opened = responder.take().and_then(|responder| self.liaison.showcase.open(dialog, responder));
                self.publish_all(opened);
            }
            "ui/dialog" => {}
            "ui/display" => self.display(parse(params)?),
            "session/prompt" => {
                let UserMessage { content, .. } = parse(json!({"content": params["content"]}))?;
                let (prompt, may_call_command) = (Prompt::from(&content[..]), params["expandPromptTemplates"] == true);
                self.note_arrival(Arrival { prompt, queue, is_users: false, may_call_command })?;
            }
            "session/sendMessage" => self.take_message(params, queue)?,
            "session/appendEntry" => {
                let custom_type: String = parse(params["customType"].take())?;
                if OwnEntry::is_reserved(&custom_type) {
                    return Err(refusal(format!("`{custom_type}` is a type of pi's own entries")));
                }
                self.journal.stage(EntryKind::Custom { custom_type, data: params["data"].take() });
                self.journal.save_if_stored()?;
            }
            "session/setActiveTools" => {
                let wanted: Vec<String> = parse(params["names"].take())?;
                let all = self.all_tools().into_iter().map(|tool| tool.name);
                self.shared.extensions.switch_off(all.filter(|name| !wanted.contains(name)).collect());
                self.refresh_runtime();
            }
            "session/setName" => self.carry_out(Command::SetName(parse(params["name"].take())?)).await?,
            "session/setLabel" => self.label(text(&params, "entryId"), parse(params["label"].take())?)?,
            "session/setModel" => self.carry_out(Command::SetModel(model())).await?,
            "session/setThinkingLevel" => self.carry_out(Command::SetThinking(parse(params["level"].take())?)).await?,
            "session/compact" if self.liaison.is_closing => {}
            "session/compact" => self.carry_out(Command::compact(&text(&params, "customInstructions"))).await?,
            "session/reload" => self.carry_out(Command::Reload).await?,
            "session/abort" => self.abort(),
            "session/shutdown" => self.liaison.wants_shutdown = true,
            "session/waitForIdle" => self.liaison.idle_waiters.extend(responder.take()),
            "tool/builtIn" => {
                let name = text(&params, "name");
                let tool =
                    self.bench.built_in(&name).ok_or_else(|| refusal(format!("this session has no tool `{name}`")))?;
                let (arguments, _) = agent::arguments::conform(&tool.spec().parameters, parse(params["input"].take())?)
                    .map_err(refusal)?;
                let cancel = self.note_request(peer, responder);
                let call = Call { cancel: cancel.clone(), ..Call::new(arguments) };
                answer_later(responder, cancel, async move { Ok(json!(Outcome::from(tool.run(call).await))) });
            }
            "models/complete" => {
                self.crew.as_mut().map_or(Ok(()), |crew| crew.check_budget(self.journal.spent))?;
                let cancel = self.note_request(peer, responder);
                let work = complete(self.shared.clone(), params, self.liaison.outbox.clone());
                let work = cancel.clone().run_until_cancelled_owned(work);
                answer_later(responder, cancel, async { work.await.unwrap_or(Ok(Value::Null)) });
            }
            _ => return self.answer_query(method, &params).await,
        }
        Ok(Value::Null)
    }

    /// It starts a run only if it asks to. Between runs it is stored and shown at once.
    fn take_message(&mut self, mut params: Value, queue: Queue) -> Result<(), Error> {
        let message = Message::Custom(CustomMessage { timestamp: ai::now_ms(), ..parse(params["message"].take())? });
        let (is_running, starts_run) = (self.turns.is_running(), params["triggerTurn"] == true);
        let waiting = match queue {
            _ if params["deliverAs"] == "nextTurn" || is_running && params["triggerTurn"] == false => {
                &mut self.queues.context
            }
            Queue::Steering if is_running => &mut self.queues.steering,
            Queue::FollowUp if is_running => &mut self.queues.follow_up,
            _ if starts_run && !self.liaison.is_closing => return self.start(vec![message]),
            _ => {
                let message = Arc::new(message);
                self.commit(message.clone())?;
                self.audience.publish(Event::Run(RunEvent::MessageStart { message: message.clone() }));
                self.audience.publish(Event::Run(RunEvent::MessageEnd { message }));
                return Ok(());
            }
        };
        waiting.push(message).then_some(()).ok_or_else(|| refusal("too many messages are queued already"))
    }

    fn note_request(&mut self, peer: &Arc<Peer>, responder: &Option<Responder>) -> CancellationToken {
        let (requests, cancel) = (&mut self.liaison.requests, CancellationToken::new());
        requests.retain(|(.., cancel)| !cancel.is_cancelled());
        requests.push((peer.clone(), responder.as_ref().and_then(|responder| responder.id.clone()), cancel.clone()));
        cancel
    }

    pub(super) fn display(&mut self, display: ExtensionDisplay) {
        self.liaison.showcase.note(&display);
        self.publish(SessionEvent::ExtensionDisplay(display));
    }

    fn tell_of(&mut self, ExtensionFault { extension, occasion, mut reason }: ExtensionFault) {
        self.bench.grant.secrets.mask(&mut reason);
        match self.liaison.showcase.has_had_listener() {
            true => {
                self.publish(SessionEvent::ExtensionError { extension_path: extension, event: occasion, error: reason })
            }
            false => {
                let message = extension_failure(&extension, &occasion, &reason);
                self.display(ExtensionDisplay::Notify { message, notify_type: Severity::Error });
            }
        }
    }
}

async fn complete(shared: Arc<Shared>, mut params: Value, outbox: mpsc::Sender<Incoming>) -> Result<Value, Error> {
    let found = shared.registry.get(&text(&params, "provider"), &text(&params, "id")).await;
    let choice = Choice { model: found.ok_or_else(|| refusal("there is no such model"))??, wanted_thinking: None };

    let (system, messages) = (text(&params, "systemPrompt"), parse::<Vec<Arc<Message>>>(params["messages"].take())?);
    let reply = shared.ask_aside(&choice, &system, &messages).await?;
    _ = outbox.send(Incoming::Spent(choice.model.clone(), reply.usage)).await;
    Ok(json!(Message::Assistant(reply)))
}

/// `cancel` fires at its end, which takes the request off the list.
fn answer_later(
    responder: &mut Option<Responder>,
    cancel: CancellationToken,
    work: impl Future<Output = Result<Value, Error>> + Send + 'static,
) {
    let Some(responder) = responder.take() else { return };
    tokio::spawn(async move {
        responder.answer(work.await.map_err(|error| error.message));
        cancel.cancel();
    });
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_json::from_value(value).map_err(|error| refusal(format!("its parameters are malformed: {error}")))
}

pub(super) fn text(params: &Value, key: &str) -> String {
    params[key].as_str().unwrap_or_default().into()
}

pub(super) fn refusal(message: impl Into<String>) -> Error {
    Error::usage(message, "see docs/extension-protocol.md")
}
