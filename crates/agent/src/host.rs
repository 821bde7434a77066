//! What a run needs from whoever started it.

use std::sync::Arc;

use ai::{Message, Target};

use crate::event::RunEvent;
use crate::queue::Queue;
use crate::tool::Tool;
use crate::tree::Preamble;

pub trait Host: Sync {
    /// Why the host stops a run.
    type Error: Send;

    /// Asked before every request, so that a change of model lands in mid-run.
    fn plan(&self) -> impl Future<Output = Result<Plan, Self::Error>> + Send;

    /// Makes a message durable. Nothing is sent to a model, or run, on the strength of one that is not.
    fn commit(&self, message: Arc<Message>) -> impl Future<Output = Result<(), Self::Error>> + Send;

    fn emit(&self, event: RunEvent) -> impl Future<Output = ()> + Send;

    /// Takes what has been waiting for this point.
    fn take(&self, queue: Queue) -> impl Future<Output = Vec<Message>> + Send;
}

/// All of a request but its history, and the tools that answer it.
pub struct Plan {
    pub target: Target,
    pub preamble: Arc<Preamble>,
    pub tools: Arc<[Box<dyn Tool>]>,
}
