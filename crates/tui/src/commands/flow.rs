//! The steps that commands are made of. Any step that asks can be cancelled, which ends the command quietly.

use coding_agent::Error;
use coding_agent::api::{Command, Departure, Job, SessionView, Status};
use coding_agent::config::{Config, jsonc};
use coding_agent::session::{AgentSession, SessionChoice};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::desk::{Desk, Launch, ScreenOrder};
use crate::dialogs::{ChoiceDialog, Dialog, Field, InputDialog, Item, Picker};
use crate::roster::Roster;

pub(super) type Flow<T = ()> = Result<T, Stop>;

pub(super) enum Stop {
    Cancelled,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) fn finish(flow: Flow) -> Result<(), Error> {
    match flow {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}

pub(super) fn unknown_argument(argument: &str, hint: impl Into<String>) -> Error {
    Error::usage(format!("`{argument}` is not one of the choices"), hint)
}

/// A warning, if there are any.
pub(super) fn ends_jobs(jobs: &[Job]) -> Option<String> {
    let commands: String = jobs.iter().map(|job| format!("\n$ {}", job.command)).collect();
    (!jobs.is_empty()).then(|| format!("This ends what runs in the background:{commands}"))
}

impl Desk {
    pub(super) fn live(&self) -> Result<&AgentSession, Error> {
        self.session.as_ref().map_err(Error::clone)
    }

    pub(super) async fn send(&self, command: Command) -> Flow {
        Ok(self.live()?.send(command).await?)
    }

    /// Carries out a command that needs no screen.
    pub(super) async fn call(&self, name: &str, argument: &str) -> Flow {
        let prompt = format!("/{name} {argument}").as_str().into();
        for command in coding_agent::slash::translate(prompt, &[], Command::FollowUp)?.commands {
            self.send(command).await?;
        }
        Ok(())
    }

    pub(super) async fn status(&self) -> Result<Status, Error> {
        self.live()?.status().await
    }

    /// The events are dropped at once, because a run would wait for them to be read.
    pub(super) async fn view(&self) -> Result<SessionView, Error> {
        Ok(self.live()?.subscribe().await?.0)
    }

    /// A command's last word.
    pub(super) fn say(&self, note: impl Into<String>) -> Flow {
        self.order(ScreenOrder::Note(note.into()));
        Ok(())
    }

    /// Does work that touches the disk, away from the thread that draws.
    pub(super) async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(Config) -> Result<T, Error> + Send + 'static,
    ) -> Flow<T> {
        let launch = self.launch.clone();
        let outcome = tokio::task::spawn_blocking(move || work(launch.config()?)).await;
        Ok(outcome.map_err(|error| Error::failed(error.to_string(), "try the command again"))??)
    }

    pub(super) async fn save_setting(&self, key: &'static str, value: Value) -> Flow {
        let path = self.launch.folders.agent.join("settings.json");
        self.on_disk(move |_| jsonc::save(&path, key, Some(&value)).map(drop)).await
    }

    pub(super) async fn ask<T, D: Dialog + 'static>(&self, dialog: impl FnOnce(oneshot::Sender<T>) -> D) -> Flow<T> {
        let (reply, outcome) = oneshot::channel();
        self.order(ScreenOrder::Open(Box::new(dialog(reply))));
        outcome.await.map_err(|_| Stop::Cancelled)
    }

    pub(super) async fn pick<T: Clone + Send + 'static>(&self, title: &str, items: Vec<Item<T>>) -> Flow<T> {
        Ok(self.ask(|reply| Picker::new(title, items, reply)).await?.value)
    }

    /// The argument, or with none the word that the user picks.
    pub(super) async fn given_or_picked(&self, argument: &str, title: &str, items: Vec<Item<String>>) -> Flow<String> {
        if argument.is_empty() { self.pick(title, items).await } else { Ok(argument.into()) }
    }

    pub(super) async fn input(&self, title: &str, start: &str) -> Flow<String> {
        let mut field = Field::default();
        field.paste(start);
        self.ask(|reply| InputDialog::new(title.into(), field, reply)).await
    }

    pub(super) async fn agrees(&self, title: &str, detail: &str) -> Flow<bool> {
        self.ask(|reply| ChoiceDialog::between(title, detail, [("y yes", true), ("n no", false)], reply)).await
    }

    pub(super) async fn confirm(&self, title: &str, detail: &str) -> Flow {
        self.agrees(title, detail).await?.then_some(()).ok_or(Stop::Cancelled)
    }

    /// A warning, if closing the session would hold up any work.
    pub(super) async fn suspends_work(&self) -> Result<Option<String>, Error> {
        let fate = match self.launch.options.session {
            SessionChoice::Unsaved => "stopped for good, since the session is not stored",
            _ => "suspended, and goes on when this session is continued",
        };
        let live = Roster::from(self.live()?.board().await?).live();
        Ok(live.map(|live| format!("Still at work: {live}. That work is {fate}.")))
    }

    pub(super) async fn require_idle(&self) -> Flow {
        if self.session.is_ok() && self.view().await?.is_running {
            return Err(Error::usage("the model is still at work", "wait for it, or stop it with Esc").into());
        }
        Ok(())
    }

    /// What to reopen with, once it is sure that closing the session loses nothing unasked.
    pub(super) async fn leave(&self) -> Flow<Launch> {
        self.require_idle().await?;
        if let Ok(session) = &self.session {
            let warnings = [self.suspends_work().await?, ends_jobs(&session.status().await?.jobs)];
            let warnings: Vec<_> = warnings.into_iter().flatten().collect();
            if !warnings.is_empty() {
                self.confirm("Go on?", &warnings.join("\n")).await?;
                // A worker's end may have woken the root meanwhile.
                self.require_idle().await?;
            }
            if self.launch.options.session == SessionChoice::Unsaved && !self.view().await?.messages.is_empty() {
                self.confirm("Go on?", "This conversation is not stored, and will be lost.").await?;
            }
        }
        Ok(self.launch.clone())
    }

    /// Like [`leave`](Self::leave), for another session. An extension may object.
    pub(super) async fn depart(&self, departure: Departure) -> Flow<Launch> {
        self.require_idle().await?;
        match &self.session {
            Ok(session) if !session.may_leave(departure).await? => Err(Stop::Cancelled),
            _ => self.leave().await,
        }
    }

    /// Opens a stored session, with the model that it recorded.
    pub(super) async fn switch_to(&self, mut launch: Launch, session: SessionChoice) -> Flow {
        launch.options.session = session;
        // A key from the command line belongs to the model that it came with.
        if launch.options.model.api_key.is_none() {
            launch.options.model = Default::default();
        }
        self.reopen(launch).await?;
        Ok(())
    }
}
