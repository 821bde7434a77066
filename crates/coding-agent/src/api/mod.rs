//! All that a front end knows of a session: commands go in; a snapshot and numbered events come out.

mod extension;
mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

pub use agent::event::RunEvent;
pub use agent::queue::{Delivery, Queue};
use agent::tree::Compaction;
use ai::{Image, Message, Model, ThinkingLevel, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{oneshot, watch};

use crate::config::{SandboxMode, Tier};
use crate::error::Error;
use crate::snapshots;

pub use extension::{
    Departure, DialogAnswer, DialogKind, ExtensionDialog, ExtensionDisplay, FrontEnd, PendingDialog, Placement,
    Severity,
};
pub use work::{
    Acceptance, AttemptView, Board, Step, StepStatus, TaskStatus, TaskView, TranscriptPage, WorkCommand, WorkRequest,
};

/// Names the latest goal, wherever a task is named.
pub const LATEST_GOAL: &str = "goal";
/// How the call id of a [`Command::Shell`] begins.
pub const OWN_COMMAND: &str = "own-command-";

#[derive(Debug)]
pub enum Command {
    /// Starts a run. Refused while one is under way. One that an extension takes for itself settles all the same.
    Prompt(Prompt),
    /// Lands once the current reply's tool calls are done. Starts a run if there is none.
    Steer(Prompt),
    /// Lands once the model has nothing more to do. Starts a run if there is none.
    FollowUp(Prompt),
    /// Waits in that queue, for this run or the next, and starts nothing.
    Enqueue(Queue, Prompt),
    /// Goes ahead of the next prompt, and starts nothing.
    AddContext(Prompt),
    /// Summarises the older part of the conversation. Settles like a prompt.
    Compact {
        focus: Option<String>,
    },
    /// Goes on from an entry, or with `None` from nothing. With a summary of what is left, it settles like a prompt.
    Branch {
        to: Option<String>,
        summarise: bool,
    },
    Label {
        entry: String,
        label: Option<String>,
    },
    /// Stops the run and drops what was queued for it. Workers go on.
    Abort,
    /// Takes `pattern[:thinking]`, and holds from the next request on. With a router, `auto` hands the choice back.
    SetModel(String),
    SetThinking(ThinkingLevel),
    SetName(String),
    SetSwitches(Switches),
    /// Answers the approval request with this id.
    Answer(u64, Answer),
    /// Answers the question with this id. An empty answer declines.
    Reply(u64, String),
    /// Runs the user's own command, outside the sandbox. Unless it is private, the model is shown the result with
    /// the next prompt. Settles like a prompt.
    Shell {
        command: String,
        private: bool,
    },
    /// Lets the command that is running, the model's or the user's, go on as a job. Its call returns at once.
    Background,
    StopJob(i32),
    Work(WorkCommand),
    /// Answers the extension's dialog with this id.
    AnswerDialog(u64, DialogAnswer),
    /// Reads the profile, resources and extensions again, and keeps the old ones if the new are not sound. Settles
    /// like a prompt.
    Reload,
}

#[derive(Debug, Clone, Default)]
pub struct Prompt {
    pub text: String,
    pub images: Vec<Image>,
    pub attachments: Vec<Attachment>,
    /// A JSON Schema that the run's answer must meet.
    pub output_schema: Option<Value>,
}

/// They start as the settings say, and a change lasts until the session closes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Switches {
    pub steering: Delivery,
    pub follow_up: Delivery,
    pub auto_compaction: bool,
    pub auto_retry: bool,
}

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

