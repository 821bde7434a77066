//! Keeps other threads and processes out. The kernel holds the lock, so a process that dies leaves none behind.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::{create_private, folder_of};

pub(crate) struct Lock(File);

impl Lock {
    /// The file is made if need be.
    pub(crate) fn wait_for(file: &Path) -> io::Result<Self> {
        Self::hold(open(file)?)
    }

    pub(crate) fn wait_for_folder(folder: &Path) -> io::Result<Self> {
        Self::hold(File::open(folder)?)
    }

    /// `None` if another has it.
    pub(crate) fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) fn file(&self) -> &File {
        &self.0
    }

    fn hold(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }
}

impl Drop for Lock {
    /// Closing would not be enough while a child that is about to start still shares the descriptor.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

fn open(path: &Path) -> io::Result<File> {
    create_private(folder_of(path))?;
    File::options().read(true).append(true).create(true).mode(0o600).open(path)
}
