//! Which calls run, and in what order.

use pirs_agent::run::Outcome;
use serde_json::json;
use testkit::Reply;

use crate::host::Memory;

#[tokio::test]
async fn reads_overlap_and_their_results_keep_the_order_of_the_calls() {
    // Neither can end until both have started, and the one that arrives second goes on first.
    let meet = |tag| json!({"tag": tag, "then": "meet"});
    let host = Memory::new([Reply::call("look", meet("a")).and_call("look", meet("b")), Reply::text("done")]);
    assert_eq!(host.run().await, Ok(Outcome::Done));
    assert_eq!(host.log(), ["start a", "start b", "end b", "end a"]);
    assert_eq!(host.transcript(), ["go", "", "a", "b", "done"]);
}

#[tokio::test]
async fn a_change_runs_alone_and_in_its_place() {
    let calls = [("look", "a"), ("change", "b"), ("change", "c"), ("look", "d")];
    let reply = calls.iter().fold(Reply::text(""), |reply, (name, tag)| reply.and_call(name, json!({"tag": tag})));
    let host = Memory::new([reply, Reply::text("done")]);
    assert_eq!(host.run().await, Ok(Outcome::Done));
    assert_eq!(host.log(), ["start a", "end a", "start b", "end b", "start c", "end c", "start d", "end d"]);
    assert_eq!(host.server.last().results(), ["a", "b", "c", "d"]);
}

#[tokio::test]
async fn a_call_that_cannot_run_is_told_why_and_the_others_go_on() {
    let reply = Reply::call("absent", json!({})).and_raw_call("change", r#"{"tag":"a"#).and_call("change", json!({}));
    let host = Memory::new([reply.and_call("change", json!({"tag": "b"})), Reply::text("done")]);
    assert_eq!(host.run().await, Ok(Outcome::Done));
    assert_eq!(host.log(), ["start b", "end b"]);
    assert_eq!(
        host.server.last().results(),
        [
            "There is no tool named \"absent\". Available: look, change.",
            "Not run: the arguments end before their JSON is complete. Send the whole call again, with {\"tag\": string}.",
            "Invalid arguments: `tag` is missing. Call again with {\"tag\": string}.",
            "b",
        ]
    );
}

#[tokio::test]
async fn calls_in_a_cut_off_reply_never_run_and_a_third_such_reply_ends_the_run() {
    let host = Memory::new([Reply::call("change", json!({"tag": "a"})).truncated()]);
    assert_eq!(host.run().await, Ok(Outcome::CutOff));
    assert_eq!((host.server.requests().len(), host.log().len()), (3, 0));
    assert!(host.server.last().results().iter().all(|result| result.contains("output limit")));
}

#[tokio::test]
async fn a_whole_reply_between_cut_off_ones_starts_the_count_again() {
    let whole = Reply::call("change", json!({"tag": "a"}));
    let cut = || whole.clone().truncated();
    let host = Memory::new([cut(), cut(), whole.clone(), cut(), cut(), Reply::text("done")]);
    assert_eq!(host.run().await, Ok(Outcome::Done));
    assert_eq!(host.log(), ["start a", "end a"]);
}

#[tokio::test]
async fn a_call_from_a_stream_that_then_broke_never_runs() {
    let host = Memory::new([Reply::call("change", json!({"tag": "a"})).cut_after(4), Reply::text("done")]);
    assert_eq!(host.run().await, Ok(Outcome::Done));
    assert_eq!(host.committed.lock().unwrap()[1].as_assistant().unwrap().tool_calls().count(), 1);
    assert!(host.log().is_empty());
}
