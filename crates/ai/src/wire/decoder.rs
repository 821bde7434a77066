//! Decodes a response body into a reply, with no I/O.

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::failure::{Failure, FailureKind};
use crate::http::{Framing, Problem};
use crate::json;
use crate::message::{AssistantMessage, StopReason, now_ms};
use crate::reply::{BlockKind, Delta, Reply};
use crate::request::Target;
use crate::surrogates;
use crate::usage::Usage;
use crate::wire::{self, EventReader};

/// How much of a body that is no event stream is kept to explain it.
const MAX_STRAY_BYTES: usize = 8192;

pub struct Decoder {
    target: Target,
    parser: Framing,
    events: Box<dyn EventReader>,
    pub(crate) reply: Reply,
    /// The body, until its first event shows it to be a stream.
    stray: Option<Vec<u8>>,
    /// An event that ends within a character, and waits for the next.
    cut: Option<String>,
    problem: Option<Problem>,
    started: u64,
}

impl Decoder {
    pub fn new(target: Target) -> Self {
        let events = wire::of(target.model.api).events(&target.model);
        let (parser, reply) = (Framing::of(target.model.api), Reply::default());
        Self { target, parser, events, reply, stray: Some(Vec::new()), cut: None, problem: None, started: now_ms() }
    }

    /// Takes the next bytes of the body. Whatever follows the end of the reply is ignored.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        if let Some(stray) = &mut self.stray {
            stray.extend(bytes.iter().take(MAX_STRAY_BYTES - stray.len()));
        }
        while !self.is_over() {
            match self.parser.next(&mut bytes) {
                Ok(Some(data)) => self.problem = self.event(&data).err(),
                Ok(None) => break,
                Err(problem) => self.fail(problem),
            }
        }
    }

    /// The body has ended. Unless the reply was whole by now, it has failed.
    pub fn end(&mut self) {
        if !self.is_over()
            && let Some(data) = self.parser.finish()
        {
            // A last event that cannot be read was cut, and is reported as that below.
            self.problem = self.event(&data).err().filter(|_| json::parse::<Value>(&data).is_ok());
        }
        if let Some(cut) = self.cut.take().filter(|_| !self.is_over()) {
            self.problem = self.read(&cut).err();
        }
        if !self.is_over() {
            self.events.end(&mut self.reply);
            self.problem = self.check_size().err();
        }
        let stray = String::from_utf8_lossy(self.stray.as_deref().unwrap_or_default());
        self.fail(match json::parse::<Value>(&stray) {
            Ok(body) if !body["error"].is_null() => Problem::from_event(&body),
            _ if stray.trim_start().starts_with(['{', '[', '<']) => {
                Problem::from_response(200, &HeaderMap::new(), &stray).saying("did not answer with an event stream")
            }
            _ if self.reply.stop == Some(StopReason::Error) => Problem::transient("failed, and gave no cause", ""),
            _ => Problem::transient("closed the stream before the reply was complete", ""),
        });
    }

    pub fn is_over(&self) -> bool {
        self.reply.done || self.problem.is_some()
    }

    /// What has changed since the last call.
    pub fn take_deltas(&mut self) -> Vec<Delta> {
        std::mem::take(&mut self.reply.deltas)
    }

    pub fn usage(&self) -> Usage {
        self.reply.usage.priced(&self.target.model.cost)
    }

    /// The reply as it stands: pending until it is over.
    pub fn message(&self) -> AssistantMessage {
        let (model, failure) = (&self.target.model, self.failure());
        let has_calls = self.reply.drafts.iter().any(|draft| draft.kind == BlockKind::Call);
        let stop_reason = match self.reply.stop {
            _ if failure.is_some() => StopReason::Error,
            _ if !self.reply.done => StopReason::Pending,
            Some(StopReason::Length) => StopReason::Length,
            // Several servers report an ordinary stop despite their calls.
            _ if has_calls => StopReason::ToolUse,
            _ => StopReason::Stop,
        };
        AssistantMessage {
            content: self.reply.blocks(),
            api: model.api.name().into(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            usage: self.usage(),
            stop_reason,
            error_kind: failure.as_ref().map(|failure| failure.kind),
            error_message: failure.map(|failure| failure.message),
            timestamp: self.started,
        }
    }

    pub fn failure(&self) -> Option<Failure> {
        self.problem.clone().map(|problem| problem.into_failure(&self.target))
    }

    pub(crate) fn fail(&mut self, problem: Problem) {
        if !self.is_over() {
            self.problem = Some(problem);
        }
    }

    pub(crate) fn has_deltas(&self) -> bool {
        !self.reply.deltas.is_empty()
    }

    pub(crate) fn problem_mut(&mut self) -> &mut Option<Problem> {
        &mut self.problem
    }

    /// `None` until the first event, and after it a number that only real progress changes.
    pub(crate) fn progress(&self) -> Option<usize> {
        self.stray.is_none().then_some(self.reply.progress)
    }

    fn event(&mut self, data: &str) -> Result<(), Problem> {
        let data = data.trim();
        if !data.starts_with('{') && data != "[DONE]" {
            // Mostly a keep-alive, but Google wraps some errors in an array.
            return match wire::parse::<Value>(data) {
                Ok(list) if !list[0]["error"].is_null() => Err(Problem::from_event(&list)),
                Err(too_deep) if too_deep.kind == FailureKind::Refused => Err(too_deep),
                _ => Ok(()),
            };
        }
        self.stray = None;
        let Some(cut) = self.cut.take() else { return self.read_unless_cut(data) };
        let (earlier, later) = surrogates::rejoin(&cut, data);
        self.read(&earlier)?;
        if self.is_over() { Ok(()) } else { self.read_unless_cut(&later) }
    }

    fn read_unless_cut(&mut self, data: &str) -> Result<(), Problem> {
        if !surrogates::is_cut(data) {
            return self.read(data);
        }
        self.cut = Some(data.into());
        Ok(())
    }

    fn read(&mut self, data: &str) -> Result<(), Problem> {
        self.events.event(data, &mut self.reply)?;
        self.check_size()
    }

    fn check_size(&self) -> Result<(), Problem> {
        self.reply.check_limits()?;
        let is_empty = self.reply.drafts.is_empty() && self.reply.usage.output == 0;
        if self.reply.done && self.reply.stop == Some(StopReason::Length) && is_empty {
            return Err(Problem::new(FailureKind::Overflow, "had no room left in its context window for a reply", ""));
        }
        Ok(())
    }
}
