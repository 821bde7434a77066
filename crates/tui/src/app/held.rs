//! The session does one thing at a time, so `!` and `/compact` wait here, in sight, until a run is over.

use coding_agent::api::Command;
use coding_agent::slash;

use crate::app::App;

impl App {
    /// Says whether the line was taken.
    pub(super) async fn run_when_idle(&mut self, line: &str) -> bool {
        let Some(command) = command(line) else { return false };
        if !self.activity.is_running() {
            match self.try_send(command).await {
                Ok(()) => {
                    self.activity.start();
                    return true;
                }
                Err(error) if !self.is_woken().await => {
                    self.transcript.error(&error);
                    return false;
                }
                Err(_) => self.activity.start(),
            }
        }
        self.activity.held_commands.push_back(line.into());
        true
    }

    /// A worker's end may have started a run whose events are still on their way.
    async fn is_woken(&self) -> bool {
        self.view().await.is_ok_and(|view| view.is_running)
    }

    pub(super) async fn run_held_command(&mut self) {
        let Some(line) = self.activity.held_commands.pop_front() else { return };
        // If it has to wait again, it keeps its place.
        let later = std::mem::take(&mut self.activity.held_commands);
        let is_taken = self.run_when_idle(&line).await;
        self.activity.held_commands.extend(later);
        if !is_taken {
            self.activity.held_commands.push_front(line);
            self.take_back_held_commands();
        }
    }

    pub(super) fn take_back_held_commands(&mut self) {
        self.activity.held_commands.drain(..).rev().for_each(|line| self.editor.prepend(&line));
    }
}

/// Nothing for a `!` with no command after it.
fn command(line: &str) -> Option<Command> {
    if let Some((_, focus)) = slash::parse(line) {
        return Some(Command::compact(focus));
    }
    let line = line.strip_prefix('!')?;
    let private = line.strip_prefix('!');
    let command = private.unwrap_or(line).trim();
    (!command.is_empty()).then(|| Command::Shell { command: command.into(), private: private.is_some() })
}
