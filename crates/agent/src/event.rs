//! What a run reports as it goes. Each event serialises as upstream's event of the same name.

use std::sync::Arc;

use ai::{Delta, Message, Usage};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::tool::Output;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum RunEvent {
    AgentStart,
    AgentEnd {
        messages: Vec<Arc<Message>>,
        will_retry: bool,
    },
    /// A turn is one reply and the calls that it makes.
    TurnStart,
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    MessageStart {
        message: Arc<Message>,
    },
    MessageUpdate {
        usage: Usage,
        #[serde(rename = "assistantMessageEvent")]
        delta: Delta,
    },
    /// The message has been committed.
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        args: Map<String, Value>,
    },
    ToolExecutionUpdate {
        tool_call_id: String,
        tool_name: String,
        args: Map<String, Value>,
        partial_result: Output,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        tool_name: String,
        result: Output,
        is_error: bool,
        /// Absent when the tool did not run.
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    AutoRetryStart {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        error_message: String,
    },
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
}
