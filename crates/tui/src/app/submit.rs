//! What a draft turns into: a prompt, a slash command or a shell command. One that is refused stays in the editor.

use coding_agent::api::{Command, Prompt};
use coding_agent::{Error, ErrorKind, slash};

use crate::app::App;
use crate::roster::Roster;

impl App {
    pub(super) async fn submit(&mut self, delivery: fn(Prompt) -> Command) {
        self.editor.finish_pastes();
        let draft = self.editor.draft();
        if draft.text.trim().is_empty() && draft.images.is_empty() {
            return;
        }
        let prompt = Prompt { text: draft.text.clone(), images: draft.images, ..Prompt::default() };
        if self.dispatch(prompt, delivery).await {
            self.editor.take();
            if draft.shown != draft.text {
                self.shown().show_as(draft.text, draft.shown);
            }
        }
        self.shown().bottom();
    }

    /// Says whether it was taken.
    pub(super) async fn dispatch(&mut self, prompt: Prompt, delivery: fn(Prompt) -> Command) -> bool {
        let called = slash::parse(&prompt.text).filter(|(command, _)| !command.gives_way_to(self.own_commands()));
        match &self.visit {
            Some(_) if called.is_some() || prompt.text.starts_with('!') => self.end_visit(),
            Some(visit) => {
                let worker = visit.worker.clone();
                let is_known = slash::refuse_unknown(&prompt.text, [].into_iter());
                return is_known.inspect_err(|error| self.shown().error(error)).is_ok()
                    && self.steer_worker(worker, prompt).await;
            }
            None => {}
        }
        if let Some((command, argument)) = called {
            if command.name == "compact" && self.activity.is_running() {
                return self.run_when_idle(&prompt.text).await;
            }
            self.run_command(command.name, argument);
            return true;
        }
        let own = self.own_commands().iter().map(|(name, _)| name.as_str());
        if let Err(error) = slash::refuse_unknown(&prompt.text, own) {
            self.transcript.error(&error);
            return false;
        }
        if self.session.as_ref().is_err_and(|error| error.kind == ErrorKind::NoKey) {
            if prompt.text.starts_with('!') {
                self.transcript
                    .error(&Error::usage("commands run in a session, which needs an API key", "type /login"));
            } else {
                self.run_command("login", "");
            }
            return false;
        }
        if prompt.text.starts_with('!') {
            return self.run_when_idle(&prompt.text).await;
        }
        let is_taken = self.send(delivery(prompt)).await;
        if is_taken {
            self.withdraw_plan();
            self.roster.send_modify(Roster::mark_seen);
            self.activity.start();
        }
        is_taken
    }

    pub(super) async fn stop(&mut self) {
        self.take_back_queued().await;
        self.send(Command::Abort).await;
    }

    pub(super) async fn take_back_queued(&mut self) {
        // They end up below the prompts, which a leading `!` would turn into part of a command.
        self.take_back_held_commands();
        let queued = self.take_queued().await;
        self.give_back(queued);
    }

    pub(super) async fn take_queued(&mut self) -> Vec<Prompt> {
        let Ok(session) = &self.session else { return Vec::new() };
        session.take_queued().await.unwrap_or_default()
    }

    pub(super) fn give_back(&mut self, prompts: Vec<Prompt>) {
        prompts.into_iter().rev().for_each(|prompt| self.editor.give_back(&prompt.text, prompt.images));
    }
}
