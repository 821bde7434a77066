//! The task that serves one session: it opens it, carries out the editor's requests, and closes it.

mod turns;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate as Update};
use ai::ThinkingLevel;
use coding_agent::api::{Command, Event, Prompt, Status};
use coding_agent::session::SessionChoice;
use coding_agent::{Error, ErrorKind, archive};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tui::desk::Launch;

use crate::acp::asks::Asks;
use crate::acp::buffers;
use crate::acp::client::{Client, Outcome, refusal, unknown_session};
use crate::acp::options::{self, Change, Mode};
use crate::acp::seat::turns::PromptTurn;
use crate::acp::updates::Updates;
use crate::remote::Link;

/// Each `id` is that of the request to answer.
pub(super) enum Request {
    /// Answers a new, a load or a resume.
    Attach {
        id: Value,
        cwd: PathBuf,
        replays: bool,
    },
    Prompt(Value, Prompt),
    Change {
        id: Value,
        change: Change,
        lists_options: bool,
    },
    /// The turn of that request, or else the oldest that is not cancelled yet.
    Cancel(Option<Value>),
    Close(Option<Value>),
}

pub(super) struct Opening {
    /// Empty for a new session.
    pub id: Rc<OnceCell<acp::SessionId>>,
    pub launch: Launch,
    /// The same session's last seat, which is closing.
    pub after: Option<mpsc::UnboundedSender<Request>>,
}

struct Seat {
    link: Link,
    updates: Updates,
    asks: Asks,
    turn: Option<PromptTurn>,
    /// Prompts and changes of mode, which wait for the turn's end.
    queue: VecDeque<Request>,
    /// From the start, until the editor knows the session's id.
    untold: Option<(Vec<String>, Vec<Event>)>,
    /// The model and the level that the editor's menus show.
    shown: Option<(String, ThinkingLevel)>,
    /// The session has changed in a way that only its status tells.
    is_stale: bool,
}

pub(super) async fn serve(client: Rc<Client>, opening: Opening, mut requests: mpsc::UnboundedReceiver<Request>) {
    let error = match Seat::open(&client, opening).await {
        Ok(mut seat) => {
            let closer = seat.serve(&mut requests).await;
            seat.close().await;
            closer.inspect(|id| client.answer(id, Ok(json!(acp::CloseSessionResponse::new()))));
            unknown_session(&seat.updates.session)
        }
        Err(error) => error,
    };
    while let Ok(request) = requests.try_recv() {
        request.id().inspect(|id| client.answer(id, Err(error.clone())));
    }
}

impl Request {
    fn id(&self) -> Option<&Value> {
        match self {
            Self::Attach { id, .. } | Self::Prompt(id, _) | Self::Change { id, .. } => Some(id),
            Self::Close(id) => id.as_ref(),
            Self::Cancel(_) => None,
        }
    }
}

impl Seat {
    async fn open(client: &Rc<Client>, Opening { id, mut launch, after }: Opening) -> Result<Self, acp::Error> {
        if let Some(earlier) = after {
            earlier.closed().await;
        }
        if let Some(id) = id.get() {
            // The archive also takes the start of an id, or a path.
            let found = archive::find(&launch.config().map_err(refusal)?.folders, &id.0);
            let found = found.or_else(|error| if error.kind == ErrorKind::Usage { Ok(None) } else { Err(error) });
            if found.map_err(refusal)?.as_deref() != Some(&id.0) {
                return Err(unknown_session(id));
            }
            launch.options.session = SessionChoice::Existing(id.to_string());
        }
        let (editor, requests) = client.abilities.get().reads_buffers.then(|| mpsc::channel(1)).unzip();
        launch.options.editor = editor;
        let (link, mut view, earlier) = Link::open(launch).await.map_err(refusal)?;
        // When pi started, only the user's settings were known.
        let with_project = link.launch.config().ok().filter(|config| config.project_is_trusted);
        view.notices.extend(with_project.and_then(|config| config.settings.ignored(false, || true).notice()));
        let id = id.get_or_init(|| view.header.id.into()).clone();
        requests.map(|requests| spawn_local(buffers::relay(client.clone(), id.clone(), requests)));
        let updates = Updates::new(client.clone(), id, link.launch.folders.cwd.clone());
        let (asks, turn, queue, shown, is_stale) = Default::default();
        Ok(Self { link, updates, asks, turn, queue, untold: Some((view.notices, earlier)), shown, is_stale })
    }

