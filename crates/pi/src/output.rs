//! Standard output: an answer, a listing, or lines of JSON.

use std::io::{self, IsTerminal, Write};

use coding_agent::Error;
use serde::Serialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;

/// Text is exact for a program, and inert for a terminal.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout();
    let text = if stdout.is_terminal() { tui::text::inert(text) } else { text.into() };
    let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    write!(stdout, "{text}{newline}").and_then(|()| stdout.flush()).map_err(unwritable)
}

/// The last line of a failed run in JSON mode.
pub(crate) fn print_error_event(error: &Error) {
    _ = print(&json!({"type": "error", "message": error.message, "hint": error.hint}).to_string());
}

/// Gathers lines, so that a burst of events is one write.
#[derive(Default)]
pub(crate) struct JsonLines(Vec<u8>);

impl JsonLines {
    pub(crate) fn push(&mut self, value: &impl Serialize) {
        serde_json::to_writer(&mut self.0, value).expect("events have only string keys");
        self.0.push(b'\n');
    }

    /// Waits on another thread, so that a reader who has stopped cannot keep a signal from being handled.
    pub(crate) async fn flush(&mut self) -> Result<(), Error> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (mut stdout, lines) = (tokio::io::stdout(), std::mem::take(&mut self.0));
        stdout.write_all(&lines).await.map_err(unwritable)?;
        stdout.flush().await.map_err(unwritable)
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::failed(format!("cannot write to stdout: {error}"), "check what stdout is connected to")
}
