//! pi's own record of another agent's session, in the form of any worker's transcript.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent::tree::EntryKind;
use ai::{AssistantMessage, Block, Content, Message, StopReason, ToolCall, ToolResult, Usage, now_ms};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Error;
use crate::grant::{Grant, Secrets};
use crate::harness::{ForeignCall, Stop, TurnEvent};
use crate::session::duty::MAX_FILES;
use crate::session::journal::Journal;
use crate::session::letters::Letters;
use crate::session::own_entry::OwnEntry;
use crate::workers::rules::Spend;

/// Stands for the provider in its replies, and for the type of the host's notes.
const ORIGIN: &str = "harness";
/// Of each of a message's text and thought. The end is kept, since the report is there.
const MAX_TEXT_BYTES: usize = 1 << 20;

pub(super) struct Transcript {
    pub letters: Letters,
    /// What its paths are shown relative to.
    cwd: PathBuf,
    is_heard: bool,
    journal: Journal,
    harness: String,
    pub(super) secrets: Arc<Secrets>,
    spent_before: Spend,
    /// What it last gave as its session's cost.
    cost: f64,
    /// Since the last message was saved.
    unsaved: Unsaved,
}

#[derive(Default)]
struct Unsaved {
    text: String,
    thought: String,
    usage: Usage,
}

#[derive(Serialize, Deserialize)]
struct Native {
    session: String,
}

impl Transcript {
    pub(super) fn new(journal: Journal, letters: Letters, harness: &str, grant: &Grant) -> Self {
        let spent_before = Journal::cost_of_all(&journal.tree);
        let is_heard = journal.tree.ancestry().any(|kind| reply(kind).is_some());
        Self {
            is_heard,
            cwd: grant.cwd().into(),
            harness: harness.into(),
            secrets: grant.secrets.clone(),
            cost: spent_before.usd,
            unsaved: Unsaved::default(),
            spent_before,
            letters,
            journal,
        }
    }

    /// `None` until it has been heard from, since some keep no session before that, and nothing could be lost.
    pub(super) fn native_session(&self) -> Option<String> {
        self.journal.tree.latest(native).filter(|_| self.is_heard)
    }

    /// What it was last told, if that turn never came to its end.
    pub(super) fn unanswered(&self) -> Option<String> {
        let is_answer = |kind: &&EntryKind| reply(kind).is_some_and(|reply| reply.stop_reason == StopReason::Stop);
        let since = self.journal.tree.ancestry().take_while(|kind| !is_answer(kind)).filter_map(EntryKind::message);
        let since = since.filter(|message| matches!(**message, Message::User(_) | Message::Custom(_)));
        let mut told: Vec<_> = since.map(|message| Content::joined(message.input()).into_owned()).collect();
        told.reverse();
        (!told.is_empty()).then(|| told.join("\n\n"))
    }

    /// The end of a whole turn, if no letter has come since that began.
    pub(super) fn final_answer(&self) -> Option<String> {
        let last = self.journal.last_message()?.as_assistant()?;
        (last.stop_reason == StopReason::Stop && self.letters.unread().is_none()).then(|| last.text())
    }

    /// Returns the letters that it has yet to be given.
    pub(super) fn begin_turn(&mut self, session: &str) -> Result<Option<String>, Error> {
        if self.journal.tree.latest(native).is_none_or(|known| known != session) {
            self.journal.stage(OwnEntry::HARNESS.with(Native { session: session.into() }));
        }
        let letters = self.letters.take(&mut self.journal);
        if let Some(text) = &letters {
            self.journal.stage_message(Message::user(vec![Content::text(text)]));
        }
        self.journal.save().map(|()| letters)
    }

    /// For words of the host's own.
    pub(super) fn note(&mut self, text: String) -> Result<String, Error> {
        self.journal.stage_message(Message::custom(ORIGIN, &text));
        self.journal.save().map(|()| text)
    }

