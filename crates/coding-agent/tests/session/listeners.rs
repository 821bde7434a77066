//! Snapshots and numbered events.

use std::time::Duration;

use pirs_coding_agent::api::{Command, Event, RunEvent};
use testkit::{Reply, Rig, Wire};

use crate::open::*;

#[tokio::test]
async fn a_snapshot_and_the_events_after_it_hold_each_message_once() {
    let rig = Rig::new("", Wire::Completions);
    // The listener joins after a different number of the session's steps each time.
    for steps in 0..8 {
        let (session, _) = open(&rig).await;
        prompt(&session, "go").await;
        for _ in 0..steps {
            tokio::task::yield_now().await;
        }
        let (view, mut events) = session.subscribe().await.unwrap();
        let mut messages = view.messages;
        let later = if view.is_running { until_settled(&mut events).await } else { Vec::new() };
        for (number, numbered) in (view.last_event + 1..).zip(later) {
            assert_eq!(numbered.number, number);
            if let Event::Run(RunEvent::MessageEnd { message }) = numbered.event {
                messages.push(message);
            }
        }
        assert_eq!(messages, session.subscribe().await.unwrap().0.messages, "after {steps} steps");
        session.close().await;
    }
}

#[tokio::test]
async fn a_slow_listener_holds_up_the_run_but_not_commands_and_misses_nothing() {
    let rig = Rig::new("", Wire::Completions);
    let calls = (0..200).fold(Reply::text("many"), |reply, _| reply.and_call("none", serde_json::json!({})));
    rig.server.says([calls, Reply::text("done")]);
    let (session, mut slow) = open(&rig).await;
    prompt(&session, "go").await;
    while slow.capacity() > 0 {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    session.send(Command::SetName("meanwhile".into())).await.unwrap();
    assert!(session.subscribe().await.unwrap().0.is_running);
    let events = until_settled(&mut slow).await;
    assert!(events.len() > 800 && (1..).zip(&events).all(|(number, each)| each.number == number));
}
