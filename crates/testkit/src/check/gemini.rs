//! What Gemini refuses.

use serde_json::Value;

use super::conversation::Conversation;
use super::{Verdict, filled, list, string};
use crate::issued::Issued;
use crate::wire::signs_calls;

/// Stands in for a signature on calls that another model made.
const SKIP_VALIDATION: &str = "skip_thought_signature_validator";

pub(super) fn model(path: &str) -> Verdict<&str> {
    let model = path.split_once("/models/").and_then(|(_, rest)| rest.rsplit_once(':'));
    model.map(|(model, _)| model).ok_or_else(|| "the path names no model".into())
}

pub(super) fn read(body: &Value, contents: &[Value], model: &str, issued: &Issued) -> Verdict<Conversation> {
    thinking(&body["generationConfig"]["thinkingConfig"])?;
    let mut conversation = Conversation::default();
    for tool in list(body, "tools")? {
        for function in filled(tool, "functionDeclarations")? {
            let schema = function.get("parametersJsonSchema").unwrap_or(&function["parameters"]);
            conversation.tool(string(function, "name")?, schema)?;
        }
    }
    if let Some(instruction) = body.get("systemInstruction") {
        for part in filled(instruction, "parts")? {
            conversation.system(string(part, "text")?)?;
        }
    }
    for content in contents {
        let parts = filled(content, "parts")?;
        match string(content, "role")? {
            "user" => user_turn(&mut conversation, parts, model)?,
            "model" => model_turn(&mut conversation, parts, model, issued)?,
            role => return Err(format!("unknown role {role:?}")),
        }
    }
    Ok(conversation)
}

fn thinking(config: &Value) -> Verdict {
    if let Some(budget) = config.get("thinkingBudget") {
        require!(config.get("thinkingLevel").is_none(), "`thinkingBudget` and `thinkingLevel` exclude each other");
        require!(matches!(budget.as_i64(), Some(-1..=32768)), "`thinkingBudget` must be from -1 to 32768");
    }
    Ok(())
}

fn user_turn(conversation: &mut Conversation, parts: &[Value], model: &str) -> Verdict {
    for part in parts {
        if let Some(result) = part.get("functionResponse") {
            let name = string(result, "name")?;
            let response = &result["response"];
            let text = string(response, if response.get("error").is_some() { "error" } else { "output" })?;
            let images = list(result, "parts")?.len();
            require!(images == 0 || signs_calls(model), "a function response holds images only from Gemini 3");
            conversation.result(result["id"].as_str().unwrap_or(name), &[text], images)?;
        } else if let Some(image) = part.get("inlineData") {
            string(image, "mimeType")?;
            string(image, "data")?;
            conversation.user_image()?;
        } else {
            conversation.user(string(part, "text")?)?;
        }
    }
    conversation.all_answered()
}

fn model_turn(conversation: &mut Conversation, parts: &[Value], model: &str, issued: &Issued) -> Verdict {
    conversation.all_answered()?;
    let first_call = parts.iter().position(|part| part.get("functionCall").is_some());
    for (index, part) in parts.iter().enumerate() {
        let is_first_call = first_call == Some(index);
        let signature = part["thoughtSignature"].as_str();
        match signature {
            Some(SKIP_VALIDATION) => require!(is_first_call, "{SKIP_VALIDATION} belongs on a message's first call"),
            // A signature is bound to the name of the call that carried it, or to null if text did.
            Some(signature) => issued.verify(signature, &part["functionCall"]["name"])?,
            None => require!(!(is_first_call && signs_calls(model)), "the first call lacks a `thoughtSignature`"),
        }
        if let Some(call) = part.get("functionCall") {
            require!(call.get("args").is_none_or(Value::is_object), "a call's `args` must be an object");
            match call["id"].as_str() {
                Some(id) => conversation.call(id, 64, string(call, "name")?)?,
                None => conversation.call_without_id(string(call, "name")?)?,
            }
        } else {
            let text = string(part, "text")?;
            require!(!text.is_empty() || signature.is_some(), "an unsigned text part is empty");
            if part["thought"] != true {
                conversation.assistant(text);
            }
        }
    }
    Ok(())
}
