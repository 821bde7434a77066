//! When steering and follow-up messages land.

use pirs_agent::queue::{Delivery, Waiting};
use pirs_agent::run::Outcome;
use serde_json::json;
use testkit::Reply;

use crate::host::{Memory, user};

fn queued(delivery: Delivery, first_reply: Reply) -> Memory {
    let host = Memory::new([first_reply, Reply::text("ok")]);
    *host.queues.lock().unwrap() = [["steer 1", "steer 2"], ["follow 1", "follow 2"]].map(|texts| {
        let mut waiting = Waiting::new(delivery);
        assert!(texts.into_iter().all(|text| waiting.push(user(text))));
        waiting
    });
    host
}

#[tokio::test]
async fn steering_lands_after_a_replys_calls_and_follow_ups_when_the_work_is_done() {
    for (delivery, transcript) in [
        (Delivery::OneAtATime, "go, on it, a, b, steer 1, ok, steer 2, ok, follow 1, ok, follow 2, ok"),
        (Delivery::All, "go, on it, a, b, steer 1, steer 2, ok, follow 1, follow 2, ok"),
    ] {
        let work = Reply::text("on it").and_call("change", json!({"tag": "a"})).and_call("change", json!({"tag": "b"}));
        let host = queued(delivery, work);
        assert_eq!(host.run().await, Ok(Outcome::Done));
        assert_eq!(host.transcript().join(", "), transcript);
    }
}

#[tokio::test]
async fn a_failed_run_leaves_the_queues_as_they_were() {
    let host = queued(Delivery::All, Reply::error(401, "no"));
    assert!(matches!(host.run().await, Ok(Outcome::Failed(_))));
    assert_eq!(host.queues.lock().unwrap().each_ref().map(|waiting| waiting.texts().len()), [2, 2]);
}
