//! What became of a run, as the host saw it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub id: String,
    pub repo: String,
    pub agent: Option<String>,
    pub status: RunStatus,
    /// Whether the task is done, and so will not run again.
    pub completed: bool,
    /// Why it is not, and what to do.
    pub reason: Option<String>,
    /// Oldest first. Unless they were verified, they are only on the branch in `kept`.
    pub commits: Vec<String>,
    pub pushed: bool,
    /// The branch with the work that was not accepted, or never committed.
    pub kept: Option<String>,
    pub session_id: Option<String>,
    /// The model's last words, which are not evidence.
    pub answer: Option<String>,
    pub usage: Spent,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunStatus {
    Committed,
    NoCommit,
    ChecksFailed,
    OverBudget,
    #[default]
    Failed,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub tokens: u64,
    /// US dollars.
    pub cost: f64,
    pub tool_calls: u64,
}
