//! Where the network splits a stream, or cuts it, never changes what the stream meant.

use fastrand::Rng;
use pirs_ai::{Block, FailureKind};
use serde_json::json;
use testkit::{Reply, Wire};

use crate::decoding::{Decoded, calls, decode};
use crate::recorded;

fn words(rng: &mut Rng) -> String {
    let pieces = ["a", " ", "é", "你", "한", "🎉", "\n", "\r\n", "\"", "\\", "data: ", "}", "\u{feff}", "\u{2028}"];
    (0..rng.usize(1..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn generated(seed: u64) -> Reply {
    let mut rng = Rng::with_seed(seed);
    let reply = Reply::text(&words(&mut rng)).thinking(&words(&mut rng)).chunk(rng.usize(3..12));
    (0..seed % 3).fold(reply, |reply, _| reply.and_call("write", json!({"content": words(&mut rng)})))
}

/// Each stream is given one of the three line endings.
fn streams() -> Vec<(Wire, Vec<u8>)> {
    let recorded = recorded::WIRES.into_iter().flat_map(|(wire, name)| {
        ["text", "tool-call", "length"].map(|kind| (wire, recorded::fixture(&format!("{name}-{kind}.sse"))))
    });
    let generated = Wire::ALL.into_iter().flat_map(|wire| {
        (0..3).map(move |seed| (wire, String::from_utf8(generated(seed).encode(wire).concat()).unwrap()))
    });
    let endings = ["\n", "\r\n", "\r", "\r\n"].into_iter().cycle();
    recorded.chain(generated).zip(endings).map(|((wire, text), end)| (wire, text.replace('\n', end).into())).collect()
}

fn meaning(wire: Wire, packets: Vec<&[u8]>) -> impl PartialEq + std::fmt::Debug + use<> {
    let Decoded { mut message, streamed } = decode(wire, packets);
    assert!(message.is_complete(), "{message:?}");
    message.timestamp = 0;
    for block in &mut message.content {
        // These streams give no ids, so the decoder invents them.
        if let (Block::ToolCall(call), Wire::Gemini) = (block, wire) {
            call.id.clear();
        }
    }
    (message, streamed)
}

#[test]
fn splitting_a_stream_at_any_bytes_changes_nothing() {
    let mut rng = Rng::with_seed(1);
    for (wire, stream) in streams() {
        let whole = meaning(wire, vec![&stream]);
        // Between them, the sizes put a boundary at every byte, with every short run of bytes ahead of it.
        for size in 1..=8 {
            assert_eq!(meaning(wire, stream.chunks(size).collect()), whole, "{wire:?} in packets of {size}");
        }
        for _ in 0..50 {
            let mut cuts: Vec<_> = (0..rng.usize(1..9)).map(|_| rng.usize(..stream.len())).collect();
            cuts.extend([0, stream.len()]);
            cuts.sort();
            let packets = cuts.windows(2).map(|pair| &stream[pair[0]..pair[1]]);
            assert_eq!(meaning(wire, packets.collect()), whole, "{wire:?} split at {cuts:?}");
        }
    }
}

#[test]
fn what_a_model_says_is_what_is_decoded() {
    let mut rng = Rng::with_seed(2);
    for wire in Wire::ALL.repeat(25) {
        let (text, arguments) = (words(&mut rng), json!({"content": words(&mut rng)}));
        let reply = Reply::text(&text).and_call("write", arguments.clone()).chunk(rng.usize(1..5));
        let message = decode(wire, reply.encode(wire)).message;
        assert_eq!((message.text(), calls(&message)), (text, json!([["write", arguments]])), "{wire:?}");
    }
}

#[test]
fn a_stream_cut_at_any_byte_is_either_whole_or_a_passing_failure() {
    for wire in Wire::ALL {
        let stream = Reply::text("你好").and_call("read", json!({"path": "a"})).encode(wire).concat();
        for end in 0..stream.len() {
            let message = decode(wire, [&stream[..end]]).message;
            match message.error_kind {
                Some(kind) => assert_eq!(kind, FailureKind::Transient, "{wire:?} cut at {end}"),
                None => assert_eq!(calls(&message), json!([["read", {"path": "a"}]]), "{wire:?} cut at {end}"),
            }
        }
    }
}

/// Reading the arguments again for each delta would take hours here.
#[test]
fn a_huge_call_in_small_deltas_is_decoded_in_one_pass() {
    let content = "{}".repeat(1 << 20);
    let delta = |function| {
        format!(r#"data: {{"choices":[{{"delta":{{"tool_calls":[{{"index":0,"function":{function}}}]}}}}]}}{}"#, "\n\n")
    };
    let first = delta(json!({"name": "write", "arguments": "{\"content\":\""}));
    let middle = delta(json!({"arguments": content[..32]}));
    let last = delta(json!({"arguments": "\"}"})) + "data: {\"choices\":[{\"finish_reason\":\"tool_calls\"}]}\n\n";
    let packets = [&first].into_iter().chain(std::iter::repeat_n(&middle, content.len() / 32)).chain([&last]);
    assert!(calls(&decode(Wire::Completions, packets).message) == json!([["write", {"content": content}]]));
}
