//! The keeper's own side: runs one command at a time, and answers for every process that the command starts.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use tokio::signal::unix::{SignalKind, signal};

use crate::process::children::Children;
use crate::process::protocol::{Channel, Launch, Report};

/// Its `argv[0]`.
pub(crate) const NAME: &str = "pi-keeper";

pub(crate) async fn main() -> io::Result<()> {
    let mut children = Children::adopt()?;
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
    // Whoever ends pi by name ends its keepers too, and they must still clean up.
    let mut terminated = signal(SignalKind::terminate())?;
    channel.send(&Report::Ready { keeper: std::process::id() as i32 }).await?;
    tokio::select! {
        _ = serve(&mut channel, &mut children) => {}
        _ = terminated.recv() => {}
    }
    children.end_all().await;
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
    if let Some(names) = &launch.inherited {
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| names.iter().any(|kept| name == kept.as_str())));
    }
    command.args(&launch.args).current_dir(&launch.cwd).envs(launch.env.iter().cloned());
    // In a group of its own, a `kill 0` spares the keeper.
    command.stdin(Stdio::null()).stderr(io::stdout()).process_group(0);
    Ok(command.spawn()?.id() as i32)
}
