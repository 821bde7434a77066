//! What work is done under. All of it is stored.

use std::sync::Arc;

use ai::{Message, ThinkingLevel};
use serde::{Deserialize, Serialize};

use super::TaskId;
use crate::grant::WorkerGrant;

/// Who a worker is. It never changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Contract {
    pub provider: String,
    pub model: String,
    pub thinking: Option<ThinkingLevel>,
    pub profile: Option<String>,
    /// The profile's addition to the system prompt.
    pub brief: String,
    /// What policy compiles its grant from.
    pub wants: WorkerGrant,
    pub worktree: bool,
    /// Whether it runs in a process of its own.
    pub process: bool,
    /// The other agent that does the work. The model is then that agent's own choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The digest of the turns that it starts with.
    pub birth: Option<String>,
    #[serde(rename = "errand", skip_serializing_if = "Option::is_none")]
    pub research: Option<Research>,
}

/// Research that the root did not ask for, so its end starts no run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Research {
    /// By the user.
    Asked,
    /// `open` holds the positions of the criteria that the goal had not met.
    Idle { goal: TaskId, open: Vec<usize> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Birth {
    pub digest: String,
    pub turns: Arc<[Message]>,
}

/// What a task must meet, and what it may spend.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub criteria: Vec<Criterion>,
    pub verifier: Option<(Contract, Budget)>,
    pub budget: Budget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Criterion {
    /// A command that must exit with status 0. A model's own goes through the same permission as its other commands.
    Check {
        command: String,
        #[serde(rename = "by_owner")]
        by_user: bool,
    },
    /// Something that only a verifier or the user can judge.
    Statement(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Budget {
    pub max_attempts: usize,
    pub max_tokens: Option<u64>,
    pub max_cost_usd: Option<f64>,
    pub max_tool_calls: Option<u64>,
    /// Counts only the time in which the task runs.
    pub max_wall_clock_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub tokens: u64,
    pub usd: f64,
    pub calls: u64,
}

/// The user's limits, as they stood when a process took the session up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub concurrency: usize,
    /// `None` where the user has set a budget.
    pub ask_every_usd: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        const HOUR_MS: u64 = 3_600_000;
        Self { max_attempts: 3, max_tokens: None, max_cost_usd: None, max_tool_calls: None, max_wall_clock_ms: HOUR_MS }
    }
}

impl Budget {
    /// The limit that has been reached, if one has.
    pub(super) fn reached(&self, spent: Spend, active_ms: u64) -> Option<String> {
        let tokens = self.max_tokens.filter(|max| spent.tokens >= *max).map(|max| format!("{max} tokens"));
        let cost = || self.max_cost_usd.filter(|max| spent.usd >= *max).map(|max| format!("${max:.2}"));
        let calls = || self.max_tool_calls.filter(|max| spent.calls >= *max).map(|max| format!("{max} tool calls"));
        let seconds = self.max_wall_clock_ms as f64 / 1e3;
        let time = || (active_ms >= self.max_wall_clock_ms).then(|| format!("{seconds} s"));
        tokens.or_else(cost).or_else(calls).or_else(time)
    }
}

impl Spend {
    pub fn add(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.usd += more.usd;
        self.calls = self.calls.saturating_add(more.calls);
    }

    /// Never less than nothing, so that a total that arrives late takes nothing back.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(earlier.tokens),
            usd: (self.usd - earlier.usd).max(0.0),
            calls: self.calls.saturating_sub(earlier.calls),
        }
    }
}

impl From<ai::Usage> for Spend {
    fn from(usage: ai::Usage) -> Self {
        Self { tokens: usage.prompt_tokens().saturating_add(usage.output), usd: usage.cost.total, calls: 0 }
    }
}
