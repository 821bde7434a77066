//! A history only grows, and stays sendable whatever happened to it.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use testkit::{Reply, Request, Run, Wire, until};

use crate::setup::{on_every_wire, read_call, rewritten, rig, switch};

/// The body up to the end of its history, less the one thing that may move.
fn prefix(request: &Request) -> String {
    let body = std::str::from_utf8(&request.raw).unwrap().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    body.strip_suffix("]}").expect("the history comes last").into()
}

pub(crate) fn assert_each_extends_the_last(requests: &[Request]) {
    for pair in requests.windows(2) {
        let (earlier, later) = (prefix(&pair[0]), prefix(&pair[1]));
        assert!(later.starts_with(&earlier), "{earlier}\nis not the start of\n{later}");
    }
}

#[test]
fn each_request_extends_the_last_byte_for_byte_also_after_a_resume() {
    on_every_wire(|_, rig| {
        let odd = Reply::raw_call("read", r#"{"z": 0.30000000000000004, "path": "a.txt", "a": [1e3, "\u00e9"]}"#);
        let done = Reply::text("done").thinking("so");
        rig.server.says([odd.thinking("hm"), Reply::error(500, "down"), done.clone(), read_call(), done]);
        rig.run(&["-p", "one"]).ok();
        rig.run(&["-c", "-p", "two", "three"]).ok();
        assert_eq!(rig.server.requests().len(), 6);
        assert_each_extends_the_last(&rig.server.requests());
    });
}

#[test]
fn a_session_moves_between_any_two_wires_whatever_its_call_ids() {
    on_every_wire(|from, _| {
        let ids = if from == Wire::Anthropic { ["toolu_0_0", "toolu_0_1"] } else { ["call_0_0", "call_0_1"] };
        let calls = read_call().and_call("read", json!({"path": "absent"})).thinking("private");
        let mut stream = String::from_utf8(calls.encode(from).concat()).unwrap();
        let long = format!("{}|{}", "x".repeat(99), "é.".repeat(50));
        stream = ids.iter().fold(stream, |stream, id| stream.replace(id, &long));
        // This server's Gemini encoding has no ids of its own to replace.
        stream = stream.replace(r#""functionCall":{"#, &format!(r#""functionCall":{{"id":"{long}","#));
        assert!(stream.contains(&long));
        for to in Wire::ALL.into_iter().filter(|to| *to != from) {
            let (rig, calls) = (rig(from), Reply::raw(vec![stream.replace("fc_0_", "item_").into()]));
            let again = Reply::raw(vec![stream.replace("_0", "_9").replace("fc_9_", "item_").into()]);
            rig.server.says([calls, again, Reply::text("done")]);
            rig.run(&["-p", "go"]).ok();
            let model = switch(&rig, to);
            rig.run(&["-c", "-p", "--model", &format!("test/{model}"), "on"]).ok();
            rig.run(&["-c", "-p", "and on"]).ok();

            let request = rig.server.last();
            let found: Vec<_> = request.results().iter().map(|result| result.contains("alpha")).collect();
            assert_eq!((request.wire, found), (to, vec![true, false, true, false]));
            assert!(!prefix(&request).contains("private"), "{to:?}");
            assert_each_extends_the_last(&rig.server.requests()[3..]);
        }
    });
}

#[test]
fn blank_text_and_blank_results_do_not_poison_a_session() {
    on_every_wire(|wire, rig| {
        let blank = Reply::text("BLANK").and_call("bash", json!({"command": r"printf '\r\n'"}));
        rig.server.says([rewritten(&blank, wire, "BLANK", ""), Reply::text(" \n"), Reply::text("done")]);
        rig.run(&["-p", "go"]);
        rig.run(&["-c", "-p", "again"]).ok();
        let request = rig.server.last();
        assert_eq!((request.results().len(), request.assistant_texts().len()), (1, 0));
    });
}

#[test]
fn calls_that_a_cancel_or_a_kill_left_open_are_answered_and_not_run_again() {
    for (signal, code) in [(Signal::INT, 130), (Signal::KILL, 137)] {
        on_every_wire(|_, rig| {
            let call = json!({"command": "echo x >> count; sleep 30"});
            rig.server
                .says([Reply::call("bash", call.clone()).and_call("bash", call).thinking("hm"), Reply::text("done")]);
            let child = rig.command(&["-p", "go"]).spawn().unwrap();
            until(|| rig.has("count") && !rig.bytes("count").is_empty());
            kill_process(Pid::from_child(&child), signal).unwrap();
            assert_eq!(Run::wait(child).code, code);
            rig.run(&["-c", "-p", "again"]).ok();
            let results = rig.server.last().results();
            assert_eq!((results.len(), rig.bytes("count")), (2, b"x\n".into()));
            assert!(
                results[1].starts_with(if signal == Signal::KILL { "Interrupted" } else { "Not run" }),
                "{results:?}"
            );
        });
    }
}
