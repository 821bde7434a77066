//! What a run needs from whoever started it.

use std::sync::Arc;
use std::time::Duration;

use ai::{Failure, Message, Target, ToolCall};

use crate::arguments::Repairs;
use crate::event::RunEvent;
use crate::queue::Queue;
use crate::tool::{Output, Tool};
use crate::tree::Preamble;

pub trait Host: Sync {
    /// Why the host stops a run.
    type Error: Send;

    /// Asked before every request, so that a change of model lands in mid-run. The host may rewrite the history.
    fn plan(&self, history: &mut Vec<Arc<Message>>) -> impl Future<Output = Result<Plan, Self::Error>> + Send;

    /// Asked once for each failed reply. `attempt` counts the failures in a row, from 1.
    fn recover(&self, failure: &Failure, attempt: u32) -> impl Future<Output = Recovery> + Send;

    /// Makes a message durable. Nothing is sent to a model, or run, on the strength of one that is not.
    fn commit(&self, message: Arc<Message>) -> impl Future<Output = Result<(), Self::Error>> + Send;

    fn emit(&self, event: RunEvent) -> impl Future<Output = ()> + Send;

    /// Told how each call went, unless the run was cancelled. What it returns is added to the result.
    fn review(&self, _: &CallOutcome) -> Option<String> {
        None
    }

    /// What is sent in place of the history, for this one request.
    fn shape(&self, _history: &[Arc<Message>]) -> impl Future<Output = Option<Vec<Arc<Message>>>> + Send {
        async { None }
    }

    /// Whether these results of a turn's calls need no reply.
    fn are_final(&self, _results: &[Arc<Message>]) -> bool {
        false
    }

    /// Takes what has been waiting for this point.
    fn take(&self, queue: Queue) -> impl Future<Output = Vec<Message>> + Send;
}

/// A call, and what came of it.
pub struct CallOutcome<'a> {
    pub call: &'a ToolCall,
    /// `None` if there is no such tool.
    pub tool: Option<&'a dyn Tool>,
    pub repairs: &'a Repairs,
    pub result: &'a Output,
    pub is_error: bool,
}

/// All of a request but its history, and the tools that answer it.
pub struct Plan {
    pub target: Target,
    pub preamble: Arc<Preamble>,
    pub tools: Arc<[Box<dyn Tool>]>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Recovery {
    /// Send the same request again.
    Retry {
        delay: Duration,
        max_attempts: u32,
    },
    /// The next request will be another, for another model or a shorter history. It gets retries of its own.
    Changed,
    GiveUp,
}
