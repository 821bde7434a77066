//! What a one-shot run is doing, on standard error: a line for each tool call, under one that is redrawn.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use ai::{Content, Delta};
use coding_agent::api::{Event, ExtensionDisplay, RunEvent, SessionEvent, TaskStatus, extension_failure};
use coding_agent::call_title::title;

use crate::report::{self, paint};
use crate::text::line;
use crate::words::{counted, route};

pub(crate) const CLEAR_LINE: &str = "\r\x1b[K";
const DIM: &str = "2";
const RED: &str = "31";
/// A shorter wait is not worth a line in a script's log.
const NOTABLE_WAIT: Duration = Duration::from_secs(1);

pub struct Progress {
    is_drawn: bool,
    status: String,
    since: Instant,
    retry_at: Option<Instant>,
    /// Titles of the calls that are running, by id.
    calls: HashMap<String, String>,
    /// How each task last stood, with its tokens and cost.
    tasks: HashMap<String, (TaskStatus, (u64, f64))>,
    tokens: u64,
    dollars: f64,
}

impl Progress {
    /// Draws only if `wanted` and standard error is a terminal. A wait before a retry is reported either way.
    pub fn new(wanted: bool) -> Self {
        let is_drawn = wanted && report::can_draw();
        let (status, calls, tasks) = Default::default();
        Self { is_drawn, status, since: Instant::now(), retry_at: None, calls, tasks, tokens: 0, dollars: 0.0 }
    }

    /// Whether there is a timer on screen, for which [`redraw`](Self::redraw) should be called each second.
    pub fn is_ticking(&self) -> bool {
        !self.status.is_empty()
    }

    pub fn show(&mut self, event: &Event) {
        let event = match event {
            Event::Run(event) => event,
            Event::Session(SessionEvent::ExtensionError { extension_path, event, error }) => {
                return self.notice(&extension_failure(extension_path, event, error));
            }
            Event::Session(
                SessionEvent::Notice { message }
                | SessionEvent::ExtensionDisplay(ExtensionDisplay::Notify { message, .. }),
            ) => {
                return self.notice(message);
            }
            Event::Session(SessionEvent::WorkRequested { request }) => {
                return self.notice(&format!("request {} waits for your answer: {}", request.id, request.question));
            }
            Event::Session(SessionEvent::RoutingStart { tier, model, reason }) => {
                let route = route(*tier, model, reason);
                return if self.is_drawn { self.print(DIM, &route) } else { self.notice(&route) };
            }
            Event::Session(SessionEvent::CompactionStart { .. }) if self.is_drawn => {
                return self.set("compacting".into());
            }
            Event::Session(SessionEvent::FilesChanged(changes)) if self.is_drawn && !changes.files.is_empty() => {
                let (files, added, removed) = (counted(changes.files.len(), "file"), changes.added, changes.removed);
                return self.print(DIM, &format!("{files} changed, +{added} -{removed}; see `pi diff`, or `pi undo`"));
            }
            Event::Session(SessionEvent::AgentWaiting) if self.is_drawn => {
                return self.set("waiting for workers and checks".into());
            }
            Event::Session(SessionEvent::TaskUpdate { task }) if self.is_drawn => {
                let (status, cost) = (task.status, (task.tokens, task.cost));
                if self.tasks.insert(task.id.clone(), (status, cost)).is_none_or(|(before, _)| before != status) {
                    self.print(DIM, &format!("{} {}: {}", task.id, status.name(), task.title));
                    self.redraw();
                }
                return;
            }
            Event::Session(_) => return,
        };
        match event {
            RunEvent::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
                let (wait, count) = (Duration::from_millis(*delay_ms), format!("retry {attempt} of {max_attempts}"));
                if self.is_drawn {
                    self.retry_at = Instant::now().checked_add(wait);
                    self.status = format!("{count}: {error_message}");
                    self.redraw();
                } else if wait >= NOTABLE_WAIT {
                    report::notice(&format!("{error_message}; {count} in {} s", wait.as_secs()));
                }
            }
            _ if !self.is_drawn => {}
            RunEvent::TurnStart => self.set("waiting for the model".into()),
            RunEvent::MessageUpdate { delta: Delta::ThinkingStart { .. }, .. } => self.set("thinking".into()),
            RunEvent::MessageUpdate { delta: Delta::TextStart { .. }, .. } => self.set("writing".into()),
            RunEvent::MessageUpdate { delta: Delta::ToolcallStart { tool_name, .. }, .. } => {
                self.set(format!("preparing {tool_name}"))
            }
            RunEvent::MessageEnd { message } => {
                if let Some(reply) = message.as_assistant() {
                    self.tokens = self.tokens.saturating_add(reply.usage.total_tokens);
                    self.dollars += reply.usage.cost.total;
                }
            }
            RunEvent::ToolExecutionStart { tool_call_id, tool_name, args } => {
                let title = title(tool_name, args);
                self.calls.insert(tool_call_id.clone(), title.clone());
                self.set(title);
            }
            RunEvent::ToolExecutionEnd { tool_call_id, tool_name, result, is_error, .. } => {
                let title = self.calls.remove(tool_call_id).unwrap_or_default();
                self.print(DIM, &title);
                if *is_error {
                    let text = Content::joined(&result.content);
                    // A command's verdict is its last line; any other tool says what went wrong first.
                    let reason = if tool_name == "bash" { text.lines().last() } else { text.lines().next() };
                    self.print(RED, &format!("! {}", reason.unwrap_or_default()));
                }
                self.redraw();
            }
            _ => {}
        }
    }

    pub fn redraw(&self) {
        let clock = match self.retry_at {
            Some(at) => format!("in {} s,", at.saturating_duration_since(Instant::now()).as_secs_f64().ceil()),
            None => format!("{} s", self.since.elapsed().as_secs()),
        };
        report::write(&format!("{CLEAR_LINE}{}", paint(DIM, &line(&format!("{clock} {}", self.status), columns()))));
    }

    /// Replaces the redrawn line with the run's totals.
    pub fn finish(mut self) {
        for (_, (tokens, dollars)) in self.tasks.values() {
            (self.tokens, self.dollars) = (self.tokens.saturating_add(*tokens), self.dollars + dollars);
        }
        match (self.is_ticking(), self.tokens) {
            (false, _) => {}
            (true, 0) => report::write(CLEAR_LINE),
            (true, tokens) if self.dollars == 0.0 => self.print(DIM, &format!("{tokens} tokens")),
            (true, tokens) => self.print(DIM, &format!("{tokens} tokens, ${:.4}", self.dollars)),
        }
    }

    fn notice(&self, message: &str) {
        report::write(if self.is_ticking() { CLEAR_LINE } else { "" });
        report::notice(message);
    }

    fn set(&mut self, status: String) {
        (self.status, self.since, self.retry_at) = (status, Instant::now(), None);
        self.redraw();
    }

    fn print(&self, style: &str, text: &str) {
        report::write(&format!("{CLEAR_LINE}{}\n", paint(style, &line(text, columns()))));
    }
}

pub(crate) fn columns() -> usize {
    rustix::termios::tcgetwinsize(io::stderr())
        .ok()
        .map(|size| size.ws_col.into())
        .filter(|columns| *columns > 0)
        .unwrap_or(80)
}
