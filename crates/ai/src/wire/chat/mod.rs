//! Requests to Chat Completions, as the model's `compat` shapes them.

mod calls;
mod events;
mod inline_thinking;
mod thinking;

use serde_json::{Value, json};

use crate::compat::{Compat, PromptCacheKeyMode};
use crate::model::Model;
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};
use crate::wire::{Envelope, EventReader, Request, Wire, data_url, mark_last_block};

/// The fields in which servers stream reasoning. A block's signature names the one to send it back in.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// The signature of reasoning that came as a part of `content`, as Mistral's does.
const REASONING_PART: &str = "content";

pub(super) struct Chat;

impl Wire for Chat {
    fn envelope(&self, request: &Request) -> Envelope {
        let model = &request.target.model;
        let compat = &model.compat;
        let mut fields = json!({"model": request.model_name(), "stream": true});
        let mut set = |wanted: bool, name: &str, value: Value| {
            if wanted {
                fields[name] = value;
            }
        };
        set(compat.supports_usage_in_streaming, "stream_options", json!({"include_usage": true}));
        set(compat.supports_max_output_tokens, &compat.max_tokens_field, request.output_limit.into());
        set(compat.supports_store, "store", false.into());
        set(compat.prompt_cache_key_mode == PromptCacheKeyMode::Enabled, "prompt_cache_key", request.cache_key.into());
        set(compat.vllm_priority.is_some(), "priority", compat.vllm_priority.into());
        set(!compat.open_router_routing.is_empty(), "provider", json!(compat.open_router_routing));
        set(
            !compat.vercel_gateway_routing.is_empty(),
            "providerOptions",
            json!({"gateway": compat.vercel_gateway_routing}),
        );
        set(compat.zai_tool_stream && !request.tools.is_empty(), "tool_stream", true.into());
        let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
        set(
            !request.tools.is_empty() || compat.requires_tools_with_tool_history && request.has_tool_history,
            "tools",
            tools.collect(),
        );
        if model.reasoning {
            thinking::add(request, &mut fields);
        }
        request.add_sampling_params(&mut fields);
        let mut lead =
            json!({"role": request.system_role(), "content": content(compat, &[Part::Text(request.system)])});
        self.mark_cache(model, &mut lead);
        Envelope {
            path: "/chat/completions".into(),
            key_header: None,
            headers: request.affinity_headers(),
            fields,
            history_field: "messages",
            lead: (!request.system.is_empty()).then_some(lead),
        }
    }

    fn items(&self, model: &Model, turns: &[RoleTurn]) -> Vec<Value> {
        let compat = &model.compat;
        let mut messages: Vec<Value> = Vec::new();
        let add_user = |messages: &mut Vec<Value>, parts: &[Part]| {
            if compat.requires_assistant_after_tool_result && messages.last().is_some_and(|last| last["role"] == "tool")
            {
                messages.push(assistant(model, &[Piece::Text { text: "I have the results.", signature: None }]));
            }
            messages.push(json!({"role": "user", "content": content(compat, parts)}));
        };
        for turn in turns {
            match turn {
                RoleTurn::User(parts) => add_user(&mut messages, parts),
                RoleTurn::Assistant(pieces) => messages.push(assistant(model, pieces)),
                RoleTurn::Results(answers) => {
                    messages.extend(answers.iter().map(|answer| result(compat, answer)));
                    // A tool message takes only text.
                    let mut parts = vec![Part::Text("The images in the results above:")];
                    parts.extend(answers.iter().flat_map(|answer| &answer.images).map(|image| Part::Image(image)));
                    if parts.len() > 1 {
                        add_user(&mut messages, &parts);
                    }
                }
            }
        }
        messages
    }

    fn mark_cache(&self, model: &Model, last: &mut Value) {
        if model.compat.cache_control_format.is_some() {
            mark_last_block(&mut last["content"]);
        }
    }

    fn events(&self, model: &Model) -> Box<dyn EventReader> {
        Box::new(events::Stream::new(model.compat.supports_finish_reason))
    }
}

/// A plain string where one will do, since simple servers take nothing else. A cache marker needs a part to sit on.
fn content(compat: &Compat, parts: &[Part]) -> Value {
    let texts = parts.iter().map(|part| if let Part::Text(text) = part { Some(*text) } else { None });
    if let (Some(texts), None) = (texts.collect::<Option<Vec<_>>>(), compat.cache_control_format) {
        return texts.join("\n\n").into();
    }
    let parts = parts.iter().map(|part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": data_url(image)}}),
    });
    parts.collect()
}

fn assistant(model: &Model, pieces: &[Piece]) -> Value {
    let compat = &model.compat;
    let mut message = json!({"role": "assistant", "content": null});
    let (mut text, mut thought, mut calls) = (String::new(), String::new(), Vec::new());
    let mut thought_field = None;
    for piece in pieces {
        match piece {
            Piece::Text { text: more, .. } => text.push_str(more),
            Piece::Thinking { text: more, signature, .. } => {
                thought.push_str(more);
                match signature.map(serde_json::from_str) {
                    Some(Ok(details @ Value::Array(_))) => message["reasoning_details"] = details,
                    _ => thought_field = thought_field.or(*signature),
                }
            }
            Piece::Call { id, name, arguments, signature, .. } => {
                let function = json!({"name": name, "arguments": json!(arguments).to_string()});
                let mut call = json!({"id": id, "type": "function", "function": function});
                let signed: Value = signature.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
                if let Some(extra) = signed.get("extra_content") {
                    call["extra_content"] = extra.clone();
                }
                calls.push(call);
            }
        }
    }
    if compat.requires_reasoning_content_on_assistant_messages {
        message["reasoning_content"] = "".into();
    }
    if compat.requires_thinking_as_text && !thought.is_empty() {
        text = format!("<thinking>{thought}</thinking>\n\n{text}");
        thought_field = None;
    }
    if !text.is_empty() || compat.requires_non_null_assistant_content {
        message["content"] = text.as_str().into();
    }
    match thought_field {
        Some(REASONING_PART) => {
            let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": thought}]});
            let words = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
            message["content"] = [thinking].into_iter().chain(words).collect();
        }
        Some(field) if REASONING_FIELDS.contains(&field) && message.get("reasoning_details").is_none() => {
            message[field] = thought.into();
        }
        _ => {}
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn result(compat: &Compat, answer: &CallResult) -> Value {
    let content = content(compat, &[Part::Text(&answer.text)]);
    let mut message = json!({"role": "tool", "tool_call_id": answer.id, "content": content});
    if compat.requires_tool_result_name {
        message["name"] = answer.name.as_ref().into();
    }
    message
}
