//! Replaces the transcript with a stored history, and lays out nothing.

use std::sync::Arc;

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
        self.replace(messages, 0, Some(if messages.is_empty() { "new session" } else { "another session" }));
    }

    /// Scrollback holds this session already, so it gets only enough to show where the conversation stands.
    pub fn switch_branch(&mut self, messages: &[Arc<Message>]) {
        let last_prompt = messages.iter().rposition(|message| matches!(**message, Message::User(_)));
        let title = if messages.is_empty() { "back at the start" } else { "the conversation now ends with" };
        self.replace(messages, last_prompt.filter(|_| self.sheet.look().is_scrollback).unwrap_or(0), Some(title));
    }

    fn replace(&mut self, messages: &[Arc<Message>], appended_from: usize, divider: Option<&'static str>) {
        let look = self.sheet.look().clone();
        let divider = divider.filter(|_| look.is_scrollback);
        *self = Self { area: self.area, stand_ins: std::mem::take(&mut self.stand_ins), ..Self::default() };
        self.sheet.set_look(look);
        let (older, recent) = messages.split_at(messages.len().saturating_sub(APPENDED_MESSAGES).max(appended_from));
        older.iter().for_each(|message| self.add(message));
        (self.appended, self.open_lookups) = (self.sheet.end(), None);
        if let Some(title) = divider {
            self.push(Cell::Divider(title));
        }
        recent.iter().for_each(|message| self.add(message));
        self.open_lookups = None;
    }
}