/// A text file or an image that the user hands over.
#[derive(Debug, Clone)]
pub struct Attachment {
    /// `None` for what was piped in.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Event {
    Run(RunEvent),
    Session(SessionEvent),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum SessionEvent {
    /// The root has stopped, and waits for its workers or for a goal's checks. It takes prompts meanwhile.
    AgentWaiting,
    /// Nothing more happens until the next command, but for workers that outlive a run that failed or was stopped.
    AgentSettled {
        aborted: bool,
        /// An answer that was cut off comes with an error.
        #[serde(skip)]
        answer: Option<String>,
        #[serde(skip)]
        error: Option<Error>,
    },
    QueueUpdate {
        steering: Vec<String>,
        follow_up: Vec<String>,
    },
    SessionInfoChanged {
        name: String,
    },
    ThinkingLevelChanged {
        level: ThinkingLevel,
    },
    CompactionStart {
        reason: CompactionReason,
    },
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<CompactionResult>,
        aborted: bool,
        will_retry: bool,
    },
    /// The leaf has moved, so the messages shown so far are out of date. Subscribe again.
    HistoryChanged,
    /// What the run that is ending did to the workspace.
    FilesChanged(snapshots::Summary),
    /// Only the call that asked waits for the answer.
    ApprovalRequested(PendingApproval),
    QuestionAsked {
        id: u64,
        #[serde(flatten)]
        question: Question,
    },
    /// An approval request or a question waits no longer.
    ApprovalResolved {
        id: u64,
        /// `None` for a question, or if the run ended first.
        answer: Option<Answer>,
    },
    JobEnded {
        id: i32,
        command: String,
        /// Completes "the job …".
        ending: String,
    },
    /// A task or a goal has moved on, or its worker's transcript has grown.
    TaskUpdate {
        task: Box<TaskView>,
    },
    WorkRequested {
        request: WorkRequest,
    },
    WorkRequestResolved {
        id: String,
        /// `None` if it was withdrawn.
        is_approved: Option<bool>,
    },
    WorkPaused {
        /// `None` for all work.
        goal: Option<String>,
        is_paused: bool,
    },
    /// Research that the user asked for has ended. The root is told with its next prompt.
    ResearchEnd {
        task: String,
        report: Option<String>,
        failure: Option<String>,
    },
    /// This tier answers until its `routing_end`, which comes before the next start and before the run settles.
    RoutingStart {
        tier: Tier,
        model: String,
        reason: String,
    },
    RoutingEnd {
        tier: Tier,
        model: String,
        outcome: RoutingOutcome,
    },
    StepsChanged {
        steps: Vec<Step>,
    },
    /// Only sent to a front end that can ask.
    DialogOpened(PendingDialog),
    /// It was answered, its time ran out, or its extension has gone.
    DialogClosed {
        id: u64,
    },
    ExtensionDisplay(ExtensionDisplay),
    /// An extension failed, and the session goes on.
    ExtensionError {
        extension_path: String,
        event: String,
        error: String,
    },
    /// An extension asks the front end to end, once the session has settled.
    ShutdownRequested,
    /// The commands in [`Status`] are others now.
    CommandsChanged,
    /// Something that the user should know, such as what was denied.
    Notice {
        message: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RoutingOutcome {
    Done,
    Escalated,
    /// By the tier for a new prompt, or by a model that the user chose.
    Replaced,
    Aborted,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CompactionReason {
    Manual,
    Threshold,
    Overflow,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompactionResult {
    #[serde(flatten)]
    pub compaction: Box<Compaction>,
    pub estimated_tokens_after: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UndoScope {
    Both,
    Files,
    Conversation,
}

/// What an undo or a redo did, or would do.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rewound {
    pub prompt: String,
    pub scope: UndoScope,
    #[serde(flatten)]
    pub files: snapshots::Report,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PendingApproval {
    pub id: u64,
    /// `None` if the root asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    #[serde(flatten)]
    pub request: ApprovalRequest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// Completes "the model asks to …".
    pub action: String,
    /// The exact command, diff, path or address.
    pub detail: String,
    pub reason: String,
    /// What a lasting answer would remember. Where there is nothing, such an answer counts only once.
    pub rules: Vec<Rule>,
    /// What would allow it from the command line.
    pub flag: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Answer {
    Once,
    Session,
    /// In every session of this project.
    Always,
    No {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "allow", rename_all = "camelCase")]
pub enum Rule {
    Read {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
    },
    Host {
        host: String,
    },
    /// An MCP tool, in a read-only session.
    Tool {
        name: String,
    },
    /// Shell words; a last `*` stands for any more.
    Command {
        pattern: String,
        reach: Reach,
    },
}

/// How far a command may go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    #[default]
    Sandbox,
    /// The sandbox, with the network open.
    Network,
    /// No sandbox.
    Full,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Numbered {
    pub number: u64,
    pub event: Event,
}

/// A session as it stood after event number `last_event`.
#[derive(Debug, Clone)]
pub struct Snapshot {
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub options: Vec<String>,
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

impl Command {
    /// An empty focus is none.
    pub fn compact(focus: &str) -> Self {
        Self::Compact { focus: (!focus.is_empty()).then(|| focus.into()) }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Completes "this allows …".
impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Read { path } => write!(f, "reading {}", path.display()),
            Self::Write { path } => write!(f, "writing {}", path.display()),
            Self::Tool { name } => write!(f, "using {name}"),
            Self::Host { host } => write!(f, "fetching from {host}"),
            Self::Command { pattern, reach: Reach::Sandbox } => write!(f, "`{pattern}` in the sandbox"),
            Self::Command { pattern, reach: Reach::Network } => write!(f, "`{pattern}` with the network"),
            Self::Command { pattern, reach: Reach::Full } => write!(f, "`{pattern}` with no sandbox"),
        }
    }
}
