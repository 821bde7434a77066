//! A command that runs in the background, writes to a log, and tells the model when it ends.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent::tool::{Output, ToolError};
use ai::Message;
use serde_json::json;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::api::Job;
use crate::error::Error;
use crate::process::Activity;
use crate::tools::bash::capture::Tail;
use crate::tools::bash::shell::{Order, Started};
use crate::tools::bash::{Shell, refusal};

const NOTICE_BYTES: usize = 2048;
const TITLE_CHARS: usize = 80;
const MAX_JOBS: usize = 32;

/// The jobs that are running, each with what stops it.
#[derive(Default)]
pub(crate) struct Jobs(Mutex<Vec<(Job, CancellationToken)>>);

impl Jobs {
    pub(crate) fn list(&self) -> Vec<Job> {
        self.running().iter().map(|(job, _)| job.clone()).collect()
    }

    pub(crate) fn stop(&self, id: i32) -> Result<(), Error> {
        let stopped = self.running().iter().find(|(job, _)| job.id == id).map(|(_, stop)| stop.cancel());
        stopped.ok_or_else(|| Error::usage(format!("job {id} is not running"), "it has ended already"))
    }

    fn running(&self) -> MutexGuard<'_, Vec<(Job, CancellationToken)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn start(
    shell: &Arc<Shell>,
    order: Order,
    limit: Duration,
    cancel: &CancellationToken,
) -> Result<Output, ToolError> {
    if shell.jobs.running().len() >= MAX_JOBS {
        return Err(format!("{MAX_JOBS} jobs are running, which is the limit. Stop one first.").into());
    }
    let mut log = shell.logs.create().map_err(|error| format!("Cannot create the job's log: {error}."))?;
    let Started { mut process, processes, reach, lease } = shell.start(&order, cancel).await?;
    let (pid, path) = (process.pid, log.path.display().to_string());
    // One sandbox cannot signal another.
    let access = if reach == shell.grant.reach() { "" } else { ", with the same access" };
    let notes = bracketed(shell.sandbox.take_notes().await);
    let started = format!(
        "Started job {pid}. Its output goes to {path}\nIt ends with pi, and you will be told if it exits sooner. To stop it{access}: kill -- -{pid}"
    );
    let details = json!({"jobId": pid, "logPath": path});

    let (shell, stop) = (shell.clone(), CancellationToken::new());
    shell.jobs.running().push((Job { id: pid, command: order.command.clone(), log: log.path.clone() }, stop.clone()));
    processes.watch(|closing| async move {
        let mut tail = Tail::new(NOTICE_BYTES);
        let mut log_error = None;
        let mut mask = shell.grant.secrets.stream();
        let mut keep = |bytes: &[u8]| {
            tail.push(bytes);
            log_error = log.append_or_restart(bytes).err().or(log_error.take());
        };
        let work = timeout(limit, async {
            loop {
                match process.next().await {
                    Activity::Output(bytes) => mask.push(bytes, &mut keep),
                    Activity::Exited(exit) => return exit,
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
        shell.sandbox.after_command(lease).await;
        let mut notes = shell.sandbox.take_notes().await;
        let last = String::from_utf8_lossy(tail.last(NOTICE_BYTES));
        if notes.is_empty() {
            notes.extend(refusal::explain(&shell.grant, reach, &last, false));
        }
        let notes = bracketed(notes);
        shell.jobs.running().retain(|(job, _)| job.id != pid);
        _ = log.append_or_restart(format!("\n[The job {ending}.]\n").as_bytes());

        let title: String = order.command.lines().next().unwrap_or_default().chars().take(TITLE_CHARS).collect();
        let gaps = log_error.map(|error| format!(" (incomplete: {error})")).unwrap_or_default();
        let notice = format!(
            "Background job {pid} (`{title}`) {ending}. Its log is {path}{gaps}\n<output>\n{}\n</output>{notes}",
            last.trim_end()
        );
        _ = shell.notices.send(Message::custom("job-exit", notice));
    });
    Ok(Output::text(started + &notes).with_details(details))
}

fn bracketed(notes: Vec<String>) -> String {
    notes.iter().map(|note| format!("\n[{note}]")).collect()
}
