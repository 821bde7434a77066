//! Gemini streams and errors.

use serde_json::{Value, json};

use super::{data_event, pieces};
use crate::issued::Issued;
use crate::reply::{Turn, Usage};
use crate::wire::signs_calls;

pub(super) fn stream(turn: &Turn, model: &str, serial: u32, issued: &mut Issued) -> Vec<Vec<u8>> {
    let thinking = turn.thinking.as_deref().unwrap_or_default();
    let mut parts: Vec<_> =
        pieces(thinking, turn.chunk).iter().map(|piece| json!({"text": piece, "thought": true})).collect();
    parts.extend(pieces(&turn.text, turn.chunk).iter().map(|piece| json!({"text": piece})));
    if turn.text.is_empty() && turn.calls.is_empty() {
        parts.push(json!({"text": ""}));
    }
    let first_call_or_last_text = parts.len() - usize::from(turn.calls.is_empty());
    for (index, call) in turn.calls.iter().enumerate() {
        let args = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!(call.arguments));
        let mut call = json!({"name": call.name, "args": args});
        if signs_calls(model) {
            call["id"] = json!(format!("call_{serial}_{index}"));
        }
        parts.push(json!({"functionCall": call}));
    }
    if turn.thinking.is_some() || (signs_calls(model) && !turn.calls.is_empty()) {
        // Signatures are bytes on this wire, so this one has to read as base64.
        let signature = format!("signature{serial:07}");
        issued.bind(&signature, json!(turn.calls.first().map(|call| &call.name)));
        parts[first_call_or_last_text]["thoughtSignature"] = json!(signature);
    }

    let mut events: Vec<_> = parts
        .iter()
        .map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}], "modelVersion": model}))
        .collect();
    let Usage { input, cached, output } = turn.usage;
    let thoughts = if turn.thinking.is_some() { output / 2 } else { 0 };
    let last = events.last_mut().expect("a turn has at least one part");
    last["candidates"][0]["finishReason"] = json!(if turn.truncated { "MAX_TOKENS" } else { "STOP" });
    last["usageMetadata"] = json!({
        "promptTokenCount": input + cached,
        "cachedContentTokenCount": cached,
        "candidatesTokenCount": output - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": input + cached + output,
    });
    events.iter().map(data_event).collect()
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let name = match status {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    };
    json!({"error": {"code": status, "message": message, "status": name}})
}
