//! What the loop needs from a tool.

use ai::{Content, ToolSpec};
pub use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// A tool of this name runs those that are not declared, given a `name` and `arguments`.
pub const GATEWAY: &str = "call_tool";

pub trait Tool: Send + Sync {
    fn spec(&self) -> &ToolSpec;

    /// Calls that change nothing may run side by side.
    fn is_read_only(&self) -> bool;

    /// Must return soon after `call.cancel` fires, with whatever it has by then.
    fn run(&self, call: Call) -> BoxFuture<'_, Result<Output, ToolError>>;
}

/// One use of a tool.
#[derive(Debug)]
pub struct Call {
    /// Empty unless a model made the call.
    pub id: String,
    /// They conform to the tool's schema.
    pub arguments: Value,
    pub cancel: CancellationToken,
    /// Takes the output so far, for display. Use `try_send`: a slow screen must not hold up a tool.
    pub progress: mpsc::Sender<Output>,
    /// The most text that the model has room for. A tool's own limit may be lower.
    pub max_output_bytes: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Output {
    pub content: Vec<Content>,
    /// Stored with the result and shown by front ends; never sent to the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

/// A failed call. The model reads the text, so it names the cause and what to try next.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolError(pub Output);

/// The argument that says what a call is about.
pub fn subject(arguments: &Map<String, Value>) -> Option<&str> {
    ["command", "pattern", "path", "url"].iter().find_map(|name| arguments.get(*name)?.as_str())
}

impl Call {
    /// A call that nothing watches or cancels.
    pub fn new(arguments: Value) -> Self {
        Self {
            id: String::new(),
            arguments,
            cancel: CancellationToken::new(),
            progress: mpsc::channel(1).0,
            max_output_bytes: usize::MAX,
        }
    }

    /// Takes the arguments as the tool's own type.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T, ToolError> {
        serde_json::from_value(self.arguments.take()).map_err(|error| format!("Invalid arguments: {error}.").into())
    }
}

impl Output {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], details: None }
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details: Some(details), ..self }
    }
}

impl From<String> for ToolError {
    fn from(text: String) -> Self {
        Self(Output::text(text))
    }
}

impl From<&str> for ToolError {
    fn from(text: &str) -> Self {
        Self(Output::text(text))
    }
}
