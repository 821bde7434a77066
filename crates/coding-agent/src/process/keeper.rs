//! The keeper's own side: runs one command at a time, and answers for every process that the command starts.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::io::Errno;
use rustix::process::{self, WaitOptions};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::process::protocol::{Channel, Exit, Launch, Report};
use crate::process::tree;

/// The `argv[0]` under which the binary must call [`main`].
pub const NAME: &str = "pi-keeper";

pub async fn main() -> io::Result<()> {
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    let mut children = Children { changes: signal(SignalKind::child())?, command: None, exit: None };
    // Whoever ends pi by name ends its keepers too, and they must still clean up.
    let mut terminated = signal(SignalKind::terminate())?;
    tokio::select! {
        _ = serve(&mut channel, &mut children) => {}
        _ = terminated.recv() => {}
    }
    for end in [tree::ask_to_end, tree::kill] {
        // Only Linux lets a process adopt orphans. Elsewhere some may live on with no children in sight.
        if children.reap() || !cfg!(target_os = "linux") {
            end(process::getpid());
            _ = tokio::time::timeout(tree::GRACE, children.all_ended()).await;
        }
    }
    Ok(())
}

/// Returns when pi hangs up, or when what a command left behind has ended.
async fn serve(channel: &mut Channel, children: &mut Children) -> Option<()> {
    loop {
        let launch: Launch = channel.receive().await?;
        let pid = match spawn(&launch) {
            Ok(pid) => pid,
            Err(error) => {
                channel.send(&Report::NotStarted { reason: error.to_string() }).await.ok()?;
                continue;
            }
        };
        children.command = Some(pid);
        channel.send(&Report::Started { pid }).await.ok()?;
        let (exit, left_processes) = unless_hung_up(channel, children.command_ended(launch.wait_for_all)).await?;
        channel.send(&Report::Exited { exit, left_processes }).await.ok()?;
        if left_processes {
            return unless_hung_up(channel, children.all_ended()).await;
        }
    }
}

async fn unless_hung_up<T>(channel: &mut Channel, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        done = work => Some(done),
        _ = channel.receive::<Launch>() => None,
    }
}

fn spawn(launch: &Launch) -> io::Result<i32> {
    let mut command = Command::new(&launch.program);
    command.args(&launch.args).current_dir(&launch.cwd).envs(launch.env.iter().cloned());
    // In a group of its own, a `kill 0` spares the keeper.
    command.stdin(Stdio::null()).stderr(io::stdout()).process_group(0);
    Ok(command.spawn()?.id() as i32)
}

struct Children {
    changes: Signal,
    command: Option<i32>,
    exit: Option<Exit>,
}

impl Children {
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

    /// How the command ended, and whether other processes live on.
    async fn command_ended(&mut self, wait_for_all: bool) -> (Exit, bool) {
        loop {
            let any_live = self.reap();
            if let Some(exit) = self.exit.take_if(|_| !(wait_for_all && any_live)) {
                return (exit, any_live);
            }
            self.changes.recv().await;
        }
    }

    async fn all_ended(&mut self) {
        while self.reap() {
            self.changes.recv().await;
        }
    }
}
