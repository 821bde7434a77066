//! What can be asked of the control plane, and why it may refuse.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Birth, Claim, Contract, Fence, Limits, MAX_LETTERS, MAX_OPEN_TASKS, Request, RequestId};
use super::{Spend, TaskId, Terms, WorkerId};
use crate::grant::WorkerGrant;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Actor {
    /// The model that delegates. It has no say over goals and verifiers.
    Root,
    User,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Command {
    // From the root or the user.
    Start {
        instructions: String,
        depends_on: Vec<TaskId>,
        contract: Arc<Contract>,
        terms: Arc<Terms>,
        birth: Option<Birth>,
    },
    /// Steers an open task, takes up one that got stuck, or gives an idle worker another.
    FollowUp(TaskId, String, Actor),
    Interrupt(TaskId, Actor),
    Resume(TaskId, Actor),
    /// A goal takes all of its open tasks with it.
    Cancel(TaskId, Actor),
    Retire {
        worker: WorkerId,
        discard: bool,
    },

    // From the user alone.
    SetGoal {
        text: String,
        terms: Arc<Terms>,
    },
    /// With no goal, all work.
    Pause {
        goal: Option<TaskId>,
        is_paused: bool,
    },
    Answer {
        request: RequestId,
        is_approved: bool,
    },
    /// The user's word that a task is done.
    Vouch(TaskId),

    // From the scheduler.
    Bind(WorkerId, Arc<WorkerGrant>),
    Ask(Request),
    Lease(TaskId),
    /// Takes a lease back, and leaves the attempt open.
    Suspend(TaskId),
    DispatchVerifier(TaskId),
    Reconcile(TaskId),

    // From the host, on what it saw.
    Open {
        pid: u32,
        limits: Limits,
    },
    Spend(WorkerId, Spend),
    /// A worker is about to make a request. It may, if it still holds its lease afterwards.
    AskLeave(TaskId, Fence),
    /// `read` counts the task's letters that are in the worker's transcript.
    Finish {
        task: TaskId,
        fence: Fence,
        read: usize,
        outcome: Outcome,
    },
    Examined(TaskId, Fence, Examination),
    Concluded(TaskId, Fence, Conclusion),
    Released(WorkerId),
    /// The root has stopped, and no worker can go on. That is its claim to have reached the goal.
    Rest,
    /// The root is at work again, so any judgement of the goal is void.
    Stir,
    Deliver(Vec<u64>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Claim(Claim),
    Failure { cause: String, retry_at: Option<u64> },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Examination {
    /// The trees are those from before and after the checks.
    Checked {
        trees: (String, String),
        results: Vec<CheckResult>,
    },
    Conflicts(Vec<String>),
    Impossible(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct CheckResult {
    pub criterion: usize,
    /// `None` if it did not exit by itself.
    pub status: Option<i32>,
    pub output: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Conclusion {
    /// The tree is the one that was judged. The text tells of a landing.
    Stands(String),
    Stale,
    Conflicts(Vec<String>),
    GateFailed(String),
    Impossible(String),
}

/// Each reads as a sentence for the root or the user.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("there is no task {0}")]
    UnknownTask(TaskId),
    #[error("there is no worker {0}")]
    UnknownWorker(WorkerId),
    #[error("no request {0} waits for an answer")]
    UnknownRequest(RequestId),
    #[error("{0} belongs to another objective, so this task cannot depend on it")]
    OtherObjective(TaskId),
    #[error("{0} was cancelled, so a task that depends on it would never start")]
    CancelledDependency(TaskId),
    #[error("{MAX_OPEN_TASKS} tasks are open, counting their verifiers; wait for some to end, or cancel them")]
    Full,
    #[error("{0} has been sent {MAX_LETTERS} messages, which is the limit; start another task")]
    MailboxFull(TaskId),
    #[error("the user has paused this work")]
    Paused,
    #[error("only the user has a say over {0}")]
    NotTheRoots(TaskId),
    #[error("{0} is retired; start another worker")]
    Retired(WorkerId),
    #[error("{0} has moved on to {1}")]
    MovedOn(WorkerId, TaskId),
    #[error("{0} {1}")]
    NotNow(TaskId, &'static str),
    #[error("the report on {0} comes from a lease that has ended")]
    StaleFence(TaskId),
    #[error("that is not due")]
    NotDue,
}
