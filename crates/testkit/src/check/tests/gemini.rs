//! The rules of Gemini.

use serde_json::Value::Null;
use serde_json::json;

use super::Sample;
use crate::Wire;

const FIRST_SIGNATURE: &str = "/body/contents/1/parts/2/thoughtSignature";

pub(super) fn sample() -> Sample {
    let body = json!({
        "systemInstruction": {"parts": [{"text": "be brief"}]},
        "generationConfig": {"thinkingConfig": {"thinkingBudget": -1}},
        "tools": [{"functionDeclarations": [{"name": "read", "parametersJsonSchema": {"type": "object"}}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "go"}]},
            {"role": "model", "parts": [
                {"text": "hm", "thought": true},
                {"text": "on it"},
                {"functionCall": {"id": "a", "name": "read", "args": {}}, "thoughtSignature": "signature0000000"},
                {"functionCall": {"name": "read", "args": {}}},
            ]},
            {"role": "user", "parts": [
                {"functionResponse": {"id": "a", "name": "read", "response": {"output": "one"}}},
                {"functionResponse": {"name": "read", "response": {"error": "two"}}},
            ]},
            {"role": "user", "parts": [{"text": "next"}, {"inlineData": {"mimeType": "image/png", "data": "AA=="}}]},
        ],
    });
    Sample { wire: Wire::Gemini, model: "gemini-3-pro", headers: json!({}), body }
}

#[test]
fn each_broken_rule_is_refused() {
    let sample = sample();
    let turn = |part: &str| json!({"role": "user", "parts": [sample.at(part)]});
    let [go, reply] = ["/contents/0", "/contents/1"].map(|pointer| sample.at(pointer));
    let split_results = json!([go, reply, turn("/contents/2/parts/0"), turn("/contents/2/parts/1")]);
    sample.refuses_each([
        ("/body/generationConfig/thinkingConfig/thinkingBudget", json!(32769), "`thinkingBudget` must be"),
        ("/body/generationConfig/thinkingConfig/thinkingLevel", json!("LOW"), "exclude each other"),
        ("/body/tools/0/functionDeclarations/0/name", json!("-a"), "must start with"),
        ("/body/tools/0/functionDeclarations/0/parametersJsonSchema/anyOf", json!([]), "at its root"),
        ("/body/contents/0/parts", json!([]), "missing or empty"),
        ("/body/contents/1/role", json!("assistant"), "unknown role"),
        ("/body/contents/1/parts/1/text", json!(""), "unsigned text part"),
        ("/body/contents/1/parts/2/functionCall/args", json!("{"), "must be an object"),
        ("/body/contents/1/parts/3/functionCall/id", json!("a"), "used twice"),
        (FIRST_SIGNATURE, Null, "lacks a `thoughtSignature`"),
        (FIRST_SIGNATURE, json!("forged"), "not issued"),
        ("/body/contents/1/parts/1/thoughtSignature", json!("signature0000000"), "was issued for"),
        ("/body/contents/1/parts/3/thoughtSignature", json!("skip_thought_signature_validator"), "first call"),
        ("/body/contents/2/parts/0/functionResponse/id", json!("b"), "answers no open call"),
        ("/body/contents/2", Null, "not directly followed"),
        ("/body/contents", split_results, "not directly followed"),
    ]);
}

#[test]
fn a_foreign_call_may_skip_validation() {
    sample().accepts(&[(FIRST_SIGNATURE, json!("skip_thought_signature_validator"))]);
}

#[test]
fn older_models_need_no_signature_and_take_no_images_in_results() {
    let older = ("/model", json!("gemini-2.5-pro"));
    let image = ("/body/contents/2/parts/0/functionResponse/parts", json!([sample().at("/contents/3/parts/1")]));
    sample().accepts(&[older.clone(), (FIRST_SIGNATURE, Null)]);
    sample().refuses(&[older, image.clone()], "only from Gemini 3");
    sample().accepts(&[image]);
}
