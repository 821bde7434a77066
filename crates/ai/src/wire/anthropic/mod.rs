//! Requests to Anthropic Messages.

mod events;

use serde_json::{Value, json};

use crate::message::Image;
use crate::model::{Model, ThinkingLevel};
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};
use crate::wire::{Envelope, EventReader, Request, Wire, mark_last_block};

const VERSION: &str = "2023-06-01";
const MIN_THINKING_BUDGET: u64 = 1024;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn envelope(&self, request: &Request) -> Envelope {
        let model = &request.target.model;
        let mut fields = json!({"model": model.id, "max_tokens": request.output_limit, "stream": true});
        let mut betas = Vec::new();
        if !request.system.is_empty() {
            fields["system"] = json!([text(request.system)]);
            mark_last_block(&mut fields["system"]);
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut tool =
                    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
                // Otherwise a long argument arrives in one piece, after a silence that looks like a stall.
                if model.compat.supports_eager_tool_input_streaming {
                    tool["eager_input_streaming"] = true.into();
                }
                tool
            });
            fields["tools"] = tools.collect();
            if model.compat.supports_cache_control_on_tools {
                mark_last_block(&mut fields["tools"]);
            }
        }
        if model.reasoning {
            betas.extend(add_thinking(request, &mut fields));
        }
        let mut headers = request.affinity_headers();
        headers.push(("anthropic-version", VERSION.into()));
        headers.extend((!betas.is_empty()).then(|| ("anthropic-beta", betas.join(","))));
        // Base URLs are written both with and without the version.
        let path = if model.base_url.trim_end_matches('/').ends_with("/v1") { "/messages" } else { "/v1/messages" };
        Envelope {
            path: path.into(),
            key_header: Some("x-api-key"),
            headers,
            fields,
            history_field: "messages",
            lead: None,
        }
    }

    fn items(&self, model: &Model, turns: &[RoleTurn]) -> Vec<Value> {
        let message = |role, content: Vec<Value>| json!({"role": role, "content": content});
        let messages = turns.iter().map(|turn| match turn {
            RoleTurn::User(parts) => message("user", parts.iter().map(part).collect()),
            RoleTurn::Assistant(pieces) => {
                message("assistant", pieces.iter().filter_map(|each| piece(model, each)).collect())
            }
            RoleTurn::Results(answers) => {
                // An error result takes only text, so its images follow the results.
                let failed = answers.iter().filter(|answer| answer.is_error);
                let displaced = failed.flat_map(|answer| answer.images.iter().copied().map(image));
                message("user", answers.iter().map(result).chain(displaced).collect())
            }
        });
        messages.collect()
    }

    fn mark_cache(&self, _: &Model, last: &mut Value) {
        if last["role"] == "user" {
            mark_last_block(&mut last["content"]);
        }
    }

    fn events(&self, _: &Model) -> Box<dyn EventReader> {
        Box::new(events::Stream::default())
    }
}

/// Returns the beta that the fields need.
pub(super) fn add_thinking(request: &Request, fields: &mut Value) -> Option<&'static str> {
    let (model, level) = (&request.target.model, request.target.thinking);
    let adaptive = model.compat.force_adaptive_thinking;
    let budget = request.thinking_budget().max(MIN_THINKING_BUDGET);
    if level == ThinkingLevel::Off || !adaptive && budget >= request.output_limit {
        fields["thinking"] = json!({"type": "disabled"});
        return None;
    }
    if !adaptive {
        fields["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        return Some("interleaved-thinking-2025-05-14");
    }
    fields["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    fields["output_config"] = json!({"effort": request.effort_from_low()});
    model.compat.supports_mid_convo_effort.then(|| {
        // These models bind reasoning to its prefix, and would refuse it after a compaction or a new prompt.
        fields["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        "thinking-binding-controls-2026-08-01"
    })
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.mime_type, "data": image.data}})
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(words) => text(words),
        Part::Image(picture) => image(picture),
    }
}

fn piece(model: &Model, piece: &Piece) -> Option<Value> {
    match piece {
        Piece::Text { text: words, .. } => Some(text(words)),
        Piece::Thinking { signature, redacted: true, .. } => {
            Some(json!({"type": "redacted_thinking", "data": (*signature)?}))
        }
        Piece::Thinking { text, signature, .. } => {
            let signature = signature.filter(|signature| !signature.is_empty());
            let signature = signature.or(model.compat.allow_empty_signature.then_some(""))?;
            Some(json!({"type": "thinking", "thinking": text, "signature": signature}))
        }
        Piece::Call { id, name, arguments, .. } => {
            Some(json!({"type": "tool_use", "id": id, "name": name, "input": arguments}))
        }
    }
}

fn result(answer: &CallResult) -> Value {
    let content = if answer.images.is_empty() || answer.is_error {
        json!(answer.text)
    } else {
        [text(&answer.text)].into_iter().chain(answer.images.iter().copied().map(image)).collect()
    };
    json!({"type": "tool_result", "tool_use_id": answer.id, "content": content, "is_error": answer.is_error})
}
