//! Signed reasoning goes back exactly as it came, until the provider refuses it.

use serde_json::json;
use testkit::{Reply, Request, Rig, Wire};

use crate::setup::{events, read_call, rewritten, rig};

/// Has the model give `first`, and returns the last request of a resumed session.
fn resumed_after(rig: &Rig, first: Reply) -> Request {
    rig.server.says([first, Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    let live = rig.server.last().history();
    rig.run(&["-c", "-p", "again"]).ok();
    assert_eq!(rig.server.last().history()[..live.len()], live);
    rig.server.last()
}

#[test]
fn anthropic_gets_back_empty_signed_and_redacted_blocks_in_place() {
    let first = Reply::raw(read_call().thinking("").redacted().encode(Wire::Anthropic));
    assert_eq!(
        resumed_after(&rig(Wire::Anthropic), first).history()[1]["content"],
        json!([
            {"type": "thinking", "thinking": "", "signature": "signature_0"},
            {"type": "redacted_thinking", "data": "redacted_0"},
            {"type": "tool_use", "id": "toolu_0_0", "name": "read", "input": {"path": "a.txt"}},
        ])
    );
}

#[test]
fn anthropic_never_gets_back_an_unsigned_block() {
    let first = rewritten(&read_call().thinking("hm"), Wire::Anthropic, "signature_0", "");
    assert_eq!(resumed_after(&rig(Wire::Anthropic), first).history()[1]["content"][0]["type"], "tool_use");
}

#[test]
fn responses_gets_back_each_finished_item() {
    let items = [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}),
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary",
               "content": [{"type": "output_text", "text": "Looking.", "annotations": []}]}),
        json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "namespace": "functions", "name": "read",
               "arguments": r#"{"path":"a.txt","limit":1}"#, "status": "completed"}),
    ];
    // Azure gives the encrypted content only at the very end.
    let mut on_azure = items.clone();
    on_azure[0]["encrypted_content"].take();
    for streamed in [&items, &on_azure] {
        let mut stream =
            streamed.each_ref().map(|item| json!({"type": "response.output_item.done", "item": item})).to_vec();
        stream.push(json!({"type": "response.completed", "response": {"output": items}}));
        assert_eq!(resumed_after(&rig(Wire::Responses), events(&stream)).history()[2..5], items);
    }
}

#[test]
fn gemini_gets_back_each_signature_on_its_own_part() {
    let call = |id| json!({"id": id, "name": "read", "args": {"path": "a.txt"}});
    let parts = json!([
        {"text": "hm", "thought": true, "thoughtSignature": "AAAA"},
        {"text": "Looking."},
        {"functionCall": call("one"), "thoughtSignature": "BBBB"},
        {"functionCall": call("two")},
        {"text": "", "thoughtSignature": "CCCC"},
    ]);
    let first = events(&[json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})]);
    assert_eq!(resumed_after(&rig(Wire::Gemini), first).history()[1]["parts"], parts);
}

const REFUSALS: [(Wire, &str); 3] = [
    (Wire::Anthropic, "Invalid `signature` in `thinking` block"),
    (Wire::Responses, "The encrypted content for item rs_1 could not be verified"),
    (Wire::Gemini, "Corrupted thought signature"),
];

/// For each request, whether it holds these words.
fn holding(rig: &Rig, words: &str) -> Vec<bool> {
    rig.server.requests().iter().map(|request| request.body.to_string().contains(words)).collect()
}

#[test]
fn refused_reasoning_is_left_out_from_then_on_and_newer_reasoning_is_kept() {
    for (wire, refusal) in REFUSALS {
        let rig = rig(wire);
        rig.server.says([
            read_call().thinking("stale idea"),
            Reply::error(400, refusal),
            Reply::text("done").thinking("new idea"),
        ]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "done\n");
        rig.run(&["-c", "-p", "again"]).ok();
        assert_eq!(holding(&rig, "stale idea"), [false, true, false, false], "{wire:?}");
        assert_eq!(holding(&rig, "new idea"), [false, false, false, true], "{wire:?}");
    }
}

#[test]
fn a_signature_refusal_is_retried_only_once() {
    for (wire, refusal) in REFUSALS {
        let rig = rig(wire);
        rig.server.says([read_call().thinking("stale idea"), Reply::error(400, refusal)]);
        let run = rig.run(&["-p", "go"]);
        assert!(run.code == 1 && run.err.contains(refusal), "{run:?}");
        assert_eq!(holding(&rig, "stale idea"), [false, true, false], "{wire:?}");
    }
}
