//! What a session reports as it goes.

use agent::tree::Compaction;
use ai::ThinkingLevel;
use serde::Serialize;

use super::{
    Answer, ChangeSummary, ExtensionDisplay, PendingApproval, PendingDialog, Question, RunEvent, Step, TaskView,
    WorkRequest,
};
use crate::config::Tier;
use crate::error::Error;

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
    FilesChanged(ChangeSummary),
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

#[derive(Debug, Clone, PartialEq)]
pub struct Numbered {
    pub number: u64,
    pub event: Event,
}
