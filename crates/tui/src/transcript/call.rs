//! A tool call: what it was asked, how it is going, and what came of it.

use std::time::{Duration, Instant};

use agent::tool::Output;
use agent::tree::ShellNote;
use ai::Content;
use coding_agent::api::OWN_COMMAND;
use coding_agent::call_title;
use ratatui::text::Span;
use serde_json::{Map, Value};

use super::cell::Look;
use super::fold::{self, INDENT};
use super::work;
use crate::render::{self, Row};
use crate::text;
use crate::theme::Tone;
use crate::words::{clock, counted};

const SUBJECT_ROWS: usize = 4;
const RESULT_ROWS: usize = 4;
const STEP_ROWS: usize = 8;
const EDIT_ROWS: usize = 40;
const WRITE_ROWS: usize = 12;
/// The tools that only look, and how their calls are counted.
const LOOKUPS: [(&[&str], &str, &str); 3] =
    [(&["read"], "read", "file"), (&["grep", "find"], "searched", "pattern"), (&["ls"], "listed", "folder")];

pub(super) struct Call {
    pub id: String,
    pub output: String,
    tool: String,
    subject: String,
    change: Option<Change>,
    state: State,
}

enum Change {
    Patch(String),
    Content(String),
}

enum State {
    Running(Instant),
    /// A command's failure has a verdict, such as `exit 1`. History does not know how long a call took.
    Ended {
        failure: Option<String>,
        took: Option<Duration>,
    },
}

impl Call {
    pub(super) fn start(id: &str, tool: &str, arguments: &Map<String, Value>) -> Self {
        let content = arguments.get("content").and_then(Value::as_str).filter(|_| tool == "write");
        let (subject, change) =
            (call_title::subject(tool, arguments), content.map(|text| Change::Content(text.into())));
        let state = State::Running(Instant::now());
        Self { id: id.into(), output: String::new(), tool: tool.into(), subject, change, state }
    }

    /// Reads the note that stands for a user's own command in the history.
    pub(super) fn from_shell_note(note: &str) -> Option<Self> {
        let ShellNote { command, status, output } = ShellNote::read(note)?;
        let state = State::Ended {
            failure: (!matches!(status, "0" | "pending")).then(|| format!("exit {status}")),
            took: None,
        };
        Some(Self {
            subject: command.into(),
            output: output.into(),
            state,
            ..Self::start(OWN_COMMAND, "bash", &Map::new())
        })
    }

    pub(super) fn end(&mut self, result: &Output, is_error: bool, took: Option<Duration>) {
        self.output = Content::joined(&result.content).into();
        if is_error {
            self.change = None;
        } else if let Some(patch) = result.details.as_ref().and_then(|details| details["patch"].as_str()) {
            self.change = Some(Change::Patch(patch.into()));
        }
        if let Some(id) = result.details.as_ref().and_then(|details| details["jobId"].as_i64()) {
            self.shorten_job_notice(id);
        }
        match self.tool.as_str() {
            "delegate" if let Some(answer) = work::answer(&self.output) => self.output = answer,
            "steps" if let Some(steps) = result.details.as_ref().and_then(work::steps) => {
                self.subject = std::mem::replace(&mut self.output, steps).replace(" steps are done.", " done");
            }
            _ => {}
        }
        let failure = is_error.then(|| self.take_verdict().unwrap_or_else(|| "failed".into()));
        self.state = State::Ended { failure, took };
    }

    /// Two lines tell the model where a job's log is and how to stop it. The user has `/jobs` for both.
    fn shorten_job_notice(&mut self, id: i64) {
        let Some((before, after)) = self.output.rsplit_once(&format!(" job {id}. Its output goes to ")) else { return };
        let printed = &before[..before.rfind('\n').map_or(0, |end| end + 1)];
        let notes = after.splitn(3, '\n').nth(2).unwrap_or_default();
        self.output = format!("{printed}Goes on as job {id}.\n{notes}");
    }

