//! Other programs: the shell, the user's editor and the clipboard.

use std::process::{ExitCode, Stdio};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use coding_agent::config::{TuiMode, files};
use coding_agent::{Error, images};
use rustix::process::{Signal, getpgrp, getsid, kill_current_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use crate::app::App;
use crate::desk::ScreenOrder;
use crate::terminal::{self, Modes, Painter};
use crate::theme::Role;

const CLIPBOARD_WAIT: Duration = Duration::from_secs(2);

/// The variable that shows a desktop is there, and its commands to copy text and to paste an image.
const CLIPBOARDS: [(&str, &[&str], &[&str]); 3] = [
    ("WAYLAND_DISPLAY", &["wl-copy"], &["wl-paste", "--type", "image/png"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"], &["xclip", "-selection", "clipboard", "-t", "image/png", "-o"]),
    ("__CF_USER_TEXT_ENCODING", &["pbcopy"], &["pngpaste", "-"]),
];

impl App {
    pub(super) fn release_terminal(&mut self) {
        if self.mode == TuiMode::Regular && self.modes.is_some() {
            terminal::write(self.painter.erase().as_bytes());
        }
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
            return self.transcript.note(Role::Dim, "There is no shell to suspend to.");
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

    pub(super) fn paste_image(&mut self) {
        let Some((_, _, paste)) = clipboard() else {
            return self.transcript.note(Role::Dim, "There is no clipboard here. Paste the image's path instead.");
        };
        let desk = self.desk();
        self.spawn(async move {
            let failed = |reason| Error::failed(format!("cannot paste an image: {reason}"), "paste its path instead");
            let image = read_image(paste).await.map_err(failed)?;
            desk.order(
                image.map_or_else(
                    || ScreenOrder::Note("There is no image on the clipboard.".into()),
                    ScreenOrder::Attach,
                ),
            );
            Ok(())
        });
    }
}

async fn read_image(paste: &[&str]) -> Result<Option<ai::Image>, String> {
    let output = timeout(CLIPBOARD_WAIT, command(paste).stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let output =
        output.unwrap_or_else(|late| Err(late.into())).map_err(|error| format!("{} failed: {error}", paste[0]))?;
    tokio::task::spawn_blocking(move || images::prepare(&output.stdout)).await.map_err(|error| error.to_string())?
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

/// Through the terminal, which also works over ssh, and through the desktop, for terminals that refuse.
pub(super) fn copy(text: String) {
    terminal::write(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(&text)).as_bytes());
    let child =
        clipboard().and_then(|(_, copy, _)| command(copy).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().ok());
    if let Some(mut stdin) = child.and_then(|child| child.stdin) {
        tokio::spawn(async move { stdin.write_all(text.as_bytes()).await });
    }
}

fn clipboard() -> Option<(&'static str, &'static [&'static str], &'static [&'static str])> {
    CLIPBOARDS.into_iter().find(|(variable, ..)| std::env::var_os(variable).is_some())
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stderr(Stdio::null());
    command
}
