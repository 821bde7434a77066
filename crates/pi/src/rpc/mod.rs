//! `--mode rpc`: upstream's protocol for driving one session at a time.

mod commands;
mod dialogs;
mod reports;
mod sessions;
mod shells;
mod wire;

use std::collections::VecDeque;
use std::process::ExitCode;

use ai::Message;
use coding_agent::Error;
use coding_agent::api::{Command, CompactionReason, Event, RunEvent, SessionEvent, Status};
use coding_agent::config::Folders;
use serde::Deserialize;
use serde_json::{Value, json};
use tui::desk::Launch;

use crate::flags::Flags;
use crate::remote::{self, Incoming, Link, Outgoing};
use crate::rpc::dialogs::Dialogs;
use crate::rpc::shells::Shells;
use crate::rpc::wire::{Request, Ticket};

const SEE_DOCS: &str = "docs/rpc.md lists the commands";

struct Server {
    link: Link,
    /// As the command line gave it.
    first_launch: Launch,
    incoming: Incoming,
    /// Lines that came while a command waited for the answer to a dialog.
    postponed: VecDeque<Result<Value, String>>,
    outgoing: Outgoing,
    dialogs: Dialogs,
    shells: Shells,
    /// A `compact` that waits for its response, and the result so far.
    compaction: Option<(Ticket, Option<Value>)>,
    is_retrying: bool,
    /// The last message has told the client of a failure.
    has_told_failure: bool,
    /// An extension has asked for the end.
    is_leaving: bool,
}

pub(crate) async fn run(flags: &Flags, folders: Folders) -> Result<ExitCode, Error> {
    let first_launch = Link::launch(flags, folders)?;
    remote::serve(async |incoming, outgoing| {
        let (link, view, earlier) = Link::open(first_launch.clone()).await?;
        let (postponed, dialogs, shells) = Default::default();
        let mut server = Server {
            link,
            first_launch,
            incoming,
            postponed,
            outgoing,
            dialogs,
            shells,
            compaction: None,
            is_retrying: false,
            has_told_failure: false,
            is_leaving: false,
        };
        server.greet(&view.notices, earlier).await;
        let served = server.serve(flags.name.clone()).await;
        server.close().await;
        served
    })
    .await
}

impl Server {
    async fn serve(&mut self, name: Option<String>) -> Result<(), Error> {
        if let Some(name) = name {
            self.link.session.send(Command::SetName(name)).await?;
            // The client has asked nothing yet, so it is not told.
            let (_, mut events) = self.link.catch_up().await?;
            events.retain(|event| !matches!(event, Event::Session(SessionEvent::SessionInfoChanged { .. })));
            self.show(events);
        }
        while !self.is_leaving || self.status().await?.is_running {
            if let Some(line) = self.postponed.pop_front() {
                self.read(line).await;
                continue;
            }
            tokio::select! {
                biased;
                line = self.incoming.recv() => match line {
                    Some(line) => self.read(line).await,
                    None => break,
                },
                Some(event) = async { self.outgoing.room().await; self.link.next().await } => self.show([event]),
            }
        }
        Ok(())
    }

    async fn read(&mut self, line: Result<Value, String>) {
        let line = line.and_then(|line| if line.is_object() { Ok(line) } else { Err("it is not an object".into()) });
        let line = match line {
            Ok(line) if dialogs::is_answer(&line) => return self.answer_dialog(&line).await,
            Ok(line) => line,
            Err(reason) => {
                let error = Error::usage(format!("Failed to parse command: {reason}"), "send one JSON object a line");
                return Ticket { id: Value::Null, command: "parse".into() }.answer(Err(error), &self.outgoing);
            }
        };
        let ticket = Ticket { id: line["id"].clone(), command: line["type"].as_str().unwrap_or("parse").into() };
        let outcome = match Request::deserialize(line) {
            Ok(request) => self.carry_out(request, &ticket).await,
            Err(error) => Err(Error::usage(format!("Invalid command: {error}"), SEE_DOCS)),
        };
        outcome.transpose().into_iter().for_each(|outcome| ticket.clone().answer(outcome, &self.outgoing));
    }

    async fn answer_dialog(&mut self, response: &Value) {
        if let Some(command) = self.dialogs.answer(response)
            && let Err(error) = self.link.session.send(command).await
        {
            self.outgoing.push(&SessionEvent::Notice { message: error.with_next_step() });
        }
    }

    /// The client has been sent every event that led to it.
    async fn status(&mut self) -> Result<Status, Error> {
        let (status, events) = self.link.catch_up().await?;
        self.show(events);
        Ok(status)
    }

    async fn greet(&mut self, notices: &[String], earlier: Vec<Event>) {
        notices.iter().for_each(|notice| tui::report::notice(notice));
        self.show(earlier);
        self.show(self.link.work_requests().await);
    }

    async fn stop(&mut self) {
        let events = self.link.stop().await;
        self.show(events);
    }

    async fn close(&mut self) {
        self.shells.end().await;
        let events = self.link.close().await;
        self.show(events);
        self.dialogs.withdraw(|_| true, &self.outgoing);
    }

    fn show(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            match &event {
                Event::Session(event) if self.dialogs.show(event, &self.outgoing) => continue,
                Event::Session(SessionEvent::ShutdownRequested) => self.is_leaving = true,
                Event::Run(event) => self.is_retrying = matches!(event, RunEvent::AutoRetryStart { .. }),
                Event::Session(_) => {}
            }
            if !self.follow_compaction(&event) {
                self.tell_failure(&event);
                self.outgoing.push(&event);
            }
        }
    }

    /// `agent_settled` has no place for one, and a reply that could not be saved has no message.
    fn tell_failure(&mut self, event: &Event) {
        match event {
            Event::Run(RunEvent::MessageStart { message } | RunEvent::MessageEnd { message }) => {
                self.has_told_failure =
                    matches!(&**message, Message::Assistant(reply) if reply.error_message.is_some());
            }
            Event::Session(SessionEvent::AgentSettled { error, .. }) => {
                if let (false, Some(error)) = (std::mem::take(&mut self.has_told_failure), error) {
                    self.outgoing.push(&SessionEvent::Notice { message: error.with_next_step() });
                }
            }
            _ => {}
        }
    }

    /// Returns whether the event is swallowed: upstream's `compact` does not settle, and a client would take that for
    /// the end of its next prompt.
    fn follow_compaction(&mut self, event: &Event) -> bool {
        let Some((_, summary)) = &mut self.compaction else { return false };
        let failure = match event {
            Event::Session(SessionEvent::CompactionEnd { reason: CompactionReason::Manual, result, .. }) => {
                *summary = result.as_ref().map(|result| json!(result));
                return false;
            }
            Event::Session(SessionEvent::AgentSettled { aborted: true, .. }) => {
                Some(Error::failed("Compaction cancelled", "send it again"))
            }
            Event::Session(SessionEvent::AgentSettled { error, .. }) => error.clone(),
            Event::Session(SessionEvent::AgentWaiting) | Event::Run(RunEvent::AgentStart) => None,
            _ => return false,
        };
        let (ticket, summary) = self.compaction.take().expect("it was there just now");
        let too_small = || Error::usage("Nothing to compact (session too small)", "go on as you are");
        ticket.answer(summary.ok_or_else(|| failure.unwrap_or_else(too_small)).and_then(wire::data), &self.outgoing);
        matches!(event, Event::Session(SessionEvent::AgentSettled { .. }))
    }
}
