//! `--mode json`.

use std::io::Read;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use testkit::{Reply, Run, until};

use crate::stage::*;

/// An event's type, the role or delta that it is about, and its other fields.
fn outline(event: &Value) -> String {
    let about = event["assistantMessageEvent"]["type"].as_str().or(event["message"]["role"].as_str());
    let mut fields: Vec<_> =
        event.as_object().unwrap().keys().map(String::as_str).filter(|key| *key != "type").collect();
    fields.sort();
    [event["type"].as_str().unwrap()].into_iter().chain(about).chain(fields).collect::<Vec<_>>().join(" ")
}

#[test]
fn events_come_in_upstreams_order_with_its_fields() {
    let rig = rig();
    rig.server.says([bash("true"), Reply::text("a long answer").chunk(3)]);
    let events = rig.run(&["--mode", "json", "go"]).ok().events();
    let mut outlines: Vec<_> = events.iter().map(outline).collect();
    outlines.dedup();
    let expected = "session cwd id timestamp version
        agent_start
        turn_start
        message_start user message
        message_end user message
        message_start assistant message
        message_update toolcall_start assistantMessageEvent usage
        message_update toolcall_delta assistantMessageEvent usage
        message_update toolcall_end assistantMessageEvent usage
        message_end assistant message
        tool_execution_start args toolCallId toolName
        tool_execution_end durationMs isError result toolCallId toolName
        message_start toolResult message
        message_end toolResult message
        turn_end assistant message toolResults
        turn_start
        message_start assistant message
        message_update text_start assistantMessageEvent usage
        message_update text_delta assistantMessageEvent usage
        message_update text_end assistantMessageEvent usage
        message_end assistant message
        turn_end assistant message toolResults
        agent_end messages willRetry
        agent_settled aborted";
    assert_eq!(outlines, expected.lines().map(str::trim).collect::<Vec<_>>());
    let deltas =
        events.iter().map(|event| &event["assistantMessageEvent"]).filter(|delta| delta["type"] == "text_delta");
    assert_eq!(deltas.map(|delta| delta["delta"].as_str().unwrap()).collect::<String>(), "a long answer");
}

#[test]
fn a_commands_progress_never_shows_half_a_character() {
    let rig = rig();
    let command = "printf 'a\\xe4'; until grep -q 'partial[R]esult' events; do sleep 0.02; done; printf '\\xbd\\xa0'";
    rig.server.says([bash(command), Reply::text("done")]);
    let events = rig.sh("$PI --mode json go > events; cat events").ok().events();
    let update = events.iter().find(|event| event["type"] == "tool_execution_update").unwrap();
    assert_eq!(update["partialResult"]["content"], json!([{"type": "text", "text": "a"}]));
}

#[test]
fn a_signal_in_the_middle_of_a_long_line_leaves_whole_events() {
    let rig = rig();
    rig.put("large", "x".repeat(1 << 20));
    rig.server.says([stall()]);
    let mut child = rig.spawn(&["--mode", "json", "@large", "@large", "@large"]);
    let mut start = vec![0; 100_000];
    child.stdout.as_mut().unwrap().read_exact(&mut start).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let mut run = Run::wait(child);
    run.out.insert_str(0, str::from_utf8(&start).unwrap());
    assert_eq!((run.code, run.events().pop().unwrap()), (130, json!({"type": "agent_settled", "aborted": true})));
}

#[test]
fn a_reader_that_has_stopped_does_not_keep_a_signal_from_ending_pi() {
    let rig = rig();
    rig.put("large", "x".repeat(200_000));
    rig.server.says([stall()]);
    let mut child = rig.spawn(&["--mode", "json", "@large"]);
    let _unread = child.stdout.take();
    until(|| rig.server.requests().len() == 1);
    assert_eq!(stop(child, Signal::TERM).code, 143);
}
