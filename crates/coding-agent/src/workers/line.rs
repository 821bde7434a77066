//! What the crew and a worker at work say to each other. It is the same in one process and across two.

use std::sync::Arc;
use std::time::Duration;

use agent::tool::BoxFuture;
use ai::{FailureKind, Message};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::api::{Answer, ApprovalRequest};
use crate::error::Error;
use crate::grant::Review;
use crate::grant::WorkerGrant;
use crate::listing::first_line;
use crate::workers::Common;
use crate::workers::rules::{Claim, Contract, Spend, TaskId, WorkerId};

/// Does an assignment, and returns once its transcript is saved and its processes have ended.
pub(crate) type Employ = fn(Arc<Common>, Assignment, Line) -> BoxFuture<'static, Handoff>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub worker: WorkerId,
    pub task: TaskId,
    pub contract: Arc<Contract>,
    pub grant: Arc<WorkerGrant>,
    /// The worker in whose worktree it works.
    pub lane: Option<WorkerId>,
    pub is_verifier: bool,
    pub birth: Option<Arc<[Message]>>,
    /// All of the task's so far. The transcript tells which have been read.
    pub letters: Vec<String>,
}

/// The worker's end. It stops when the directives close.
pub(crate) struct Line {
    pub directives: mpsc::UnboundedReceiver<Directive>,
    pub signal: Box<dyn Fn(Signal) + Send + Sync>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Directive {
    /// Answers [`Signal::Ready`].
    Proceed,
    Letter(String),
    /// `None` if nobody is there to answer.
    Answer(u64, Option<Answer>),
    /// The error says why the call is blocked.
    Reviewed(u64, Box<Result<Review, String>>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Signal {
    /// Asks for leave to make a request, with all that the transcript has cost.
    Ready(Spend),
    /// The transcript has grown.
    Doing(String),
    Ask(u64, ApprovalRequest),
    Review(u64, Box<Review>),
    Tell(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Handoff {
    pub letters_read: usize,
    pub total: Spend,
    pub result: Result<Claim, Setback>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub cause: String,
    pub kind: Option<FailureKind>,
    pub retry_after: Option<Duration>,
}

impl Signal {
    pub(crate) fn doing(activity: &str) -> Self {
        const MAX_CHARS: usize = 120;
        Self::Doing(first_line(activity, MAX_CHARS))
    }
}

impl Setback {
    /// One that no retry would cure.
    pub(crate) fn lasting(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), kind: None, retry_after: None }
    }

    pub(crate) fn stopped() -> Self {
        Self::lasting("it was stopped")
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::lasting(error.with_next_step())
    }
}

impl From<Error> for Handoff {
    fn from(error: Error) -> Self {
        Setback::from(error).into()
    }
}

impl From<Setback> for Handoff {
    fn from(setback: Setback) -> Self {
        Self { letters_read: 0, total: Spend::default(), result: Err(setback) }
    }
}
