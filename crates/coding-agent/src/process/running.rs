//! pi's side of a keeper and of the command under it. Dropping a [`Process`] ends its tree.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::{Instant, timeout, timeout_at};

use crate::process::launcher::Launcher;
use crate::process::protocol::{Channel, Exit, Launch, Report};
use crate::process::tree;

const BUFFER_BYTES: usize = 256 << 10;
/// A program that prints this much is read in full buffers. Waking for each of its writes costs more than the copying.
const FLOOD_BYTES: usize = 4 << 20;
/// The most that Linux grants a pipe by default. It counts against the user's quota, so only a flood gets it.
#[cfg(target_os = "linux")]
const FLOOD_PIPE_BYTES: usize = 1 << 20;
/// About the time that a fast program needs to fill half of that pipe. The runtime's timers are too coarse for it.
const FLOOD_PAUSE: Duration = Duration::from_micros(200);
/// Longer, since each turn reads the same amount however much it skips. It still lets a gigabyte a second through.
const SKIPPING_PAUSE: Duration = Duration::from_micros(900);
/// How much of a flood's latest output is read after each pause, at least.
const LATEST_BYTES: u64 = 64 << 10;
/// The wait for output that is still on its way through processes that outlive the command, such as a `tee`.
const DRAIN: Duration = Duration::from_millis(100);
/// A keeper needs two grace periods at most. One that takes longer than this has been stopped.
const END_TIMEOUT: Duration = Duration::from_millis(1500);

