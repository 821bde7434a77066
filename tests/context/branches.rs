//! Branches, labels, clones and queued context, through the API.

use agent::tree::EntryKind;
use coding_agent::api::{Command, Event, SessionEvent};
use coding_agent::config::{Config, Folders};
use coding_agent::session::{AgentSession, SessionChoice, SessionOptions};

use crate::*;

pub(crate) async fn open(rig: &Rig) -> AgentSession {
    let folders = Folders { program: PI.into(), ..Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap() };
    let options = SessionOptions { session: SessionChoice::Latest, ..SessionOptions::default() };
    AgentSession::open(Config::load(folders, None).unwrap(), options).await.unwrap()
}

pub(crate) async fn settle(session: &AgentSession, command: Command) {
    let (_, mut events) = session.subscribe().await.unwrap();
    session.send(command).await.unwrap();
    while !matches!(events.recv().await.unwrap().event, Event::Session(SessionEvent::AgentSettled { .. })) {}
}

async fn first_reply(session: &AgentSession) -> String {
    let entries = session.entries().await.unwrap();
    entries
        .iter()
        .find(|entry| entry.kind.message().is_some_and(|message| message.as_assistant().is_some()))
        .unwrap()
        .id
        .clone()
}

#[tokio::test]
async fn a_branch_from_before_a_compaction_outlasts_the_process_and_loses_nothing() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.run(&["--name", "kept", "-p", "one", "two", "three", "/compact"]).ok();
    let session = open(&rig).await;
    let entry = first_reply(&session).await;
    session.send(Command::Label { entry: entry.clone(), label: Some("here".into()) }).await.unwrap();
    session.send(Command::Branch { to: Some(entry), summarise: false }).await.unwrap();
    assert!(session.send(Command::Branch { to: Some("unknown".into()), summarise: false }).await.is_err());
    session.close().await;

    let session = open(&rig).await;
    settle(&session, Command::Prompt("other".into())).await;
    assert_eq!(rig.server.last().user_texts(), ["one", "other"]);
    assert_eq!(session.subscribe().await.unwrap().0.name.as_deref(), Some("kept"));
    let entries = session.entries().await.unwrap();
    assert_eq!(entries.iter().filter_map(|entry| entry.kind.message()).count(), 8);
    assert!(
        entries
            .iter()
            .any(|entry| matches!(&entry.kind, EntryKind::Label { label: Some(label), .. } if label == "here"))
    );
}

#[tokio::test]
async fn the_branch_left_behind_can_be_summarised() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    script(&rig, usize::MAX, Reply::text("two did not work"), []);
    rig.run(&["-p", "first-prompt", "second-prompt"]).ok();
    let session = open(&rig).await;
    settle(&session, Command::Branch { to: Some(first_reply(&session).await), summarise: true }).await;
    let read = rig.server.last().user_texts().concat();
    assert!(read.contains("second-prompt") && !read.contains("first-prompt"));
    settle(&session, Command::Prompt("other".into())).await;
    assert!(
        matches!(rig.server.last().user_texts().as_slice(), [_, summary, _] if summary.contains("two did not work"))
    );
}

#[tokio::test]
async fn a_clone_or_a_fork_is_a_session_of_its_own() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.run(&["-p", "one", "two"]).ok();
    let session = open(&rig).await;
    for (up_to, seen) in [(None, &["one", "two", "new"][..]), (Some(first_reply(&session).await), &["one", "new"])] {
        rig.run(&["--session", &session.fork(up_to).await.unwrap(), "-p", "new"]).ok();
        assert_eq!(rig.server.last().user_texts(), seen);
    }
}

#[tokio::test]
async fn queued_context_waits_for_a_prompt_that_is_accepted() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    let session = open(&rig).await;
    session.send(Command::AddContext("context".into())).await.unwrap();
    assert!(session.send(Command::Prompt("".into())).await.is_err());
    settle(&session, Command::Prompt("one".into())).await;
    settle(&session, Command::Prompt("two".into())).await;
    assert_eq!(rig.server.last().user_texts(), ["context", "one", "two"]);
}

