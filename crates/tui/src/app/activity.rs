//! What the session is busy with, and which messages wait to land.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use ai::Delta;
use coding_agent::api::{Event, RunEvent, SessionEvent};
use ratatui::text::{Line, Span};
use tokio::time::Instant;
use unicode_width::UnicodeWidthStr;

use crate::keys::{Keymap, action};
use crate::text;
use crate::theme::{Theme, Tone};
use crate::words;

const MAX_PENDING_ROWS: usize = 4;

#[derive(Default)]
enum Doing {
    #[default]
    Working,
    Waiting,
    Thinking,
    Writing,
    /// The model is writing a call of this tool.
    Preparing(String),
    Running(String),
    Compacting,
    Retrying {
        at: Option<Instant>,
        reason: String,
    },
}

#[derive(Default)]
pub(super) struct Activity {
    since: Option<Instant>,
    /// When the session was last at rest. Waiting for workers does not end this.
    unsettled_since: Option<Instant>,
    doing: Doing,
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
        matches!(&self.doing, Doing::Running(tool) if tool == "bash")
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
            self.set(Doing::Working);
        }
    }

    pub(super) fn hear(&mut self, event: &Event) {
        match event {
            Event::Run(RunEvent::TurnStart) => self.set(Doing::Waiting),
            Event::Run(RunEvent::MessageUpdate { delta, .. }) => match delta {
                Delta::ThinkingStart { .. } => self.set(Doing::Thinking),
                Delta::TextStart { .. } => self.set(Doing::Writing),
                Delta::ToolcallStart { tool_name, .. } => self.set(Doing::Preparing(tool_name.clone())),
                _ => {}
            },
            Event::Run(RunEvent::ToolExecutionStart { tool_name, .. }) => self.set(Doing::Running(tool_name.clone())),
            Event::Run(RunEvent::AutoRetryStart { attempt, max_attempts, delay_ms, error_message }) => {
                let at = Instant::now().checked_add(Duration::from_millis(*delay_ms));
                self.set(Doing::Retrying { at, reason: format!("({attempt} of {max_attempts}): {error_message}") });
            }
            Event::Session(SessionEvent::CompactionStart { .. }) => self.set(Doing::Compacting),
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
    pub(super) fn label(&self, indicator: Option<String>, message: Option<String>) -> Option<(Tone, String)> {
        let clock = words::clock(self.since?.elapsed());
        if let Doing::Retrying { .. } = self.doing {
            return Some((Tone::Warning, self.doing.to_string()));
        }
        let indicator = indicator.map(|indicator| indicator + " ").unwrap_or_default();
        Some((Tone::Accent, format!("{indicator}{} {clock}", message.unwrap_or_else(|| self.doing.to_string()))))
    }

    pub(super) fn pending(&self, width: u16, keys: &Keymap, theme: &Theme) -> Vec<Line<'static>> {
        let steer = if matches!(self.doing, Doing::Running(_)) { " after this tool: " } else { " after this reply: " };
        let steering = self.steering.iter().map(|message| (steer, message));
        let later = self.follow_up.iter().chain(&self.held_commands);
        let all = steering.chain(later.map(|message| (" when finished: ", message)));
        let dim = |words: String| Span::styled(words, theme.style(Tone::Dim));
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

    fn set(&mut self, doing: Doing) {
        self.unsettled_since.get_or_insert(*self.since.get_or_insert_with(Instant::now));
        self.is_unseen = false;
        self.doing = doing;
    }
}

impl fmt::Display for Doing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Working => out.write_str("Working"),
            Self::Waiting => out.write_str("Waiting for the model"),
            Self::Thinking => out.write_str("Thinking"),
            Self::Writing => out.write_str("Writing"),
            Self::Preparing(tool) => write!(out, "Preparing {tool}"),
            Self::Running(tool) => write!(out, "Running {tool}"),
            Self::Compacting => out.write_str("Compacting"),
            Self::Retrying { at, reason } => match at.and_then(|at| at.checked_duration_since(Instant::now())) {
                Some(wait) => write!(out, "Retry in {}s {reason}", wait.as_secs_f64().ceil()),
                None => write!(out, "Retrying {reason}"),
            },
        }
    }
}
