//! A command that the user runs beside the model's work, and all of its output as it comes.

use std::sync::Arc;
use std::time::Duration;

use agent::tool::Call;
use ai::Content;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::api::{Reach, ShellOutcome};
use crate::process::Exit;
use crate::tools::bash::Shell;
use crate::tools::bash::wait::Caller;

/// Passes output on in whole characters. With no listener it does nothing.
pub(super) struct Echo<'a> {
    listener: Option<&'a mpsc::Sender<String>>,
    unsent: Vec<u8>,
}

impl<'a> Echo<'a> {
    pub(super) fn new(caller: Caller<'a>) -> Self {
        Self { listener: if let Caller::User(listener) = caller { Some(listener) } else { None }, unsent: Vec::new() }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.listener.is_some() {
            self.unsent.extend(bytes);
        }
    }

    /// A slow listener holds the command up, until it is cancelled.
    pub(super) async fn send(&mut self, is_last: bool, cancel: &CancellationToken) {
        let Some(listener) = self.listener else { return };
        let torn = self.unsent.utf8_chunks().last().filter(|_| !is_last).map_or(0, |chunk| chunk.invalid().len());
        let whole: Vec<_> = self.unsent.drain(..self.unsent.len() - torn).collect();
        if !whole.is_empty() {
            cancel.run_until_cancelled(listener.send(String::from_utf8_lossy(&whole).into())).await;
        }
    }
}

impl Shell {
    /// Unconfined and with no time limit: the user is there to stop it.
    pub(crate) async fn run_for_user(
        self: &Arc<Self>,
        command: &str,
        listener: mpsc::Sender<String>,
        cancel: CancellationToken,
    ) -> Result<ShellOutcome, String> {
        let started = self.launch(&self.command(command, false)?, Reach::Full).await?;
        let call = Call { cancel, ..Call::new(().into()) };
        let ended = self.wait(started, Duration::MAX, &call, Caller::User(&listener)).await;
        let log = ended.output.details.as_ref().and_then(|details| details["fullOutputPath"].as_str());
        Ok(ShellOutcome {
            truncated: ended.verbatim.is_none(),
            output: ended.verbatim.unwrap_or_else(|| Content::joined(&ended.output.content).into()),
            exit_code: match ended.exit {
                Some(Exit::Status(status)) => Some(status),
                Some(Exit::Signal(signal)) => Some(128 + signal),
                _ => None,
            },
            cancelled: ended.exit.is_none(),
            full_output_path: log.map(Into::into),
        })
    }
}
