//! Replaces the transcript with a stored history, and lays out nothing.

use std::sync::Arc;

use agent::tool::Output;
use ai::Message;

use super::Transcript;
use super::cell::Cell;

/// How much of a loaded history goes to scrollback.
const APPENDED_MESSAGES: usize = 200;

impl Transcript {
    pub fn load(&mut self, messages: &[Arc<Message>]) {
        self.replace(messages, 0, None);
    }

    pub fn switch_session(&mut self, messages: &[Arc<Message>]) {
        let has_begun = self.sheet.cells().iter().any(|cell| matches!(cell, Cell::Prompt(_) | Cell::Call(_)));
        // A change of sandbox or trust before the first prompt opens a new session too.
        let title = if messages.is_empty() { has_begun.then_some("new session") } else { Some("another session") };
        self.replace(messages, 0, title);
    }

    /// Scrollback holds this session already, so it gets only enough to show where the conversation stands.
    pub(crate) fn switch_branch(&mut self, messages: &[Arc<Message>]) {
        let last_prompt = messages.iter().rposition(|message| matches!(**message, Message::User(_)));
        let title = if messages.is_empty() { "back at the start" } else { "the conversation now ends with" };
        self.replace(messages, last_prompt.filter(|_| self.sheet.look().is_scrollback).unwrap_or(0), Some(title));
    }

    fn replace(&mut self, messages: &[Arc<Message>], appended_from: usize, divider: Option<&'static str>) {
        let look = self.sheet.look().clone();
        *self = Self { area: self.area, stand_ins: std::mem::take(&mut self.stand_ins), ..Self::default() };
        self.sheet.set_look(look);
        let (older, recent) = messages.split_at(messages.len().saturating_sub(APPENDED_MESSAGES).max(appended_from));
        older.iter().for_each(|message| self.add_stored(message));
        (self.appended, self.open_lookups) = (self.sheet.end(), None);
        divider.into_iter().for_each(|title| self.divide(title));
        recent.iter().for_each(|message| self.add_stored(message));
        self.show_unanswered_calls();
        self.open_lookups = None;
    }

    pub(crate) fn add_stored(&mut self, message: &Message) {
        if matches!(message, Message::User(_) | Message::Assistant(_)) {
            self.show_unanswered_calls();
        }
        self.add(message);
    }

    /// For a history that is still growing, and comes with no events.
    pub(crate) fn show_calls_as_running(&mut self) {
        let mut calls: Vec<_> = self.asked.values().cloned().collect();
        calls.sort_by(|one, other| one.id.cmp(&other.id));
        calls.iter().for_each(|call| _ = self.start_call(&call.id, &call.name, &call.arguments));
    }

    /// A call that pi did not outlive has no result, but may have had effects.
    fn show_unanswered_calls(&mut self) {
        let mut calls: Vec<_> = self.asked.iter().map(|(id, call)| (id.clone(), call.name.clone())).collect();
        calls.sort();
        for (id, tool) in calls {
            self.end_call(&id, &tool, &Output::text("pi ended before this had a result."), true, None);
        }
    }
}
