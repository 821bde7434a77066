//! Workers under a front end with a person at it.

use std::time::Duration;

use coding_agent::api::{Answer, Command, Event, SessionEvent, WorkCommand};
use coding_agent::config::{Config, Folders};
use coding_agent::session::{AgentSession, Events, SessionChoice, SessionOptions};

use crate::cast::*;

struct Seat(AgentSession, Events);

impl Seat {
    async fn new(rig: &Rig) -> Self {
        Self::at(rig, SessionChoice::default()).await
    }

    async fn at(rig: &Rig, session: SessionChoice) -> Self {
        let folders = Folders { program: PI.into(), ..Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap() };
        let config = Config::load_with_home(folders, Some(&rig.home), None).unwrap();
        let session =
            AgentSession::open(config, SessionOptions { can_ask: true, session, ..Default::default() }).await.unwrap();
        let (_, events) = session.subscribe().await.unwrap();
        Self(session, events)
    }

    async fn prompt(&self) {
        self.0.send(Command::Prompt("ROOT".into())).await.unwrap();
    }

    async fn direct(&self, command: WorkCommand) {
        self.0.send(Command::Work(command)).await.unwrap();
    }

    async fn sees<T>(&mut self, wanted: impl Fn(SessionEvent) -> Option<T>) -> T {
        loop {
            let next = tokio::time::timeout(Duration::from_secs(30), self.1.recv()).await.unwrap().unwrap();
            if let Event::Session(event) = next.event
                && let Some(found) = wanted(event)
            {
                return found;
            }
        }
    }

    async fn finish(mut self) {
        let settled = |event| if let SessionEvent::AgentSettled { error, .. } = event { Some(error) } else { None };
        assert_eq!(self.sees(settled).await, None);
        self.0.close().await;
    }
}

#[tokio::test]
async fn a_workers_appeal_reaches_the_user_under_its_name() {
    let rig = rig();
    rig.put(".env", "content-42");
    rig.cast([job("JOB")], once(Reply::call("read", json!({"path": ".env"}))));
    let mut seat = Seat::new(&rig).await;
    seat.prompt().await;
    let asked = seat.sees(|event| if let SessionEvent::ApprovalRequested(it) = event { Some(it) } else { None }).await;
    assert_eq!(asked.worker.as_deref(), Some("w1"));
    seat.0.send(Command::Answer(asked.id, Answer::Once)).await.unwrap();
    seat.finish().await;
    assert_holds(&rig.of_workers()[1].results()[0], &["content-42"]);
}

#[tokio::test]
async fn cancelling_a_worker_withdraws_its_appeal() {
    let rig = rig();
    rig.put(".env", "content-42");
    rig.cast([job("JOB")], once(Reply::call("read", json!({"path": ".env"}))));
    let mut seat = Seat::new(&rig).await;
    seat.prompt().await;
    seat.sees(|event| matches!(event, SessionEvent::ApprovalRequested(_)).then_some(())).await;
    seat.direct(WorkCommand::Cancel("t1".into())).await;
    seat.sees(|event| matches!(event, SessionEvent::ApprovalResolved { answer: None, .. }).then_some(())).await;
    seat.0.close().await;
}

#[tokio::test]
async fn a_profiles_tool_that_the_session_lacks_is_granted_by_the_user() {
    let rig = rig();
    rig.profile("web", json!({"toolNames": ["fetch"]}));
    rig.settings(json!({"defaultTools": ["read", "delegate"]}));
    rig.cast([start("JOB", json!({"profile": "web"}))], |_| says("claim"));
    let mut seat = Seat::new(&rig).await;
    seat.prompt().await;
    let asked = |event| if let SessionEvent::WorkRequested { request } = event { Some(request) } else { None };
    let request = seat.sees(asked).await;
    assert!(request.question.contains("use fetch") && rig.of_workers().is_empty());
    seat.direct(WorkCommand::Answer { request: request.id, is_approved: true }).await;
    seat.sees(|event| matches!(event, SessionEvent::WorkRequestResolved { is_approved: Some(true), .. }).then_some(()))
        .await;
    seat.finish().await;
    assert_eq!(rig.of_workers()[0].tools, ["fetch", "finish"]);
}

#[tokio::test]
async fn a_review_is_of_the_diff_without_secrets_and_wakes_the_root() {
    let rig = rig();
    rig.cast([], |_| says("a-finding"));
    let seat = Seat::new(&rig).await;
    let review = || WorkCommand::Review { focus: "Mind the names.".into() };
    assert_holds(&seat.0.send(Command::Work(review())).await.unwrap_err().message, &["no uncommitted changes"]);
    rig.put("code", "new-line\n");
    rig.put(".env", "content-42");
    rig.git(&["add", "."]);
    seat.direct(review()).await;
    seat.finish().await;
    let reviewer = &rig.of_workers()[0];
    assert_holds(&heard(reviewer), &["+new-line", "Mind the names."]);
    assert!(!heard(reviewer).contains("content-42") && !reviewer.tools.contains(&"write".into()));
    assert_holds(&rig.told(), &["a-finding"]);
}

