//! Requests to Bedrock's ConverseStream.

mod events;

use serde_json::{Value, json};

use crate::message::Image;
use crate::model::{Model, ThinkingLevel};
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};
use crate::wire::{Envelope, EventReader, Request, Wire, anthropic};

/// The Claude models that refuse a cache point.
const UNCACHED: [&str; 4] = ["claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet"];

pub(super) struct Bedrock;

impl Wire for Bedrock {
    fn envelope(&self, request: &Request) -> Envelope {
        let model = &request.target.model;
        let mut fields = json!({"inferenceConfig": {"maxTokens": request.output_limit}});
        if !request.system.is_empty() {
            fields["system"] = [json!({"text": request.system})].into_iter().chain(cache_point(model)).collect();
        }
        let mut tools: Vec<_> =
            request.tools.iter().map(|each| tool(&each.name, &each.description, json!(each.parameters))).collect();
        if tools.is_empty() && request.has_tool_history {
            // Calls in the history are refused unless some tool is on offer.
            tools.push(tool("unavailable", "No tool can be used now. Never call this.", json!({"type": "object"})));
        }
        if !tools.is_empty() {
            fields["toolConfig"] = json!({"tools": tools});
        }
        if let Some(thinking) = model.reasoning.then(|| thinking(request)).flatten() {
            fields["additionalModelRequestFields"] = thinking;
        }
        // An ARN holds both, and the id is one segment of the path.
        let id = model.id.replace(':', "%3A").replace('/', "%2F");
        Envelope {
            path: format!("/model/{id}/converse-stream"),
            key_header: None,
            headers: Vec::new(),
            fields,
            history_field: "messages",
            lead: None,
        }
    }

    fn items(&self, model: &Model, turns: &[RoleTurn]) -> Vec<Value> {
        // Roles must alternate, so all that follows a reply is one message.
        let (mut said, mut heard) = (Vec::new(), Vec::new());
        let mut messages = Vec::new();
        let mut flush = |role, content: &mut Vec<Value>| {
            messages.extend((!content.is_empty()).then(|| json!({"role": role, "content": std::mem::take(content)})));
        };
        for turn in turns {
            match turn {
                RoleTurn::User(parts) => heard.extend(parts.iter().map(part)),
                RoleTurn::Results(answers) => {
                    heard.extend(answers.iter().map(|answer| result(model, answer)));
                    // Few models take an image within a result, and none within a failed one.
                    heard.extend(answers.iter().flat_map(|answer| &answer.images).copied().map(image));
                }
                RoleTurn::Assistant(pieces) => {
                    flush("user", &mut heard);
                    said.extend(pieces.iter().filter_map(|each| piece(model, each)));
                    flush("assistant", &mut said);
                }
            }
        }
        flush("user", &mut heard);
        messages
    }

    fn mark_cache(&self, model: &Model, last: &mut Value) {
        if let (true, Some(content)) = (last["role"] == "user", last["content"].as_array_mut()) {
            content.extend(cache_point(model));
        }
    }

    fn events(&self, _: &Model) -> Box<dyn EventReader> {
        Box::new(events::Stream::default())
    }
}

/// The name counts too, since the ARN of an inference profile says nothing of its model.
fn is_family(model: &Model, family: &str) -> bool {
    model.id.contains(family) || model.name.to_lowercase().contains(family)
}

fn cache_point(model: &Model) -> Option<Value> {
    let takes_one = is_family(model, "claude") && !UNCACHED.iter().any(|old| model.id.contains(old));
    takes_one.then(|| json!({"cachePoint": {"type": "default"}}))
}

/// Converse has no field for this, and passes each maker's own to the model.
fn thinking(request: &Request) -> Option<Value> {
    let (model, level) = (&request.target.model, request.target.thinking);
    let effort = request.effort_from_low();
    if is_family(model, "claude") {
        let mut fields = json!({});
        let beta = anthropic::add_thinking(request, &mut fields);
        let is_government = request.target.credentials.account.aws_region(model).starts_with("us-gov-");
        if is_government && fields["thinking"]["type"] == "adaptive" {
            // GovCloud refuses the other fields.
            fields["thinking"] = json!({"type": "adaptive"});
        } else if let Some(beta) = beta {
            fields["anthropic_beta"] = json!([beta]);
        }
        Some(fields)
    } else if is_family(model, "gpt-oss") {
        Some(json!({"reasoning_effort": effort.filter(|_| level != ThinkingLevel::Off)?}))
    } else if is_family(model, "gpt-") {
        Some(json!({"reasoning": {"effort": effort?}}))
    } else {
        Some(json!({"reasoning_effort": model.thinking_level_map.get(&level)?.as_ref()?}))
    }
}

fn tool(name: &str, description: &str, schema: Value) -> Value {
    // An empty description is refused.
    let description = if description.is_empty() { name } else { description };
    json!({"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}}})
}

fn image(image: &Image) -> Value {
    json!({"image": {"format": image.mime_type.trim_start_matches("image/"), "source": {"bytes": image.data}}})
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::Image(picture) => image(picture),
    }
}

fn piece(model: &Model, piece: &Piece) -> Option<Value> {
    let reasoning = match piece {
        Piece::Text { text, .. } => return Some(json!({"text": text})),
        Piece::Call { id, name, arguments, .. } => {
            return Some(
                json!({"toolUse": {"toolUseId": id, "name": name, "input": without_empty_keys(json!(arguments))}}),
            );
        }
        Piece::Thinking { .. } if !model.compat.supports_reasoning_replay => return None,
        Piece::Thinking { signature, redacted: true, .. } => json!({"redactedContent": (*signature)?}),
        // Claude wants the signature, and the others refuse one.
        Piece::Thinking { text, signature, .. } if is_family(model, "claude") => {
            json!({"reasoningText": {"text": text, "signature": (*signature)?}})
        }
        Piece::Thinking { text, .. } if text.trim().is_empty() => return None,
        Piece::Thinking { text, .. } => json!({"reasoningText": {"text": text}}),
    };
    Some(json!({"reasoningContent": reasoning}))
}

/// Bedrock refuses a document that has one, and the call would stay in every later request.
fn without_empty_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_empty_keys).collect(),
        Value::Object(fields) => {
            let named = fields.into_iter().filter(|(key, _)| !key.is_empty());
            named.map(|(key, value)| (key, without_empty_keys(value))).collect()
        }
        other => other,
    }
}

fn result(model: &Model, answer: &CallResult) -> Value {
    let mut result = json!({"toolUseId": answer.id, "content": [{"text": answer.text}]});
    // Only these two take a status.
    if answer.is_error && (is_family(model, "claude") || is_family(model, "nova")) {
        result["status"] = "error".into();
    } else if answer.is_error {
        result["content"][0]["text"] = format!("Error: {}", answer.text).into();
    }
    json!({"toolResult": result})
}
