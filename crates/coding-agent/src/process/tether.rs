//! A program that pi talks to over its standard streams, and that cannot outlive pi.
//!
//! It runs under a tether, another guise of this binary, and shares the tether's streams. Only pi holds the other end
//! of their input, so however pi goes the tether sees a hang-up, and ends the whole tree.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::Interest;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::process::children::Children;
use crate::process::protocol::Exit;
use crate::process::tree;

/// Its `argv[0]`.
pub(crate) const NAME: &str = "pi-tether";
/// That of one which ends the tree as soon as the program itself has ended.
pub(crate) const ONCE: &str = "pi-tether-once";

/// With all three streams piped. Arguments, variables and a folder that are added go to `program`.
pub(crate) fn command(pi: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(pi);
    command.arg0(NAME).arg(program).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The same, for a program that is run for its output. The tether fails if the program does.
pub(crate) fn once(pi: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = command(pi, program);
    command.arg0(ONCE);
    command
}

/// Returns once the tree has gone. A program whose input has been closed first gets a moment to end by itself.
pub(crate) async fn end(mut tether: Child) {
    let Some(pid) = tether.id().and_then(|id| Pid::from_raw(id as i32)) else { return };
    _ = kill_process(pid, Signal::TERM);
    // One that takes this long has been stopped.
    if timeout(5 * tree::GRACE, tether.wait()).await.is_err() {
        tree::kill(pid);
        _ = tether.kill().await;
    }
}

/// The tether. `words` are the program's command, and it reports a failure on the standard error.
pub(crate) async fn main(mut words: impl Iterator<Item = OsString>, waits_for_all: bool) -> io::Result<()> {
    let mut children = Children::adopt()?;
    let mut terminated = signal(SignalKind::terminate())?;
    // Unchecked, so that the program's input stays blocking.
    let input = Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
    let program = words.next().ok_or(io::ErrorKind::InvalidInput)?;
    let started = std::process::Command::new(&program).args(words).process_group(0).spawn();
    let child = started.inspect_err(|error| eprintln!("cannot run {}: {error}", program.display()))?;
    children.command = Some(child.id() as i32);
    // Or pi would not see the end of the program's output.
    rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
    let out_of_time = async {
        tokio::select! {
            () = hang_up(&input) => {}
            _ = terminated.recv() => {}
        }
        sleep(tree::GRACE).await;
    };
    let exit = tokio::select! {
        () = out_of_time => None,
        // A wrapper may leave the real program running, and go.
        (exit, _) = children.command_ended(waits_for_all) => Some(exit),
    };
    exit.iter().filter(|exit| **exit != Exit::Status(0)).for_each(|exit| eprintln!("{} {exit}", program.display()));
    children.end_all().await;
    if exit == Some(Exit::Status(0)) { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
}

/// Reads nothing, since the input is the program's.
async fn hang_up(input: &Receiver) {
    while input.ready(Interest::READABLE).await.is_ok_and(|ready| !ready.is_read_closed()) {
        _ = input.try_io(|| io::Result::<()>::Err(io::ErrorKind::WouldBlock.into()));
    }
}
