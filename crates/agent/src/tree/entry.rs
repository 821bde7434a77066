//! The kinds of entry. Each serialises as a line of upstream's session files.

use std::sync::Arc;

use ai::{Content, Message, ThinkingLevel, ToolSpec, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::tree::ShellNote;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub kind: EntryKind,
    pub id: String,
    pub parent_id: Option<String>,
    pub timestamp: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum EntryKind {
    Message {
        message: Arc<Message>,
    },
    ModelChange {
        provider: String,
        model_id: String,
    },
    ThinkingLevelChange {
        thinking_level: ThinkingLevel,
    },
    SessionInfo {
        name: Option<String>,
    },
    Label {
        target_id: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    Compaction(Box<Compaction>),
    /// What happened on the branch that was left for this one.
    BranchSummary {
        from_id: Option<String>,
        summary: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Usage>,
    },
    /// Changes what models see of an earlier message, or with no replacement hides it.
    ContextEdit {
        target_id: String,
        replacement: Option<Replacement>,
    },
    /// A record for the harness or an extension. Models never see it.
    Custom {
        custom_type: String,
        #[serde(default)]
        data: Value,
    },
    /// What every request from here on begins with.
    Preamble(Arc<Preamble>),
    /// Anything else that upstream writes, kept as it came.
    #[serde(untagged)]
    Foreign(Map<String, Value>),
}

/// Stands in for every message before `first_kept_entry_id`. Where nothing is kept, that is its own id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Compaction {
    pub summary: String,
    pub first_kept_entry_id: String,
    #[serde(default)]
    pub tokens_before: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub details: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    #[serde(deserialize_with = "ai::text_or_parts")]
    pub content: Vec<Content>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

impl EntryKind {
    /// The entry as a message of the conversation, if it is one or stands for one. A compaction is not.
    pub fn message(&self) -> Option<Arc<Message>> {
        match self {
            Self::Message { message } => Some(message.clone()),
            Self::BranchSummary { summary, .. } => {
                let text = format!("The user went back from another line of work. Its summary:\n\n{summary}");
                Some(Message::custom("branch-summary", text).into())
            }
            Self::Foreign(fields) if fields.get("type")? == "custom_message" => {
                let mut message = Value::from(fields.clone());
                (message["role"], message["timestamp"]) = ("custom".into(), 0.into());
                serde_json::from_value(message).ok()
            }
            Self::Foreign(fields) => {
                let run = fields
                    .get("message")
                    .filter(|run| run["role"] == "bashExecution" && run["excludeFromContext"] != true)?;
                let (command, output) = (run["command"].as_str()?, run["output"].as_str().unwrap_or_default());
                Some(ShellNote { command, status: &run["exitCode"].to_string(), output }.message().into())
            }
            _ => None,
        }
    }

    /// What its request to a model cost, if it made one.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Message { message } => message.as_assistant().map(|reply| reply.usage),
            Self::Compaction(compaction) => compaction.usage,
            Self::BranchSummary { usage, .. } => *usage,
            Self::Foreign(fields) => Usage::deserialize(fields.get("usage")?).ok(),
            _ => None,
        }
    }
}
