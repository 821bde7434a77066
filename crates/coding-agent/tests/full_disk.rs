//! A session whose store cannot grow for a while. The limit holds for a whole process, so this test has its own.

#[path = "session/open.rs"]
mod open;

use pirs_coding_agent::api::{Command, Event, SessionEvent};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use testkit::{Reply, Rig, Wire};
use tokio::signal::unix::{SignalKind, signal};

use crate::open::*;

#[tokio::test]
async fn a_failed_save_is_reported_at_once_and_made_up_for_by_the_next() {
    let _survive = signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ)).unwrap();
    let rig = Rig::new("", Wire::Responses);
    let (session, mut events) = open(&rig).await;
    prompt(&session, "before").await;
    until_settled(&mut events).await;

    let usual = getrlimit(Resource::Fsize);
    rig.server.script(move |_| {
        setrlimit(Resource::Fsize, Rlimit { current: Some(1), ..usual }).unwrap();
        Reply::text("unsaved")
    });
    prompt(&session, "during").await;
    let settled = until_settled(&mut events).await.pop().unwrap().event;
    session.send(Command::AddContext("context".into())).await.unwrap();
    let refused = session.send(Command::Prompt("refused".into())).await;
    setrlimit(Resource::Fsize, usual).unwrap();
    let Event::Session(SessionEvent::AgentSettled { error: Some(error), .. }) = settled else { panic!("{settled:?}") };
    assert!(error.message.contains("cannot save") && refused.is_err(), "{error}");
    assert_eq!(rig.server.requests().len(), 2);

    rig.server.says([Reply::text("done")]);
    prompt(&session, "after").await;
    until_settled(&mut events).await;
    session.close().await;
    let (session, mut events) = open(&rig).await;
    prompt(&session, "resumed").await;
    until_settled(&mut events).await;
    assert_eq!(rig.server.last().user_texts(), ["before", "during", "context", "after", "resumed"]);
    assert_eq!(rig.server.last().assistant_texts(), ["done", "unsaved", "done"]);
}
