//! The rules of OpenAI Responses.

use serde_json::Value::Null;
use serde_json::json;

use super::Sample;
use crate::Wire;

pub(super) fn sample() -> Sample {
    let call =
        |id, call_id| json!({"type": "function_call", "id": id, "call_id": call_id, "name": "read", "arguments": "{}"});
    let text = |text| json!({"type": "input_text", "text": text});
    let summary = json!([{"type": "summary_text", "text": "hm"}]);
    let image = json!({"type": "input_image", "image_url": "data:image/png;base64,AA=="});
    let body = json!({
        "stream": true,
        "max_output_tokens": 16,
        "instructions": "be brief",
        "tools": [{"type": "function", "name": "read", "parameters": {"type": "object"}, "strict": false}],
        "input": [
            {"role": "user", "content": "go"},
            {"type": "reasoning", "id": "rs_0", "summary": summary, "encrypted_content": "encrypted_0"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "on it"}]},
            call("fc_0_0", "call_0_0"),
            call("fc_0_1", "call_0_1"),
            {"type": "function_call_output", "call_id": "call_0_0", "output": "one"},
            {"type": "function_call_output", "call_id": "call_0_1", "output": [text("two"), image]},
            {"role": "user", "content": [text("next")]},
        ],
    });
    Sample { wire: Wire::Responses, model: "m", headers: json!({}), body }
}

#[test]
fn each_broken_rule_is_refused() {
    let sample = sample();
    sample.refuses_each([
        ("/body/max_output_tokens", json!(15), "at least 16"),
        ("/body/prompt_cache_key", json!("a".repeat(65)), "longer than 64"),
        ("/body/tools/0/strict", Null, "must state `strict`"),
        ("/body/tools/0/name", json!("python"), "reserved"),
        ("/body/tools/0/parameters/anyOf", json!([]), "at its root"),
        ("/body/input/0/content", json!(""), "user text is blank"),
        ("/body/input/1/encrypted_content", Null, "`encrypted_content` must be"),
        ("/body/input/1/encrypted_content", json!("partial"), "not issued"),
        ("/body/input/1/summary", json!([]), "was issued for"),
        ("/body/input/2", sample.at("/input/0"), "lacks its following item"),
        ("/body/input/1", Null, "lacks its reasoning"),
        ("/body/input/2/content/0/type", json!("input_text"), "cannot hold"),
        ("/body/input/3/id", json!("call_1"), "must start with `fc_`"),
        ("/body/input/3/id", json!(format!("fc_{}", "a".repeat(62))), "longer than 64"),
        ("/body/input/4/id", json!("fc_0_0"), "item id \"fc_0_0\" is used twice"),
        ("/body/input/4/call_id", json!("call_0_0"), "call id \"call_0_0\" is used twice"),
        ("/body/input/3/call_id", json!("a".repeat(65)), "longer than 64"),
        ("/body/input/3/name", json!("python"), "reserved"),
        ("/body/input/3/arguments", json!("{"), "not JSON"),
        ("/body/input/3", Null, "answers no open call"),
        ("/body/input/6", Null, "not directly followed"),
        ("/body/input/5/output", json!(""), "is blank"),
    ]);
}

#[test]
fn reasoning_may_be_dropped_together_with_the_ids_of_its_calls() {
    sample().accepts(&[("/body/input/3/id", Null), ("/body/input/4/id", Null), ("/body/input/1", Null)]);
}

#[test]
fn the_model_cannot_speak_between_results() {
    let sample = sample();
    let edits = [("/body/input/6", sample.at("/input/2")), ("/body/input/7", sample.at("/input/6"))];
    sample.refuses(&edits, "not directly followed");
}
