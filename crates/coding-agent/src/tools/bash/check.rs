//! A command that the host runs, to see for itself whether work is done.

use std::sync::Arc;
use std::time::Duration;

use agent::tool::Call;
use ai::Content;
use tokio_util::sync::CancellationToken;

use crate::api::Reach;
use crate::process::Exit;
use crate::tools::bash::capture::NO_OUTPUT;
use crate::tools::bash::shell::Started;
use crate::tools::bash::wait::Caller;
use crate::tools::bash::{Environment, Shell, shorten};

const MAX_OUTPUT_BYTES: usize = 4000;

#[derive(Debug, Clone, PartialEq)]
pub struct Checked {
    pub passed: bool,
    /// `None` if it was refused, killed, cancelled or out of time.
    pub status: Option<i32>,
    /// Mostly its end, and how it ended.
    pub output: String,
}

impl Shell {
    /// The user's needs no approval, and runs even where the sandbox cannot be enforced.
    pub async fn check(
        self: &Arc<Self>,
        command: &str,
        by_user: bool,
        limit: Duration,
        cancel: &CancellationToken,
    ) -> Checked {
        let started = async {
            let reach = match by_user {
                true if self.sandbox.unenforceable().await.is_some() => Reach::Full,
                true => self.grant.reach(),
                false => self.permit(command, Reach::Sandbox, None, cancel).await?,
            };
            self.launch(&self.command(command, false)?, reach).await
        };
        let mut checked = self.see_through(started.await, limit, cancel).await;
        if checked.passed {
            checked.output = format!("{}\n\nThe command {}.", checked.output.trim_end(), Exit::Status(0));
        }
        checked
    }

    /// Where the sandbox cannot be enforced, a hook that wants it needs approval. One that prints nothing has no output.
    pub(crate) async fn hook(
        self: &Arc<Self>,
        command: &str,
        variables: Environment,
        is_sandboxed: bool,
        limit: Duration,
        cancel: &CancellationToken,
    ) -> Checked {
        let started = async {
            let reach = match is_sandboxed {
                true if self.sandbox.unenforceable().await.is_some() => {
                    self.permit(command, Reach::Sandbox, None, cancel).await?
                }
                true => self.grant.reach(),
                false => Reach::Full,
            };
            let mut launch = self.command(command, false)?;
            launch.env.extend(variables);
            self.launch(&launch, reach).await
        };
        let checked = self.see_through(started.await, limit, cancel).await;
        Checked { output: if checked.output == NO_OUTPUT { String::new() } else { checked.output }, ..checked }
    }

    async fn see_through(
        self: &Arc<Self>,
        started: Result<Started, String>,
        limit: Duration,
        cancel: &CancellationToken,
    ) -> Checked {
        let call = Call { cancel: cancel.clone(), ..Call::new(().into()) };
        let (exit, mut output) = match started {
            Ok(started) => {
                let ended = self.wait(started, limit, &call, Caller::Host).await;
                (ended.exit, ended.output)
            }
            Err(reason) => (None, agent::tool::Output::text(reason)),
        };
        let passed = exit == Some(Exit::Status(0));
        if let Some(Content::Text { text }) = output.content.first_mut() {
            self.grant.secrets.mask(text);
        }
        shorten(&mut output, MAX_OUTPUT_BYTES);
        let output = if let Some(Content::Text { text }) = output.content.pop() { text } else { String::new() };
        Checked { passed, status: if let Some(Exit::Status(status)) = exit { Some(status) } else { None }, output }
    }
}
