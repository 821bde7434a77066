//! Turns a session's events, and its stored history, into `session/update`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind};
use agent_client_protocol_schema::v1::{self as acp, SessionUpdate as Update};
use ai::{Block, Delta, Message};
use coding_agent::api::{Event, ExtensionDisplay, RunEvent, SessionEvent, Status, Step, StepStatus};
use coding_agent::slash;

use crate::acp::calls::Call;
use crate::acp::client::Client;
use crate::acp::content;

/// The built-in commands that need no screen.
const COMMANDS: [&str; 10] =
    ["compact", "goal", "init", "mcp", "model", "name", "reload", "research", "review", "thinking"];

pub(super) struct Updates {
    pub client: Rc<Client>,
    pub session: acp::SessionId,
    cwd: PathBuf,
    running: Vec<Call>,
    /// Numbers the messages, so that two in a row are not run together.
    message: u64,
    window: u64,
    cost: f64,
    title: String,
    commands: Option<Vec<(String, String)>>,
}

impl Updates {
    pub(super) fn new(client: Rc<Client>, session: acp::SessionId, cwd: PathBuf) -> Self {
        let (running, title, commands) = Default::default();
        Self { client, session, cwd, running, message: ai::now_ms(), window: 0, cost: 0.0, title, commands }
    }

    pub(super) fn send(&self, update: Update) {
        self.client.update(&self.session, update);
    }

    /// The one call that is under way, unless there are several.
    pub(super) fn only_call(&self) -> Option<&str> {
        if let [call] = &self.running[..] { Some(&call.id) } else { None }
    }

    pub(super) fn show(&mut self, event: &Event) {
        match event {
            Event::Run(event) => self.show_run(event),
            Event::Session(SessionEvent::StepsChanged { steps }) => self.plan(steps),
            Event::Session(
                SessionEvent::Notice { message }
                | SessionEvent::ExtensionDisplay(ExtensionDisplay::Notify { message, .. }),
            ) => self.notice(message),
            Event::Session(SessionEvent::ExtensionError { extension_path, error, .. }) => {
                self.notice(&format!("{extension_path}: {error}"));
            }
            Event::Session(SessionEvent::CompactionEnd { result: Some(result), .. }) => {
                self.notice(&format!("compacted the conversation to about {} tokens", result.estimated_tokens_after));
            }
            Event::Session(SessionEvent::JobEnded { command, ending, .. }) => {
                self.notice(&format!("the job `{command}` {ending}"));
            }
            Event::Session(SessionEvent::AgentWaiting) => self.notice("waiting for workers or a goal's checks"),
            Event::Session(_) => {}
        }
    }

    fn show_run(&mut self, event: &RunEvent) {
        match event {
            RunEvent::MessageStart { .. } => self.message += 1,
            RunEvent::MessageUpdate { delta: Delta::TextDelta { delta, .. }, .. } => {
                self.chunk(Update::AgentMessageChunk, delta.into());
            }
            RunEvent::MessageUpdate { delta: Delta::ThinkingDelta { delta, .. }, .. } => {
                self.chunk(Update::AgentThoughtChunk, delta.into());
            }
            RunEvent::TurnEnd { message, tool_results } if !tool_results.is_empty() => {
                let usage = message.as_assistant().map(|reply| reply.usage).unwrap_or_default();
                self.cost += usage.cost.total;
                Some(usage.total_tokens).filter(|used| *used > 0).into_iter().for_each(|used| self.usage(used));
            }
            RunEvent::ToolExecutionStart { tool_call_id, tool_name, args } => {
                let (call, shown) = Call::begin(tool_call_id, tool_name, args, &self.cwd);
                self.running.push(call);
                self.send(Update::ToolCall(shown));
            }
            RunEvent::ToolExecutionUpdate { tool_call_id, partial_result, .. } => {
                if let Some(call) = self.running.iter().find(|call| call.id == *tool_call_id) {
                    self.send(Update::ToolCallUpdate(call.progress(&partial_result.content)));
                }
            }
            RunEvent::ToolExecutionEnd { tool_call_id, result, is_error, .. } => {
                if let Some(at) = self.running.iter().position(|call| call.id == *tool_call_id) {
                    let ended = self.running.remove(at).end(&result.content, result.details.as_ref(), *is_error);
                    self.send(Update::ToolCallUpdate(ended));
                }
            }
            RunEvent::AutoRetryStart { delay_ms, error_message, .. } => {
                self.notice(&format!("{error_message}; trying again in {} s", delay_ms.div_ceil(1000)));
            }
            _ => {}
        }
    }

