//! The settings for workers and their worktrees. A misspelt key is refused, since it could drop a limit or a gate.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields, expecting = "an object")]
pub struct WorkerSettings {
    pub enabled: bool,
    pub max_concurrent: NonZeroUsize,
    /// For a start that names none.
    pub orchestration_profile: Option<String>,
    /// 0 never asks.
    pub ask_every_usd: f64,
    /// How often the root may answer the end of work with more work, between two prompts. 0 sets no limit.
    pub max_rounds: u32,
    pub check_timeout_ms: u64,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields, expecting = "an object")]
pub struct WorktreeSettings {
    pub gate_command: Option<String>,
    pub gate_timeout_ms: u64,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            max_concurrent: NonZeroUsize::new(20).expect("20 is not 0"),
            orchestration_profile: None,
            ask_every_usd: 10.0,
            max_rounds: 100,
            check_timeout_ms: 3_600_000,
        }
    }
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        Self { gate_command: None, gate_timeout_ms: 900_000 }
    }
}
