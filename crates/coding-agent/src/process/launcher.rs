//! The process that prepares itself once and then starts keepers, and pi's handle on it.
//!
//! Its standard input is a socket. It reads a line that says how to prepare, sends one byte with any descriptor
//! that came of that, and answers with a line. From then on, each pair of descriptors that arrives is a new keeper's
//! standard input and output.

use std::io::{self, BufRead, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::config::Folders;
use crate::process::children::Children;
use crate::process::{descriptors, keeper, tree};

/// Its `argv[0]`.
pub(crate) const NAME: &str = "pi-launcher";

pub(crate) struct Launcher {
    socket: tokio::net::UnixStream,
    process: Mutex<Child>,
}

/// Changes to pi's own environment. `None` removes a variable.
pub(crate) type Variables = Vec<(String, Option<std::ffi::OsString>)>;

impl Launcher {
    pub(crate) async fn start<A: DeserializeOwned>(
        program: &Path,
        setup: &impl Serialize,
        variables: &Variables,
    ) -> io::Result<(Self, A, Option<OwnedFd>)> {
        let (mut socket, theirs) = tokio::net::UnixStream::pair()?;
        let theirs = theirs.into_std()?;
        theirs.set_nonblocking(false)?;
        let mut command = Command::new(program);
        command.arg0(NAME).current_dir("/").stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        for (name, value) in variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let process = Mutex::new(command.spawn()?);
        drop(command);
        socket.write_all(format!("{}\n", serde_json::to_string(setup)?).as_bytes()).await?;
        let files = socket.async_io(Interest::READABLE, || descriptors::receive(&socket)).await?;
        let mut answer = String::new();
        BufReader::new(&mut socket).read_line(&mut answer).await?;
        let answer = serde_json::from_str(&answer).map_err(|_| io::Error::other("the launcher died as it started"))?;
        Ok((Self { socket, process }, answer, files.and_then(|mut files| files.pop())))
    }

    pub(super) fn start_keeper(&self, input_and_output: [BorrowedFd; 2]) -> io::Result<()> {
        descriptors::send(&self.socket, &input_and_output)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.process.try_lock().is_ok_and(|mut process| matches!(process.try_wait(), Ok(None)))
    }

    pub(super) async fn close(&self) {
        _ = rustix::net::shutdown(&self.socket, rustix::net::Shutdown::Write);
        let mut process = self.process.lock().await;
        // One that takes this long has been stopped.
        if timeout(8 * tree::GRACE, process.wait()).await.is_err() {
            _ = process.kill().await;
        }
    }
}

/// `prepare` must send exactly one message of descriptors, which may be empty, on the socket that it is given.
pub(crate) async fn main<S: DeserializeOwned, A: Serialize>(
    prepare: impl FnOnce(S, BorrowedFd) -> A,
) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut setup = String::new();
    io::BufReader::new(&socket).read_line(&mut setup)?;
    let answer = prepare(serde_json::from_str(&setup)?, socket.as_fd());
    let mut children = Children::adopt()?;
    socket.write_all(format!("{}\n", serde_json::to_string(&answer)?).as_bytes())?;

    socket.set_nonblocking(true)?;
    let socket = tokio::net::UnixStream::from_std(socket)?;
    loop {
        let files = tokio::select! {
            files = socket.async_io(Interest::READABLE, || descriptors::receive(&socket)) => files,
            // With no command to wait for, this only collects the dead.
            _ = children.command_ended(false) => continue,
        };
        let Ok(Some(Ok([input, output]))) = files.map(|files| files.map(<[_; 2]>::try_from)) else { break };
        // pi learns of a failure when the keeper's socket closes.
        _ = std::process::Command::new(Folders::this_program()).arg0(keeper::NAME).stdin(input).stdout(output).spawn();
    }
    // Keepers end their own trees. What remains after that has lost its keeper.
    _ = timeout(3 * tree::GRACE, children.all_ended()).await;
    children.end_all().await;
    Ok(())
}
