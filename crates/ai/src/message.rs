//! Conversation content, the same for every provider. It serialises in upstream's JSON shapes.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::failure::FailureKind;
use crate::usage::Usage;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    User(UserMessage),
    Assistant(AssistantMessage),
    ToolResult(ToolResult),
    Custom(CustomMessage),
}

/// What a user or a tool can give a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Content {
    Text { text: String },
    Image(Image),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// Base64, with padding.
    pub data: String,
    pub mime_type: String,
}

impl Image {
    /// pi makes no others, but an imported history may hold any.
    pub fn is_of_usual_type(&self) -> bool {
        ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&self.mime_type.as_str())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserMessage {
    #[serde(deserialize_with = "text_or_parts")]
    pub content: Vec<Content>,
    #[serde(default)]
    pub timestamp: u64,
}

/// Words from the harness, such as a job's exit. Models see them in the user's role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CustomMessage {
    pub custom_type: String,
    #[serde(deserialize_with = "text_or_parts")]
    pub content: Vec<Content>,
    #[serde(default)]
    pub display: bool,
    /// An extension's own; never sent to a model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    #[serde(default)]
    pub timestamp: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AssistantMessage {
    pub content: Vec<Block>,
    pub api: String,
    pub provider: String,
    pub model: String,
    #[serde(default)]
    pub usage: Usage,
    pub stop_reason: StopReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<FailureKind>,
    #[serde(default)]
    pub timestamp: u64,
}

/// One piece of a reply. A signature is opaque, and goes back only to the model that made it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text {
        text: String,
        #[serde(rename = "textSignature", default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
    },
    Thinking {
        #[serde(rename = "thinking")]
        text: String,
        #[serde(rename = "thinkingSignature", default, skip_serializing_if = "Option::is_none")]
        signature: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        redacted: bool,
    },
    ToolCall(ToolCall),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Map<String, Value>,
    /// The group that Responses put the call in, which has to go back with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(rename = "thoughtSignature", default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// Why the arguments could not be read. Such a call never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub malformed: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    /// Still streaming; never stored.
    Pending,
    Stop,
    Length,
    ToolUse,
    Error,
    /// Also any reason of upstream's that is not listed here.
    #[serde(other)]
    Aborted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub tool_call_id: String,
    pub tool_name: String,
    pub content: Vec<Content>,
    /// For front ends and the harness; never sent to a model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    #[serde(default)]
    pub is_error: bool,
    #[serde(default)]
    pub timestamp: u64,
}

/// A tool as a model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema with an object at its root.
    pub parameters: Value,
}

impl Message {
    pub fn user(content: Vec<Content>) -> Self {
        Self::User(UserMessage { content, timestamp: now_ms() })
    }

    pub fn custom(custom_type: &str, text: impl Into<String>) -> Self {
        Self::Custom(CustomMessage::new(custom_type, vec![Content::text(text)]))
    }

    /// A custom message that only the model sees.
    pub fn unshown(custom_type: &str, text: impl Into<String>) -> Self {
        Self::Custom(CustomMessage { display: false, ..CustomMessage::new(custom_type, vec![Content::text(text)]) })
    }

    pub fn as_assistant(&self) -> Option<&AssistantMessage> {
        match self {
            Self::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    /// The content of every kind of message but a model's own.
    pub fn input(&self) -> &[Content] {
        match self {
            Self::User(UserMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. })
            | Self::ToolResult(ToolResult { content, .. }) => content,
            Self::Assistant(_) => &[],
        }
    }
}

impl CustomMessage {
    pub fn new(custom_type: &str, content: Vec<Content>) -> Self {
        Self { custom_type: custom_type.into(), content, display: true, details: None, timestamp: now_ms() }
    }
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image(_) => None,
        }
    }

    /// The text parts, one to a line.
    pub fn joined(parts: &[Self]) -> Cow<'_, str> {
        match parts {
            [Self::Text { text }] => text.into(),
            _ => parts.iter().filter_map(Self::as_text).collect::<Vec<_>>().join("\n").into(),
        }
    }
}

impl AssistantMessage {
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text, .. } if !text.is_empty() => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Whether the model finished, as opposed to failing or being stopped.
    pub fn is_complete(&self) -> bool {
        matches!(self.stop_reason, StopReason::Stop | StopReason::Length | StopReason::ToolUse)
    }
}

/// Milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// Reads content that upstream may have written as a plain string.
pub fn text_or_parts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Content>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Either {
        Text(String),
        Parts(Vec<Content>),
    }
    Ok(match Either::deserialize(deserializer)? {
        Either::Text(text) => vec![Content::Text { text }],
        Either::Parts(parts) => parts,
    })
}