#[tokio::test]
async fn the_cheap_tier_summarises_a_branch() {
    let (wire, rig) = (Wire::Completions, rig_with_window(Wire::Completions, 100_000));
    let (base_url, models) = (rig.server.base_url(wire), [json!({"id": "low"})]);
    rig.provider("other", json!({"api": wire.api(), "baseUrl": base_url, "apiKey": Rig::KEY, "models": models}));
    rig.settings(json!({"modelRouter": {"cheapModel": "other/low"}}));
    script(&rig, usize::MAX, Reply::text("two did not work"), []);
    rig.run(&["--model", "test/m", "-p", "one", "two"]).ok();
    let session = open(&rig).await;
    settle(&session, Command::Branch { to: Some(first_reply(&session).await), summarise: true }).await;
    settle(&session, Command::Prompt("other".into())).await;
    assert_eq!(rig.server.requests().iter().map(|request| &request.model).collect::<Vec<_>>(), ["m", "m", "low", "m"]);
    assert!(rig.server.last().user_texts()[1].contains("two did not work"));
}

#[tokio::test]
async fn a_resume_after_a_compaction_shows_the_whole_cost_and_nothing_of_an_undone_prompt() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    rig.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    let steps = |text: &str| [Reply::call("steps", json!({"steps": [{"text": text}]})), Reply::text("noted")];
    script(&rig, usize::MAX, Reply::text("notes"), [steps("kept"), steps("undone")].concat());
    rig.run(&["-p", "one", "two"]).ok();
    rig.run(&["undo"]).ok();
    rig.run(&["-c", "-p", "three", "four", "/compact"]).ok();
    let status = open(&rig).await.status().await.unwrap();
    assert_eq!(Vec::from_iter(status.steps.iter().map(|step| &step.text)), ["kept"]);
    assert_eq!((status.title.as_str(), status.usage.total_tokens), ("one", 15 * rig.server.requests().len() as u64));
}

#[test]
fn a_model_that_upstream_chose_on_an_abandoned_branch_is_not_resumed() {
    let rig = rig_with_window(Wire::Completions, 100_000);
    let said = json!({"type": "message", "message": {"role": "user", "content": "hello", "timestamp": 0}});
    let model = |id: &str| json!({"type": "model_change", "provider": "test", "modelId": id});
    let entries = [
        ("s", None, json!({"type": "session", "version": 3, "cwd": rig.repo})),
        ("a", None, model("m")),
        ("b", Some("a"), said.clone()),
        ("c", Some("b"), model("abandoned")),
        ("d", Some("b"), said.clone()),
        ("e", Some("d"), said),
        ("f", Some("e"), json!({"type": "compaction", "summary": "notes", "firstKeptEntryId": "e"})),
    ];
    let lines = entries.map(|(id, parent, mut entry)| {
        (entry["id"], entry["parentId"], entry["timestamp"]) =
            (id.into(), parent.into(), "2026-01-01T00:00:00Z".into());
        format!("{entry}\n")
    });
    rig.put("old.jsonl", lines.concat());
    for flag in ["--fork", "--session"] {
        assert_eq!(rig.run(&[flag, "old.jsonl", "-p", "go on"]).ok().err, "", "{flag}");
    }

    // Format 1 did not mark where such a branch begins.
    let store = rusqlite::Connection::open(rig.store()).unwrap();
    let marks = || store.query_row("SELECT group_concat(id) FROM events WHERE kind = 'branch'", [], |row| row.get(0));
    let marked: String = marks().unwrap();
    let downgrade =
        "UPDATE events SET kind = 'message' WHERE kind = 'branch'; DROP TABLE backlog; PRAGMA user_version = 1";
    store.execute_batch(downgrade).unwrap();
    assert_eq!(rig.run(&["--session", "s", "-p", "go on"]).ok().err, "");
    assert_eq!(marks(), Ok(marked));
}