#[tokio::test]
async fn a_goal_with_no_check_is_judged_by_a_verifier() {
    let rig = rig();
    let mut verdicts = [verdict("rejected", "no-docs"), verdict("accepted", "good")].into_iter();
    rig.cast([], move |_| verdicts.next().unwrap());
    let seat = Seat::new(&rig).await;
    seat.direct(WorkCommand::SetGoal { text: "Document it".into(), checks: Vec::new() }).await;
    seat.prompt().await;
    seat.finish().await;
    assert_holds(&rig.told(), &["no-docs"]);
    assert_eq!(rig.board()["goal"]["verdict"], "accepted");
}

#[tokio::test]
async fn a_pause_and_a_withdrawn_request_are_told() {
    let rig = rig();
    rig.profile("odd", json!({"toolNames": ["fetch"]}));
    rig.settings(json!({"defaultTools": ["delegate"]}));
    rig.cast([start("JOB", json!({"profile": "odd"}))], |_| says("claim"));
    let mut seat = Seat::new(&rig).await;
    seat.prompt().await;
    seat.sees(|event| matches!(event, SessionEvent::WorkRequested { .. }).then_some(())).await;
    seat.direct(WorkCommand::Pause { goal: None, is_paused: true }).await;
    seat.sees(|event| (event == SessionEvent::WorkPaused { goal: None, is_paused: true }).then_some(())).await;
    seat.direct(WorkCommand::Cancel("t1".into())).await;
    seat.sees(|event| matches!(event, SessionEvent::WorkRequestResolved { is_approved: None, .. }).then_some(())).await;
    seat.0.close().await;
}

#[tokio::test]
async fn an_answer_outlasts_what_the_user_does_while_the_root_waits() {
    let rig = rig();
    rig.cast([job("JOB"), says("the-answer")], |_| stall());
    let mut seat = Seat::new(&rig).await;
    let waits = |event| (event == SessionEvent::AgentWaiting).then_some(());
    for command in [
        Command::Prompt("ROOT".into()),
        Command::Shell { command: "true".into(), private: false },
        Command::compact(""),
    ] {
        seat.0.send(command).await.unwrap();
        seat.sees(waits).await;
    }
    seat.direct(WorkCommand::Cancel("t1".into())).await;
    let answer = |event| if let SessionEvent::AgentSettled { answer, .. } = event { Some(answer) } else { None };
    assert_eq!(seat.sees(answer).await.as_deref(), Some("the-answer"));
    seat.0.close().await;
}

#[tokio::test]
async fn an_abort_stops_a_check_that_began_again_with_the_session() {
    let rig = rig();
    rig.cast([], |_| says("unused"));
    let child = rig.spawn(&["--until", "touch began; sleep 600", "-p", "ROOT"]);
    until(|| rig.has("began"));
    stop(child, Signal::KILL);
    let seat = Seat::at(&rig, SessionChoice::Latest).await;
    let status = async || seat.0.board().await.unwrap().goal.unwrap().status.name();
    assert_eq!(status().await, "verifying");
    seat.0.send(Command::Abort).await.unwrap();
    assert_ne!(status().await, "verifying");
    seat.0.close().await;
}

#[tokio::test]
async fn a_root_that_is_out_of_rounds_is_not_woken_and_hears_of_the_end_with_the_next_prompt() {
    let rig = rig();
    rig.settings(json!({"workerDelegation": {"maxRounds": 1}}));
    rig.cast([job("ONE"), says("idle"), job("TWO")], |request| match heard(request).contains("TWO") {
        true if request.results().is_empty() => bash("until [ -e go ]; do sleep 0.01; done"),
        _ => says("claim"),
    });
    let mut seat = Seat::new(&rig).await;
    seat.prompt().await;
    let error =
        seat.sees(|event| if let SessionEvent::AgentSettled { error, .. } = event { error } else { None }).await;
    assert_holds(&error.hint.on_screen, &["send another prompt, or"]);
    rig.put("go", "");
    let has_ended = |event| matches!(event, SessionEvent::TaskUpdate { task } if task.verdict.is_some());
    seat.sees(|event| has_ended(event).then_some(())).await;
    assert!(!seat.0.status().await.unwrap().is_running);
    seat.prompt().await;
    seat.finish().await;
    assert_eq!(rig.of_root().len(), 4);
    assert_holds(&rig.told(), &["Task t2"]);
}
