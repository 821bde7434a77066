//! A front end with a person at it, who sees approval requests and answers them.

use std::time::Duration;

use coding_agent::api::{Answer, ApprovalRequest, Command, Event, PendingApproval, SessionEvent};
use coding_agent::config::{Config, Folders};
use coding_agent::session::{AgentSession, Events, SessionOptions};
use serde_json::json;
use testkit::{Reply, Rig};

use crate::stage::PI;

pub(crate) struct User<'a> {
    rig: &'a Rig,
    pub session: AgentSession,
    events: Events,
}

impl<'a> User<'a> {
    pub(crate) async fn new(rig: &'a Rig) -> Self {
        Self::with(rig, ".", SessionOptions::default()).await
    }

    pub(crate) async fn with(rig: &'a Rig, cwd: &str, options: SessionOptions) -> Self {
        let folders =
            Folders { program: PI.into(), ..Folders::locate(Some(&rig.agent_dir), &rig.repo.join(cwd)).unwrap() };
        let config = Config::load_with_home(folders, Some(&rig.home), None).unwrap();
        let session = AgentSession::open(config, SessionOptions { can_ask: true, ..options }).await.unwrap();
        let (_, events) = session.subscribe().await.unwrap();
        Self { rig, session, events }
    }

    pub(crate) async fn start(&self, calls: Reply) {
        self.rig.server.says([calls, Reply::text("done")]);
        self.session.send(Command::Prompt("go".into())).await.unwrap();
    }

    pub(crate) async fn next(&mut self) -> Event {
        tokio::time::timeout(Duration::from_secs(30), self.events.recv()).await.unwrap().unwrap().event
    }

    /// `None` once the run has ended.
    pub(crate) async fn next_request(&mut self) -> Option<PendingApproval> {
        loop {
            match self.next().await {
                Event::Session(SessionEvent::ApprovalRequested(pending)) => return Some(pending),
                Event::Session(SessionEvent::AgentSettled { error, .. }) => return error.map(|e| panic!("{e:?}")),
                _ => {}
            }
        }
    }

    /// Has the model make these calls, and gives every request the same answer. Returns the requests.
    pub(crate) async fn answers(&mut self, calls: Reply, answer: Answer) -> Vec<ApprovalRequest> {
        self.start(calls).await;
        let mut requests = Vec::new();
        while let Some(PendingApproval { id, request, .. }) = self.next_request().await {
            self.session.send(Command::Answer(id, answer.clone())).await.unwrap();
            requests.push(request);
        }
        requests
    }

    pub(crate) async fn is_asked(&mut self, calls: Reply) -> bool {
        !self.answers(calls, no()).await.is_empty()
    }

    pub(crate) async fn leave(self) {
        self.session.close().await;
    }
}

pub(crate) fn no() -> Answer {
    Answer::No { reason: String::new() }
}

pub(crate) fn bash_with(access: &str, command: &str) -> Reply {
    Reply::call("bash", json!({"command": command, "access": access}))
}

pub(crate) fn read(path: &str) -> Reply {
    Reply::call("read", json!({"path": path}))
}

pub(crate) fn fetch(url: &str) -> Reply {
    Reply::call("fetch", json!({"url": url}))
}

/// What the model was told of its latest call.
pub(crate) fn result(rig: &Rig) -> String {
    rig.server.last().results().pop().unwrap()
}

/// Has the model make these calls with nobody there to answer. Returns the last result, and stderr.
#[track_caller]
pub(crate) fn unattended(rig: &Rig, calls: Reply, flags: &[&str]) -> (String, String) {
    rig.server.says([calls, Reply::text("done")]);
    let run = rig.run(&[flags, &["-p", "go"]].concat()).ok();
    assert_eq!(run.out, "done\n");
    (result(rig), run.err)
}
