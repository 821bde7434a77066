//! How pi writes its own files: for the user alone, whole or not at all, and one process at a time.

mod draft;
mod lock;

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

pub(crate) use draft::{Draft, save};
pub(crate) use lock::Lock;

/// Makes a folder, and any missing parents, that only the user can enter.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
