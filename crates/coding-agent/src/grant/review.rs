//! A call as extensions are shown it. A worker's travels to its root as an appeal.

use ai::Content;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A call, before it runs or with its outcome. It comes back as the extensions want it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Review {
    pub tool_name: String,
    pub tool_call_id: String,
    pub input: Value,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub worker: Option<String>,
}

/// How a call ended, as it is spelt in the extensions' protocol.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Outcome {
    #[serde(deserialize_with = "ai::text_or_parts")]
    pub content: Vec<Content>,
    pub details: Option<Value>,
    pub is_error: bool,
}
