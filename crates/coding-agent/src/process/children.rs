//! A process that answers for all of its descendants: it adopts them, collects them, and ends them before it goes.

use std::io;

use rustix::io::Errno;
use rustix::process::{self, WaitOptions};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use crate::process::protocol::Exit;
use crate::process::tree;

pub(super) struct Children {
    changes: Signal,
    /// The child whose end is awaited.
    pub command: Option<i32>,
    exit: Option<Exit>,
}

impl Children {
    pub(super) fn adopt() -> io::Result<Self> {
        process::setsid()?;
        #[cfg(target_os = "linux")]
        {
            process::set_child_subreaper(Some(process::getpid()))?;
            // pi believes what this process tells it, so commands must not be able to trace it.
            process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable)?;
        }
        Ok(Self { changes: signal(SignalKind::child())?, command: None, exit: None })
    }

    /// How the command ended, and whether other processes live on.
    pub(super) async fn command_ended(&mut self, wait_for_all: bool) -> (Exit, bool) {
        loop {
            let any_live = self.reap();
            if let Some(exit) = self.exit.take_if(|_| !(wait_for_all && any_live)) {
                return (exit, any_live);
            }
            self.changes.recv().await;
        }
    }

    pub(super) async fn all_ended(&mut self) {
        while self.reap() {
            self.changes.recv().await;
        }
    }

    pub(super) async fn end_all(&mut self) {
        for end in [tree::ask_to_end, tree::kill] {
            // Only Linux lets a process adopt orphans. Elsewhere some may live on with no children in sight.
            if self.reap() || !cfg!(target_os = "linux") {
                end(process::getpid());
                _ = timeout(tree::GRACE, self.all_ended()).await;
            }
        }
    }

    /// Collects the dead, and returns whether any live.
    fn reap(&mut self) -> bool {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid.as_raw_pid()) == self.command => {
                    self.command = None;
                    self.exit =
                        status.exit_status().map(Exit::Status).or(status.terminating_signal().map(Exit::Signal));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}
