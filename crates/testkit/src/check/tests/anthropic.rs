//! The rules of Anthropic Messages.

use serde_json::Value::Null;
use serde_json::json;

use super::Sample;
use crate::Wire;

pub(super) fn sample() -> Sample {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let marked = |text| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}});
    let binding = json!({"prefix_mismatch_behavior": "drop_block"});
    let body = json!({
        "stream": true,
        "max_tokens": 2048,
        "thinking": {"type": "enabled", "budget_tokens": 1024, "block_binding": binding},
        "system": [marked("be brief")],
        "tools": [{"name": "read", "input_schema": {"type": "object"}}],
        "messages": [
            {"role": "user", "content": [marked("go")]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "hm", "signature": "signature_0"},
                {"type": "redacted_thinking", "data": "redacted_0"},
                {"type": "text", "text": "on it"},
                call("toolu_0_0"),
                call("toolu_0_1"),
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "toolu_0_0", "content": "one", "is_error": true},
                {"type": "tool_result", "tool_use_id": "toolu_0_1", "content": [marked("two"), image]},
                marked("next"),
            ]},
        ],
    });
    let betas = "interleaved-thinking-2025-05-14,thinking-binding-controls-2026-08-01";
    let headers = json!({"anthropic-version": "2023-06-01", "anthropic-beta": betas});
    Sample { wire: Wire::Anthropic, model: "m", headers, body }
}

#[test]
fn each_broken_rule_is_refused() {
    let sample = sample();
    let [thinking, redacted, text] = [0, 1, 2].map(|index| sample.at(&format!("/messages/1/content/{index}")));
    let [one, two, next] = [0, 1, 2].map(|index| sample.at(&format!("/messages/2/content/{index}")));
    let split_results = json!([
        sample.at("/messages/0"),
        sample.at("/messages/1"),
        {"role": "user", "content": [one]},
        {"role": "user", "content": [two]},
    ]);
    sample.refuses_each([
        ("/headers/anthropic-version", Null, "`anthropic-version`"),
        ("/headers/anthropic-beta", json!("interleaved-thinking-2025-05-14"), "needs the beta"),
        ("/body/max_tokens", Null, "`max_tokens` is required"),
        ("/body/thinking/budget_tokens", json!(1023), "`budget_tokens`"),
        ("/body/thinking/budget_tokens", json!(2048), "`budget_tokens`"),
        ("/body/thinking/type", json!("adaptive"), "has no budget"),
        ("/body/thinking", json!({"type": "disabled", "block_binding": {}}), "with disabled thinking"),
        ("/body/temperature", json!(0), "`temperature`"),
        ("/body/tools/0/cache_control", json!({"type": "ephemeral"}), "5 cache markers"),
        ("/body/tools/0/input_schema/oneOf", json!([]), "at its root"),
        ("/body/system/0/text", json!(""), "system text is blank"),
        ("/body/messages/0/content", json!([]), "missing or empty"),
        ("/body/messages/1/content/2/text", json!("\n"), "assistant text is blank"),
        ("/body/messages/1/content/0/signature", json!(""), "unsigned"),
        ("/body/messages/1/content/0/signature", json!("forged"), "not issued"),
        ("/body/messages/1/content/0/thinking", json!("altered"), "was issued for"),
        ("/body/messages/1/content/1", Null, "was issued for"),
        ("/body/messages/1/content", json!([redacted, thinking, text]), "was issued for"),
        ("/body/messages/1/content", json!([text, thinking, redacted]), "was issued for"),
        ("/body/messages/1/content/3/id", json!("a|b"), "must match"),
        ("/body/messages/1/content/3/id", json!("a".repeat(65)), "longer than 64"),
        ("/body/messages/1/content/3/input", json!("{}"), "must be an object"),
        ("/body/messages/1/content/3", Null, "answers no open call"),
        ("/body/messages/2", Null, "not directly followed"),
        ("/body/messages/2/content", json!([next, one, two]), "not directly followed"),
        ("/body/messages", split_results, "not directly followed"),
        ("/body/messages/2/content/1/content/0/text", json!(" "), "result text is blank"),
        ("/body/messages/2/content/1/is_error", json!(true), "only text"),
        ("/body/messages/2/content/1/content/1/source/media_type", json!("image/bmp"), "image type"),
    ]);
}

#[test]
fn reasoning_may_be_stripped_as_a_whole() {
    sample().accepts(&[("/body/messages/1/content/1", Null), ("/body/messages/1/content/0", Null)]);
}

#[test]
fn a_signature_from_a_raw_stream_may_be_replayed() {
    let signature = ("/body/messages/1/content/0/signature", json!("written_by_hand"));
    sample().accepts(&[signature, ("/body/messages/1/content/1", Null)]);
}

#[test]
fn the_history_leaves_out_cache_markers() {
    let history = sample().send(&[]).unwrap().history();
    assert_eq!(history[0], json!({"role": "user", "content": [{"type": "text", "text": "go"}]}));
    assert_eq!(history[2]["content"][1]["content"][0], json!({"type": "text", "text": "two"}));
}