    /// Moves a command's ending from its output to its heading, which leaves the tail to the command's own words.
    fn take_verdict(&mut self) -> Option<String> {
        let line = self.output.lines().rev().find(|line| !line.starts_with('[')).filter(|_| self.tool == "bash")?;
        let verdict = match line {
            "The user cancelled the command." => "stopped".into(),
            _ if line.starts_with("The command timed out") => "timed out".into(),
            _ => format!("exit {}", line.strip_prefix("The command exited with status ")?.strip_suffix('.')?),
        };
        let (before, after) = self.output.rsplit_once(line)?;
        self.output = format!("{}{after}", before.trim_end());
        Some(text::line(&verdict, 16))
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub(super) fn is_lookup(&self) -> bool {
        LOOKUPS.iter().any(|(tools, ..)| tools.contains(&self.tool.as_str()))
    }

    fn has_failed(&self) -> bool {
        matches!(self.state, State::Ended { failure: Some(_), .. })
    }

    pub(super) fn source(&self) -> String {
        let body = match &self.change {
            Some(Change::Patch(body) | Change::Content(body)) => body,
            None => &self.output,
        };
        format!("{}\n{body}\n", self.subject)
    }

    pub(super) fn rows(&self, look: &Look) -> Vec<Row> {
        [self.heading(look), self.body(look)].concat()
    }

    fn heading(&self, look: &Look) -> Vec<Row> {
        let verb = match self.tool.as_str() {
            "bash" if self.id.starts_with(OWN_COMMAND) => "!".into(),
            tool => text::line(call_title::verb(tool), 32),
        };
        let verb = look.span(if self.has_failed() { Tone::Error } else { Tone::Accent }, verb + " ");
        let status = self.status(look);
        let inner = look.narrowed(verb.width() + status.iter().map(Span::width).sum::<usize>() + 2);
        let subject = fold::head(self.subject.lines(), SUBJECT_ROWS, &inner, |text| inner.plain(Tone::Text, text));
        let subject = if subject.is_empty() { vec![Row::default()] } else { subject };
        look.with_status(fold::hanging(verb, subject), status)
    }

    fn status(&self, look: &Look) -> Vec<Span<'static>> {
        match (&self.state, &self.change) {
            (State::Running(_), _) if self.is_lookup() => Vec::new(),
            (State::Running(since), _) => vec![look.span(Tone::Accent, clock(since.elapsed()))],
            (_, Some(Change::Content(content))) => {
                vec![look.span(Tone::Added, format!("+{}", content.lines().count()))]
            }
            (_, Some(Change::Patch(patch))) => {
                let count = |sign| hunks(patch).lines().filter(|line| line.starts_with(sign)).count();
                look.tally(count('+'), count('-'))
            }
            (State::Ended { failure, took }, None) => {
                let took = took.filter(|_| self.tool == "bash").map(|took| match took.as_secs() {
                    ..10 => format!("  {:.1}s", took.as_secs_f32()),
                    _ => format!("  {}", clock(took)),
                });
                let failure = failure.clone().map(|verdict| look.span(Tone::Error, verdict));
                failure.into_iter().chain(took.map(|took| look.span(Tone::Dim, took))).collect()
            }
        }
    }

    fn body(&self, look: &Look) -> Vec<Row> {
        let inner = look.narrowed(INDENT.len());
        let diff = |hunks: &str| render::diff(hunks, inner.width(), &inner.theme);
        fold::indented(match &self.change {
            _ if self.tool == "bash" => return fold::tail(&self.output, look),
            Some(Change::Patch(patch)) => fold::head(hunks(patch).lines(), EDIT_ROWS, &inner, diff),
            Some(Change::Content(content)) if !content.is_empty() => {
                fold::head(content.lines(), WRITE_ROWS, &inner, |text| {
                    diff(&format!("@@ -0,0 +1,{} @@\n+{}", text.split('\n').count(), text.replace('\n', "\n+")))
                })
            }
            _ if self.output.trim().is_empty() => Vec::new(),
            _ => {
                let tone = if self.has_failed() { Tone::Error } else { Tone::Dim };
                let rows = if self.tool == "steps" { STEP_ROWS } else { RESULT_ROWS };
                fold::head(self.output.trim_end().lines(), rows, &inner, |text| inner.plain(tone, text))
            }
        })
    }
}

/// One line for all that went well, and each failure in full.
pub(super) fn lookups(calls: &[Call], look: &Look) -> Vec<Row> {
    let (open, folded): (Vec<_>, Vec<_>) = calls.iter().partition(|call| look.is_expanded || call.has_failed());
    let counts = LOOKUPS.iter().filter_map(|(tools, verb, noun)| {
        match folded.iter().filter(|call| tools.contains(&call.tool.as_str())).collect::<Vec<_>>()[..] {
            [] => None,
            [only] if folded.len() == 1 && !only.subject.is_empty() => Some(format!("{verb} {}", only.subject)),
            ref several => Some(format!("{verb} {}", counted(several.len(), noun))),
        }
    });
    let summary = text::line(&counts.collect::<Vec<_>>().join(", "), look.width().into());
    let summary = (!folded.is_empty()).then(|| Row::new(look.span(Tone::Dim, summary)));
    summary.into_iter().chain(open.iter().flat_map(|call| call.rows(look))).collect()
}

/// A patch without the lines that name its file.
fn hunks(patch: &str) -> &str {
    if patch.starts_with("@@") { patch } else { patch.find("\n@@").map_or("", |end| &patch[end + 1..]) }
}
