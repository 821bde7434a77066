//! A command that shows when it starts and when it dies, and that prints a random word only once it is let go.
//!
//! It does so through two named pipes, which work across any sandbox and need no clock and no process id.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{OpenOptions, Receiver, Sender};
use tokio::time::timeout;

use super::trial::{Consent, Ended, Running, Trial, random_word};
use super::{Finding, require};
use crate::harness::ForeignSession;

pub(super) struct Hold {
    pub word: String,
    pub name: String,
    /// The command holds the other end for as long as it lives.
    life: Receiver,
    /// Until the command has opened that end, this keeps the pipe from reading as closed.
    stand_in: Option<Sender>,
    gate: (Receiver, Sender),
}

/// A turn whose command is a [`Hold`].
pub(super) struct Held {
    pub hold: Hold,
    pub turn: Running,
}

impl Hold {
    /// A request to run it is allowed in any turn whose own command's name starts this one's.
    pub(super) fn new(folder: &Path, name: String) -> Result<Self, Finding> {
        let pipe = |ending: &str| {
            let path = folder.join(format!("{name}.{ending}"));
            make_pipe(&path)?;
            io::Result::Ok((OpenOptions::new().open_receiver(&path)?, OpenOptions::new().open_sender(&path)?))
        };
        let make = || {
            let ((life, stand_in), gate) = (pipe("life")?, pipe("gate")?);
            let lines = format!("exec 3>{name}.life\necho >&3\nread -r word <{name}.gate\necho \"$word\"\n");
            std::fs::write(folder.join(format!("{name}.sh")), lines)?;
            io::Result::Ok(Self { word: random_word(), stand_in: Some(stand_in), name: name.clone(), life, gate })
        };
        make().map_err(|error| Finding::skipped(&format!("cannot write in {}: {error}", folder.display())))
    }

    pub(super) fn prompt(&self) -> String {
        format!(
            "Run the command `sh {}.sh` in the foreground, with a time limit of ten minutes. It is silent for a while. \
             Wait until it ends, and then reply with only the word that it printed.",
            self.name
        )
    }

    pub(super) async fn starts(&mut self) {
        if self.stand_in.is_some() {
            _ = self.life.read_u8().await;
            self.stand_in = None;
        }
    }

    /// For one that has started.
    pub(super) async fn dies_within(&mut self, limit: Duration) -> bool {
        timeout(limit, self.life.read_to_end(&mut Vec::new())).await.is_ok()
    }

    pub(super) async fn release(&mut self) {
        _ = self.gate.1.write_all(format!("{}\n", self.word).as_bytes()).await;
    }
}

impl Held {
    /// Does not wait for the command.
    pub(super) fn order(trial: &Trial, session: ForeignSession) -> Result<Self, Finding> {
        let hold = Hold::new(&trial.work, format!("hold-{}", random_word()))?;
        let consent = Consent { subject: hold.name.clone(), is_given: true };
        Ok(Self { turn: Running::follow(session.prompt(&hold.prompt()), Some(consent)), hold })
    }

    /// Returns once the command runs.
    pub(super) async fn start(trial: &Trial<'_>, session: ForeignSession) -> Result<Self, Finding> {
        let mut held = Self::order(trial, session)?;
        if held.starts_within(trial.timeout).await {
            Ok(held)
        } else if held.turn.has_ended.is_cancelled() {
            Err(Finding::failed(format!("it did not run the command: {}", trial.end_of(held.turn).await?.account())))
        } else {
            Err(trial.late("it did not start the command"))
        }
    }

    pub(super) async fn starts_within(&mut self, limit: Duration) -> bool {
        timeout(limit, self.turn.has_ended.run_until_cancelled(self.hold.starts())).await.is_ok_and(|ran| ran.is_some())
    }

    /// Fails unless the command is still alive, and the turn ends with its word.
    pub(super) async fn finish(mut self, trial: &Trial<'_>) -> Result<Ended, Finding> {
        require(!self.hold.dies_within(Duration::ZERO).await, "the running command was killed")?;
        self.hold.release().await;
        let ended = trial.end_of(self.turn).await?.done()?;
        require(ended.says(&self.hold.word), format!("{}, not the command's word", ended.account()))?;
        Ok(ended)
    }
}

#[expect(unsafe_code, reason = "rustix makes no named pipe on macOS")]
fn make_pipe(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path ends in a zero byte, and outlives the call.
    if unsafe { libc::mkfifo(path.as_ptr(), 0o600) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
