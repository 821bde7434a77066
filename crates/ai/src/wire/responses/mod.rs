//! Requests to OpenAI Responses. Nothing is stored on the server, so each one carries the whole history.

mod events;

use serde_json::{Value, json};

use crate::account::Account;
use crate::compat::PromptCacheKeyMode;
use crate::model::{Model, ThinkingLevel};
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};
use crate::wire::{Envelope, EventReader, Request, Wire, data_url};

const MIN_OUTPUT_TOKENS: u64 = 16;
const MAX_ID_LENGTH: usize = 64;

pub(super) struct Responses;

impl Wire for Responses {
    fn envelope(&self, request: &Request) -> Envelope {
        let (model, level) = (&request.target.model, request.target.thinking);
        let mut fields = json!({"model": request.model_name(), "stream": true, "store": false});
        let is_on_plan = request.target.credentials.account == Account::ChatGpt;
        if model.compat.supports_max_output_tokens && !is_on_plan {
            fields["max_output_tokens"] = request.output_limit.max(MIN_OUTPUT_TOKENS).into();
        }
        if model.compat.prompt_cache_key_mode != PromptCacheKeyMode::Disabled {
            fields["prompt_cache_key"] = request.cache_key.into();
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({"type": "function", "name": tool.name, "description": tool.description,
                       "parameters": tool.parameters, "strict": false})
            });
            fields["tools"] = tools.collect();
        }
        if model.reasoning {
            fields["include"] = json!(["reasoning.encrypted_content"]);
            fields["reasoning"] = json!({"effort": model.effort(level).unwrap_or("none")});
            if level != ThinkingLevel::Off {
                fields["reasoning"]["summary"] = "auto".into();
            }
        }
        request.add_sampling_params(&mut fields);
        let mut lead =
            (!request.system.is_empty()).then(|| json!({"role": request.system_role(), "content": request.system}));
        if is_on_plan {
            // A ChatGPT plan takes no system item, and takes functions only as an item or in a namespace.
            fields["instructions"] = request.system.into();
            let tools = fields.as_object_mut().and_then(|fields| fields.shift_remove("tools"));
            lead = tools.map(|tools| json!({"type": "additional_tools", "role": "developer", "tools": tools}));
        }
        Envelope {
            path: "/responses".into(),
            key_header: None,
            headers: request.affinity_headers(),
            fields,
            history_field: "input",
            lead,
        }
    }

    fn items(&self, _: &Model, turns: &[RoleTurn]) -> Vec<Value> {
        let items = turns.iter().flat_map(|turn| match turn {
            RoleTurn::User(parts) => {
                vec![json!({"role": "user", "content": parts.iter().map(part).collect::<Value>()})]
            }
            RoleTurn::Assistant(pieces) => output(pieces),
            RoleTurn::Results(answers) => answers.iter().map(result).collect(),
        });
        items.collect()
    }

    fn events(&self, _: &Model) -> Box<dyn EventReader> {
        Box::new(events::Stream::default())
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(image) => json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"}),
    }
}

fn output(pieces: &[Piece]) -> Vec<Value> {
    // Reasoning is refused without the item that followed it.
    let end = pieces.iter().rposition(|piece| !matches!(piece, Piece::Thinking { .. })).map_or(0, |last| last + 1);
    // In turn, an item's id is refused without the reasoning that led to it.
    let mut lost_reasoning = false;
    let mut items = Vec::new();
    for piece in &pieces[..end] {
        let (mut item, id) = match piece {
            Piece::Thinking { signature, .. } => {
                let item = signature.and_then(|item| serde_json::from_str::<Value>(item).ok());
                // With nothing stored on the server, an item is of use only if it carries its own content.
                let has_content =
                    |item: &Value| item["encrypted_content"].is_string() || item["content"].get(0).is_some();
                let item = item.filter(has_content);
                lost_reasoning |= item.is_none();
                items.extend(item);
                continue;
            }
            Piece::Text { text, signature } => {
                let origin: Value = signature.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
                let mut item = json!({"type": "message", "role": "assistant", "status": "completed",
                                      "content": [{"type": "output_text", "text": text, "annotations": []}]});
                if origin["phase"].is_string() {
                    item["phase"] = origin["phase"].clone();
                }
                (item, origin["id"].as_str().map(String::from))
            }
            Piece::Call { id, name, arguments, namespace, signature } => {
                let mut item = json!({"type": "function_call", "call_id": id, "name": name,
                                      "arguments": json!(arguments).to_string(), "status": "completed"});
                if let Some(namespace) = *namespace {
                    item["namespace"] = namespace.into();
                }
                (item, signature.filter(|id| id.starts_with("fc_")).map(String::from))
            }
        };
        if let Some(id) = id.filter(|id| !lost_reasoning && id.len() <= MAX_ID_LENGTH) {
            item["id"] = id.into();
        }
        items.push(item);
    }
    items
}

fn result(answer: &CallResult) -> Value {
    let output = if answer.images.is_empty() {
        json!(answer.text)
    } else {
        let images = answer.images.iter().map(|image| Part::Image(image));
        [Part::Text(&answer.text)].into_iter().chain(images).map(|each| part(&each)).collect()
    };
    json!({"type": "function_call_output", "call_id": answer.id, "output": output})
}
