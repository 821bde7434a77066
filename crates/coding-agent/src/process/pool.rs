//! A launcher's keepers: one kept ready, and those whose processes still run.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::process::launcher::Launcher;
use crate::process::{Launch, Process};

pub(crate) struct Processes {
    pub launcher: Launcher,
    state: Mutex<State>,
    closing: CancellationToken,
}

#[derive(Default)]
struct State {
    idle: Option<Process>,
    watchers: JoinSet<()>,
}

impl Processes {
    pub(crate) fn new(launcher: Launcher) -> Self {
        Self { launcher, state: Mutex::default(), closing: CancellationToken::new() }
    }

    pub(crate) async fn start(&self, launch: &Launch) -> io::Result<Process> {
        let idle = self.state().idle.take();
        if let Some(mut process) = idle
            && process.request(launch).await.is_ok()
        {
            return process.started().await;
        }
        let mut process = Process::with_new_keeper(&self.launcher).await?;
        process.request(launch).await?;
        process.started().await
    }

    /// Whether a job, or something that a command left behind, still runs.
    pub(crate) fn is_busy(&self) -> bool {
        let watchers = &mut self.state().watchers;
        while watchers.try_join_next().is_some() {}
        !watchers.is_empty()
    }

    /// Takes back a command that has exited. What it left running may go on until the session closes, and
    /// is followed by `after_leftovers`.
    pub(crate) fn release(&self, mut process: Process, after_leftovers: impl Future<Output = ()> + Send + 'static) {
        if process.is_reusable() {
            self.state().idle = Some(process);
            return;
        }
        self.watch(|closing| async move {
            // Someone has to read, or the next thing that they print would block or kill them.
            closing.run_until_cancelled(process.drain(|_| {})).await;
            process.end(|_| {}).await;
            after_leftovers.await;
        });
    }

    /// Runs a task that must end its process, and return, once the token fires.
    pub(crate) fn watch<F: Future<Output = ()> + Send + 'static>(&self, task: impl FnOnce(CancellationToken) -> F) {
        self.state().watchers.spawn(task(self.closing.clone()));
    }

    /// Returns once every process has ended.
    pub(crate) async fn close(&self) {
        self.closing.cancel();
        let State { idle, watchers } = std::mem::take(&mut *self.state());
        if let Some(idle) = idle {
            idle.end(|_| {}).await;
        }
        watchers.join_all().await;
        self.launcher.close().await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
