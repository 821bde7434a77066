//! Streams from servers that bend their wire.

use std::collections::HashSet;

use pirs_ai::FailureKind::*;
use pirs_ai::{AssistantMessage, Block, StopReason};
use serde_json::{Value, json};
use testkit::{Reply, Wire};

use crate::decoding::{calls, decode, decode_events};

fn chat(deltas: impl IntoIterator<Item = Value>) -> AssistantMessage {
    let mut events: Vec<_> = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    events.push(json!({"choices": [{"finish_reason": "stop"}]}));
    decode_events(Wire::Completions, &events)
}

/// Each fragment is `[index, id, name, arguments]`.
fn chat_calls(fragments: &Value) -> AssistantMessage {
    chat(fragments.as_array().unwrap().iter().map(|each| {
        json!({"tool_calls": [{"index": each[0], "id": each[1], "function": {"name": each[2], "arguments": each[3]}}]})
    }))
}

#[test]
fn chat_calls_are_joined_whatever_happens_to_their_indexes_and_ids() {
    let (a, b, open) = (r#"{"n":1}"#, r#"{"n":2}"#, r#"{"n":"#);
    for fragments in [
        json!([[null, "x", "f", open], [null, "y", "f", open], [null, "x", null, "1}"], [null, "y", null, "2}"]]),
        json!([[0, null, "f", open], [1, null, "f", open], [0, null, null, "1}"], [1, null, null, "2}"]]),
        json!([[0, "x", "f", open], [0, "changed", null, "1}"], [1, "y", "f", b]]),
        json!([[0, "x", "f", a], [0, "y", "f", b]]),
        json!([[0, "x", "f", a], [1, "x", "f", b]]),
        json!([[null, null, "f", a], [null, null, "f", open], [null, null, null, "2}"]]),
        json!([[0, null, null, open], [0, "late", "f", "1}"], [1, "y", "f", null], [1, "", "", {"n": 2}]]),
    ] {
        let message = chat_calls(&fragments);
        assert_eq!(calls(&message), json!([["f", {"n": 1}], ["f", {"n": 2}]]), "{fragments}");
        let ids: HashSet<_> = message.tool_calls().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
        assert_eq!((ids.len(), message.stop_reason), (2, StopReason::ToolUse), "{fragments}");
    }
}

#[test]
fn chat_arguments_with_two_possible_owners_fail_the_reply() {
    let fragments = json!([[null, "x", "f", ""], [null, "y", "f", ""], [null, null, null, "{}"]]);
    assert_eq!(chat_calls(&fragments).error_kind, Some(Transient));
}

#[test]
fn responses_calls_need_no_output_index_but_must_not_be_ambiguous() {
    let item =
        |id, arguments| json!({"type": "function_call", "id": id, "call_id": id, "name": "f", "arguments": arguments});
    let (a, b) = (r#"{"n":1}"#, r#"{"n":2}"#);
    let added = |id| json!({"type": "response.output_item.added", "item": item(id, "")});
    let done = |id, arguments| json!({"type": "response.output_item.done", "item": item(id, arguments)});
    let delta = |id, delta| json!({"type": "response.function_call_arguments.delta", "item_id": id, "delta": delta});
    let whole = json!({"type": "response.function_call_arguments.done", "arguments": a});
    let completed = |output| json!({"type": "response.completed", "response": {"output": output}});
    let (text, end) = (json!({"type": "response.output_text.delta", "delta": "hi"}), completed(json!([])));
    for events in [
        vec![added("x"), added("y"), delta("y", b), delta("x", a), end.clone()],
        vec![added("x"), added("y"), delta("", a), whole, done("x", a), done("y", b), end.clone()],
        vec![text, completed(json!([item("x", a), item("y", b)]))],
    ] {
        let message = decode_events(Wire::Responses, &events);
        assert_eq!((calls(&message), message.error_kind), (json!([["f", {"n": 1}], ["f", {"n": 2}]]), None));
    }
    let message = decode_events(Wire::Responses, &[added("x"), added("y"), delta("", a), end]);
    assert_eq!(message.error_kind, Some(Transient));
}

#[test]
fn what_is_unknown_or_empty_is_skipped() {
    let noise = [
        ": ping\n\nid:7\nretry: 5\n\ndata:\n\ndata: keep-alive\n\ndata: {}",
        r#"data: {"type":"future","delta":"x","index":"first","error":null}"#,
        r#"data: {"type":"content_block_delta","index":0,"delta":{"type":"future_delta","text":"x"}}"#,
        r#"data: {"type":"response.output_item.added","output_index":9,"item":{"type":"future"}}"#,
        r#"data: {"choices":[{"index":0}],"candidates":[{"content":{"parts":[{"future":{}}]}}]}"#,
        r#"data: {"choices":[{"delta":{"content":[{"type":"future"}],"tool_calls":[{"function":{"arguments":null}}]}}]}"#,
    ];
    for wire in Wire::ALL {
        let noise = (noise.join("\n\n") + "\n\n").into_bytes();
        let events = Reply::text("hello").chunk(2).encode(wire);
        let decoded = decode(wire, events.iter().flat_map(|event| [&noise, event]));
        assert_eq!((&*decoded.message.text(), decoded.message.stop_reason), ("hello", StopReason::Stop), "{wire:?}");
        assert_eq!(decoded.streamed[&0], "hello");
    }
}

#[test]
fn reasoning_is_found_in_every_place_that_chat_servers_put_it() {
    let content = |text| json!({"content": text});
    for deltas in [
        vec![json!({"reasoning_content": "hm", "reasoning": "hm"}), content("ok")],
        vec![json!({"reasoning_content": "", "reasoning": "hm"}), content("ok")],
        vec![json!({"reasoning_text": "hm"}), content("ok")],
        vec![json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]}), content("ok")],
        ["\n<th", "ink>h", "m</thi", "nk>\n", "\nok"].map(content).into(),
    ] {
        let message = chat(deltas);
        assert!(matches!(&message.content[0], Block::Thinking { text, .. } if text == "hm"), "{message:?}");
        assert_eq!(message.text(), "ok");
    }
}

