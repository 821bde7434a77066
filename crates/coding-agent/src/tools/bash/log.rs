//! Files that hold commands' output. Each is bounded, and so is their folder.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

use crate::config::Folders;
use crate::disk;
use crate::grant::Anchored;

pub(super) const MAX_LOG_BYTES: usize = 16 << 20;
const MAX_FOLDER_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 500;

pub(crate) enum Logs {
    /// Beside the project's sessions, so that a resumed one can still read them.
    Kept(PathBuf),
    /// Gone when the session closes.
    Temporary(OnceLock<TempDir>),
}

pub(super) struct Log {
    file: File,
    pub path: PathBuf,
    pub length: usize,
}

impl Logs {
    pub(crate) fn new(folders: &Folders, are_kept: bool) -> Self {
        if are_kept { Self::Kept(folders.state().join("output")) } else { Self::Temporary(OnceLock::new()) }
    }

    pub(super) fn create(&self) -> io::Result<Log> {
        let (file, path) = self.create_file("log")?;
        Ok(Log { file, path, length: 0 })
    }

    pub(crate) fn create_file(&self, extension: &str) -> io::Result<(File, PathBuf)> {
        // Commands can write to a temporary folder, and so put a link in its place.
        let (folder, suffix) = (self.folder()?, format!(".{extension}"));
        let entry = Anchored::new(&folder.join(extension), false)?;
        let held = entry.parent().unwrap_or(&entry);
        remove_oldest(held)?;
        let (file, path) = tempfile::Builder::new().prefix("").suffix(&suffix).tempfile_in(held)?.keep()?;
        let path = folder.join(path.file_name().unwrap_or_default());
        // Marks it as in use for as long as it is open, to other processes too.
        file.lock_shared()?;
        Ok((file, path))
    }

    fn folder(&self) -> io::Result<PathBuf> {
        match self {
            Self::Kept(folder) => disk::create_private(folder).and_then(|()| folder.canonicalize()),
            Self::Temporary(slot) => {
                if let Some(folder) = slot.get() {
                    return Ok(folder.path().into());
                }
                let folder = tempfile::Builder::new()
                    .prefix("pi-")
                    .permissions(PermissionsExt::from_mode(0o700))
                    .tempdir_in(std::env::temp_dir().canonicalize()?)?;
                Ok(slot.get_or_init(|| folder).path().into())
            }
        }
    }
}

impl Log {
    /// Writes what still fits.
    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let bytes = &bytes[..bytes.len().min(MAX_LOG_BYTES - self.length)];
        self.file.write_all(bytes)?;
        self.length += bytes.len();
        Ok(())
    }

    /// Makes room by dropping what is there. For a job, whose latest output matters most.
    pub(super) fn append_or_restart(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length + bytes.len() > MAX_LOG_BYTES {
            self.file.set_len(0).and_then(|()| self.file.rewind())?;
            self.length = 0;
            self.append(
                format!("[Earlier output was dropped: the log reached {} MiB.]\n", MAX_LOG_BYTES >> 20).as_bytes(),
            )?;
        }
        self.append(bytes)
    }
}

fn remove_oldest(folder: &Path) -> io::Result<()> {
    let described = fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    });
    let mut files: Vec<_> = described.collect();
    files.sort();
    let mut bytes = MAX_LOG_BYTES as u64;
    for (count, (_, length, path)) in (1..).zip(files.into_iter().rev()) {
        bytes += length;
        if (bytes > MAX_FOLDER_BYTES || count >= MAX_FILES)
            && File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
        {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
