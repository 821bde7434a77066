//! Copies and pastes, with the desktop's own programs.

use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use coding_agent::{Error, images};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use crate::app::App;
use crate::desk::ScreenOrder;
use crate::terminal;
use crate::theme::Tone;

const WAIT: Duration = Duration::from_secs(2);

struct Desktop {
    /// The variable that shows that it is there.
    variable: &'static str,
    copy: &'static [&'static str],
    paste_image: &'static [&'static str],
    paste_text: &'static [&'static str],
}

const DESKTOPS: &[Desktop] = &[
    Desktop {
        variable: "WAYLAND_DISPLAY",
        copy: &["wl-copy"],
        paste_image: &["wl-paste", "--type", "image/png"],
        paste_text: &["wl-paste", "--no-newline", "--type", "text"],
    },
    Desktop {
        variable: "DISPLAY",
        copy: &["xclip", "-selection", "clipboard"],
        paste_image: &["xclip", "-selection", "clipboard", "-t", "image/png", "-o"],
        paste_text: &["xclip", "-selection", "clipboard", "-o"],
    },
    Desktop {
        variable: "__CF_USER_TEXT_ENCODING",
        copy: &["pbcopy"],
        paste_image: &["pngpaste", "-"],
        paste_text: &["pbpaste"],
    },
];

impl App {
    pub(super) fn paste_clipboard(&mut self) {
        let Some(desktop) = Desktop::detect() else {
            return self.transcript.note(Tone::Dim, "There is no clipboard here. Paste the image's path instead.");
        };
        let desk = self.desk();
        self.spawn(async move {
            let failed = |reason| Error::failed(format!("cannot paste an image: {reason}"), "paste its path instead");
            desk.order(desktop.paste().await.map_err(failed)?);
            Ok(())
        });
    }
}

impl Desktop {
    fn detect() -> Option<&'static Self> {
        DESKTOPS.iter().find(|desktop| std::env::var_os(desktop.variable).is_some())
    }

    /// An image if there is one, or else text.
    async fn paste(&self) -> Result<ScreenOrder, String> {
        let failure = match self.image().await {
            Ok(Some(image)) => return Ok(ScreenOrder::Attach(image)),
            other => other.err(),
        };
        let text = output_of(self.paste_text).await.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        match (text.filter(|text| !text.is_empty()), failure) {
            (Some(text), _) => Ok(ScreenOrder::Paste(text)),
            (None, Some(failure)) => Err(failure),
            (None, None) => Ok(ScreenOrder::Note("There is no image or text on the clipboard.".into())),
        }
    }

    async fn image(&self) -> Result<Option<ai::Image>, String> {
        let bytes = output_of(self.paste_image).await?;
        tokio::task::spawn_blocking(move || images::prepare(&bytes)).await.map_err(|error| error.to_string())?
    }
}

/// Through the terminal, which also works over ssh, and through the desktop, for terminals that refuse.
pub(super) fn copy(text: String) {
    terminal::write(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(&text)).as_bytes());
    let start = |desktop: &Desktop| command(desktop.copy).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().ok();
    if let Some(mut stdin) = Desktop::detect().and_then(start).and_then(|child| child.stdin) {
        tokio::spawn(async move { stdin.write_all(text.as_bytes()).await });
    }
}

async fn output_of(words: &[&str]) -> Result<Vec<u8>, String> {
    let output = timeout(WAIT, command(words).stdin(Stdio::null()).kill_on_drop(true).output()).await;
    let output = output.unwrap_or_else(|late| Err(late.into()));
    output.map(|output| output.stdout).map_err(|error| format!("{} failed: {error}", words[0]))
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stderr(Stdio::null());
    command
}
