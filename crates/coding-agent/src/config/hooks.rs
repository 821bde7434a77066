//! The `hooks` of settings.json.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::spelling;

/// A misspelt event is refused, because it would leave a gate open without a word.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object with a list for each event")]
pub struct HookSettings {
    pub tool_call: Vec<Hook>,
    pub tool_result: Vec<Hook>,
    pub agent_settled: Vec<Hook>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = r#"an object such as {"command": "..."}"#)]
pub struct Hook {
    pub command: String,
    /// With none, every tool.
    #[serde(default)]
    pub(crate) tools: Vec<String>,
    pub timeout_seconds: Option<u64>,
    pub sandbox: Option<bool>,
}

impl HookSettings {
    pub(crate) fn concern_tools(&self) -> bool {
        !self.tool_call.is_empty() || !self.tool_result.is_empty()
    }
}

impl Hook {
    pub(crate) fn is_for(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|pattern| spelling::matches(pattern, tool))
    }
}
