//! What pi and a keeper say to each other, as lines of JSON on the keeper's standard input, which is a socket.

use std::ffi::OsString;
use std::{fmt, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub program: OsString,
    pub args: Vec<String>,
    pub cwd: OsString,
    /// The only variables of pi's own environment that it gets. `None` gives it all.
    pub inherited: Option<Vec<String>>,
    /// On top of those.
    pub env: Vec<(String, String)>,
    /// Report the exit only once the whole tree has ended.
    pub wait_for_all: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    Ready { keeper: i32 },
    Started { pid: i32 },
    NotStarted { reason: String },
    Exited { exit: Exit, left_processes: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Exit {
    Status(i32),
    Signal(i32),
    /// Something killed the keeper, so nobody saw how the command ended.
    Unknown,
}

pub(super) struct Channel(Lines<BufReader<UnixStream>>);

impl Channel {
    pub(super) fn new(socket: std::os::unix::net::UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self(BufReader::new(UnixStream::from_std(socket)?).lines()))
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).await
    }

    /// `None` once the other side has hung up. Cancelling this loses nothing.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }

    pub(super) async fn hang_up(&mut self) {
        _ = self.0.get_mut().shutdown().await;
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Status(status) => write!(formatter, "exited with status {status}"),
            Self::Signal(number) => {
                let name = signal_hook::low_level::signal_name(number).unwrap_or("a signal");
                write!(formatter, "was killed by {name} (signal {number})")
            }
            Self::Unknown => write!(formatter, "was ended because the process that ran it was killed"),
        }
    }
}
