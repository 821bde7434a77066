//! `bash`: runs a command with no terminal, no input and a time limit.

mod capture;
mod job;
mod log;
mod shell;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent::tool::{BoxFuture, Call, Output, Tool, ToolError};
use ai::ToolSpec;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::process::{Activity, Exit, Process};

use self::capture::Capture;
pub(crate) use self::log::Logs;
pub(crate) use self::shell::{Environment, Shell};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout: Option<f64>,
    #[serde(default)]
    background: bool,
}

pub(crate) struct Bash {
    spec: ToolSpec,
    shell: Arc<Shell>,
}

impl Bash {
    pub(crate) fn new(shell: Arc<Shell>) -> Self {
        let spec = ToolSpec {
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
        Self { spec, shell }
    }

    async fn wait(&self, mut process: Process, limit: Duration, call: &Call) -> Result<Output, ToolError> {
        let mut capture = Capture::new(&self.shell.logs);
        let (mut deadline, mut next_update) = (pin!(sleep(limit)), pin!(sleep(PROGRESS_INTERVAL)));
        let mut has_news = false;
        let ending = loop {
            tokio::select! {
                biased;
                () = call.cancel.cancelled() => break Err("The user cancelled the command.".into()),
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
                        capture.push(bytes);
                        has_news = true;
                    }
                    Activity::Exited(exit) => break Ok(exit),
                },
            }
        };
        match ending {
            Ok(_) => self.shell.processes.release(process),
            Err(_) => process.end(|bytes| capture.push(bytes)).await,
        }
        match ending {
            Ok(Exit::Status(0)) => Ok(capture.finish(None)),
            Ok(exit) => Err(ToolError(capture.finish(Some(format!("The command {exit}."))))),
            Err(reason) => Err(ToolError(capture.finish(Some(reason)))),
        }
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
            let Arguments { command, timeout, background } = call.parse()?;
            let timeout = timeout.filter(|seconds| *seconds > 0.0);
            let limit = timeout.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
            if background {
                return job::start(&self.shell, command, limit.unwrap_or(Duration::MAX)).await;
            }
            self.wait(self.shell.start(&command, false).await?, limit.unwrap_or(self.shell.timeout), &call).await
        })
    }
}