    pub(super) fn record(&mut self, event: &TurnEvent) -> Result<(), Error> {
        let is_a_word = matches!(event, TurnEvent::Text(_) | TurnEvent::Thought(_) | TurnEvent::Calling(_));
        if is_a_word && !self.is_heard {
            self.stage_reply(None, StopReason::ToolUse);
        }
        match event {
            TurnEvent::Text(text) => extend(&mut self.unsaved.text, text),
            TurnEvent::Thought(text) => extend(&mut self.unsaved.thought, text),
            TurnEvent::Tokens(count) => {
                self.unsaved.usage = Usage { input: *count, total_tokens: *count, ..self.unsaved.usage }
            }
            TurnEvent::Cost(total) => {
                // Some count from nothing again in each process.
                self.unsaved.usage.cost.total += if *total >= self.cost { total - self.cost } else { total.max(0.0) };
                self.cost = *total;
            }
            TurnEvent::Called(call) => self.stage_call(call),
            TurnEvent::Ended(Ok(Stop::Done)) => self.stage_reply(None, StopReason::Stop),
            // A failure with no word before it shows no sign that the session exists.
            TurnEvent::Ended(_) if self.unsaved.text.is_empty() && self.unsaved.usage == Usage::default() => {}
            TurnEvent::Ended(_) => self.stage_reply(None, StopReason::Aborted),
            TurnEvent::Calling(_) | TurnEvent::Permission(_) => {}
        }
        self.journal.save()
    }

    pub(super) fn total(&self) -> Spend {
        let mut total = self.spent_before;
        total.add(self.journal.spent);
        total.add(self.unsaved.usage.into());
        total
    }

    /// By its own account.
    pub(super) fn changed_files(&self) -> Vec<String> {
        let of_this_task = self.journal.tree.ancestry().take_while(|kind| !self.letters.is_of_another_task(kind));
        let files = of_this_task.filter_map(EntryKind::message).filter_map(|message| match &*message {
            Message::ToolResult(result) => Vec::<String>::deserialize(result.details.as_ref()?).ok(),
            _ => None,
        });
        BTreeSet::from_iter(files.flatten()).into_iter().take(MAX_FILES).collect()
    }

    fn stage_call(&mut self, call: &ForeignCall) {
        let name = if call.kind.is_empty() { "other" } else { &call.kind };
        let mut input = json!({"title": call.title, "input": call.input});
        self.secrets.mask_json(&mut input);
        let arguments = input.as_object().cloned().unwrap_or_default();
        let made = ToolCall { id: call.id.clone(), name: name.into(), arguments, ..ToolCall::default() };
        self.stage_reply(Some(made), StopReason::ToolUse);
        let shown = call.paths.iter().map(|path| Path::new(path).strip_prefix(&self.cwd).unwrap_or(Path::new(path)));
        let has_changed = matches!(name, "edit" | "delete" | "move") && !call.has_failed;
        self.journal.stage_message(Message::ToolResult(ToolResult {
            tool_call_id: call.id.clone(),
            tool_name: name.into(),
            content: vec![Content::text(self.secrets.masked(&call.output))],
            details: has_changed.then(|| json!(Vec::from_iter(shown))),
            is_error: call.has_failed,
            timestamp: now_ms(),
        }));
    }

    fn stage_reply(&mut self, call: Option<ToolCall>, stop_reason: StopReason) {
        self.is_heard = true;
        let Unsaved { text, thought, usage } = std::mem::take(&mut self.unsaved);
        let thought = (!thought.is_empty()).then(|| Block::Thinking {
            text: self.secrets.masked(&thought),
            signature: None,
            redacted: false,
        });
        let text = (!text.is_empty()).then(|| Block::Text { text: self.secrets.masked(&text), signature: None });
        self.journal.stage_message(Message::Assistant(AssistantMessage {
            content: [thought, text, call.map(Block::ToolCall)].into_iter().flatten().collect(),
            api: "acp".into(),
            provider: ORIGIN.into(),
            model: self.harness.clone(),
            error_message: None,
            error_kind: None,
            timestamp: now_ms(),
            usage,
            stop_reason,
        }));
    }
}

fn extend(text: &mut String, more: &str) {
    text.push_str(more);
    if text.len() > 2 * MAX_TEXT_BYTES {
        text.drain(..text.ceil_char_boundary(text.len() - MAX_TEXT_BYTES));
    }
}

fn reply(kind: &EntryKind) -> Option<&AssistantMessage> {
    if let EntryKind::Message { message } = kind { message.as_assistant() } else { None }
}

fn native(kind: &EntryKind) -> Option<String> {
    OwnEntry::HARNESS.read(kind).map(|Native { session }| session)
}
