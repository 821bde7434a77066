//! Which tool protocol a model gets, and what is made of the calls that it sends.

use std::collections::BTreeMap;
use std::sync::Arc;

use agent::arguments::Repair;
use agent::host::CallOutcome;
use ai::{Content, Dialect, Hint, Model, Target, TextCalls, ToolProtocol};

use crate::config::Settings;
use crate::error::Error;
use crate::models::repeats::Repeats;
use crate::models::{HostStateStore, ModelRegistry, ProbedProtocol, Score, lessons};

/// So many replies in a row with no readable call show that a probe's verdict was wrong.
const BREAKER_REPLIES: u32 = 3;
const MAX_TOOLS_PER_MODEL: usize = 64;

impl ModelRegistry {
    pub fn tool_protocol(&self, model: &Model, settings: &Settings) -> ToolProtocol {
        let is_disabled = ai::auth::variable("PI_TEXT_TOOL_CALL_PROTOCOL_DISABLED").is_some_and(|value| value == "1");
        let verdict = self.host_state.record_of(model).verdict;
        if is_disabled || verdict == Some(ProbedProtocol::Native) {
            return ToolProtocol::Native;
        }
        match (settings.tool_repair.text_protocol, model.text_tool_call_protocol, verdict) {
            (Some(TextCalls::Never), ..) | (None, Some(TextCalls::Never), _) => ToolProtocol::Native,
            (Some(TextCalls::In(dialect)), ..) | (_, Some(TextCalls::In(dialect)), _) => ToolProtocol::Text(dialect),
            (.., Some(ProbedProtocol::Text(dialect))) => ToolProtocol::Text(dialect),
            (None, None, _) => ToolProtocol::Native,
            _ => ToolProtocol::Text(Dialect::ToolTag),
        }
    }
}

/// Watches the calls of one run. It gathers in memory, so that a call costs no write.
#[derive(Default)]
pub(crate) struct ToolProtocolController {
    teaches: bool,
    /// The last is the model at work.
    evidence: Vec<Observed>,
    repeats: Repeats,
    /// The dialect in use, if it is the one that a probe found.
    calibration: Option<Dialect>,
    /// Whether any call of the last reply could be read, if it made one.
    was_readable: Option<bool>,
    unreadable_replies: u32,
}

pub(crate) struct Observed {
    model: Arc<Model>,
    repairs: BTreeMap<Repair, u32>,
    tools: BTreeMap<String, Score>,
    refutes_verdict: bool,
}

impl ToolProtocolController {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self { teaches: settings.tool_repair.teaches(), ..Self::default() }
    }

    /// Fails if the model should not be asked again.
    pub(crate) fn begin_turn(&mut self, target: &Target, store: &HostStateStore) -> Result<(), Error> {
        let model = &target.model;
        if self.evidence.last().is_none_or(|last| last.model != *model) {
            let (repairs, tools) = Default::default();
            self.evidence.push(Observed { model: model.clone(), repairs, tools, refutes_verdict: false });
            self.start_afresh();
            self.calibration = match (target.tool_protocol, store.record_of(model).verdict) {
                (ToolProtocol::Text(used), Some(ProbedProtocol::Text(found))) if used == found => Some(found),
                _ => None,
            };
        }
        self.unreadable_replies = if self.was_readable.take() == Some(false) { self.unreadable_replies + 1 } else { 0 };
        if let (Some(dialect), BREAKER_REPLIES.., Some(evidence)) =
            (self.calibration, self.unreadable_replies, self.evidence.last_mut())
        {
            evidence.refutes_verdict = true;
            return Err(Error::failed(
                format!("{model} wrote no readable {dialect} call in {BREAKER_REPLIES} replies, against its probe"),
                Hint::pick("another model").after(format!("run `pi models probe {model}` again, or ")),
            ));
        }
        self.repeats.begin_turn().map_err(|what| {
            let hint =
                Hint::resume("say what to do instead and go on").then(", or ").then(Hint::pick("a stronger model"));
            Error::failed(format!("{model} was stopped: {what}"), hint)
        })
    }

    /// New words from the user, or another model, deserve another try.
    pub(crate) fn start_afresh(&mut self) {
        (self.repeats, self.was_readable, self.unreadable_replies) = Default::default();
    }

    /// Returns a note for the model.
    pub(crate) fn review(&mut self, called: &CallOutcome) -> Option<String> {
        let evidence = self.evidence.last_mut()?;
        *self.was_readable.get_or_insert_default() |= called.call.malformed.is_none();
        if called.tool.is_some() {
            evidence.tools.entry(called.call.name.clone()).or_default().count(!called.is_error);
        }
        let mut notes = Vec::new();
        let is_json = || called.result.content.first().and_then(Content::as_text).is_some_and(|it| it.starts_with('{'));
        for repair in called.repairs.iter().filter(|_| self.teaches) {
            let count = evidence.repairs.entry(*repair).or_default();
            *count += 1;
            notes.extend(
                (*count == 1 && !is_json())
                    .then(|| format!("[The arguments were repaired. {}]", lessons::rule(*repair))),
            );
        }
        notes.extend(self.repeats.note(called));
        (!notes.is_empty()).then(|| notes.join("\n"))
    }

    /// Only of models about which there is news.
    pub(crate) fn take_evidence(&mut self) -> Vec<Observed> {
        self.evidence.drain(..).filter(|each| !each.tools.is_empty() || each.refutes_verdict).collect()
    }
}

impl Observed {
    pub(crate) async fn save(self, store: &HostStateStore) {
        let (Self { model, repairs, tools, refutes_verdict }, now) = (self, ai::now_ms());
        let saved = store.change(&model, move |record| {
            record.verdict.take_if(|_| refutes_verdict);
            lessons::learn(record, &repairs, now);
            for (tool, score) in &tools {
                if record.tools.len() < MAX_TOOLS_PER_MODEL || record.tools.contains_key(tool) {
                    record.tools.entry(tool.clone()).or_default().add(*score);
                }
            }
        });
        if let Err(error) = saved.await {
            tracing::warn!(%error, "what the run showed of its model is not kept");
        }
    }
}
