//! A body means the same however it is split, and the reply that it makes can be shown and stored.

use std::collections::HashSet;

use ai::{AssistantMessage, Decoder, Delta};
use serde_json::{Value, json};
use testkit::{Reply, Wire, bedrock};

use crate::{Target, bytes_of, model_at, rng_of, split, split_text};

/// What other servers send, and the scripted one does not. In the order of [`Wire::ALL`].
const QUIRKS: [&[&str]; 4] = [
    &[
        r#"{"choices":[{"delta":{"content":"<think>a</think>\nb","reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}"#,
        r#"{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"text":"a"}]},{"type":"text","text":"b"}]}}]}"#,
        r#"{"choices":[{"delta":{"tool_calls":[{"function":{"name":"ls","arguments":"{\"a\":\""}}]}}]}"#,
        r#"{"choices":[{"delta":{"tool_calls":[{"function":{"name":"ls","arguments":"{}"}}]}}],"usage":{"cost":0.5}}"#,
        r#"{"error":{"code":429,"message":"retry in 2.5s","metadata":{"raw":"{\"error\":\"context length\"}"}}}"#,
    ],
    &[
        r#"{"type":"response.output_text.delta","item_id":"a","delta":"a"}"#,
        r#"{"type":"response.incomplete","response":{"output":[{"type":"reasoning","id":"r","encrypted_content":"e"}]}}"#,
        r#"{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"try again in 20ms"}}}"#,
    ],
    &[
        r#"{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","input":{"a":1}}}"#,
        r#"{"type":"error","error":{"type":"overloaded_error","message":"prompt is too long"}}"#,
    ],
    &[
        r#"{"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"s"},{"functionCall":{"name":"ls"}}]}}]}"#,
        r#"[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"7s"}]}}]"#,
    ],
];

pub(crate) const fn target<const WIRE: usize>(name: &'static str) -> Target {
    Target { name, check: |body| check(Wire::ALL[WIRE].api(), body), samples: || samples(WIRE) }
}

/// A line that is an event's name and its payload gets a frame, since mutation would never hit on a checksum.
pub(crate) const BEDROCK: Target = Target {
    name: "bedrock",
    check: |lines| {
        let frame = |line: &[u8]| match str::from_utf8(line).ok()?.split_once(' ')? {
            (name, message) if name.ends_with("Exception") => Some(bedrock::exception(name, message)),
            (name, payload) if name.len() < 256 => Some(bedrock::event(name, serde_json::from_str(payload).ok()?)),
            _ => None,
        };
        let frames = lines.split(|byte| *byte == b'\n').flat_map(|line| frame(line).unwrap_or_else(|| line.into()));
        check("bedrock-converse-stream", &Vec::from_iter(frames));
    },
    samples: || {
        bytes_of(&[
            r#"contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"a","signature":"s"}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"reasoningContent":{"redactedContent":"YQ=="}}}
contentBlockDelta {"contentBlockIndex":2,"delta":{"text":"é"}}
contentBlockStart {"contentBlockIndex":3,"start":{"toolUse":{"toolUseId":"a","name":"ls"}}}
contentBlockDelta {"contentBlockIndex":3,"delta":{"toolUse":{"input":"{}"}}}
contentBlockStop {"contentBlockIndex":3}
messageStop {"stopReason":"max_tokens"}
metadata {"usage":{"inputTokens":1,"outputTokens":2}}
"#,
            "throttlingException try again in 3s\n",
        ])
    },
};

/// Here it is the model's text that is split, into events.
pub(crate) const CONTENT: Target = Target {
    name: "inline-thinking",
    check: |input| {
        let text = String::from_utf8_lossy(input);
        let read = |pieces: Vec<String>| {
            let choices = pieces.iter().map(|piece| json!({"delta": {"content": piece}}));
            let choices = choices.chain([json!({"finish_reason": "stop"})]);
            let events = Vec::from_iter(choices.map(|choice| format!("data: {}\n\n", json!({"choices": [choice]}))));
            decode(Wire::Completions.api(), &events).content
        };
        assert_eq!(read(split_text(&text, &mut rng_of(input))), read(vec![text.into()]));
    },
    samples: || bytes_of(&["\n  <think>a < b</think>\r\n\nc <think>", "<thin", "      <think></thin"]),
};

fn samples(wire: usize) -> Vec<Vec<u8>> {
    let replies = [
        Reply::text("é 你").thinking("hm").usage(9, 4, 2),
        Reply::call("read", json!({"path": "a"})).and_raw_call("ls", "{}").thinking("hm").redacted(),
        Reply::text("a").truncated(),
    ];
    let quirks = String::from_iter(QUIRKS[wire].iter().map(|event| format!("data: {event}\r\n\r\n")));
    let bodies = replies.iter().map(|reply| reply.encode(Wire::ALL[wire]).concat());
    bodies.chain(bytes_of(&[&quirks, "<html><title>502</title></html>"])).collect()
}

fn check(api: &str, body: &[u8]) {
    let message = decode(api, &[body]);
    assert_eq!(decode(api, &split(body, &mut rng_of(body))), message);
    let mut ids = HashSet::new();
    assert!(message.tool_calls().all(|call| !call.id.is_empty() && ids.insert(&call.id)), "{message:?}");
    let stored: AssistantMessage = serde_json::from_str(&json!(message).to_string()).unwrap();
    assert_eq!(json!(stored), json!(message));
}

pub(crate) fn decode(api: &str, packets: &[impl AsRef<[u8]>]) -> AssistantMessage {
    // The ids that a decoder makes up come from this.
    fastrand::seed(0);
    let (mut decoder, mut deltas) = (Decoder::new(model_at(api, "http://localhost")), Vec::new());
    for packet in packets {
        decoder.feed(packet.as_ref());
        deltas.extend(decoder.take_deltas());
    }
    decoder.end();
    assert!(decoder.is_over());
    deltas.extend(decoder.take_deltas());
    let message = AssistantMessage { timestamp: 0, ..decoder.message() };
    assert_eq!(blocks_shown(&deltas), message.content.len());
    message
}

/// A front end finds a block by its index, so each must start in turn and change only until it ends.
fn blocks_shown(deltas: &[Delta]) -> usize {
    let mut is_open = Vec::new();
    for delta in deltas {
        let fields: Value = json!(delta);
        let index = fields["contentIndex"].as_u64().unwrap() as usize;
        match fields["type"].as_str().unwrap().rsplit('_').next() {
            Some("start") => {
                assert_eq!(index, is_open.len());
                is_open.push(true);
            }
            step => assert!(std::mem::replace(&mut is_open[index], step == Some("delta")), "{delta:?} comes late"),
        }
    }
    is_open.len()
}
