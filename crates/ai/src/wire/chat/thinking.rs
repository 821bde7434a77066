//! The many ways in which Chat Completions servers are told how hard to think.

use serde_json::{Map, Value, json};

use crate::compat::ThinkingFormat;
use crate::model::ThinkingLevel;
use crate::wire::Request;

pub(super) fn add(request: &Request, fields: &mut Value) {
    let (model, level) = (&request.target.model, request.target.thinking);
    let (compat, on, effort) = (&model.compat, level != ThinkingLevel::Off, model.effort(level));
    let toggle = json!({"type": if on { "enabled" } else { "disabled" }});
    // The switch, and whether the format takes an effort beside it.
    let (switch, takes_effort) = match compat.thinking_format {
        ThinkingFormat::Openai => (None, true),
        ThinkingFormat::Openrouter => (Some(("reasoning", json!({"effort": effort.unwrap_or("none")}))), false),
        ThinkingFormat::Zai if on => (Some(("thinking", json!({"type": "enabled", "clear_thinking": false}))), true),
        ThinkingFormat::Deepseek | ThinkingFormat::Zai => (Some(("thinking", toggle)), on),
        ThinkingFormat::Together => (Some(("reasoning", json!({"enabled": on}))), on),
        ThinkingFormat::Qwen => (Some(("enable_thinking", on.into())), on),
        ThinkingFormat::QwenChatTemplate => {
            (Some(("chat_template_kwargs", json!({"enable_thinking": on, "preserve_thinking": true}))), false)
        }
        ThinkingFormat::ChatTemplate => {
            (Some(("chat_template_kwargs", fill(&compat.chat_template_kwargs, request))), false)
        }
        ThinkingFormat::Baseten => (Some(("chat_template_args", fill(&compat.chat_template_args, request))), true),
        ThinkingFormat::StringThinking => (Some(("thinking", effort.unwrap_or("none").into())), false),
    };
    if let Some((name, value)) = switch {
        fields[name] = value;
    }
    if let Some(effort) = effort.filter(|_| takes_effort && compat.supports_reasoning_effort) {
        fields["reasoning_effort"] = effort.into();
    }
    let vllm_field = compat.supports_thinking_token_budget.then_some("thinking_token_budget");
    if let Some(name) = compat.thinking_token_budget_field.as_deref().or(vllm_field).filter(|_| on) {
        fields[name] = request.thinking_budget().into();
    }
}

/// Fills in each `{"$var": …}` of a chat template's arguments. One that has no value at this level is left out.
fn fill(template: &Map<String, Value>, request: &Request) -> Value {
    let level = request.target.thinking;
    let on = level != ThinkingLevel::Off;
    let filled = template.iter().filter_map(|(name, value)| {
        let value = match value["$var"].as_str() {
            Some(_) if !on && value["omitWhenOff"] == true => return None,
            Some("thinking.enabled") => on.into(),
            Some("thinking.effort") => request.target.model.effort(level)?.into(),
            Some("thinking.budget") => on.then(|| request.thinking_budget())?.into(),
            _ => value.clone(),
        };
        Some((name.clone(), value))
    });
    Value::Object(filled.collect())
}
