//! Upstream's commands and responses.

use ai::{Model, ThinkingLevel};
use coding_agent::Error;
use coding_agent::api::{Delivery, Prompt};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::remote::{self, Outgoing};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Request {
    Prompt(Message),
    Steer(Message),
    FollowUp(Message),
    Abort,
    ClearQueue,
    NewSession,
    GetState,
    GetMessages,
    SetModel {
        provider: String,
        model_id: String,
    },
    CycleModel,
    GetAvailableModels,
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    CycleThinkingLevel,
    GetAvailableThinkingLevels,
    SetSteeringMode {
        mode: Delivery,
    },
    SetFollowUpMode {
        mode: Delivery,
    },
    Compact {
        custom_instructions: Option<String>,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    AbortRetry,
    Bash {
        command: String,
        exclude_from_context: Option<bool>,
    },
    AbortBash,
    GetSessionStats,
    ExportHtml {
        output_path: Option<String>,
    },
    SwitchSession {
        session_path: String,
    },
    Fork {
        entry_id: String,
    },
    Clone,
    GetForkMessages,
    GetEntries {
        since: Option<String>,
    },
    GetTree,
    GetLastAssistantText,
    SetSessionName {
        name: String,
    },
    GetCommands,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    message: String,
    images: Option<Vec<Picture>>,
    pub streaming_behavior: Option<Behaviour>,
}

#[derive(Deserialize)]
struct Picture {
    data: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Behaviour {
    Steer,
    FollowUp,
}

/// JSON that is ready to send, since a session's tree is too deep to pass through a `Value`.
pub(super) type Data = Option<Box<RawValue>>;

/// What a response repeats of its command.
#[derive(Clone, Serialize)]
pub(super) struct Ticket {
    #[serde(skip_serializing_if = "Value::is_null")]
    pub id: Value,
    pub command: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "response")]
struct Response {
    #[serde(flatten)]
    ticket: Ticket,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Data,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
}

impl Message {
    pub(super) fn prompt(self) -> Result<Prompt, Error> {
        let images = self.images.iter().flatten().map(|image| remote::image(&image.data)).collect::<Result<_, _>>()?;
        Ok(Prompt { text: self.message, images, ..Prompt::default() })
    }
}

impl Ticket {
    pub(super) fn answer(self, outcome: Result<Data, Error>, outgoing: &Outgoing) {
        let success = outcome.is_ok();
        let (data, (error, hint)) = match outcome {
            Ok(data) => (data, (None, None)),
            Err(error) => (None, (Some(error.message), Some(error.hint.usual))),
        };
        outgoing.push(&Response { ticket: self, success, data, error, hint });
    }
}

pub(super) fn data(value: Value) -> Result<Data, Error> {
    Ok(Some(to_raw_value(&value).expect("a value is JSON")))
}

/// Upstream leaves out what it does not have.
pub(super) fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    object
}

pub(super) fn model(model: &Model) -> Value {
    let cost = &model.cost;
    json!({
        "id": model.id, "name": if model.name.is_empty() { &model.id } else { &model.name },
        "api": model.api.name(), "provider": model.provider, "baseUrl": model.base_url,
        "reasoning": model.reasoning, "thinkingLevelMap": model.thinking_level_map,
        "input": if model.takes_images() { &["text", "image"][..] } else { &["text"] },
        "contextWindow": model.context_window, "maxTokens": model.max_tokens,
        "cost": {"input": cost.input, "output": cost.output, "cacheRead": cost.cache_read, "cacheWrite": cost.cache_write},
    })
}
