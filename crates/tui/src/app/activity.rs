//! What the session is busy with, and which messages wait to land.

use std::collections::VecDeque;
use std::time::Duration;

use ai::Delta;
use coding_agent::api::{Event, RunEvent, SessionEvent};
use ratatui::text::{Line, Span};
use tokio::time::Instant;
use unicode_width::UnicodeWidthStr;

use crate::keys::{Keymap, action};
use crate::text;
use crate::theme::{Role, Theme};

const MAX_PENDING_ROWS: usize = 4;

#[derive(Default)]
pub(super) struct Activity {
    since: Option<Instant>,
    /// When the session was last at rest. Waiting for workers does not end this.
    unsettled_since: Option<Instant>,
    doing: String,
    retry_at: Option<Instant>,
    steering: Vec<String>,
    follow_up: Vec<String>,
    /// The `!` and `/compact` lines that wait for the run to end.
    pub held_commands: VecDeque<String>,
    /// A run has ended, and no key has been pressed since.
    pub is_unseen: bool,
}

impl Activity {
    pub(super) fn is_running(&self) -> bool {
        self.since.is_some()
    }

    pub(super) fn is_in_command(&self) -> bool {
        self.doing == "Running bash"
    }

    pub(super) fn steers(&self) -> usize {
        self.steering.len()
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.unsettled_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// Forgets all that came from the session.
    pub(super) fn reset(&mut self) {
        *self = Self { held_commands: std::mem::take(&mut self.held_commands), ..Self::default() };
    }

    pub(super) fn start(&mut self) {
        if !self.is_running() {
            self.set("Working");
        }
    }

    pub(super) fn hear(&mut self, event: &Event) {
        match event {
            Event::Run(RunEvent::TurnStart) => self.set("Waiting for the model"),
            Event::Run(RunEvent::MessageUpdate { delta, .. }) => match delta {
                Delta::ThinkingStart { .. } => self.set("Thinking"),
                Delta::TextStart { .. } => self.set("Writing"),
                Delta::ToolcallStart { tool_name, .. } => self.set(&format!("Preparing {tool_name}")),
                _ => {}
            },
            Event::Run(RunEvent::ToolExecutionStart { tool_name, .. }) => self.set(&format!("Running {tool_name}")),
            Event::Run(RunEvent::AutoRetryStart { attempt, max_attempts, delay_ms, error_message }) => {
                self.set(&format!("({attempt} of {max_attempts}): {error_message}"));
                self.retry_at = Instant::now().checked_add(Duration::from_millis(*delay_ms));
            }
            Event::Session(SessionEvent::CompactionStart { .. }) => self.set("Compacting"),
            Event::Session(SessionEvent::QueueUpdate { steering, follow_up }) => {
                (self.steering, self.follow_up) = (steering.clone(), follow_up.clone());
            }
            Event::Session(SessionEvent::AgentWaiting) => {
                let since = self.unsettled_since;
                self.reset();
                self.unsettled_since = since;
            }
            Event::Session(SessionEvent::AgentSettled { aborted, .. }) => {
                self.reset();
                self.is_unseen = !aborted;
            }
            _ => {}
        }
    }

    /// Nothing while the session is idle. The arguments are an extension's.
    pub(super) fn label(&self, indicator: Option<String>, message: Option<String>) -> Option<(Role, String)> {
        let clock = text::clock(self.since?.elapsed());
        let wait = self.retry_at.map(|at| at.saturating_duration_since(Instant::now()).as_secs_f64().ceil());
        Some(match wait {
            Some(0.0) => (Role::Warning, format!("Retrying {}", self.doing)),
            Some(wait) => (Role::Warning, format!("Retry in {wait}s {}", self.doing)),
            None => {
                let indicator = indicator.map(|indicator| indicator + " ").unwrap_or_default();
                (Role::Accent, format!("{indicator}{} {clock}", message.as_ref().unwrap_or(&self.doing)))
            }
        })
    }

    pub(super) fn pending(&self, width: u16, keys: &Keymap, theme: &Theme) -> Vec<Line<'static>> {
        let steer = if self.doing.starts_with("Running") { " after this tool: " } else { " after this reply: " };
        let steering = self.steering.iter().map(|message| (steer, message));
        let later = self.follow_up.iter().chain(&self.held_commands);
        let all = steering.chain(later.map(|message| (" when finished: ", message)));
        let dim = |words: String| Span::styled(words, theme.style(Role::Dim));
        let row = |(when, message): (&str, &String)| {
            Line::from(vec![
                dim(when.into()),
                text::line(message, usize::from(width).saturating_sub(when.width())).into(),
            ])
        };
        let mut rows: Vec<_> = all.take(MAX_PENDING_ROWS).map(row).collect();
        let more = match self.steering.len() + self.follow_up.len() + self.held_commands.len() - rows.len() {
            0 => String::new(),
            hidden => format!("and {hidden} more; "),
        };
        if !rows.is_empty() {
            let mut hint = format!(" {more}{} edits them", keys.label(action::DEQUEUE));
            if !self.steering.is_empty() {
                hint += &format!("; {} stops, and offers to send now", keys.label(action::INTERRUPT));
            }
            rows.push(dim(hint).into());
        }
        rows
    }

    fn set(&mut self, doing: &str) {
        self.unsettled_since.get_or_insert(*self.since.get_or_insert_with(Instant::now));
        self.is_unseen = false;
        (self.doing, self.retry_at) = (doing.into(), None);
    }
}