#[test]
fn endings_and_errors_inside_a_stream_are_classed() {
    let anthropic = |reason| json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    let chat = |reason| json!({"choices": [{"finish_reason": reason}]});
    let gemini = |reason| json!({"candidates": [{"finishReason": reason}]});
    let incomplete =
        |reason| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "boom"}}});
    let relayed = json!({"choices": [{"finish_reason": "stop", "native_finish_reason": "MALFORMED_RESPONSE"}]});
    let explained = json!({"candidates": [{"finishReason": "MODEL_ARMOR", "finishMessage": "boom"}]});
    let typed = |kind| json!({"type": "error", "error": {"type": kind, "message": "boom"}});
    for (wire, event, kind, words) in [
        (Wire::Anthropic, typed("overloaded_error"), Transient, "boom"),
        (Wire::Anthropic, typed("rate_limit_error"), Throttle, "boom"),
        (Wire::Anthropic, typed("invalid_request_error"), Refused, "boom"),
        (Wire::Anthropic, typed("billing_error"), Quota, "boom"),
        (Wire::Anthropic, typed("permission_error"), Auth, "boom"),
        (Wire::Anthropic, json!({"type": "error", "message": "boom"}), Transient, "boom"),
        (Wire::Anthropic, anthropic("refusal"), Refused, "declined"),
        (Wire::Anthropic, anthropic("sensitive"), Refused, "declined"),
        (Wire::Anthropic, anthropic("schema_enforcement_failed"), Transient, "schema_enforcement_failed"),
        (Wire::Responses, json!({"type": "error", "code": "rate_limit_exceeded", "message": "boom"}), Throttle, "boom"),
        (Wire::Responses, failed("server_error"), Transient, "boom"),
        (Wire::Responses, json!({"type": "response.failed", "response": {"error": null}}), Transient, "no cause"),
        (Wire::Responses, failed("bio_policy"), Refused, "declined"),
        (Wire::Responses, failed("misalignment_policy_violation"), Refused, "declined"),
        (Wire::Responses, failed("data_residency_mismatch"), Refused, "boom"),
        (Wire::Responses, incomplete("content_filter"), Refused, "declined"),
        (Wire::Responses, incomplete("max_output_tokens"), Overflow, "no room"),
        (Wire::Completions, json!({"error": {"message": "boom", "code": 402}}), Quota, "402: boom"),
        (Wire::Completions, chat("content_filter"), Refused, "declined"),
        (Wire::Completions, chat("network_error"), Transient, "network_error"),
        (Wire::Completions, relayed, Transient, "garbled"),
        (Wire::Completions, chat("length"), Overflow, "no room"),
        (Wire::Gemini, json!([{"error": {"message": "boom", "code": 429}}]), Throttle, "429: boom"),
        (Wire::Gemini, json!({"promptFeedback": {"blockReason": "SAFETY"}}), Refused, "SAFETY"),
        (Wire::Gemini, gemini("RECITATION"), Refused, "RECITATION"),
        (Wire::Gemini, gemini("MALFORMED_FUNCTION_CALL"), Transient, "garbled"),
        (Wire::Gemini, gemini("UNEXPECTED_TOOL_CALL"), Transient, "garbled"),
        (Wire::Gemini, gemini("MISSING_THOUGHT_SIGNATURE"), StaleReasoning, "signature"),
        (Wire::Gemini, explained, Refused, "MODEL_ARMOR: boom"),
        (Wire::Gemini, json!({"promptFeedback": {"blockReason": "BLOCKED_REASON_UNSPECIFIED"}}), Transient, "closed"),
        (Wire::Gemini, gemini("MAX_TOKENS"), Overflow, "no room"),
    ] {
        let message = decode_events(wire, std::slice::from_ref(&event));
        assert_eq!(message.error_kind, Some(kind), "{event}");
        assert!(message.error_message.unwrap().contains(words), "{event}");
    }
}

