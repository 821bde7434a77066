//! Standard output: an answer, a listing, or lines of JSON.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};

use coding_agent::Error;
use serde::Serialize;
use serde_json::json;
use tokio::io::AsyncWriteExt;

/// A reader may stop early, as `head` does.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    match write(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

/// The outcome of a model's work, whose loss is a failure.
pub(crate) fn deliver(text: &str) -> Result<(), Error> {
    write(text).map_err(unwritable)
}

/// Text is exact for a program, and inert for a terminal.
fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    let text = if stdout.is_terminal() { tui::text::inert(text) } else { text.into() };
    let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    write!(stdout, "{text}{newline}").and_then(|()| stdout.flush())
}

pub(crate) fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: Vec<_> = (0..N).map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0)).collect();
    let lines = rows.iter().map(|row| {
        let line: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", line.trim_end())
    });
    lines.collect()
}

/// The name that JSON has for a variant.
pub(crate) fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

/// The last line of a failed run in JSON mode.
pub(crate) fn print_error_event(error: &Error) {
    _ = print(&json!({"type": "error", "message": error.message, "hint": error.hint.usual}).to_string());
}

/// Gathers lines, so that a burst of events is one write.
pub(crate) struct JsonLines {
    stdout: tokio::io::Stdout,
    is_terminal: bool,
    unwritten: VecDeque<u8>,
}

impl JsonLines {
    pub(crate) fn new() -> Self {
        Self { stdout: tokio::io::stdout(), is_terminal: io::stdout().is_terminal(), unwritten: VecDeque::new() }
    }

    pub(crate) fn push(&mut self, value: &impl Serialize) {
        let line = serde_json::to_string(value).expect("events have only string keys");
        // JSON escapes only the controls below the space, and terminals act on others too.
        self.unwritten.extend(if self.is_terminal { tui::text::inert(&line) } else { line.into() }.as_bytes());
        self.unwritten.push_back(b'\n');
    }

    /// Waits on another thread, so that a reader who has stopped cannot keep a signal from being handled.
    /// Cancelling this loses nothing, so that signal cannot tear a line.
    pub(crate) async fn flush(&mut self) -> Result<(), Error> {
        self.stdout.write_all_buf(&mut self.unwritten).await.map_err(unwritable)?;
        self.stdout.flush().await.map_err(unwritable)
    }
}

pub(crate) fn unwritable(error: io::Error) -> Error {
    Error::failed(format!("cannot write to stdout: {error}"), "check what stdout is connected to")
}
