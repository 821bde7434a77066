//! Runs that are cancelled, or that cannot go on.

use ai::StopReason;
use pirs_agent::run::Outcome;
use serde_json::json;
use testkit::Reply;

use crate::host::Memory;

#[tokio::test]
async fn a_cancel_while_streaming_keeps_what_had_arrived() {
    let mut host = Memory::new([Reply::text("half").cut_after(3).hang()]);
    host.cancel_at = "message_update";
    assert_eq!(host.run().await, Ok(Outcome::Cancelled));
    let committed = host.committed.lock().unwrap();
    let reply = committed[1].as_assistant().unwrap();
    assert_eq!((committed.len(), reply.content.len(), reply.stop_reason), (2, 1, StopReason::Aborted));
}

#[tokio::test]
async fn a_cancel_in_a_tool_answers_every_call_and_starts_no_other() {
    for (then, result) in
        [("await cancel", "a"), ("ignore cancel", "Cancelled by the user while it ran; it may have had some effect.")]
    {
        let reply = Reply::call("change", json!({"tag": "a", "then": then})).and_call("change", json!({"tag": "b"}));
        let mut host = Memory::new([reply]);
        host.cancel_at = "tool_execution_update";
        assert_eq!(host.run().await, Ok(Outcome::Cancelled));
        assert_eq!(host.transcript()[2..], [result, "Not run: the user cancelled."]);
        assert!(!host.log().contains(&"start b".into()) && host.server.requests().len() == 1);
    }
}

#[tokio::test]
async fn a_cancel_ends_a_retry_wait() {
    let mut host = Memory::new([Reply::error(429, "later").header("retry-after", "3600")]);
    host.cancel_at = "auto_retry_start";
    assert_eq!(host.run().await, Ok(Outcome::Cancelled));
    assert_eq!(host.server.requests().len(), 1);
    let last = host.events.lock().unwrap().pop();
    assert_eq!(last, Some(json!({"type": "auto_retry_end", "success": false, "attempt": 1})));
}

#[tokio::test]
async fn a_failed_commit_stops_the_run_before_anything_else_is_sent_or_run() {
    // In turn the prompt, the reply, the first result and the second cannot be stored.
    for (capacity, requests, calls_run) in [(0, 0, 0), (1, 1, 0), (2, 1, 1), (3, 1, 2)] {
        let mut host =
            Memory::new([Reply::call("change", json!({"tag": "a"})).and_call("change", json!({"tag": "b"}))]);
        host.capacity = capacity;
        assert_eq!(host.run().await, Err("full"));
        assert_eq!((host.server.requests().len(), host.log().len()), (requests, 2 * calls_run));
    }
}

#[tokio::test]
async fn retries_run_out_and_each_reply_gets_its_own() {
    let down = || Reply::error(500, "down");
    let host = Memory::new([down(), down(), Reply::call("look", json!({"tag": "a"})), down()]);
    assert!(matches!(host.run().await, Ok(Outcome::Failed(failure)) if failure.message.contains("500: down")));
    assert_eq!(host.server.requests().len(), 6);
}
