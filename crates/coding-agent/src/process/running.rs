//! pi's side of a keeper and of the command under it. Dropping a [`Process`] ends its tree.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Pid;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout, timeout_at};

use crate::process::protocol::{Channel, Exit, Launch, Report};
use crate::process::{keeper, tree};

const BUFFER_BYTES: usize = 256 << 10;
/// The wait for output that is still on its way through processes that outlive the command, such as a `tee`.
const DRAIN: Duration = Duration::from_millis(100);
/// A keeper needs two grace periods at most. One that takes longer than this has been stopped.
const END_TIMEOUT: Duration = Duration::from_millis(1500);

pub(crate) struct Process {
    keeper: Child,
    channel: Channel,
    /// The standard output and error of the keeper's commands.
    output: pipe::Receiver,
    buffer: Vec<u8>,
    state: State,
    /// The command's own, and its process group's.
    pub pid: i32,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    /// With nothing left that could write, so the pipe holds all that there is.
    Exited(Exit),
    Outlived {
        exit: Exit,
        drain_until: Instant,
    },
}

pub(crate) enum Activity<'a> {
    Output(&'a [u8]),
    /// Comes after all of the command's output.
    Exited(Exit),
}

impl Process {
    pub(super) fn with_new_keeper() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let (reader, writer) = io::pipe()?;
        // A larger pipe makes a flood take fewer turns. The default will do where it is refused.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&reader, BUFFER_BYTES);
        // This path still works after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command.arg0(keeper::NAME).stdin(OwnedFd::from(theirs)).stdout(writer).stderr(Stdio::null());
        Ok(Self {
            keeper: command.spawn()?,
            channel: Channel::new(ours)?,
            output: pipe::Receiver::from_owned_fd(reader.into())?,
            buffer: vec![0; BUFFER_BYTES],
            state: State::Exited(Exit::Unknown),
            pid: 0,
        })
    }

    pub(super) async fn launch(&mut self, launch: &Launch) -> io::Result<()> {
        self.channel.send(launch).await?;
        match self.channel.receive().await {
            Some(Report::Started { pid }) => (self.pid, self.state) = (pid, State::Running),
            Some(Report::NotStarted { reason }) => return Err(io::Error::other(reason)),
            _ => return Err(io::Error::other("the process that runs commands has died")),
        }
        Ok(())
    }

    /// Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Activity<'_> {
        let length = loop {
            match self.state {
                State::Running => tokio::select! {
                    biased;
                    report = self.channel.receive() => self.state = self.after(report),
                    Ok(length @ 1..) = self.output.read(&mut self.buffer) => break length,
                },
                // The runtime may not have heard yet that the pipe is readable, so the kernel is asked.
                State::Exited(exit) => match rustix::io::read(&self.output, &mut self.buffer[..]) {
                    Ok(length @ 1..) => break length,
                    _ => return Activity::Exited(exit),
                },
                State::Outlived { exit, drain_until } => {
                    match timeout_at(drain_until, self.output.read(&mut self.buffer)).await {
                        Ok(Ok(length @ 1..)) if Instant::now() < drain_until + DRAIN => break length,
                        _ => return Activity::Exited(exit),
                    }
                }
            }
        };
        Activity::Output(&self.buffer[..length])
    }

    /// Ends the whole tree and the keeper. `last_output` gets what they print meanwhile.
    pub(crate) async fn end(mut self, last_output: impl FnMut(&[u8])) {
        self.channel.hang_up().await;
        if timeout(END_TIMEOUT, self.drain(last_output)).await.is_err() {
            self.kill_tree();
            _ = self.keeper.start_kill();
        }
        _ = self.keeper.wait().await;
    }

    /// Reads until the keeper and everything under it have gone.
    pub(super) async fn drain(&mut self, mut output: impl FnMut(&[u8])) {
        while let Ok(length @ 1..) = self.output.read(&mut self.buffer).await {
            output(&self.buffer[..length]);
        }
    }

    pub(super) fn is_reusable(&mut self) -> bool {
        matches!(self.state, State::Exited(_)) && matches!(self.keeper.try_wait(), Ok(None))
    }

    fn after(&self, report: Option<Report>) -> State {
        let exit = match report {
            Some(Report::Exited { exit, left_processes: false }) => return State::Exited(exit),
            Some(Report::Exited { exit, .. }) => exit,
            _ => {
                self.kill_tree();
                Exit::Unknown
            }
        };
        State::Outlived { exit, drain_until: Instant::now() + DRAIN }
    }

    /// For when the keeper cannot do it.
    fn kill_tree(&self) {
        self.keeper.id().and_then(|id| Pid::from_raw(id as i32)).into_iter().for_each(tree::kill);
    }
}
