//! Puts a turn's tool calls together from their updates, each of which gives only the fields that have changed.

use agent::excerpt;
use serde_json::Value;

use super::TurnEvent;
use crate::tools::files::preview;

/// More than this at once are not followed.
const MAX_OPEN_CALLS: usize = 256;
const MAX_OUTPUT_BYTES: usize = 50 << 10;

#[derive(Debug, Clone, Default)]
pub(crate) struct ForeignCall {
    pub id: String,
    pub title: String,
    /// One of the protocol's, such as `read`, `edit` or `execute`.
    pub kind: String,
    pub input: Value,
    pub paths: Vec<String>,
    pub output: String,
    pub has_failed: bool,
}

#[derive(Debug)]
pub(crate) struct Permission {
    pub(super) id: Value,
    pub call: ForeignCall,
    allow: Option<Value>,
    refuse: Option<Value>,
}

/// Those that have not finished.
#[derive(Default)]
pub(super) struct Calls(Vec<ForeignCall>);

impl Calls {
    pub(super) fn hear(&mut self, update: &Value) -> Vec<TurnEvent> {
        let (mut call, mut events) = (self.get(update), Vec::new());
        let known = self.0.iter().position(|known| known.id == call.id).map(|at| self.0.remove(at));
        // Some name a call first, and say what it does in a later update.
        if known.is_none_or(|known| known.title != call.title) {
            events.push(TurnEvent::Calling(call.clone()));
        }
        call.has_failed = update["status"] == "failed";
        if call.has_failed || update["status"] == "completed" {
            events.push(TurnEvent::Called(call));
        } else if self.0.len() < MAX_OPEN_CALLS {
            self.0.push(call);
        }
        events
    }

    /// The call that `update` names, as that leaves it.
    pub(super) fn get(&self, update: &Value) -> ForeignCall {
        let id = update["toolCallId"].as_str().unwrap_or_default();
        let mut call = self.0.iter().find(|call| call.id == id).cloned().unwrap_or_default();
        call.id = id.into();
        for (field, key) in [(&mut call.title, "title"), (&mut call.kind, "kind")] {
            update[key].as_str().into_iter().for_each(|text| *field = text.into());
        }
        if !update["rawInput"].is_null() {
            call.input = update["rawInput"].clone();
        }
        let list = |key| update[key].as_array().into_iter().flatten();
        for path in list("locations").chain(list("content")).filter_map(|each| each["path"].as_str()) {
            call.paths.extend(call.paths.iter().all(|known| known != path).then(|| path.into()));
        }
        let shown: Vec<_> = list("content").filter_map(shown).collect();
        let output = match &update["rawOutput"] {
            _ if !shown.is_empty() => shown.join("\n"),
            Value::Null => return call,
            raw => raw.as_str().map_or_else(|| raw.to_string(), Into::into),
        };
        ForeignCall { output: excerpt(&output, MAX_OUTPUT_BYTES).into(), ..call }
    }

    pub(super) fn unfinished(&mut self) -> impl Iterator<Item = ForeignCall> {
        self.0.drain(..).map(|call| ForeignCall { has_failed: true, ..call })
    }
}

impl Permission {
    pub(super) fn new(id: Value, call: ForeignCall, options: &Value) -> Self {
        let of_kind =
            |kind: &str| Some(options.as_array()?.iter().find(|each| each["kind"] == kind)?["optionId"].clone());
        Self { id, call, allow: of_kind("allow_once"), refuse: of_kind("reject_once") }
    }

    /// All that it says of what would be done.
    pub(crate) fn detail(&self) -> String {
        let ForeignCall { title, input, paths, output, .. } = &self.call;
        let input = input.as_object().filter(|fields| !fields.is_empty()).map(|_| format!("{input:#}"));
        let parts = [title.clone(), paths.join("\n"), input.unwrap_or_default(), output.clone()];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
    }

    pub(crate) fn can_be_allowed_once(&self) -> bool {
        self.allow.is_some()
    }

    pub(super) fn option(&self, is_allowed: bool) -> Option<&Value> {
        if is_allowed { self.allow.as_ref() } else { self.refuse.as_ref() }
    }
}

fn shown(content: &Value) -> Option<String> {
    match content["type"].as_str()? {
        "diff" => Some(preview::hunks(content["oldText"].as_str().unwrap_or_default(), content["newText"].as_str()?)),
        _ => content["content"]["text"].as_str().map(Into::into),
    }
}
