//! What a request shows, and how long each answer lasts.

use coding_agent::api::{Answer, Command, Event, Rule, RunEvent, SessionEvent};
use coding_agent::session::{SessionChoice, SessionOptions};
use serde_json::json;
use testkit::Reply;

use crate::stage::{assert_holds, rig};
use crate::user::{User, bash_with, no, read, result};

#[tokio::test]
async fn a_change_outside_the_workspace_shows_its_diff_and_waits_for_a_yes() {
    let rig = rig();
    let path = rig.put(rig.home.join("notes"), "old\n");
    std::os::unix::fs::symlink(&path, rig.repo.join("link")).unwrap();
    let mut user = User::new(&rig).await;
    assert!(!user.is_asked(read("link")).await);
    let edit = Reply::call("edit", json!({"path": "link", "edits": [{"oldText": "old", "newText": "new"}]}));
    let write = Reply::call("write", json!({"path": "link", "content": "last\n"}));
    for (call, before, after) in [(edit, "old", "new"), (write, "new", "last")] {
        let request = user.answers(call.clone(), no()).await.remove(0);
        assert_eq!(request.action, format!("write {}", path.display()));
        assert_holds(&request.detail, &[&format!("-{before}\n+{after}")]);
        assert_eq!(request.reason, "It is outside the workspace.");
        assert_eq!(request.rules, [Rule::Write { path: path.clone() }]);
        assert_eq!(rig.text(&path).trim(), before);
        user.answers(call, Answer::Once).await;
        assert_eq!(rig.text(&path).trim(), after);
    }
}

#[tokio::test]
async fn each_answer_lasts_as_long_as_it_says() {
    // Whether it asks again: in the session, after a resume, in a new session, in another project.
    for (answer, expected) in [
        (no(), [true, true, true, true]),
        (Answer::Once, [true, true, true, true]),
        (Answer::Session, [false, false, true, true]),
        (Answer::Always, [false, false, false, true]),
    ] {
        let rig = rig();
        rig.put("../other/file", "");
        let secret = rig.put(".env", "x");
        let calls = || read(secret.to_str().unwrap()).and_call("bash", json!({"command": "true", "access": "full"}));
        let mut user = User::new(&rig).await;
        assert_eq!(user.answers(calls(), answer.clone()).await.len(), 2);
        let mut asked = vec![user.answers(calls(), no()).await.len()];
        user.leave().await;
        for (cwd, session) in
            [(".", SessionChoice::Latest), (".", SessionChoice::New), ("../other", SessionChoice::New)]
        {
            let mut user = User::with(&rig, cwd, SessionOptions { session, ..Default::default() }).await;
            asked.push(user.answers(calls(), no()).await.len());
            user.leave().await;
        }
        assert_eq!(asked, expected.map(|asks| if asks { 2 } else { 0 }), "{answer:?}");
    }
}

#[tokio::test]
async fn always_holds_even_when_the_session_is_not_stored() {
    let rig = rig();
    rig.put(".env", "x");
    let options = SessionOptions { session: SessionChoice::Unsaved, ..Default::default() };
    assert_eq!(User::with(&rig, ".", options).await.answers(read(".env"), Answer::Always).await.len(), 1);
    assert!(!User::new(&rig).await.is_asked(read(".env")).await);
}

#[tokio::test]
async fn the_reason_for_a_no_reaches_the_model() {
    let rig = rig();
    let answer = Answer::No { reason: "use the mirror".into() };
    User::new(&rig).await.answers(bash_with("full", "touch made"), answer).await;
    assert_eq!(result(&rig), "Denied by the user, who says: use the mirror");
    assert!(!rig.has("made"));
}

#[tokio::test]
async fn a_request_waits_in_the_snapshot_until_an_abort_withdraws_it() {
    let rig = rig();
    let mut user = User::new(&rig).await;
    user.start(bash_with("full", "touch made")).await;
    let pending = user.next_request().await.unwrap();
    assert_eq!(user.session.subscribe().await.unwrap().0.approvals, std::slice::from_ref(&pending));
    user.session.send(Command::Abort).await.unwrap();
    while user.next().await != Event::Session(SessionEvent::ApprovalResolved { id: pending.id, answer: None }) {}
    assert_eq!(user.next_request().await, None);
    assert_eq!(user.session.subscribe().await.unwrap().0.approvals, []);

    let stale = user.session.send(Command::Answer(pending.id, Answer::Always)).await.unwrap_err();
    assert_holds(&stale.message, &["no approval request"]);
    assert!(user.is_asked(bash_with("full", "touch made")).await && !rig.has("made"));
}

#[tokio::test]
async fn other_reads_go_on_while_one_waits() {
    let rig = rig();
    rig.put(".env", "private");
    rig.put("open", "public");
    let mut user = User::new(&rig).await;
    user.start(read(".env").and_call("read", json!({"path": "open"}))).await;
    let (mut waiting, mut has_ended) = (None, false);
    while waiting.is_none() || !has_ended {
        match user.next().await {
            Event::Session(SessionEvent::ApprovalRequested(pending)) => waiting = Some(pending.id),
            event => has_ended |= matches!(event, Event::Run(RunEvent::ToolExecutionEnd { .. })),
        }
    }
    user.session.send(Command::Answer(waiting.unwrap(), Answer::Once)).await.unwrap();
    assert_eq!(user.next_request().await, None);
    assert_eq!(rig.server.last().results(), ["private", "public"]);
}

#[tokio::test]
async fn a_lasting_answer_also_settles_the_same_question_from_parallel_calls() {
    let rig = rig();
    rig.put(".env", "x");
    let mut user = User::new(&rig).await;
    let twice = || read(".env").and_call("read", json!({"path": "./.env"}));
    assert_eq!(user.answers(twice(), Answer::Once).await.len(), 2);
    assert_eq!(user.answers(twice(), Answer::Session).await.len(), 1);
}

#[tokio::test]
async fn what_a_diff_showed_the_user_is_not_stored() {
    let rig = rig();
    let path = rig.put(rig.home.join("profile"), "token=only-for-the-user\nold\n");
    let mut user = User::new(&rig).await;
    let write = Reply::call("write", json!({"path": path, "content": "new"}));
    assert_holds(&user.answers(write, no()).await[0].detail, &["only-for-the-user"]);
    user.leave().await;
    let stored = rig.text(rig.store()) + &rig.text(rig.store().with_extension("db-wal"));
    assert!(stored.contains("Denied by the user") && !stored.contains("only-for-the-user"));
}