    /// The current branch from its start, compacted or not.
    pub(super) fn replay(&mut self, entries: &[Arc<Entry>]) {
        let by_id: HashMap<_, _> = entries.iter().map(|entry| (&entry.id, entry)).collect();
        let path: Vec<_> =
            std::iter::successors(entries.last(), |entry| by_id.get(entry.parent_id.as_ref()?).copied()).collect();
        let mut unanswered: Vec<Call> = Vec::new();
        for entry in path.into_iter().rev() {
            let EntryKind::Message { message } = &entry.kind else { continue };
            self.message += 1;
            match &**message {
                Message::User(prompt) => {
                    prompt.content.iter().for_each(|part| self.chunk(Update::UserMessageChunk, content::block(part)));
                }
                Message::Assistant(reply) => {
                    for block in &reply.content {
                        match block {
                            Block::Text { text, .. } => self.chunk(Update::AgentMessageChunk, text.into()),
                            Block::Thinking { text, .. } => self.chunk(Update::AgentThoughtChunk, text.into()),
                            Block::ToolCall(call) => {
                                let (call, shown) = Call::begin(&call.id, &call.name, &call.arguments, &self.cwd);
                                unanswered.push(call);
                                self.send(Update::ToolCall(shown));
                            }
                        }
                    }
                }
                Message::ToolResult(result) => {
                    for call in unanswered.extract_if(.., |call| call.id == result.tool_call_id) {
                        let ended = call.end(&result.content, result.details.as_ref(), result.is_error);
                        self.send(Update::ToolCallUpdate(ended));
                    }
                }
                Message::Custom(_) => {}
            }
        }
        self.message += 1;
        // A process that was killed left these without a result.
        unanswered.retain(|call| self.running.iter().all(|running| running.id != call.id));
        unanswered.iter().for_each(|call| self.send(Update::ToolCallUpdate(call.end(&[], None, true))));
    }

    /// Sends what no event tells of. `afresh` is for an editor that has forgotten what it was sent.
    pub(super) fn refresh(&mut self, status: &Status, afresh: bool) {
        if afresh || self.commands.as_ref() != Some(&status.commands) {
            let hint = |text: &str| acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(text));
            let is_free = |name: &str| status.commands.iter().all(|(own, _)| own != name);
            let built_in =
                slash::built_in(&status.commands).filter(|each| COMMANDS.contains(&each.name) && is_free(each.name));
            let built_in = built_in.map(|each| {
                // The arguments of /mcp need the screen.
                let input = (!each.arguments.is_empty() && each.name != "mcp").then(|| hint(each.arguments));
                acp::AvailableCommand::new(each.name, each.about).input(input)
            });
            let own = status.commands.iter().map(|(name, about)| acp::AvailableCommand::new(name, about));
            self.send(Update::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
                built_in.chain(own).collect(),
            )));
            self.commands = Some(status.commands.clone());
        }
        if !status.title.is_empty() && (afresh || self.title != status.title) {
            self.title = status.title.clone();
            self.send(Update::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(status.title.clone())));
        }
        (self.window, self.cost) = (status.context_window, status.usage.cost.total);
        if status.is_stored || status.usage != Default::default() {
            self.usage(status.context_tokens);
        }
    }

    pub(super) fn plan(&self, steps: &[Step]) {
        let entries = steps.iter().map(|step| {
            let status = match step.status {
                StepStatus::Pending => acp::PlanEntryStatus::Pending,
                StepStatus::InProgress => acp::PlanEntryStatus::InProgress,
                StepStatus::Completed => acp::PlanEntryStatus::Completed,
            };
            acp::PlanEntry::new(&step.text, acp::PlanEntryPriority::Medium, status)
        });
        self.send(Update::Plan(acp::Plan::new(entries.collect())));
    }

    /// Where the editor has no place for notices it goes as a thought, which keeps it out of the answer.
    pub(super) fn notice(&self, text: &str) {
        self.send(match self.client.abilities.get().shows_notices {
            true => Update::Notice(acp::Notice::new(acp::NoticeSeverity::Info, text)),
            false => Update::AgentThoughtChunk(acp::ContentChunk::new(format!("pi: {text}\n\n").into())),
        });
    }

    fn usage(&self, used: u64) {
        self.send(Update::UsageUpdate(acp::UsageUpdate::new(used, self.window).cost(acp::Cost::new(self.cost, "USD"))));
    }

    fn chunk(&self, kind: fn(acp::ContentChunk) -> Update, content: acp::ContentBlock) {
        self.send(kind(acp::ContentChunk::new(content).message_id(acp::MessageId::new(self.message.to_string()))));
    }
}
