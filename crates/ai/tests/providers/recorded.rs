//! Streams recorded from a real llama.cpp server.

use pirs_ai::{FailureKind, StopReason};
use serde_json::json;
use testkit::Wire;

use crate::decoding::{calls, decode};

pub(crate) const WIRES: [(Wire, &str); 3] =
    [(Wire::Completions, "completions"), (Wire::Responses, "responses"), (Wire::Anthropic, "messages")];

pub(crate) fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/streams/llama-cpp/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn an_answer_arrives_with_its_usage() {
    for (wire, name) in WIRES {
        let decoded = decode(wire, [fixture(&format!("{name}-text.sse"))]);
        let message = decoded.message;
        assert_eq!((&*message.text(), message.stop_reason), ("The capital of France is Paris.", StopReason::Stop));
        assert_eq!(decoded.streamed[&0], message.text());
        assert_eq!((message.usage.prompt_tokens(), message.usage.output), (37, 8), "{name}");
    }
}

#[test]
fn a_tool_call_arrives_whole() {
    for (wire, name) in WIRES {
        let message = decode(wire, [fixture(&format!("{name}-tool-call.sse"))]).message;
        assert_eq!(calls(&message), json!([["read", {"path": "notes.txt"}]]), "{name}");
        assert_eq!(message.stop_reason, StopReason::ToolUse);
    }
}

#[test]
fn a_reply_at_the_output_limit_is_cut_off_where_the_stream_says_so() {
    for (wire, name) in [WIRES[0], WIRES[2]] {
        let message = decode(wire, [fixture(&format!("{name}-length.sse"))]).message;
        assert_eq!((message.stop_reason, message.usage.output), (StopReason::Length, 16), "{name}");
    }
}

#[test]
fn the_overflow_error_is_recognised() {
    for (wire, _) in WIRES {
        assert_eq!(decode(wire, [fixture("overflow.json")]).message.error_kind, Some(FailureKind::Overflow));
    }
}
