//! Anthropic Messages streams and errors.

use serde_json::{Value, json};

use super::{named_event, pieces};
use crate::issued::Issued;
use crate::reply::{Turn, Usage};

pub(super) fn stream(turn: &Turn, model: &str, serial: u32, issued: &mut Issued) -> Vec<Vec<u8>> {
    let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        pieces(text, turn.chunk).iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let (signature, data) = (format!("signature_{serial}"), format!("redacted_{serial}"));
    let mut blocks = Vec::new();
    let mut reasoning = Vec::new();
    if let Some(thinking) = &turn.thinking {
        let mut deltas = deltas("thinking_delta", "thinking", thinking);
        deltas.push(json!({"type": "signature_delta", "signature": signature}));
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
        reasoning.push(json!({"type": "thinking", "thinking": thinking, "signature": signature}));
    }
    if turn.redacted {
        let block = json!({"type": "redacted_thinking", "data": data});
        blocks.push((block.clone(), Vec::new()));
        reasoning.push(block);
    }
    // Each token vouches for all of the message's reasoning, so dropping or reordering a block shows.
    for token in reasoning.iter().filter_map(|block| block["signature"].as_str().or(block["data"].as_str())) {
        issued.bind(token, json!(reasoning));
    }
    if !turn.text.is_empty() {
        blocks.push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", &turn.text)));
    }
    for (index, call) in turn.calls.iter().enumerate() {
        let block =
            json!({"type": "tool_use", "id": format!("toolu_{serial}_{index}"), "name": call.name, "input": {}});
        blocks.push((block, deltas("input_json_delta", "partial_json", &call.arguments)));
    }

    let Usage { input, cached, output } = turn.usage;
    let message = json!({
        "id": format!("msg_{serial}"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "stop_reason": null,
        "usage": {
            "input_tokens": input,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        },
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = match turn {
        Turn { truncated: true, .. } => "max_tokens",
        Turn { calls, .. } if calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    let usage = json!({"input_tokens": null, "output_tokens": output});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(named_event).collect()
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_0"})
}