#[test]
fn chat_usage_is_read_in_every_form() {
    let stop = json!([{"finish_reason": "stop"}]);
    for event in [
        json!({"choices": stop, "usage": {"prompt_tokens": 10, "completion_tokens": 5, "prompt_cache_hit_tokens": 4}}),
        json!({"choices": [{"finish_reason": "stop", "usage": {"prompt_tokens": 10, "completion_tokens": 5, "cached_tokens": 4}}]}),
        json!({"choices": stop, "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 15, "cached_tokens": 4}}),
    ] {
        let usage = decode_events(Wire::Completions, &[event]).usage;
        assert_eq!((usage.input, usage.cache_read, usage.output), (6, 4, 5));
    }
}

#[test]
fn a_gateways_bill_counts_on_both_of_its_wires() {
    for (usage, total) in [
        (json!({"cost": 0.25}), 0.25),
        (json!({"cost": 0.25, "is_byok": false, "cost_details": {"upstream_inference_cost": 0.25}}), 0.25),
        (json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 5}}), 5.25),
    ] {
        for wire in [Wire::Completions, Wire::Anthropic] {
            assert_eq!(
                decode_events(wire, &[json!({"type": "message_delta", "usage": usage})]).usage.cost.total,
                total
            );
        }
    }
}

#[test]
fn blank_text_before_inline_thinking_counts_the_same_however_it_arrives() {
    for (lead, thinks) in [(20, true), (100, false)] {
        let text = " ".repeat(lead) + "<think>a</think>b";
        let by_letter = chat(text.chars().map(|letter| json!({"content": letter})));
        assert_eq!(by_letter.content, chat([json!({"content": text})]).content);
        assert_eq!(by_letter.text() == "b", thinks);
    }
}

/// Each fragment here looks like the start of a call that follows a finished one.
#[test]
fn a_huge_call_that_repeats_its_name_is_decoded_in_one_pass() {
    let (piece, count) = (format!(r#"{{\"{}}}"#, "a".repeat(200)), 20_000);
    let pieces = [r#"{"n":""#].into_iter().chain(std::iter::repeat_n(piece.as_str(), count)).chain([r#""}"#]);
    let message = chat_calls(&pieces.map(|piece| json!([0, "x", "f", piece])).collect());
    assert!(calls(&message) == json!([["f", {"n": piece.replace('\\', "").repeat(count)}]]));
}

#[test]
fn one_event_with_a_flood_of_calls_is_given_up_at_the_limit() {
    let flood = |call: fn(usize) -> Value| Value::from_iter((0..5000).map(call));
    let fragments = flood(|index| json!({"index": index, "function": {"name": "f"}}));
    let parts = flood(|_| json!({"functionCall": {"name": "f"}}));
    let items = flood(|index| json!({"type": "function_call", "id": index.to_string(), "name": "f"}));
    for (wire, event) in [
        (Wire::Completions, json!({"choices": [{"delta": {"tool_calls": fragments}}]})),
        (Wire::Gemini, json!({"candidates": [{"content": {"parts": parts}}]})),
        (Wire::Responses, json!({"type": "response.completed", "response": {"output": items}})),
    ] {
        let message = decode_events(wire, &[event]);
        assert_eq!((message.error_kind, message.content.len()), (Some(Refused), 4097), "{wire:?}");
    }
}
