//! Runs the tool calls of one reply.

use std::pin::pin;
use std::time::{Duration, Instant};

use ai::{AssistantMessage, Content, Dialect, Message, StopReason, ToolCall, ToolResult};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::arguments::{self, Repairs};
use crate::event::RunEvent;
use crate::host::{CallOutcome, Host};
use crate::tool::{Call, GATEWAY, Output, Tool, ToolError};

const MAX_PARALLEL_CALLS: usize = 16;
/// How long a cancelled tool has to hand over what it has.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Calls<'a, H> {
    pub host: &'a H,
    pub tools: &'a [Box<dyn Tool>],
    pub dialect: Option<Dialect>,
    pub reply: &'a AssistantMessage,
    pub cancel: &'a CancellationToken,
}

impl<'a, H: Host> Calls<'a, H> {
    /// The calls in the order given, in batches that may run side by side: neighbours that only read.
    pub(crate) fn batches(&self) -> Vec<Vec<&'a ToolCall>> {
        let only_reads = |call: &ToolCall| self.tool(&call.name).is_some_and(Tool::is_read_only);
        let calls: Vec<_> = self.reply.tool_calls().collect();
        calls.chunk_by(|one, next| only_reads(one) && only_reads(next)).map(<[_]>::to_vec).collect()
    }

    /// One result for each call, in the order of the calls.
    pub(crate) fn run(&self, batch: &[&'a ToolCall]) -> impl Stream<Item = Message> + Send {
        stream::iter(batch.iter().map(|call| self.answer(call)).collect::<Vec<_>>()).buffered(MAX_PARALLEL_CALLS)
    }

    async fn answer(&self, call: &ToolCall) -> Message {
        let (tool_call_id, tool_name) = (call.id.clone(), call.name.clone());
        let args = call.arguments.clone();
        self.host.emit(RunEvent::ToolExecutionStart { tool_call_id, tool_name, args }).await;
        let started = Instant::now();
        let (outcome, duration_ms, repairs) = match self.admit(call) {
            Ok((tool, arguments, repairs)) => {
                (self.execute(tool, call, arguments).await, Some(started.elapsed().as_millis() as u64), repairs)
            }
            Err(reason) => (Err(reason.into()), None, Repairs::new()),
        };
        let is_error = outcome.is_err();
        let (Ok(mut result) | Err(ToolError(mut result))) = outcome;
        if !self.cancel.is_cancelled() {
            let called =
                CallOutcome { call, tool: self.tool(&call.name), repairs: &repairs, result: &result, is_error };
            let note = self.host.review(&called);
            result.content.extend(note.map(Content::text));
        }
        tracing::debug!(tool = call.name, is_error, duration_ms, "tool call");
        let (tool_call_id, tool_name) = (call.id.clone(), call.name.clone());
        let message = Message::ToolResult(ToolResult {
            tool_call_id: tool_call_id.clone(),
            tool_name: tool_name.clone(),
            content: result.content.clone(),
            details: result.details.clone(),
            is_error,
            timestamp: ai::now_ms(),
        });
        self.host.emit(RunEvent::ToolExecutionEnd { tool_call_id, tool_name, result, is_error, duration_ms }).await;
        message
    }

    fn tool(&self, name: &str) -> Option<&'a dyn Tool> {
        self.tools.iter().find(|tool| tool.spec().name == name).map(|tool| &**tool)
    }

    /// The error tells the model why the call is not run.
    fn admit(&self, call: &ToolCall) -> Result<(&'a dyn Tool, Value, Repairs), String> {
        if self.cancel.is_cancelled() {
            return Err("Not run: the user cancelled.".into());
        }
        // Even arguments that parse may be only the part that fitted, and a later call may have been meant to go first.
        if self.reply.stop_reason == StopReason::Length {
            return Err("Not run: your reply hit the output limit. Send it again in smaller pieces.".into());
        }
        if let Some(reason) = &call.malformed {
            let shape =
                self.tool(&call.name).map(|tool| format!(", with {}", arguments::shape(&tool.spec().parameters)));
            let form = self.dialect.map(|dialect| format!(" Its form is:\n{}", dialect.example()));
            let (shape, form) = (shape.unwrap_or_default(), form.unwrap_or_default());
            return Err(format!("Not run: the arguments {reason}. Send the whole call again{shape}.{form}"));
        }
        let Some(tool) = self.tool(&call.name) else {
            // A model that has found a tool may well call it by its qualified name.
            if let Some(gateway) = self.tool(GATEWAY).filter(|_| call.name.contains("__")) {
                let order = json!({"name": call.name, "arguments": call.arguments});
                return Ok((gateway, order, Repairs::new()));
            }
            let names: Vec<_> = self.tools.iter().map(|tool| tool.spec().name.as_str()).collect();
            let choice = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(format!("There is no tool named {:?}. Available: {choice}.", call.name));
        };
        let (arguments, repairs) = arguments::conform(&tool.spec().parameters, call.arguments.clone())?;
        Ok((tool, arguments, repairs))
    }

    async fn execute(&self, tool: &dyn Tool, call: &ToolCall, arguments: Value) -> Result<Output, ToolError> {
        let (progress, mut updates) = mpsc::channel(1);
        let mut work =
            tool.run(Call { id: call.id.clone(), cancel: self.cancel.clone(), progress, ..Call::new(arguments) });
        // Polled beside the work, so that a slow listener never holds up the tool or its timeout.
        let mut relay = pin!(async {
            while let Some(partial_result) = updates.recv().await {
                let (tool_call_id, tool_name, args) = (call.id.clone(), call.name.clone(), call.arguments.clone());
                self.host.emit(RunEvent::ToolExecutionUpdate { tool_call_id, tool_name, args, partial_result }).await;
            }
            std::future::pending().await
        });
        let overdue = async {
            self.cancel.cancelled().await;
            tokio::time::sleep(CANCEL_GRACE).await;
        };
        tokio::select! {
            biased;
            outcome = &mut work => outcome,
            () = overdue => Err("Cancelled by the user while it ran; it may have had some effect.".into()),
            never = &mut relay => never,
        }
    }
}
