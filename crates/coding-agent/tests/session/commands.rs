//! Commands that arrive while a run is under way.

use std::sync::mpsc;

use pirs_coding_agent::api::{Command, Event, RunEvent, SessionEvent};
use pirs_coding_agent::session::{AgentSession, Events};
use serde_json::json;
use testkit::{Reply, Rig, Wire};

use crate::open::*;

/// A session that waits for its first reply, a tool call, until the sender is dropped.
async fn in_mid_run(rig: &Rig) -> (AgentSession, Events, mpsc::Sender<()>) {
    let (hold, released) = mpsc::channel();
    rig.server.script(move |request| {
        _ = released.recv();
        if request.results().is_empty() { Reply::call("find", json!({"pattern": "*"})) } else { Reply::text("done") }
    });
    let (session, mut events) = open(rig).await;
    prompt(&session, "go").await;
    let is_asking = |event: &Event| matches!(event, Event::Run(RunEvent::MessageStart { message }) if message.as_assistant().is_some());
    until(&mut events, is_asking).await;
    (session, events, hold)
}

fn conversations(rig: &Rig) -> Vec<String> {
    rig.server.requests().iter().map(|request| request.user_texts().join(" ")).collect()
}

#[tokio::test]
async fn steering_lands_after_the_calls_and_a_follow_up_after_the_answer() {
    for (mode, expected) in
        [("one-at-a-time", &["go", "go a", "go a b", "go a b later"][..]), ("all", &["go", "go a b", "go a b later"])]
    {
        let rig = Rig::new("", Wire::Responses);
        rig.settings(json!({"steeringMode": mode}));
        let (session, mut events, hold) = in_mid_run(&rig).await;
        for command in [Command::FollowUp("later".into()), Command::Steer("a".into()), Command::Steer("b".into())] {
            session.send(command).await.unwrap();
        }
        drop(hold);
        let full =
            SessionEvent::QueueUpdate { steering: vec!["a".into(), "b".into()], follow_up: vec!["later".into()] };
        assert!(until_settled(&mut events).await.iter().any(|each| each.event == Event::Session(full.clone())));
        assert_eq!(conversations(&rig), expected);
    }
}

#[tokio::test]
async fn a_second_prompt_is_refused_and_the_first_goes_on() {
    let rig = Rig::new("", Wire::Responses);
    let (session, mut events, hold) = in_mid_run(&rig).await;
    assert!(session.send(Command::Prompt("second".into())).await.unwrap_err().message.contains("busy"));
    drop(hold);
    until_settled(&mut events).await;
    assert_eq!(conversations(&rig), ["go", "go"]);
}

#[tokio::test]
async fn an_abort_drops_the_queues_and_leaves_the_session_usable() {
    let rig = Rig::new("", Wire::Responses);
    let (session, mut events, hold) = in_mid_run(&rig).await;
    for command in [Command::Steer("dropped".into()), Command::FollowUp("dropped".into()), Command::Abort] {
        session.send(command).await.unwrap();
    }
    let aborted = SessionEvent::AgentSettled { aborted: true, answer: None, error: None };
    assert_eq!(until_settled(&mut events).await.pop().unwrap().event, Event::Session(aborted));
    drop(hold);
    session.send(Command::FollowUp("next".into())).await.unwrap();
    until_settled(&mut events).await;
    assert_eq!(conversations(&rig).pop().unwrap(), "go next");
}

#[tokio::test]
async fn a_change_of_model_holds_from_the_next_request() {
    let rig = Rig::new("", Wire::Responses);
    let models = json!([{"id": "m"}, {"id": "deep", "reasoning": true}]);
    let provider = json!({"api": "openai-responses", "baseUrl": rig.server.base_url(Wire::Responses), "apiKey": "k", "models": models});
    rig.put(rig.agent_dir.join("models.json"), json!({"providers": {"test": provider}}).to_string());
    let (session, mut events, hold) = in_mid_run(&rig).await;
    session.send(Command::SetModel("test/deep:high".into())).await.unwrap();
    drop(hold);
    until_settled(&mut events).await;
    assert_eq!(Vec::from_iter(rig.server.requests().into_iter().map(|request| request.model)), ["m", "deep"]);
    assert_eq!(rig.server.last().body["reasoning"]["effort"], "high");
}

#[tokio::test]
async fn closing_stops_the_run_and_frees_the_session() {
    let rig = Rig::new("", Wire::Responses);
    let (session, _events, _hold) = in_mid_run(&rig).await;
    session.send(Command::SetName("kept".into())).await.unwrap();
    session.close().await;
    assert!(session.send(Command::Abort).await.unwrap_err().message.contains("closed"));
    let (view, _) = open(&rig).await.0.subscribe().await.unwrap();
    assert_eq!((view.name.as_deref(), view.messages.len()), (Some("kept"), 2));
}
