//! The commands that leave one session for another, or write one out.

use coding_agent::Error;
use coding_agent::api::{Command, Departure, Status};
use coding_agent::archive::{self, Format};
use coding_agent::config::Folders;
use coding_agent::session::SessionChoice;
use serde_json::json;
use tui::desk::Launch;
use tui::report::notice;

use crate::remote::Link;
use crate::rpc::wire::{Data, data};
use crate::rpc::{Server, dialogs, reports};

const MAX_POSTPONED: usize = 256;

impl Server {
    pub(super) async fn new_session(&mut self) -> Result<Data, Error> {
        if self.may_leave(Departure::New).await? { self.start_afresh().await } else { cancelled() }
    }

    async fn start_afresh(&mut self) -> Result<Data, Error> {
        let is_unsaved = self.first_launch.options.session == SessionChoice::Unsaved;
        self.move_to(self.link.launch.clone(), if is_unsaved { SessionChoice::Unsaved } else { SessionChoice::New })
            .await
    }

    /// With the model that the session last had, unless the command line names one.
    pub(super) async fn switch_session(&mut self, wanted: String, status: &Status) -> Result<Data, Error> {
        if wanted == status.id || archive::find(&self.link.launch.folders, &wanted)?.as_ref() == Some(&status.id) {
            return data(json!({"cancelled": false}));
        }
        if !self.may_leave(Departure::Resume).await? {
            return cancelled();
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
        if !self.may_leave(Departure::Fork(entry_id.into())).await? {
            return cancelled();
        }
        match parent {
            Some(parent) => self.copy(Some(parent), status).await?,
            None => self.start_afresh().await?,
        };
        data(json!({"text": text, "cancelled": false}))
    }

    pub(super) async fn duplicate(&mut self, status: &Status) -> Result<Data, Error> {
        let leaf = self.link.session.entries().await?.last().map(|leaf| leaf.id.clone()).unwrap_or_default();
        if self.may_leave(Departure::Fork(leaf)).await? { self.copy(None, status).await } else { cancelled() }
    }

    pub(super) async fn export(&self, path: Option<String>, status: &Status) -> Result<Data, Error> {
        require_stored(status)?;
        let path = Folders::expand_home(path.unwrap_or_else(|| format!("pi-session-{}.html", status.id)));
        let path = self.link.launch.folders.cwd.join(path);
        let export = archive::export(&self.link.launch.config()?, Some(&status.id), Format::Html).await?;
        export.save(&path)?;
        export.notices.iter().for_each(|text| notice(text));
        data(json!({"path": path.to_string_lossy()}))
    }

    async fn may_leave(&mut self, departure: Departure) -> Result<bool, Error> {
        let session = self.link.session.clone();
        self.await_extensions(session.may_leave(departure)).await
    }

    /// An extension may ask the user first, so events and answers keep flowing while other commands wait.
    pub(super) async fn await_extensions<T>(&mut self, verdict: impl Future<Output = T>) -> T {
        let session = self.link.session.clone();
        let (mut verdict, mut is_listening) = (std::pin::pin!(verdict), true);
        loop {
            tokio::select! {
                biased;
                verdict = &mut verdict => return verdict,
                line = self.incoming.recv(), if is_listening => match line {
                    Some(Ok(line)) if dialogs::is_answer(&line) => self.answer_dialog(&line).await,
                    Some(line) => {
                        self.postponed.push_back(line);
                        is_listening = self.postponed.len() < MAX_POSTPONED;
                    }
                    None => is_listening = false,
                },
                Some(event) = async { self.outgoing.room().await; self.link.next().await } => self.show([event]),
            }
            while !is_listening && let Some(refusal) = self.dialogs.dismiss() {
                _ = session.send(refusal).await;
            }
        }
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
        let (link, view, earlier) = Link::open(launch).await?;
        self.close().await;
        self.link = link;
        self.greet(&view.notices, earlier).await;
        self.link.session.send(Command::SetSwitches(switches)).await?;
        data(json!({"cancelled": false}))
    }
}

fn cancelled() -> Result<Data, Error> {
    data(json!({"cancelled": true}))
}

fn require_stored(status: &Status) -> Result<(), Error> {
    let hint = "a session is stored from its first prompt on, unless pi was started with --no-session";
    status.is_stored.then_some(()).ok_or_else(|| Error::usage("this session is not stored", hint))
}
