//! The streams of a program that pi talks to: messages in and out, and the end of its complaints.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const LAST_WORDS_BYTES: usize = 2000;
/// What the program started may hold the pipe open.
const LAST_WORDS_WAIT: Duration = Duration::from_millis(250);

/// JSON objects, one on each line.
pub(crate) struct Messages(BufReader<ChildStdout>);

/// The end of a standard error.
pub(crate) struct LastWords {
    kept: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Messages {
    pub(crate) fn new(output: ChildStdout) -> Self {
        Self(BufReader::new(output))
    }

    /// Other lines are passed over, so that a stray print does no harm. The error says why no more will come.
    pub(crate) async fn next(&mut self) -> Result<Value, &'static str> {
        loop {
            let mut line = Vec::new();
            _ = (&mut self.0).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await;
            if !line.ends_with(b"\n") {
                let is_too_long = line.len() as u64 == MAX_MESSAGE_BYTES;
                return Err(if is_too_long { "it sent a message of over 32 MiB" } else { "it ended" });
            }
            if let Some(message) = ai::json::parse(&String::from_utf8_lossy(&line)).ok().filter(Value::is_object) {
                return Ok(message);
            }
        }
    }
}

impl LastWords {
    pub(crate) fn listen(mut errors: ChildStderr) -> Self {
        let kept = Arc::<Mutex<Vec<u8>>>::default();
        let log = kept.clone();
        let reader = tokio::spawn(async move {
            let mut piece = vec![0; 8 << 10];
            while let Ok(length @ 1..) = errors.read(&mut piece).await {
                let mut log = log.lock().unwrap_or_else(PoisonError::into_inner);
                log.extend_from_slice(&piece[..length]);
                let excess = log.len().saturating_sub(LAST_WORDS_BYTES);
                // From the start of a word, since half a key would not be masked.
                let rest = log[excess..].iter().take_while(|byte| excess > 0 && !byte.is_ascii_whitespace()).count();
                log.drain(..excess + rest);
            }
        });
        Self { kept, reader }
    }

    /// For when the program has ended.
    pub(crate) async fn heard(self) -> String {
        _ = timeout(LAST_WORDS_WAIT, self.reader).await;
        String::from_utf8_lossy(&self.kept.lock().unwrap_or_else(PoisonError::into_inner)).trim().into()
    }
}

/// A failure means that the program has died, which shows on its output.
pub(crate) async fn send_all<Never>(mut input: ChildStdin, mut unsent: mpsc::Receiver<Vec<u8>>) -> Never {
    while let Some(line) = unsent.recv().await {
        _ = input.write_all(&line).await;
    }
    std::future::pending().await
}
