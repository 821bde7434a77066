//! `bash`: runs a command with no terminal, no input and a time limit.

mod capture;
mod job;
mod log;
mod permission;
mod refusal;
mod shell;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::api::Reach;
use crate::process::{Activity, Exit};

use self::capture::Capture;
use self::job::Handover;
pub(crate) use self::job::JobExit;
pub(crate) use self::log::Logs;
pub(crate) use self::shell::{Environment, Shell};
use self::shell::{Order, Started};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Bash {
    spec: ToolSpec,
    shell: Arc<Shell>,
    is_users: bool,
    /// The model must not hear of its commands.
    is_private: bool,
}

impl Bash {
    pub(crate) fn new(shell: Arc<Shell>) -> Self {
        let mut spec = ToolSpec {
            name: "bash".into(),
            description:
                "Run a shell command in the working directory and return its output. Each call is a new shell \
                          with no terminal and no input. Long output is cut to its start and end."
                    .into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "command": {"type": "string"},
                    "timeout": {"type": "number", "description": format!("Seconds; default {}", shell.timeout.as_secs())},
                    "background": {"type": "boolean", "description": "For servers and watchers: return at once with a log file"},
                },
                "required": ["command"],
            }),
        };
        if shell.grant.is_confined() {
            let properties = &mut spec.parameters["properties"];
            let description =
                "Only if the sandbox is in the way; the user is asked. network: beyond localhost. full: no sandbox";
            properties["access"] = json!({"type": "string", "enum": ["network", "full"], "description": description});
            properties["reason"] = json!({"type": "string", "description": "Why it needs that access"});
        }
        Self { spec, shell, is_users: false, is_private: false }
    }

    /// Unconfined and with no time limit: the user is there to stop it.
    pub(crate) fn for_user(shell: Arc<Shell>, is_private: bool) -> Self {
        Self { is_users: true, is_private, ..Self::new(shell) }
    }

    async fn wait(&self, command: &str, started: Started, limit: Duration, call: &Call) -> Result<Output, ToolError> {
        let (since, mut sent_away) = (std::time::Instant::now(), self.shell.jobs.enter_foreground());
        let Started { mut process, reach, processes, lease } = started;
        let (mut capture, mut mask) = (Capture::new(&self.shell.logs), self.shell.grant.secrets.stream());
        let (mut deadline, mut next_update) = (pin!(sleep(limit)), pin!(sleep(PROGRESS_INTERVAL)));
        let mut has_news = false;
        let ending = loop {
            tokio::select! {
                biased;
                () = call.cancel.cancelled() => break Err("The user cancelled the command.".into()),
                Ok(log) = &mut sent_away, if !sent_away.is_terminated() => {
                    let (so_far, unmasked) = (capture.preview(), mask.finish());
                    let (started, log) = (Started { process, reach, processes, lease }, capture.into_log(log));
                    let handover = Handover { since, so_far, unmasked, is_private: self.is_private };
                    return Ok(job::watch(&self.shell, command.into(), started, log, Duration::MAX, Some(handover)).await);
                }
                () = &mut deadline => break Err(format!(
                    "The command timed out after {limit:?} and was ended. Give it a longer `timeout`, or `background: true`."
                )),
                () = &mut next_update, if has_news => {
                    _ = call.progress.try_send(Output::text(capture.preview()));
                    next_update.as_mut().reset(Instant::now() + PROGRESS_INTERVAL);
                    has_news = false;
                }
                activity = process.next() => match activity {
                    Activity::Output(bytes) => {
                        mask.push(bytes, |safe| capture.push(safe));
                        has_news = true;
                    }
                    Activity::Exited(exit) => break Ok(exit),
                },
            }
        };
        drop(sent_away);
        match ending {
            Ok(_) => {
                let (shell, lease) = (self.shell.clone(), lease.clone());
                processes.release(process, async move { shell.sandbox.after_command(lease).await });
            }
            Err(_) => process.end(|bytes| mask.push(bytes, |safe| capture.push(safe))).await,
        }
        capture.push(&mask.finish());
        self.shell.sandbox.after_command(lease).await;
        let failure = match ending {
            Ok(Exit::Status(0)) => None,
            Ok(exit) => Some(format!("The command {exit}.")),
            Err(reason) => Some(reason),
        };
        let has_failed = failure.is_some();
        let mut notes = self.shell.sandbox.take_notes().await;
        if notes.is_empty() {
            notes.extend(refusal::explain(&self.shell.grant, reach, &capture.preview(), has_failed));
        }
        let output = capture.finish(notes.into_iter().map(|note| format!("[{note}]")).chain(failure).collect());
        if has_failed { Err(ToolError(output)) } else { Ok(output) }
    }
}

impl Tool for Bash {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn run(&self, mut call: Call) -> BoxFuture<'_, Result<Output, ToolError>> {
        Box::pin(async move {
            let order: Order = call.parse()?;
            if self.is_users {
                return self
                    .wait(&order.command, self.shell.launch(&order, Reach::Full).await?, Duration::MAX, &call)
                    .await;
            }
            let timeout = order.timeout.filter(|seconds| *seconds > 0.0);
            let limit = timeout.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
            if order.background {
                return job::start(&self.shell, order, limit.unwrap_or(Duration::MAX), &call.cancel).await;
            }
            let started = self.shell.start(&order, &call.cancel).await?;
            self.wait(&order.command, started, limit.unwrap_or(self.shell.timeout), &call).await
        })
    }
}
