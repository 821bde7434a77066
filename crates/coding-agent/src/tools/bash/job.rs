//! A command that runs in the background, writes to a log, and tells the model when it ends.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use agent::tool::{Output, ToolError};
use ai::Message;
use serde_json::json;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::api::{Job, SessionEvent};
use crate::error::Error;
use crate::listing::first_line;
use crate::process::Activity;
use crate::tools::bash::Shell;
use crate::tools::bash::capture::Tail;
use crate::tools::bash::log::{Log, Logs};
use crate::tools::bash::shell::{Arguments, Started};

const NOTICE_BYTES: usize = 2048;
const TITLE_CHARS: usize = 80;
const LAST_LINE_BYTES: usize = 512;
const MAX_JOBS: usize = 32;

#[derive(Default)]
pub(crate) struct Jobs {
    /// Each with what stops it.
    running: Mutex<Vec<(Job, CancellationToken)>>,
    /// Given a log, the command that a call waits for becomes a job.
    foreground: Mutex<Option<oneshot::Sender<Log>>>,
}

pub(crate) struct JobExit {
    pub event: SessionEvent,
    /// For the model, unless the command was private.
    pub notice: Option<Message>,
}

/// What a command brings along from the foreground.
pub(super) struct Handover {
    pub since: Instant,
    /// The end of its output, which is in its log already.
    pub so_far: String,
    /// Output that was held back, since it could be the start of a key.
    pub unmasked: Vec<u8>,
    pub is_private: bool,
}

impl Jobs {
    pub(crate) fn list(&self) -> Vec<Job> {
        self.running().iter().map(|(job, _)| job.clone()).collect()
    }

    pub(crate) fn stop(&self, id: i32) -> Result<(), Error> {
        let stopped = self.running().iter().find(|(job, _)| job.id == id).map(|(_, stop)| stop.cancel());
        stopped.ok_or_else(|| Error::usage(format!("job {id} is not running"), "it has ended already"))
    }

    /// If this fails, the command stays where it is.
    pub(crate) fn take_foreground(&self, logs: &Logs) -> Result<(), Error> {
        let mut foreground = self.foreground.lock().unwrap_or_else(PoisonError::into_inner);
        if foreground.as_ref().is_none_or(oneshot::Sender::is_closed) {
            return Err(Error::usage("no command is running", "only a running command can go to the background"));
        }
        let log = self.new_log(logs).map_err(|reason| Error::failed(reason, "the command still runs"))?;
        foreground.take().map(|command| command.send(log));
        Ok(())
    }

    pub(super) fn enter_foreground(&self) -> oneshot::Receiver<Log> {
        let (sender, receiver) = oneshot::channel();
        *self.foreground.lock().unwrap_or_else(PoisonError::into_inner) = Some(sender);
        receiver
    }

    fn new_log(&self, logs: &Logs) -> Result<Log, String> {
        if self.running().len() >= MAX_JOBS {
            return Err(format!("{MAX_JOBS} jobs are running, which is the limit. Stop one first."));
        }
        logs.create().map_err(|error| format!("Cannot create the job's log: {error}."))
    }

    fn running(&self) -> MutexGuard<'_, Vec<(Job, CancellationToken)>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn start(
    shell: &Arc<Shell>,
    arguments: Arguments,
    limit: Duration,
    cancel: &CancellationToken,
) -> Result<Output, ToolError> {
    let log = shell.jobs.new_log(&shell.logs)?;
    let started = shell.start(&arguments, cancel).await?;
    Ok(watch(shell, arguments.command, started, log, limit, None).await)
}

/// Makes a job of a command that has started, and returns what its call should say.
pub(super) async fn watch(
    shell: &Arc<Shell>,
    command: String,
    started: Started,
    mut log: Log,
    limit: Duration,
    handover: Option<Handover>,
) -> Output {
    let Started { mut process, processes, reach, presence } = started;
    let opening = if handover.is_some() { "The user moved the command to the background, as" } else { "Started" };
    let Handover { since, so_far, unmasked, is_private } = handover.unwrap_or_else(|| Handover {
        since: Instant::now(),
        so_far: String::new(),
        unmasked: Vec::new(),
        is_private: false,
    });
    let (pid, path) = (process.pid, log.path.display().to_string());
    // One sandbox cannot signal another.
    let access = if reach == shell.grant.reach() { "" } else { ", with the same access" };
    let notes = bracketed(shell.sandbox.take_notes().await);
    let gap = if so_far.is_empty() || so_far.ends_with('\n') { "" } else { "\n" };
    let started = format!(
        "{so_far}{gap}{opening} job {pid}. Its output goes to {path}\nIt ends with pi, and you will be told if it exits sooner. To stop it{access}: kill -- -{pid}"
    );
    let details = json!({"jobId": pid, "logPath": path});

    let (shell, stop) = (shell.clone(), CancellationToken::new());
    let mut tail = Tail::new(NOTICE_BYTES);
    tail.push(so_far.as_bytes());
    let (latest, last_line) = watch::channel(last_line_of(&tail));
    let job = Job { id: pid, command: command.clone(), log: log.path.clone(), started: since, last_line };
    shell.jobs.running().push((job, stop.clone()));
    processes.watch(|closing| async move {
        let mut log_error = None;
        let mut mask = shell.grant.secrets.stream();
        let mut keep = |bytes: &[u8]| {
            tail.push(bytes);
            latest.send_replace(last_line_of(&tail));
            log_error = log.append_or_restart(bytes).err().or(log_error.take());
        };
        mask.push(&unmasked, &mut keep);
        let work = timeout(limit, async {
            loop {
                match process.next().await {
                    Activity::Output(bytes) => mask.push(bytes, &mut keep),
                    Activity::Exited(exit) => {
                        process.outlast(|bytes| mask.push(bytes, &mut keep)).await;
                        return exit;
                    }
                }
            }
        });
        let ending = match closing.run_until_cancelled(stop.run_until_cancelled(work)).await {
            Some(Some(Ok(exit))) => exit.to_string(),
            Some(Some(Err(_))) => format!("timed out after {limit:?} and was ended"),
            Some(None) => "was stopped by the user".into(),
            None => "was ended with pi".into(),
        };
        process.end(|bytes| mask.push(bytes, &mut keep)).await;
        keep(&mask.finish());
        shell.sandbox.after_command(presence).await;
        let last = String::from_utf8_lossy(tail.last(NOTICE_BYTES));
        let notes = bracketed(shell.notes_on(reach, &last, false).await);
        shell.jobs.running().retain(|(job, _)| job.id != pid);
        _ = log.append_or_restart(format!("\n[The job {ending}.]\n").as_bytes());

        let title = first_line(&command, TITLE_CHARS);
        let gaps = log_error.map(|error| format!(" (incomplete: {error})")).unwrap_or_default();
        let notice = format!(
            "Background job {pid} (`{title}`) {ending}. Its log is {path}{gaps}\n<output>\n{}\n</output>{notes}",
            last.trim_end()
        );
        let notice = (!is_private).then(|| Message::custom("job-exit", notice));
        _ = shell.notices.send(JobExit { event: SessionEvent::JobEnded { id: pid, command, ending }, notice });
    });
    Output::text(started + &notes).with_details(details)
}

/// A progress bar's last state counts as a line.
fn last_line_of(tail: &Tail) -> String {
    let end = String::from_utf8_lossy(tail.last(LAST_LINE_BYTES));
    end.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default().trim_start().into()
}

fn bracketed(notes: Vec<String>) -> String {
    notes.iter().map(|note| format!("\n[{note}]")).collect()
}
