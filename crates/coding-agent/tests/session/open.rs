//! Opens a session in a rig, and follows its events.

use std::time::Duration;

use pirs_coding_agent::api::{Command, Event, Numbered, SessionEvent};
use pirs_coding_agent::config::{Config, Folders};
use pirs_coding_agent::session::{AgentSession, Events, SessionChoice, SessionOptions};
use testkit::Rig;

/// Continues the rig's latest session, if it has one.
pub(crate) async fn open(rig: &Rig) -> (AgentSession, Events) {
    let config = Config::load(Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap(), None).unwrap();
    let options = SessionOptions { session: SessionChoice::Latest, ..SessionOptions::default() };
    let session = AgentSession::open(config, options).await.unwrap();
    let (_, events) = session.subscribe().await.unwrap();
    (session, events)
}

pub(crate) async fn prompt(session: &AgentSession, text: &str) {
    session.send(Command::Prompt(text.into())).await.unwrap();
}

/// The events up to and including the first that is wanted.
pub(crate) async fn until(events: &mut Events, is_wanted: impl Fn(&Event) -> bool) -> Vec<Numbered> {
    let mut seen = Vec::<Numbered>::new();
    while !seen.last().is_some_and(|last| is_wanted(&last.event)) {
        seen.push(tokio::time::timeout(Duration::from_secs(20), events.recv()).await.unwrap().unwrap());
    }
    seen
}

pub(crate) async fn until_settled(events: &mut Events) -> Vec<Numbered> {
    until(events, |event| matches!(event, Event::Session(SessionEvent::AgentSettled { .. }))).await
}
