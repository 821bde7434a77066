//! Replaces a file in one step.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{create_private, folder_of};
use crate::error::Error;

/// A file's next content, beside it. Dropping it leaves the file as it was.
pub(crate) struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub(crate) fn of(path: &Path, content: &[u8]) -> io::Result<Self> {
        // A file kept elsewhere behind a link, as dotfiles often are, stays where it is.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let mut file = NamedTempFile::new_in(folder_of(&target))?;
        file.write_all(content)?;
        Ok(Self { file, target })
    }

    /// The file is the old one or the new one, whenever the power fails.
    pub(crate) fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_data()?;
        self.file.persist(&self.target)?;
        File::open(folder_of(&self.target))?.sync_all()
    }

    /// For a cache, which is not worth the wait for the disk.
    pub(crate) fn commit_unsynced(self) -> io::Result<()> {
        self.file.persist(&self.target)?;
        Ok(())
    }
}

/// Commits a draft, and makes its folder if need be.
pub(crate) fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let saved = create_private(folder_of(path)).and_then(|()| Draft::of(path, content.as_ref())?.commit());
    saved.map_err(|error| Error::unwritable(path, error))
}
