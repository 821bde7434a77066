//! A server that several pi processes share, and that ends soon after the last of them.
//!
//! It runs under a minder, another guise of this binary. Two file locks say all that there is to know, and the kernel
//! frees both however their holders die: each user holds `users` shared, and the minder holds `running`. The folder's
//! own lock keeps two processes from starting a server at once.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::signal::unix::{SignalKind, signal};

use crate::disk::{self, Lock};
use crate::process::children::Children;

/// The minder's `argv[0]`.
pub(crate) const NAME: &str = "pi-minder";
/// Spares a script that runs pi again and again from starting the server each time.
const LINGER: Duration = Duration::from_secs(5);

/// Its methods may wait for a lock.
#[derive(Debug, Clone)]
pub(crate) struct Service {
    pub folder: PathBuf,
}

/// How to start a server, and the `address` that its users need.
pub(crate) struct Start<A> {
    pub words: Vec<OsString>,
    pub env: Vec<(&'static str, String)>,
    pub address: A,
}

impl Service {
    /// Counts this process as a user until the file is closed.
    pub(crate) fn join(&self) -> io::Result<File> {
        disk::create_private(&self.folder)?;
        let users = self.open("users")?;
        users.lock_shared().map(|()| users)
    }

    /// Does nothing if the server runs already. The caller has joined.
    pub(crate) fn start<A: Serialize>(&self, pi: &Path, start: Start<A>) -> io::Result<()> {
        let _gate = self.gate()?;
        let Some(running) = self.vacancy()? else { return Ok(()) };
        fs::write(self.folder.join("address"), serde_json::to_vec(&start.address)?)?;
        let log = File::create(self.log())?;
        let mut minder = tokio::process::Command::new(pi);
        minder.arg0(NAME).args(start.words).envs(start.env).current_dir(&self.folder);
        // The lock goes with the open file, so it is never free in between.
        let minder = minder.stdin(running).stdout(log.try_clone()?).stderr(log).spawn()?;
        fs::write(self.folder.join("minder"), minder.id().unwrap_or_default().to_string())
    }

    /// `None` if no server runs.
    pub(crate) fn address<A: DeserializeOwned>(&self) -> Option<A> {
        let _gate = self.gate().ok()?;
        if self.vacancy().ok()?.is_some() {
            return None;
        }
        serde_json::from_slice(&fs::read(self.folder.join("address")).ok()?).ok()
    }

    /// Returns once the server has ended, and says whether there was one.
    pub(crate) fn stop(&self) -> io::Result<bool> {
        if !self.folder.exists() {
            return Ok(false);
        }
        let _gate = self.gate()?;
        if self.vacancy()?.is_some() {
            return Ok(false);
        }
        let minder = fs::read_to_string(self.folder.join("minder"))?.parse().ok().and_then(minder_with_id);
        kill_process(minder.ok_or_else(|| io::Error::other("it runs in another container"))?, Signal::TERM)?;
        self.open("running")?.lock().map(|()| true)
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.folder.join("server.log")
    }

    /// The `running` lock, unless a minder has it.
    fn vacancy(&self) -> io::Result<Option<File>> {
        let running = self.open("running")?;
        match running.try_lock() {
            Ok(()) => Ok(Some(running)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn gate(&self) -> io::Result<Lock> {
        Lock::wait_for_folder(&self.folder)
    }

    /// NFS grants a shared lock only on a file that is open for reading.
    fn open(&self, name: &str) -> io::Result<File> {
        File::options().create(true).read(true).append(true).open(self.folder.join(name))
    }
}

/// Where a container shares the folder, the same id may be a stranger's.
fn minder_with_id(id: u32) -> Option<Pid> {
    let (mut system, pid) = (System::new(), sysinfo::Pid::from_u32(id));
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    Pid::from_raw(id as i32).filter(|_| system.process(pid).and_then(|it| it.cmd().first()) == Some(&NAME.into()))
}

/// The minder. Its arguments are the server's command, its input is the `running` lock, and its output is the log.
pub(crate) async fn main() -> io::Result<()> {
    let mut children = Children::adopt()?;
    let mut terminated = signal(SignalKind::terminate())?;
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    children.command = Some(spawn(&words).inspect_err(|error| eprintln!("it did not start: {error}"))?);
    // Held to the end, so that a newcomer waits for this server to go and then starts its own.
    let _users = tokio::select! {
        users = tokio::task::spawn_blocking(desertion) => Some(users),
        _ = terminated.recv() => None,
        (exit, _) = children.command_ended(false) => {
            eprintln!("it {exit}");
            None
        }
    };
    children.end_all().await;
    File::from(io::stdin().as_fd().try_clone_to_owned()?).unlock()
}

/// Returns once nobody uses the server, with the lock that keeps it so.
fn desertion() -> io::Result<File> {
    let users = File::options().append(true).open("users")?;
    loop {
        users.lock().and_then(|()| users.unlock())?;
        std::thread::sleep(LINGER);
        if users.try_lock().is_ok() {
            return Ok(users);
        }
    }
}

fn spawn(words: &[OsString]) -> io::Result<i32> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "a process can be tied to its parent's life only between fork and exec")]
    // SAFETY: this is a plain system call, which takes no lock and allocates nothing.
    unsafe {
        use std::os::unix::process::CommandExt;
        command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
    Ok(command.spawn()?.id() as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_can_read_the_file_whose_lock_it_shares() {
        let folder = tempfile::tempdir().unwrap();
        let users = Service { folder: folder.path().into() }.join().unwrap();
        assert_eq!(io::read_to_string(users).unwrap(), "");
    }
}