    /// Returns the request that closes it, if one does.
    async fn serve(&mut self, requests: &mut mpsc::UnboundedReceiver<Request>) -> Option<Value> {
        let client = self.updates.client.clone();
        loop {
            tokio::select! {
                biased;
                request = requests.recv() => match request? {
                    Request::Close(id) => return id,
                    Request::Attach { id, cwd, replays } => self.attach(&id, &cwd, replays).await,
                    Request::Cancel(id) => self.cancel(id).await,
                    request @ (Request::Prompt(..) | Request::Change { change: Change::Mode(_), .. }) => self.line_up(request),
                    Request::Change { id, change, lists_options } => {
                        client.answer(&id, self.change(change, lists_options).await);
                    }
                },
                Some(command) = self.asks.next(&self.updates) => {
                    if let Err(error) = self.link.session.send(command).await {
                        self.updates.notice(&error.with_next_step());
                    }
                }
                // Only a change of mode that could open neither the new session nor the old ends the events.
                event = async { client.outgoing.room().await; self.link.next().await } => self.hear([event?]),
            }
            self.advance().await;
        }
    }

    async fn close(&mut self) {
        let events = self.link.close().await;
        self.hear(events);
        self.asks.withdraw(|_| true, &self.updates);
        self.abandon_turns();
    }

    async fn attach(&mut self, id: &Value, cwd: &Path, replays: bool) {
        let client = self.updates.client.clone();
        match self.describe(cwd, replays).await {
            Ok((status, response)) => {
                client.answer(id, Ok(response));
                self.updates.refresh(&status, true);
                if let Some((notices, earlier)) = self.untold.take() {
                    notices.iter().for_each(|notice| self.updates.notice(notice));
                    self.hear(earlier);
                }
            }
            Err(error) => client.answer(id, Err(refusal(error))),
        }
    }

    /// The response to a new is also one to a load or a resume, with a field to spare.
    async fn describe(&mut self, cwd: &Path, replays: bool) -> Result<(Status, Value), Error> {
        let own = &self.link.launch.folders.cwd;
        if cwd != own {
            return Err(Error::usage(format!("this session belongs to {}", own.display()), "give that as cwd"));
        }
        let status = if self.untold.is_some() { self.link.session.status().await? } else { self.status().await? };
        if replays {
            self.updates.replay(&self.link.session.entries().await?);
            Some(&status.steps).filter(|steps| !steps.is_empty()).inspect(|steps| self.updates.plan(steps));
        }
        let response = acp::NewSessionResponse::new(self.updates.session.clone())
            .modes(Mode::of(&self.link.launch, &status).state())
            .config_options(self.options(&status).await?);
        Ok((status, json!(response)))
    }

    async fn change(&mut self, change: Change, lists_options: bool) -> Outcome {
        let changed = async {
            match change {
                Change::Mode(mode) => self.set_mode(mode).await?,
                Change::Model(model) => self.link.session.send(Command::SetModel(model)).await?,
                Change::Thinking(level) => self.link.session.send(Command::SetThinking(level)).await?,
            }
            let status = self.status().await?;
            self.options(&status).await
        };
        let options = changed.await.map_err(refusal)?;
        if lists_options {
            return Ok(json!(acp::SetSessionConfigOptionResponse::new(options)));
        }
        self.updates.send(Update::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options)));
        Ok(json!(acp::SetSessionModeResponse::new()))
    }

    /// A grant never changes, so the session is opened again with another.
    async fn set_mode(&mut self, mode: Mode) -> Result<(), Error> {
        let status = self.status().await?;
        if Mode::of(&self.link.launch, &status) == mode {
            return Ok(());
        }
        let mut old = self.link.launch.clone();
        if old.options.session != SessionChoice::Unsaved {
            old.options.session = SessionChoice::Id(status.id);
        } else if !status.title.is_empty() {
            let message = "a new mode would lose this conversation, which --no-session keeps from being stored";
            return Err(Error::usage(message, "choose the mode before the first prompt"));
        }
        let mut new = old.clone();
        mode.apply(&mut new);
        let events = self.link.close().await;
        self.hear(events);
        self.asks.withdraw(|_| true, &self.updates);
        let ((link, _, earlier), outcome) = match Link::open(new).await {
            Ok(opened) => (opened, Ok(())),
            Err(error) => (Link::open(old).await?, Err(error)),
        };
        self.link = link;
        self.hear(earlier);
        outcome.inspect(|()| self.updates.send(Update::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode.id()))))
    }

    async fn options(&mut self, status: &Status) -> Result<Vec<acp::SessionConfigOption>, Error> {
        self.shown = Some((status.model.to_string(), status.thinking));
        options::all(&self.link, status).await
    }

    /// The editor has been sent every event that led to it.
    async fn status(&mut self) -> Result<Status, Error> {
        let (status, events) = self.link.catch_up().await?;
        self.hear(events);
        Ok(status)
    }

    async fn refresh(&mut self) -> Result<(), Error> {
        let status = self.status().await?;
        self.updates.refresh(&status, false);
        if self.shown != Some((status.model.to_string(), status.thinking)) {
            let options = self.options(&status).await?;
            self.updates.send(Update::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options)));
        }
        if status.is_waiting && self.turn.as_ref().is_some_and(|turn| !turn.is_cancelled) {
            self.hear(self.link.work_requests().await);
        }
        Ok(())
    }
}
