//! Opens and closes sessions, and keeps what the screen knows of the open one current.

use std::sync::Arc;

use coding_agent::api::{Command, SessionView, WorkCommand};
use coding_agent::config::Config;
use coding_agent::session::{AgentSession, Events, SessionChoice};
use coding_agent::{Error, ErrorKind, slash};

use crate::app::activity::Activity;
use crate::app::{App, StartOptions};
use crate::commands;
use crate::desk::Launch;
use crate::theme::Tone;

impl App {
    /// Only a missing key can be put right from inside. Any other failure ends the start.
    pub(super) async fn begin(&mut self, start: StartOptions, notices: Vec<String>) -> Result<(), Error> {
        match self.open(self.launch.clone(), Ok(self.config.clone())).await {
            Ok(_) => {}
            Err(error) if error.kind == ErrorKind::NoKey => self.run_command("login", ""),
            Err(error) => return Err(error),
        }
        notices.iter().for_each(|notice| self.transcript.note(Tone::Warning, notice));
        if let Some(name) = start.name {
            self.send(Command::SetName(name)).await;
        }
        if start.picks_session {
            self.run_command("resume", "");
        }
        let count = start.prompts.len();
        for (position, prompt) in (1..).zip(start.prompts) {
            let text = prompt.text.clone();
            if position == count && !start.until.is_empty() {
                let goal = WorkCommand::SetGoal { text: text.clone(), checks: start.until.clone() };
                if !self.send(Command::Work(goal)).await {
                    self.editor.prepend(&format!("/goal {text} --until {}", start.until.join(" && ")));
                    break;
                }
            }
            if !self.dispatch(prompt, Command::FollowUp).await {
                self.editor.prepend(&text);
            }
        }
        Ok(())
    }

    async fn open(&mut self, launch: Launch, config: Result<Arc<Config>, Error>) -> Result<AgentSession, Error> {
        self.session = async { AgentSession::open(config?, launch.session_options()).await }.await;
        self.status_is_stale = true;
        let session = self.session.clone()?;
        let is_first = self.status.is_none();
        let shown = self.status.take().filter(|status| launch.options.session == SessionChoice::Id(status.id.clone()));
        self.launch = launch;
        let view = self.subscribe().await?;
        match shown {
            Some(_) => {}
            None if is_first => self.transcript.load(&view.messages),
            None => self.transcript.switch_session(&view.messages),
        }
        let notices = view.notices.iter().filter(|_| shown.is_none());
        notices.for_each(|notice| self.transcript.note(Tone::Warning, notice));
        self.displays.clear();
        self.transcript.label_thinking(None);
        view.displays.into_iter().for_each(|display| self.display(display));
        self.refresh_status().await;
        Ok(session)
    }

    pub(super) async fn subscribe(&mut self) -> Result<SessionView, Error> {
        let (view, events) = self.session.clone()?.subscribe().await?;
        self.events = Some(events);
        self.activity.reset();
        if view.is_running {
            self.activity.start();
        }
        self.load_board().await;
        view.approvals.iter().for_each(|pending| self.ask_approval(pending.clone()));
        view.dialogs.iter().for_each(|dialog| self.open_extension_dialog(dialog.clone()));
        Ok(view)
    }

    pub(super) async fn close_session(&mut self) {
        if let Ok(session) = &self.session {
            session.close().await;
        }
        while let Some(Ok(late)) = self.events.as_mut().map(Events::try_recv) {
            self.transcript.apply(&late.event);
        }
    }

    pub(super) async fn reopen(&mut self, launch: Launch) -> Result<AgentSession, Error> {
        self.take_back_queued().await;
        self.refresh_status().await;
        self.close_session().await;
        (self.events, self.activity) = (None, Activity::default());
        self.asks.clear();
        self.end_visit();
        self.roster.send_replace(Default::default());
        // The last rows of this session reach scrollback before the next one replaces them.
        self.draw();
        let config = launch.config().map(Arc::new);
        let opened = self.open(launch, config).await;
        if opened.is_err() {
            _ = self.open(self.launch.clone(), self.launch.config().map(Arc::new)).await;
        }
        self.reload_settings();
        opened
    }

    /// Also keeps the launch such that it would open the session again as it is now.
    pub(super) async fn refresh_status(&mut self) {
        if !std::mem::take(&mut self.status_is_stale) {
            return;
        }
        // No update tells that the root has read a notice.
        self.doubt_roster();
        self.branch = coding_agent::current_branch(&self.launch.folders.cwd);
        let before = self.status.take();
        if let Ok(session) = &self.session {
            self.status = session.status().await.ok();
        }
        if let Some(status) = &self.status {
            self.launch.follow(status);
        }
        self.editor.set_phrase_leads(self.status.as_ref().map(commands::phrase_leads).unwrap_or_default());
        if before.is_none_or(|before| before.commands != self.own_commands()) {
            let own = self.own_commands();
            let built_in = slash::built_in(own).map(|command| (command.name.into(), command.about.into()));
            let (names, leads) = (built_in.chain(own.iter().cloned()).collect(), commands::argument_leads(own));
            self.editor.set_argument_leads(leads);
            self.editor.set_commands(names);
        }
    }

    /// The user's skills, templates and extensions' commands.
    pub(super) fn own_commands(&self) -> &[(String, String)] {
        self.status.as_ref().map_or(&[], |status| &status.commands)
    }

    /// Says whether the session took it. If not, the user is told why.
    pub(super) async fn send(&mut self, command: Command) -> bool {
        self.try_send(command).await.inspect_err(|error| self.shown().error(error)).is_ok()
    }

    pub(super) async fn try_send(&self, command: Command) -> Result<(), Error> {
        self.session.clone()?.send(command).await
    }

    /// How the session stands now, which may be ahead of the events that have been heard.
    pub(super) async fn view(&self) -> Result<SessionView, Error> {
        Ok(self.session.clone()?.subscribe().await?.0)
    }
}
