//! Waits for a command, and gathers its masked output.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent::tool::{Call, Output, ToolError};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use crate::api::Reach;
use crate::process::{Activity, Exit, Launch};
use crate::tools::bash::Shell;
use crate::tools::bash::capture::Capture;
use crate::tools::bash::echo::Echo;
use crate::tools::bash::job::{self, Handover};
use crate::tools::bash::shell::Started;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) enum Caller<'a> {
    /// Its command can be sent to the background.
    Bash {
        command: &'a str,
        is_private: bool,
    },
    /// A tool that starts one program.
    Program,
    Host,
    /// Is sent all of the output as it comes.
    User(&'a mpsc::Sender<String>),
}

pub(super) struct Ended {
    pub output: Output,
    /// `None` if it was ended, or goes on as a job.
    pub exit: Option<Exit>,
    /// For the user: the output with nothing added, unless it had to be cut.
    pub verbatim: Option<String>,
    has_failed: bool,
}

impl Caller<'_> {
    /// For a command that has timed out.
    fn advice(self) -> &'static str {
        match self {
            Self::Bash { .. } => " Give it a longer `timeout`, or `background: true`.",
            Self::Program => " Give it a longer `timeout`.",
            Self::Host | Self::User(_) => "",
        }
    }
}

impl Ended {
    pub(super) fn into_result(self) -> Result<Output, ToolError> {
        if self.has_failed { Err(ToolError(self.output)) } else { Ok(self.output) }
    }
}

impl Shell {
    /// Runs a program under the permission that `command`, its spelling for a shell, would need.
    pub(crate) async fn run_program(
        self: &Arc<Self>,
        command: &str,
        launch: &Launch,
        timeout: Option<f64>,
        call: &Call,
    ) -> Result<Output, ToolError> {
        let reach = self.permit(command, Reach::Sandbox, None, &call.cancel).await?;
        let started = self.launch(launch, reach).await?;
        self.wait(started, limit(timeout).unwrap_or(self.timeout), call, Caller::Program).await.into_result()
    }

    pub(super) async fn wait(
        self: &Arc<Self>,
        started: Started,
        limit: Duration,
        call: &Call,
        caller: Caller<'_>,
    ) -> Ended {
        let (since, _excuse) = (std::time::Instant::now(), self.sandbox.excuse(started.reach));
        let (mut sent_away, command, is_private) = match caller {
            Caller::Bash { command, is_private } => (self.jobs.enter_foreground(), command, is_private),
            _ => (oneshot::channel().1, "", false),
        };
        let Started { mut process, reach, processes, presence } = started;
        let (mut capture, mut mask) = (Capture::new(&self.logs, call.max_output_bytes), self.grant.secrets.stream());
        let (mut deadline, mut next_update) = (pin!(sleep(limit)), pin!(sleep(PROGRESS_INTERVAL)));
        let (mut has_news, mut echo) = (false, Echo::new(caller));
        let ending = loop {
            let may_skip = capture.keeps_only_tail() && !matches!(caller, Caller::User(_));
            let next = async { if may_skip { process.latest().await } else { (0, process.next().await) } };
            tokio::select! {
                biased;
                () = call.cancel.cancelled() => break Err("The user cancelled the command.".into()),
                Ok(log) = &mut sent_away, if !sent_away.is_terminated() => {
                    let (so_far, unmasked) = (capture.preview(), mask.finish());
                    let (started, log) = (Started { process, reach, processes, presence }, capture.into_log(log));
                    let handover = Handover { since, so_far, unmasked, is_private };
                    let output = job::watch(self, command.into(), started, log, Duration::MAX, Some(handover)).await;
                    return Ended { output, exit: None, verbatim: None, has_failed: false };
                }
                () = &mut deadline => break Err(format!("The command timed out after {limit:?} and was ended.{}", caller.advice())),
                () = &mut next_update, if has_news => {
                    _ = call.progress.try_send(Output::text(capture.preview()));
                    next_update.as_mut().reset(Instant::now() + PROGRESS_INTERVAL);
                    has_news = false;
                }
                (skipped, activity) = next => match activity {
                    Activity::Output(bytes) => {
                        if skipped > 0 {
                            capture.skip(skipped + mask.skip());
                        }
                        mask.push(bytes, |safe| keep(safe, &mut capture, &mut echo));
                        echo.send(false, &call.cancel).await;
                        has_news = true;
                    }
                    Activity::Exited(exit) => break Ok(exit),
                },
            }
        };
        drop(sent_away);
        match ending {
            Ok(_) => {
                let (shell, presence) = (self.clone(), presence.clone());
                processes.release(process, async move { shell.sandbox.after_command(presence).await });
            }
            Err(_) => process.end(|bytes| mask.push(bytes, |safe| keep(safe, &mut capture, &mut echo))).await,
        }
        keep(&mask.finish(), &mut capture, &mut echo);
        echo.send(true, &call.cancel).await;
        let verbatim = matches!(caller, Caller::User(_)).then(|| capture.whole()).flatten();
        self.sandbox.after_command(presence).await;
        let exit = ending.as_ref().ok().copied();
        let failure = match ending {
            Ok(Exit::Status(0)) => None,
            Ok(exit) => Some(format!("The command {exit}.")),
            Err(reason) => Some(reason),
        };
        let has_failed = failure.is_some();
        let notes = self.notes_on(reach, &capture.preview(), has_failed).await;
        let output = capture.finish(notes.into_iter().map(|note| format!("[{note}]")).chain(failure).collect());
        Ended { output, exit, verbatim, has_failed }
    }
}

fn keep(bytes: &[u8], capture: &mut Capture, echo: &mut Echo) {
    capture.push(bytes);
    echo.push(bytes);
}

/// A `timeout` argument.
pub(super) fn limit(seconds: Option<f64>) -> Option<Duration> {
    seconds
        .filter(|seconds| *seconds > 0.0)
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