pub(crate) struct Process {
    keeper: Pid,
    channel: Channel,
    /// The standard output and error of the keeper's commands.
    output: pipe::Receiver,
    buffer: Vec<u8>,
    state: State,
    printed: usize,
    last_length: usize,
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
    pub(super) async fn with_new_keeper(launcher: &Launcher) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let (reader, writer) = io::pipe()?;
        // A larger pipe makes a flood take fewer turns. The default will do where it is refused.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&reader, BUFFER_BYTES);
        launcher.start_keeper([theirs.as_fd(), writer.as_fd()])?;
        drop((theirs, writer));
        let mut channel = Channel::new(ours)?;
        let Some(Report::Ready { keeper }) = channel.receive().await else { return Err(keeper_died()) };
        Ok(Self {
            keeper: Pid::from_raw(keeper).ok_or_else(keeper_died)?,
            channel,
            output: pipe::Receiver::from_owned_fd(reader.into())?,
            buffer: vec![0; BUFFER_BYTES],
            state: State::Exited(Exit::Unknown),
            printed: 0,
            last_length: 0,
            pid: 0,
        })
    }

    /// Fails, with nothing started, if the keeper has died.
    pub(super) async fn request(&mut self, launch: &Launch) -> io::Result<()> {
        self.channel.send(launch).await
    }

    pub(super) async fn started(mut self) -> io::Result<Self> {
        match self.channel.receive().await {
            Some(Report::Started { pid }) => Ok(Self { pid, state: State::Running, printed: 0, ..self }),
            Some(Report::NotStarted { reason }) => Err(io::Error::other(reason)),
            // The command may have killed it at once.
            _ => Ok(Self { state: self.after(None), ..self }),
        }
    }

    /// Cancelling this loses nothing.
    pub(crate) async fn next(&mut self) -> Activity<'_> {
        if self.printed > FLOOD_BYTES && std::mem::replace(&mut self.last_length, BUFFER_BYTES) < BUFFER_BYTES / 2 {
            widen(&self.output);
            pause(FLOOD_PAUSE).await;
        }
        match self.fill(BUFFER_BYTES).await {
            Ok(length) => Activity::Output(&self.buffer[..length]),
            Err(exit) => Activity::Exited(exit),
        }
    }

    /// For a caller that wants only the end of a flood: how many bytes were skipped, and what follows them. Copying
    /// those would keep the writer waiting for the pipe's lock.
    pub(crate) async fn latest(&mut self) -> (usize, Activity<'_>) {
        // Such a pause would hold up the writer of a small pipe.
        if !widen(&self.output) {
            return (0, self.next().await);
        }
        pause(SKIPPING_PAUSE).await;
        if let Err(exit) = self.fill(1).await {
            return (0, Activity::Exited(exit));
        }
        let waiting = rustix::io::ioctl_fionread(&self.output).unwrap_or(0);
        let discarded = discard(&self.output, waiting.saturating_sub(LATEST_BYTES) as usize).unwrap_or(0);
        // The byte that was waited for belongs to the gap, if there is one.
        let (skipped, start) = if discarded == 0 { (0, 1) } else { (1 + discarded, 0) };
        let end = start + rustix::io::read(&self.output, &mut self.buffer[start..]).unwrap_or(0);
        (skipped, Activity::Output(&self.buffer[..end]))
    }

    /// Reads up to `limit` bytes into the buffer, unless the command has exited and none are left.
    async fn fill(&mut self, limit: usize) -> Result<usize, Exit> {
        let length = loop {
            let buffer = &mut self.buffer[..limit];
            match self.state {
                State::Running => tokio::select! {
                    biased;
                    report = self.channel.receive() => self.state = self.after(report),
                    Ok(length @ 1..) = self.output.read(buffer) => break length,
                },
                // The runtime may not have heard yet that the pipe is readable, so the kernel is asked.
                State::Exited(exit) => match rustix::io::read(&self.output, buffer) {
                    Ok(length @ 1..) => break length,
                    _ => return Err(exit),
                },
                State::Outlived { exit, drain_until } => {
                    match timeout_at(drain_until, self.output.read(buffer)).await {
                        Ok(Ok(length @ 1..)) if Instant::now() < drain_until + DRAIN => break length,
                        _ => return Err(exit),
                    }
                }
            }
        };
        (self.printed, self.last_length) = (self.printed.saturating_add(length), length);
        Ok(length)
    }

    /// Ends the whole tree and the keeper. `last_output` gets what they print meanwhile.
    pub(crate) async fn end(mut self, last_output: impl FnMut(&[u8])) {
        self.channel.hang_up().await;
        if timeout(END_TIMEOUT, self.drain(last_output)).await.is_err() {
            tree::kill(self.keeper);
            _ = kill_process(self.keeper, Signal::KILL);
        }
    }

    /// After the command's exit, reads until what it left running has gone too.
    pub(crate) async fn outlast(&mut self, output: impl FnMut(&[u8])) {
        if matches!(self.state, State::Outlived { exit, .. } if !matches!(exit, Exit::Unknown)) {
            self.drain(output).await;
        }
    }

    /// Reads until the keeper and everything under it have gone.
    pub(super) async fn drain(&mut self, mut output: impl FnMut(&[u8])) {
        while let Ok(length @ 1..) = self.output.read(&mut self.buffer).await {
            output(&self.buffer[..length]);
        }
    }

    pub(super) fn is_reusable(&self) -> bool {
        matches!(self.state, State::Exited(_))
    }

    fn after(&self, report: Option<Report>) -> State {
        let exit = match report {
            Some(Report::Exited { exit, left_processes: false }) => return State::Exited(exit),
            Some(Report::Exited { exit, .. }) => exit,
            _ => {
                tree::kill(self.keeper);
                Exit::Unknown
            }
        };
        State::Outlived { exit, drain_until: Instant::now() + DRAIN }
    }
}

/// Lets a flood fill the pipe.
async fn pause(length: Duration) {
    std::thread::sleep(length);
    tokio::task::yield_now().await;
}

/// Whether the pipe now has the size for a flood.
#[cfg(target_os = "linux")]
fn widen(pipe: impl AsFd) -> bool {
    rustix::pipe::fcntl_setpipe_size(pipe, FLOOD_PIPE_BYTES).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn widen(_: impl AsFd) -> bool {
    false
}

#[cfg(target_os = "linux")]
fn discard(pipe: impl AsFd, length: usize) -> io::Result<usize> {
    let nowhere = std::fs::File::options().write(true).open("/dev/null")?;
    Ok(rustix::pipe::splice(pipe, None, nowhere, None, length, rustix::pipe::SpliceFlags::NONBLOCK)?)
}

#[cfg(not(target_os = "linux"))]
fn discard(_: impl AsFd, _: usize) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

fn keeper_died() -> io::Error {
    io::Error::other("the process that runs commands has died")
}
