//! What an extension says that it offers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::extension::not_loaded;
use crate::extension::peer::{Patience, Peer};
use crate::tools::schema::COMBINATORS;

/// The longest name that every provider takes.
const MAX_TOOL_NAME_BYTES: usize = 64;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Offer {
    pub(super) tools: Vec<ToolEntry>,
    pub(super) commands: Vec<CommandEntry>,
    pub(super) events: Vec<String>,
    pub(super) flags: Vec<String>,
    /// The flags that take no value.
    pub(super) switches: Vec<String>,
    pub(super) providers: BTreeMap<String, Value>,
    pub(super) skill_paths: Vec<PathBuf>,
    pub(super) prompt_paths: Vec<PathBuf>,
    /// From a host of several extensions: each that it could not load.
    failures: Vec<Failure>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolEntry {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default = "no_parameters")]
    pub parameters: Value,
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct CommandEntry {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// It answers `command/complete`.
    #[serde(default)]
    pub completes: bool,
    /// The extension's file.
    #[serde(default)]
    pub path: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Failure {
    path: String,
    error: String,
}

impl Offer {
    /// Greets a peer that has just started. The error is for the user.
    pub(super) async fn ask(peer: Arc<Peer>, params: Value, limit: Duration) -> Result<Arc<Peer>, String> {
        let answer = peer.request("initialize", params, Patience::Fixed(limit), None).await;
        match answer.map_err(|fault| fault.reason).and_then(Self::parse) {
            Ok(offer) => peer.set_offer(offer),
            Err(reason) => return Err(not_loaded(&peer.name, &reason)),
        }
        Ok(peer)
    }

    /// A tool that providers would refuse is left out, since it would fail every request.
    pub(crate) fn parse(given: Value) -> Result<Self, String> {
        let mut offer: Self =
            serde_path_to_error::deserialize(given).map_err(|error| format!("its offer is malformed at {error}"))?;
        for tool in offer.tools.extract_if(.., |tool| tool.flaw().is_some()) {
            let error = tool.flaw().unwrap_or_default().into();
            offer.failures.push(Failure { path: format!("tool `{}`", tool.name), error });
        }
        Ok(offer)
    }

    pub(crate) fn failures(&self) -> Vec<String> {
        self.failures.iter().map(|failure| not_loaded(&failure.path, &failure.error)).collect()
    }
}

impl ToolEntry {
    fn flaw(&self) -> Option<&'static str> {
        let is_plain = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !is_plain || !(1..=MAX_TOOL_NAME_BYTES).contains(&self.name.len()) {
            return Some("a name is up to 64 letters, digits, _ and -");
        }
        (!is_of_objects(&self.parameters)).then_some("its parameters must be a JSON Schema of type object")
    }
}

fn is_of_objects(schema: &Value) -> bool {
    let is_object = |schema: &Value| schema["type"] == "object";
    let branches = COMBINATORS.iter().find_map(|combinator| schema[combinator].as_array());
    is_object(schema) || branches.is_some_and(|branches| branches.iter().all(is_object))
}

fn no_parameters() -> Value {
    json!({"type": "object", "properties": {}})
}
