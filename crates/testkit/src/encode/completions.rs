//! Chat Completions streams, and OpenAI's errors.

use serde_json::{Value, json};

use super::{data_event, pieces};
use crate::reply::{Turn, Usage};

pub(super) fn stream(turn: &Turn, model: &str, serial: u32) -> Vec<Vec<u8>> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    let thinking = turn.thinking.as_deref().unwrap_or_default();
    deltas.extend(pieces(thinking, turn.chunk).iter().map(|piece| json!({"reasoning_content": piece})));
    deltas.extend(pieces(&turn.text, turn.chunk).iter().map(|piece| json!({"content": piece})));
    for (index, call) in turn.calls.iter().enumerate() {
        let id = if model.starts_with("mistral") {
            format!("{serial:06}{index:03}")
        } else {
            format!("call_{serial}_{index}")
        };
        let function = json!({"name": call.name, "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
        for piece in pieces(&call.arguments, turn.chunk) {
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
        }
    }

    let finish = match turn {
        Turn { truncated: true, .. } => "length",
        Turn { calls, .. } if calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    let Usage { input, cached, output } = turn.usage;
    let usage = json!({
        "prompt_tokens": input + cached,
        "completion_tokens": output,
        "total_tokens": input + cached + output,
        "prompt_tokens_details": {"cached_tokens": cached},
    });
    let id = format!("chatcmpl-{serial}");
    let chunk = |choices: Value, usage: Value| {
        data_event(
            &json!({"id": id, "object": "chat.completion.chunk", "model": model, "choices": choices, "usage": usage}),
        )
    };
    let choice = |delta: &Value, finish: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), Value::Null)
    };
    let ending = [choice(&json!({}), Some(finish)), chunk(json!([]), usage), b"data: [DONE]\n\n".to_vec()];
    deltas.iter().map(|delta| choice(delta, None)).chain(ending).collect()
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("requests", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}
