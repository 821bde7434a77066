//! A session and its events, for a front end that must tell the events before a command from those after it.

use std::time::Duration;

use coding_agent::Error;
use coding_agent::api::{Command, DialogAnswer, Event, FrontEnd, SessionEvent, SessionView, Status};
use coding_agent::config::Folders;
use coding_agent::session::{AgentSession, Events};
use tokio::time::timeout;
use tui::desk::Launch;

use crate::flags::Flags;

/// How long a stop waits for an extension that does not heed it.
const STRAGGLERS: Duration = Duration::from_secs(2);

pub(crate) struct Link {
    pub session: AgentSession,
    /// Would open the session again, as it stood when the link last caught up.
    pub launch: Launch,
    events: Events,
    heard: u64,
}

impl Link {
    pub(crate) fn launch(flags: &Flags, folders: Folders) -> Result<Launch, Error> {
        if !flags.words.is_empty() || flags.resume || flags.output_schema.is_some() || !flags.until.is_empty() {
            let message = "prompts, @files, --resume, --until and --output-schema have no place in a protocol";
            return Err(Error::usage(message, "leave them out, and have the client send the prompts"));
        }
        Ok(flags.launch(folders, FrontEnd::Rpc))
    }

    /// Also returns, as events, what was asked or shown before anybody listened.
    pub(crate) async fn open(mut launch: Launch) -> Result<(Self, SessionView, Vec<Event>), Error> {
        let session = AgentSession::open(launch.config()?, launch.session_options()).await?;
        let (view, events) = session.subscribe().await?;
        launch.follow(&session.status().await?);
        let link = Self { session, launch, events, heard: view.last_event };
        let earlier = (view.approvals.iter().cloned().map(SessionEvent::ApprovalRequested))
            .chain(view.dialogs.iter().cloned().map(SessionEvent::DialogOpened))
            .chain(view.displays.iter().cloned().map(SessionEvent::ExtensionDisplay));
        let earlier = earlier.map(Event::Session).collect();
        Ok((link, view, earlier))
    }

    /// The workers' requests that wait in the store, as events.
    pub(crate) async fn work_requests(&self) -> Vec<Event> {
        let requests = self.session.board().await.unwrap_or_default().requests;
        requests.into_iter().map(|request| Event::Session(SessionEvent::WorkRequested { request })).collect()
    }

    /// Cancelling this loses nothing. `None` once the session has closed.
    pub(crate) async fn next(&mut self) -> Option<Event> {
        let numbered = self.events.recv().await?;
        self.heard = numbered.number;
        Some(numbered.event)
    }

    /// How the session stands, and the events that led there.
    pub(crate) async fn catch_up(&mut self) -> Result<(Status, Vec<Event>), Error> {
        let (status, mut events) = (self.session.status().await?, Vec::new());
        while self.heard < status.last_event
            && let Some(event) = self.next().await
        {
            events.push(event);
        }
        self.launch.follow(&status);
        Ok((status, events))
    }

    /// Ends any run, and returns the events until the session has settled. Nobody can answer a dialog meanwhile.
    pub(crate) async fn stop(&mut self) -> Vec<Event> {
        // It stops even if saving fails, and the run's end reports that.
        _ = self.session.send(Command::Abort).await;
        let (mut all, mut checked) = (Vec::new(), 0);
        while let Ok((status, events)) = self.catch_up().await {
            all.extend(events);
            for event in &all[std::mem::replace(&mut checked, all.len())..] {
                if let Event::Session(SessionEvent::DialogOpened(pending)) = event {
                    _ = self.session.send(Command::AnswerDialog(pending.id, DialogAnswer::Cancelled)).await;
                }
            }
            if status.is_running {
                all.extend(self.next().await);
            } else if status.is_waiting
                && let Ok(event) = timeout(STRAGGLERS, self.next()).await
            {
                all.extend(event);
            } else {
                break;
            }
        }
        all
    }

    /// Returns the last events, once every process has ended.
    pub(crate) async fn close(&mut self) -> Vec<Event> {
        let mut events = self.stop().await;
        self.session.close().await;
        events.extend(std::iter::from_fn(|| self.events.try_recv().ok()).map(|late| late.event));
        events
    }
}
