//! Requests to Gemini.

mod events;

use serde_json::{Value, json};

use crate::compat::ThinkingConfig;
use crate::message::Image;
use crate::model::{Model, ThinkingLevel};
use crate::repair::history::{CallResult, Part, Piece, RoleTurn};
use crate::wire::{Envelope, EventReader, Request, Wire};

/// Google's stand-in for the signature of a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";
/// The most that every model with a budget accepts.
const MAX_THINKING_BUDGET: u64 = 24_576;
/// Pro models cannot think less than this.
const MIN_PRO_THINKING_BUDGET: u64 = 128;
/// Lite models think this much, or not at all.
const MIN_LITE_THINKING_BUDGET: u64 = 512;

pub(super) struct Gemini;

impl Wire for Gemini {
    fn envelope(&self, request: &Request) -> Envelope {
        let model = &request.target.model;
        let mut fields = json!({"generationConfig": {"maxOutputTokens": request.output_limit}});
        if model.reasoning {
            fields["generationConfig"]["thinkingConfig"] = thinking(request);
        }
        if !request.system.is_empty() {
            fields["systemInstruction"] = json!({"parts": [{"text": request.system}]});
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let mut schema = tool.parameters.clone();
                write_constants_as_enums(&mut schema);
                json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema})
            });
            fields["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
        }
        // Google's own list gives each name with its collection.
        let name = model.id.strip_prefix("models/").unwrap_or(&model.id);
        Envelope {
            path: format!("/models/{name}:streamGenerateContent?alt=sse"),
            key_header: Some("x-goog-api-key"),
            headers: Vec::new(),
            fields,
            history_field: "contents",
            lead: None,
        }
    }

    fn items(&self, model: &Model, turns: &[RoleTurn]) -> Vec<Value> {
        let is_modern = model.compat.requires_tool_call_id;
        let mut contents = Vec::new();
        let mut add = |role, parts: Vec<Value>| {
            contents.extend((!parts.is_empty()).then(|| json!({"role": role, "parts": parts})));
        };
        for turn in turns {
            match turn {
                RoleTurn::User(parts) => add("user", parts.iter().map(part).collect()),
                RoleTurn::Assistant(pieces) => add("model", output(pieces, is_modern)),
                RoleTurn::Results(answers) => {
                    add("user", answers.iter().map(|answer| result(answer, is_modern)).collect());
                    if !is_modern {
                        add("user", answers.iter().flat_map(|answer| &answer.images).copied().map(image).collect());
                    }
                }
            }
        }
        contents
    }

    fn events(&self, _: &Model) -> Box<dyn EventReader> {
        Box::new(events::Stream)
    }
}

fn thinking(request: &Request) -> Value {
    let (model, level) = (&request.target.model, request.target.thinking);
    let mut config = json!({"includeThoughts": level != ThinkingLevel::Off});
    match model.compat.thinking_config {
        // These cannot stop thinking.
        ThinkingConfig::Level => config["thinkingLevel"] = model.effort(level).unwrap_or("low").to_uppercase().into(),
        ThinkingConfig::Budget => {
            let budget = request.thinking_budget();
            let least = match &model.id {
                id if id.contains("-pro") => MIN_PRO_THINKING_BUDGET,
                id if id.contains("-lite") && budget > 0 => MIN_LITE_THINKING_BUDGET,
                _ => 0,
            };
            config["thinkingBudget"] = budget.clamp(least, MAX_THINKING_BUDGET).into();
        }
    }
    config
}

/// Gemini ignores `const`, which is how TypeBox writes each of an extension's choices.
fn write_constants_as_enums(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(write_constants_as_enums),
        Value::Object(fields) => {
            if let Some(only @ (Value::String(_) | Value::Number(_))) = fields.get("const") {
                fields.insert("enum".into(), json!([only]));
                fields.shift_remove("const");
            }
            fields.values_mut().for_each(write_constants_as_enums);
        }
        _ => {}
    }
}

fn image(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.mime_type, "data": image.data}})
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::Image(picture) => image(picture),
    }
}

fn output(pieces: &[Piece], is_modern: bool) -> Vec<Value> {
    // Only a message's first call is signed.
    let mut stand_in = is_modern.then_some(FOREIGN_SIGNATURE);
    let parts = pieces.iter().map(|piece| {
        let (mut part, signature) = match piece {
            Piece::Text { text, signature } => (json!({"text": text}), *signature),
            Piece::Thinking { text, signature, .. } => (json!({"text": text, "thought": true}), *signature),
            Piece::Call { id, name, arguments, signature, .. } => {
                let mut call = json!({"name": name, "args": arguments});
                if is_modern {
                    call["id"] = id.as_str().into();
                }
                (json!({"functionCall": call}), signature.or(stand_in.take()))
            }
        };
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature.into();
        }
        part
    });
    parts.collect()
}

fn result(answer: &CallResult, is_modern: bool) -> Value {
    let field = if answer.is_error { "error" } else { "output" };
    let mut response = json!({"name": answer.name, "response": {field: answer.text}});
    if is_modern {
        response["id"] = answer.id.as_str().into();
        if !answer.images.is_empty() {
            response["parts"] = answer.images.iter().copied().map(image).collect();
        }
    }
    json!({"functionResponse": response})
}
