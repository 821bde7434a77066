//! Streams that are split, cut, broken or absurd, and the calls that they carry.

use std::time::Duration;

use serde_json::json;
use testkit::{Reply, Wire};

use crate::setup::{events, on_every_wire, rewritten, rig};

#[test]
fn a_character_split_between_packets_arrives_whole_in_text_arguments_and_output() {
    on_every_wire(|wire, rig| {
        let split = |reply: Reply| {
            let packets = reply.encode(wire).concat().split_inclusive(|byte| *byte == 0xE4).map(Vec::from).collect();
            Reply::raw(packets).delay(Duration::from_millis(10))
        };
        let calls = Reply::call("write", json!({"path": "out", "content": "你"}))
            .and_call("bash", json!({"command": r"printf '\344'; sleep 0.05; printf '\275\240'"}));
        rig.server.says([split(calls), split(Reply::text("你"))]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "你\n");
        assert_eq!(rig.bytes("out"), "你".as_bytes());
        assert!(rig.server.last().results()[1].starts_with('你'));
    });
}

#[test]
fn half_a_surrogate_pair_reads_as_a_replacement_character_also_after_a_resume() {
    on_every_wire(|wire, rig| {
        rig.server.says([rewritten(&Reply::text("aHALFb"), wire, "HALF", r"\ud83d"), Reply::text("done")]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "a\u{fffd}b\n");
        rig.run(&["-c", "-p", "again"]).ok();
        assert_eq!(rig.server.last().assistant_texts(), ["a\u{fffd}b"]);
    });
}

#[test]
fn a_surrogate_pair_that_is_cut_between_deltas_is_joined() {
    on_every_wire(|wire, rig| {
        for (text, printed) in [("a¹²¹²b", "a😀😀b\n"), ("a¹b¹", "a\u{fffd}b\u{fffd}\n")] {
            let stream = String::from_utf8(Reply::text(text).chunk(2).encode(wire).concat()).unwrap();
            rig.server.says([Reply::raw(vec![stream.replace('¹', r"\ud83d").replace('²', r"\ude00").into()])]);
            assert_eq!(rig.run(&["-p", "go"]).ok().out, printed);
        }
    });
}

#[test]
fn long_output_is_cut_between_characters() {
    let rig = rig(Wire::Anthropic);
    for lead in 0..4 {
        rig.put("wide", "x".repeat(lead) + &"🎉한".repeat(30_000));
        for result in [rig.shell("cat wide"), rig.call("read", json!({"path": "wide"}))] {
            assert!(result.len() < 200_000 && result.contains("🎉한") && !result.contains('\u{fffd}'), "{lead}");
        }
    }
}

#[test]
fn a_stream_that_ends_early_is_retried_without_doubling_its_text() {
    on_every_wire(|wire, rig| {
        let dropped = Reply::text(&"Hel".repeat(9)).chunk(3).cut_after(5);
        let closed = Reply::raw(dropped.encode(wire));
        rig.server.says([dropped, closed.clone(), Reply::text("Hello")]);
        assert_eq!(rig.run(&["-p", "go"]).ok().out, "Hello\n");
        assert!(rig.server.last().assistant_texts().is_empty());

        rig.server.says([closed]);
        let run = rig.run(&["-p", "go"]);
        assert!(run.code == 1 && run.out.is_empty() && run.err.contains("before the reply was complete"), "{run:?}");
        assert_eq!(rig.server.requests().len(), 3 + 4);
    });
}

#[test]
fn an_error_inside_a_stream_is_reported_while_the_socket_stays_open() {
    on_every_wire(|wire, rig| {
        let error = json!({"message": "boom", "code": 500});
        let event = match wire {
            Wire::Responses => json!({"type": "response.failed", "response": {"error": error}}),
            _ => json!({"error": error}),
        };
        rig.server.says([events(&[event]).hang()]);
        let run = rig.run(&["-p", "go"]);
        assert!(run.code == 1 && run.err.contains("(500: boom)"), "{run:?}");
        assert_eq!(rig.server.requests().len(), 4);
    });
}

#[test]
fn arguments_that_are_cut_off_or_broken_never_run() {
    on_every_wire(|_, rig| {
        let half = Reply::raw_call("write", r#"{"path":"new","content":"hal"#);
        let whole = Reply::call("write", json!({"path": "new", "content": "hal"}));
        rig.server.says([half.clone().truncated(), half, whole.truncated(), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        let refused: Vec<_> = rig.server.last().results().iter().map(|result| result.starts_with("Not run")).collect();
        assert_eq!((refused, rig.has("new")), (vec![true; 3], false));
    });
}

#[test]
fn edits_with_a_clear_meaning_are_taken_in_any_shape() {
    let (rig, edit) = (rig(Wire::Completions), json!({"oldText": "alpha", "newText": "beta"}));
    for edits in [json!([edit]).to_string().into(), edit, json!([{"oldText": "alpha", "newText": "beta", "why": "x"}])]
    {
        rig.put("a.txt", "alpha\n");
        let result = rig.call("edit", json!({"path": "a.txt", "edits": edits}));
        assert_eq!(rig.bytes("a.txt"), b"beta\n", "{result}");
    }
    assert!(
        rig.call("edit", json!({"path": "a.txt", "edits": 3})).contains(r#"[{"oldText": string, "newText": string}]"#)
    );
}

#[test]
fn an_endless_line_is_refused_by_its_limit() {
    let rig = rig(Wire::Completions);
    rig.server.says([Reply::raw(vec![b"data: ".into(), vec![b'x'; 17 << 20]]).hang()]);
    let run = rig.run(&["-p", "go"]);
    assert!(run.code == 1 && run.err.contains("the limit is 16 MiB"), "{run:?}");
    assert_eq!(rig.server.requests().len(), 1);
}

#[test]
fn absurd_nesting_is_refused_by_its_limit() {
    on_every_wire(|_, rig| {
        let deep = "[".repeat(100_000);
        for start in ["", r#"{"error":"#, r#"{"choices":"#, r#"{"delta":"#] {
            rig.server.says([Reply::raw(vec![format!("data: {start}{deep}\n\n").into()]).hang()]);
            let run = rig.run(&["-p", "go"]);
            assert!(run.code == 1 && run.err.contains("the limit is 128 levels"), "{start} {run:?}");
        }
        rig.server.says([Reply::raw_call("read", &format!(r#"{{"path":{deep}"#)).chunk(50_000), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        rig.run(&["-c", "-p", "again"]).ok();
        assert!(rig.server.last().results()[0].contains("the limit of 64 levels"));
    });
}
