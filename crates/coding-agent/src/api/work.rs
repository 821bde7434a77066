//! What a front end knows of workers and goals. A task may be named by its own id, or by its worker's.

use std::sync::Arc;

use ai::Message;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub enum WorkCommand {
    /// Takes the place of any open goal, and starts nothing. With no check, a verifier judges the text.
    SetGoal {
        text: String,
        checks: Vec<String>,
    },
    /// Sends the uncommitted changes to the reviewer. Settles like a prompt.
    Review {
        focus: String,
    },
    /// Gives a question to a read-only worker. Settles like a prompt.
    Research {
        question: String,
    },
    /// Steers a task, takes up one that is stuck, or gives its worker another.
    FollowUp {
        task: String,
        text: String,
    },
    Interrupt(String),
    /// Also takes up a task or a goal that has failed or is blocked, with a fresh budget.
    Resume(String),
    Cancel(String),
    /// The user's word that it is done.
    Accept(String),
    /// With `discard`, a worktree goes even if its work has not landed.
    Retire {
        worker: String,
        discard: bool,
    },
    /// With no goal's id, all work. What runs stops before its next request.
    Pause {
        goal: Option<String>,
        is_paused: bool,
    },
    Answer {
        request: String,
        is_approved: bool,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Board {
    /// The latest, however it stands.
    pub goal: Option<TaskView>,
    /// All that are open and the latest that have ended, oldest first.
    pub tasks: Vec<TaskView>,
    pub omitted_tasks: usize,
    pub requests: Vec<WorkRequest>,
    pub is_paused: bool,
    /// What workers have used in the whole session.
    pub tokens: u64,
    pub cost: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    pub id: String,
    /// `None` for a goal.
    pub agent_id: Option<String>,
    pub title: String,
    pub status: TaskStatus,
    /// What it is doing or waiting for, or why it ended as it did.
    pub detail: String,
    pub depends_on: Vec<String>,
    pub verifies: Option<String>,
    pub criteria: Vec<String>,
    pub attempts: Vec<AttemptView>,
    pub verdict: Option<Acceptance>,
    pub model: Option<String>,
    pub profile: Option<String>,
    pub worktree: bool,
    /// When a suspended attempt goes on, in milliseconds since the Unix epoch.
    pub not_before: Option<u64>,
    /// The time in which it has run, up to when the view was made.
    pub active_ms: u64,
    pub tokens: u64,
    pub cost: f64,
    /// Whether the root has yet to be told how it ended.
    pub is_unread: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Queued,
    Running,
    Suspended,
    Interrupted,
    Paused,
    NeedsApproval,
    Verifying,
    Completed,
    Failed,
    Blocked,
    Cancelled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Acceptance {
    /// It completed on its worker's word.
    Unverified,
    Accepted,
    Rejected,
    Inconclusive,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AttemptView {
    /// Failed requests in a row.
    pub retries: u32,
    pub rejection: Option<String>,
}

/// Waits in the store until the user answers it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct WorkRequest {
    pub id: String,
    /// `None` where it holds up all workers.
    pub task: Option<String>,
    pub question: String,
}

/// A stretch of a worker's transcript. A cursor that gives no message now may give more later.
#[derive(Debug, Clone, Default)]
pub struct TranscriptPage {
    pub messages: Vec<Arc<Message>>,
    pub next_cursor: i64,
    pub has_more: bool,
}

/// A line of the list that the model keeps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    #[serde(default)]
    pub status: StepStatus,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
}

impl StepStatus {
    pub fn mark(self) -> &'static str {
        match self {
            Self::Pending => "[ ]",
            Self::InProgress => "[>]",
            Self::Completed => "[x]",
        }
    }
}

impl TaskStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Suspended => "suspended",
            Self::Interrupted => "interrupted",
            Self::Paused => "paused",
            Self::NeedsApproval => "needs approval",
            Self::Verifying => "verifying",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Cancelled => "cancelled",
        }
    }
}
