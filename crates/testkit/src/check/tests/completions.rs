//! The rules of Chat Completions, and through it the rules that all wires share.

use serde_json::Value::Null;
use serde_json::json;

use super::Sample;
use crate::Wire;

pub(super) fn sample() -> Sample {
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": "{}"}});
    let image = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}});
    let body = json!({
        "stream": true,
        "max_tokens": 100,
        "tools": [{"type": "function", "function": {"name": "read", "parameters": {"type": "object"}}}],
        "messages": [
            {"role": "system", "content": "be brief"},
            {"role": "user", "content": "go"},
            {"role": "assistant", "content": "on it", "tool_calls": [call("call00001"), call("call00002")]},
            {"role": "tool", "tool_call_id": "call00001", "content": "one"},
            {"role": "tool", "tool_call_id": "call00002", "content": "two"},
            {"role": "user", "content": [{"type": "text", "text": "next"}, image]},
        ],
    });
    Sample { wire: Wire::Completions, model: "m", headers: json!({}), body }
}

#[test]
fn each_broken_rule_is_refused() {
    let sample = sample();
    let tool = sample.at("/tools/0");
    let says = |role: &str| json!({"role": role, "content": "x"});
    sample.refuses_each([
        ("/body/stream", Null, "only streams"),
        ("/body/messages", json!([]), "`messages` is missing or empty"),
        ("/body/tools", json!([]), "`tools` is missing or empty"),
        ("/body/tools", json!([tool, tool]), "declared twice"),
        ("/body/tools/0/function/name", json!("a.b"), "must match"),
        ("/body/tools/0/function/name", json!("1a"), "must start with"),
        ("/body/tools/0/function/name", json!("a".repeat(65)), "longer than 64"),
        ("/body/tools/0/function/parameters/type", json!("array"), "type `object`"),
        ("/body/tools/0/function/parameters/anyOf", json!([]), "`anyOf` at its root"),
        ("/body/tools/0/function/parameters/oneOf", json!([]), "`oneOf` at its root"),
        ("/body/tools/0/function/parameters/allOf", json!([]), "`allOf` at its root"),
        ("/body/messages/1", says("system"), "first, and only once"),
        ("/body/messages/5", says("developer"), "first, and only once"),
        ("/body/messages/1/content", json!(" \n"), "user text is blank"),
        ("/body/messages/1/content", json!([]), "`content` is missing or empty"),
        ("/body/messages/2", json!({"role": "assistant", "content": ""}), "neither text nor calls"),
        ("/body/messages/2/tool_calls", json!([]), "`tool_calls` is missing or empty"),
        ("/body/messages/2/tool_calls/0/function/arguments", json!("{\"a\":"), "not JSON"),
        ("/body/messages/2/tool_calls/0/function/name", json!(""), "tool name"),
        ("/body/messages/2/tool_calls/0/id", json!("a|b"), "must match"),
        ("/body/messages/2/tool_calls/0/id", json!("a".repeat(41)), "longer than 40"),
        ("/body/messages/2/tool_calls/1/id", json!("call00001"), "used twice"),
        ("/body/messages/2", Null, "answers no open call"),
        ("/body/messages/4/tool_call_id", json!("call00001"), "answers no open call"),
        ("/body/messages/4", Null, "not directly followed"),
        ("/body/messages/4", says("assistant"), "not directly followed"),
        ("/body/messages", json!([sample.at("/messages/1"), sample.at("/messages/2")]), "not directly followed"),
        ("/body/messages/3/content", json!("\r\n"), "is blank"),
        ("/body/messages/3/content", sample.at("/messages/5/content"), "only text"),
        ("/body/messages/5/content/1/image_url/url", json!("AA=="), "data URL"),
    ]);
}

#[test]
fn calls_need_no_text_beside_them() {
    sample().accepts(&[("/body/messages/2/content", Null)]);
    sample().accepts(&[("/body/messages/2/content", json!(""))]);
}

#[test]
fn mistral_wants_short_ids_and_max_tokens() {
    let sample = Sample { model: "mistral-medium", ..sample() };
    sample.accepts(&[]);
    sample.refuses_each([
        ("/body/messages/2/tool_calls/0/id", json!("call_0001"), "9 letters and digits"),
        ("/body/messages/2/tool_calls/0/id", json!("call000001"), "9 letters and digits"),
        ("/body/max_tokens", Null, "needs `max_tokens`"),
        ("/body/max_completion_tokens", json!(100), "does not know"),
    ]);
}

#[test]
fn deepseek_wants_reasoning_on_every_assistant_message() {
    let sample = Sample { model: "deepseek-v4", ..sample() };
    sample.refuses(&[], "reasoning_content");
    sample.accepts(&[("/body/messages/2/reasoning_content", json!(""))]);
}
