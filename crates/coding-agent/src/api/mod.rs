//! All that a front end knows of a session: commands go in; a view and numbered events come out.

mod approval;
mod changes;
mod command;
mod event;
mod extension;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use agent::event::RunEvent;
pub use agent::queue::{Delivery, Queue};
use ai::{Message, Model, ThinkingLevel, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use crate::config::SandboxMode;

pub use approval::{Answer, ApprovalRequest, PendingApproval, Question, Reach, Rule};
pub use changes::{ChangeSummary, Restoration, Rewound};
pub use command::{Attachment, Command, LATEST_GOAL, OWN_COMMAND, Prompt, Switches, UndoScope};
pub use event::{CompactionReason, CompactionResult, Event, Numbered, RoutingOutcome, SessionEvent};
pub use extension::{
    Departure, DialogAnswer, DialogKind, ExtensionDialog, ExtensionDisplay, FrontEnd, LookPart, PendingDialog,
    Placement, Severity, extension_failure,
};
pub use work::{
    Acceptance, AttemptView, Board, Step, StepStatus, TaskStatus, TaskView, TranscriptPage, WorkCommand, WorkRequest,
};

/// Serialises as upstream's result of `bash`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShellOutcome {
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
}

/// From the file tools to the user's editor, once the grant has allowed the path. Dropping the reply declines.
#[derive(Debug)]
pub enum BufferRequest {
    /// Asks for the text as the editor shows it, saved or not.
    Read(PathBuf, oneshot::Sender<String>),
    /// The file has this text now, unsaved changes included.
    Write(PathBuf, String, oneshot::Sender<()>),
}

/// A session as it stood after event number `last_event`.
#[derive(Debug, Clone)]
pub struct SessionView {
    pub last_event: u64,
    pub header: Header,
    pub name: Option<String>,
    pub model: Arc<Model>,
    pub thinking: ThinkingLevel,
    pub messages: Vec<Arc<Message>>,
    pub is_running: bool,
    pub approvals: Vec<PendingApproval>,
    pub dialogs: Vec<PendingDialog>,
    /// What extensions show now, and what they said before anybody listened.
    pub displays: Vec<ExtensionDisplay>,
    /// What the user should know about how the session started.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Status {
    pub last_event: u64,
    pub is_running: bool,
    /// The root has stopped, but the session has not settled.
    pub is_waiting: bool,
    pub is_compacting: bool,
    pub switches: Switches,
    /// The texts that wait in each queue.
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
    pub id: String,
    pub name: Option<String>,
    /// The name, or else the start of the first prompt.
    pub title: String,
    pub is_stored: bool,
    pub model: Arc<Model>,
    pub thinking: ThinkingLevel,
    /// Whether the user has named the model, and the level that they have asked for.
    pub is_pinned: bool,
    pub wanted_thinking: Option<ThinkingLevel>,
    pub has_router: bool,
    pub sandbox: SandboxMode,
    pub network: bool,
    pub usage: Usage,
    pub context_tokens: u64,
    pub context_window: u64,
    /// Estimated tokens, by what they are spent on.
    pub breakdown: Vec<(String, u64)>,
    pub jobs: Vec<Job>,
    pub steps: Vec<Step>,
    /// The name and description of each skill, template and extension's command that can be called with a slash.
    pub commands: Vec<(String, String)>,
    /// The names of those whose extension completes their arguments.
    pub completing_commands: Vec<String>,
    /// By name, the files of those that are skills or templates.
    pub command_files: Vec<(String, PathBuf)>,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub id: i32,
    pub command: String,
    pub log: PathBuf,
    pub started: Instant,
    /// The last line that it has printed. This stays current.
    pub last_line: watch::Receiver<String>,
}

/// Serialises as the first line of upstream's session files and JSON streams.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "session")]
pub struct Header {
    /// Of upstream's entry format.
    pub version: u32,
    pub id: String,
    pub timestamp: Timestamp,
    pub cwd: String,
}
