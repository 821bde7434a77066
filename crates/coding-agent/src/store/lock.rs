//! Keeps a session to one writer. The kernel holds the lock, so a process that dies leaves none behind.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Error;

/// A child that a killed pi had just forked shares its lock until it starts its own program.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct SessionLock {
    path: PathBuf,
    _file: File,
}

impl SessionLock {
    pub(crate) fn take(folder: &Path, session: &str) -> Result<Self, Error> {
        Self::acquire(folder, session, File::try_lock)
    }

    /// For a worker's stream, whose last holder is sure to be on its way out.
    pub(crate) fn wait_for(folder: &Path, stream: &str) -> Result<Self, Error> {
        Self::acquire(folder, stream, |file| file.lock().map_err(TryLockError::Error))
    }

    fn acquire(folder: &Path, session: &str, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self, Error> {
        let path = folder.join(format!("{:016x}.lock", xxh3_64(session.as_bytes())));
        let failed = |error| Error::unwritable(&path, error);
        let start = Instant::now();
        loop {
            let file =
                File::options().write(true).create(true).truncate(false).mode(0o600).open(&path).map_err(failed)?;
            let locked = lock(&file);
            if matches!(locked, Err(TryLockError::WouldBlock)) && start.elapsed() < GRACE && holder_has_died(&path) {
                std::thread::sleep(GRACE / 200);
                continue;
            }
            locked.map_err(|error| match error {
                TryLockError::WouldBlock => Error::usage(
                    format!("the session {session} is in use by another pi process"),
                    format!("wait for that one to end, or go on in a copy with `--fork {session}`"),
                ),
                TryLockError::Error(error) => failed(error),
            })?;
            // The last holder removes the file as it lets go, and a lock on a removed file keeps nobody out.
            if file.metadata().map_err(failed)?.nlink() > 0 {
                _ = file.write_all_at(format!("{:<10}", std::process::id()).as_bytes(), 0);
                return Ok(Self { path, _file: file });
            }
        }
    }
}

fn holder_has_died(path: &Path) -> bool {
    let pid = fs::read_to_string(path).ok().and_then(|text| Pid::from_raw(text.trim().parse::<i32>().ok()?.max(0)));
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
