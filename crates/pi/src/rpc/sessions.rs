//! The commands that leave one session for another, or write one out.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use coding_agent::Error;
use coding_agent::api::{Command, Departure, Status};
use coding_agent::archive::{self, Format};
use coding_agent::config::Folders;
use coding_agent::session::SessionChoice;
use serde_json::{Value, json};
use tokio::time::timeout;
use tui::desk::Launch;

use crate::remote::{Inbox, Link};
use crate::rpc::wire::{Data, Ticket, data};
use crate::rpc::{Server, reports};

/// For the verdict, once the client's input has ended and no dialog can be answered.
const LAST_CHANCE: Duration = Duration::from_secs(2);
const MAX_HELD_LINES: usize = 256;

impl Server {
    /// Extensions may object to leaving a session, and may ask the client first. Its other lines wait meanwhile.
    pub(super) async fn take_up(&mut self, line: Result<Value, String>, inbox: &mut Inbox) {
        let mut lines = VecDeque::from([line]);
        while let Some(line) = lines.pop_front() {
            let request = line.as_ref().unwrap_or(&Value::Null);
            let command = request["type"].as_str().unwrap_or_default();
            let departure = match command {
                "new_session" => Departure::New,
                "switch_session" => Departure::Resume,
                "fork" => Departure::Fork(request["entryId"].as_str().unwrap_or_default().into()),
                _ => {
                    self.read(line).await;
                    continue;
                }
            };
            let session = self.link.session.clone();
            let mut verdict = pin!(session.may_leave(departure));
            let may_leave = loop {
                tokio::select! {
                    biased;
                    Some(event) = async { self.outbox.room().await; self.link.next().await } => self.show([event]),
                    verdict = &mut verdict => break verdict != Ok(false),
                    later = inbox.recv(), if lines.len() < MAX_HELD_LINES => match later {
                        Some(Ok(answer)) if answer["type"] == "extension_ui_response" => self.answer_dialog(&answer).await,
                        Some(later) => lines.push_back(later),
                        None => break timeout(LAST_CHANCE, verdict).await == Ok(Ok(true)),
                    },
                }
            };
            match may_leave {
                true => self.read(line).await,
                false => {
                    let ticket = Ticket { id: request["id"].clone(), command: command.into() };
                    ticket.answer(data(json!({"cancelled": true})), &self.outbox);
                }
            }
        }
    }

    pub(super) async fn new_session(&mut self) -> Result<Data, Error> {
        let is_unsaved = self.first_launch.options.session == SessionChoice::Unsaved;
        self.move_to(self.link.launch.clone(), if is_unsaved { SessionChoice::Unsaved } else { SessionChoice::New })
            .await
    }

    /// With the model that the session last had, unless the command line names one.
    pub(super) async fn switch_session(&mut self, wanted: String, status: &Status) -> Result<Data, Error> {
        if wanted == status.id || archive::find(&self.link.launch.folders, &wanted)?.as_ref() == Some(&status.id) {
            return data(json!({"cancelled": false}));
        }
        self.move_to(self.first_launch.clone(), SessionChoice::Existing(wanted)).await
    }

    pub(super) async fn fork(&mut self, entry_id: &str, status: &Status) -> Result<Data, Error> {
        let entries = self.link.session.entries().await?;
        let entry = entries.iter().find(|entry| entry.id == entry_id);
        let (text, parent) =
            entry.and_then(|entry| Some((reports::prompt_text(entry)?, entry.parent_id.clone()))).ok_or_else(|| {
                Error::usage("Invalid entry ID for forking", "get_fork_messages lists those that will do")
            })?;
        match parent {
            Some(parent) => self.copy(Some(parent), status).await?,
            None => self.new_session().await?,
        };
        data(json!({"text": text, "cancelled": false}))
    }

    pub(super) async fn duplicate(&mut self, status: &Status) -> Result<Data, Error> {
        self.copy(None, status).await
    }

    pub(super) fn export(&self, path: Option<String>, status: &Status) -> Result<Data, Error> {
        require_stored(status)?;
        let path = Folders::expand_home(path.unwrap_or_else(|| format!("pi-session-{}.html", status.id)));
        let path = self.link.launch.folders.cwd.join(path);
        archive::export(&self.link.launch.config()?, Some(&status.id), Format::Html)?.save(&path)?;
        data(json!({"path": path.to_string_lossy()}))
    }

    async fn copy(&mut self, up_to: Option<String>, status: &Status) -> Result<Data, Error> {
        require_stored(status)?;
        self.stop().await;
        let id = self.link.session.fork(up_to).await?;
        self.move_to(self.link.launch.clone(), SessionChoice::Existing(id)).await
    }

    /// The old session is left only once the new one is open.
    async fn move_to(&mut self, mut launch: Launch, choice: SessionChoice) -> Result<Data, Error> {
        let switches = self.status().await?.switches;
        launch.options.session = choice;
        let (link, snapshot, earlier) = Link::open(launch).await?;
        self.close().await;
        self.link = link;
        self.greet(&snapshot.notices, earlier).await;
        self.link.session.send(Command::SetSwitches(switches)).await?;
        data(json!({"cancelled": false}))
    }
}

fn require_stored(status: &Status) -> Result<(), Error> {
    let hint = "a session is stored from its first prompt on, unless pi was started with --no-session";
    status.is_stored.then_some(()).ok_or_else(|| Error::usage("this session is not stored", hint))
}
