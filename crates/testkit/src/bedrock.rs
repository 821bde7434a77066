//! Bedrock's ConverseStream: what it refuses, and its binary frames.

use serde_json::{Value, json};

use crate::Posted;

/// Panics at what Bedrock would refuse. Returns the body.
pub fn check(request: &Posted) -> Value {
    let id = request.target().strip_prefix("/model/").and_then(|rest| rest.strip_suffix("/converse-stream"));
    let id = id.filter(|id| !id.contains('/')).expect("a model's id as one segment");
    let body = request.json();
    let known = ["messages", "system", "inferenceConfig", "toolConfig", "additionalModelRequestFields"];
    assert!(body.as_object().unwrap().keys().all(|field| known.contains(&field.as_str())), "{body}");
    for tool in list(&body["toolConfig"]["tools"]).iter().map(|tool| &tool["toolSpec"]) {
        assert!(is_name(&tool["name"]) && tool["description"] != "" && tool["inputSchema"]["json"]["type"] == "object");
    }
    let mut unanswered = Vec::new();
    for (message, role) in list(&body["messages"]).iter().zip(["user", "assistant"].iter().cycle()) {
        assert_eq!(message["role"], *role, "roles must alternate");
        assert!(!list(&message["content"]).is_empty());
        for block in list(&message["content"]) {
            let [(kind, value)] = Vec::from_iter(block.as_object().unwrap())[..] else { panic!("no union: {block}") };
            match (*role, kind.as_str()) {
                ("user", "toolResult") => assert_eq!(unanswered.remove(0), &value["toolUseId"]),
                ("user", _) if !unanswered.is_empty() => panic!("results must come first"),
                (_, "text") => assert_ne!(value.as_str().unwrap().trim(), ""),
                ("user", "image") => {
                    assert!(["png", "jpeg", "gif", "webp"].iter().any(|name| value["format"] == *name))
                }
                ("assistant", "toolUse") => {
                    assert!(is_name(&value["toolUseId"]) && is_name(&value["name"]) && value["input"].is_object());
                    assert!(!list(&body["toolConfig"]["tools"]).is_empty(), "calls need a `toolConfig`");
                    unanswered.push(&value["toolUseId"]);
                }
                ("assistant", "reasoningContent") if value["redactedContent"].is_string() => {}
                ("assistant", "reasoningContent") => {
                    assert_eq!(value["reasoningText"]["signature"].is_string(), id.contains("claude"));
                }
                (_, "cachePoint") => assert!(id.contains("claude") && value["type"] == "default"),
                _ => panic!("{role} cannot hold {block}"),
            }
        }
    }
    assert!(unanswered.is_empty() && list(&body["messages"]).len() % 2 == 1, "the user must speak last");
    body
}

pub fn event(name: &str, payload: Value) -> Vec<u8> {
    frame([(":message-type", "event"), (":event-type", name)], &payload)
}

pub fn exception(name: &str, message: &str) -> Vec<u8> {
    frame([(":message-type", "exception"), (":exception-type", name)], &json!({"message": message}))
}

fn frame(headers: [(&str, &str); 2], payload: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let headers = headers.iter().chain(&[(":content-type", "application/json")]).flat_map(|(name, value)| {
        [&[name.len() as u8], name.as_bytes(), &[STRING], &(value.len() as u16).to_be_bytes(), value.as_bytes()]
            .concat()
    });
    let (headers, payload) = (Vec::from_iter(headers), payload.to_string().into_bytes());
    let checked = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [headers.len() + payload.len() + 16, headers.len()].map(|length| (length as u32).to_be_bytes());
    checked([checked(lengths.concat()), headers, payload].concat())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn is_name(value: &Value) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    value.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.chars().all(is_allowed))
}
