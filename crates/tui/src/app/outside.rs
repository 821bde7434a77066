//! Lends the terminal to other programs: the shell, and the user's editor.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::{TuiMode, files};
use rustix::process::{Signal, getpgrp, getsid, kill_current_process_group};
use tokio::process::Command;

use crate::app::App;
use crate::terminal::{self, Modes, Painter};
use crate::theme::Tone;

impl App {
    pub(super) fn release_terminal(&mut self) {
        if self.mode == TuiMode::Regular && self.modes.is_some() {
            terminal::write(self.painter.erase().as_bytes());
        }
        terminal::write(self.tab_progress.show(false));
        self.modes = None;
    }

    fn reclaim_terminal(&mut self) {
        self.modes = Modes::enter(self.mode).ok();
        self.exit = self.exit.or(self.modes.is_none().then_some(ExitCode::FAILURE));
        (self.painter, self.size, self.title) = (Painter::new(self.mode), terminal::size(), String::new());
    }

    pub(super) async fn suspend(&mut self) {
        // In the session's own group there is no shell to continue it.
        if getsid(None) == Ok(getpgrp()) {
            return self.transcript.note(Tone::Dim, "There is no shell to suspend to.");
        }
        let _lent = self.keyboard.lend().await;
        self.release_terminal();
        _ = kill_current_process_group(Signal::STOP);
        self.reclaim_terminal();
    }

    pub(super) async fn edit_outside(&mut self) {
        let from_environment = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
        let mut editors = self.config.settings.external_editor.clone().into_iter().chain(from_environment);
        let editor = editors.find(|editor| !editor.trim().is_empty()).unwrap_or_else(|| "vi".into());
        let _lent = self.keyboard.lend().await;
        self.release_terminal();
        let edited = edit(&editor, &self.editor.text(), &self.config.folders.agent).await;
        self.reclaim_terminal();
        match edited {
            Ok(text) => self.editor.set_text(text.trim_end_matches(['\r', '\n'])),
            Err(error) => {
                let hint = "your draft is as it was; set externalEditor or $EDITOR to choose another";
                self.transcript.error(&Error::failed(format!("`{editor}` failed: {error}"), hint));
            }
        }
    }
}

/// The file is kept in pi's own folder, where no sandboxed job can read or change it.
async fn edit(editor: &str, text: &str, folder: &std::path::Path) -> std::io::Result<String> {
    std::fs::create_dir_all(folder)?;
    let file = tempfile::Builder::new().prefix("draft-").suffix(".md").tempfile_in(folder)?;
    std::fs::write(&file, text)?;
    let status =
        Command::new("sh").arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path()).status().await?;
    if !status.success() {
        return Err(std::io::Error::other(status.to_string()));
    }
    Ok(files::decode(&std::fs::read(&file)?))
}
