//! Changes a file's bytes, whole or not at all, and nothing else about it.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::fs::{OFlags, XattrFlags, fgetxattr, flistxattr, fsetxattr};
use rustix::io::Errno;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use crate::grant::Anchored;

/// The kernel's limit on an extended attribute, and on a list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 * 1024;

/// Hold this from reading a file until it is saved. It is one lock for all files: a save is brief, and two
/// resolved paths can still be one file.
pub(super) fn lock(cancel: &CancellationToken) -> Result<MutexGuard<'static, ()>, &'static str> {
    static CHANGES: Mutex<()> = Mutex::new(());
    let guard = CHANGES.lock().unwrap_or_else(PoisonError::into_inner);
    if cancel.is_cancelled() { Err("Cancelled. The file was not changed.") } else { Ok(guard) }
}

pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = &*Anchored::new(path, true)?;
    let mut draft = draft(path, 0o666)?;
    draft.as_file_mut().write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = &*Anchored::new(path, false)?;
    let metadata = fs::symlink_metadata(path)?;
    // Root could write it anyway, but someone marked it for a reason.
    if metadata.permissions().readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    let file = File::options().read(true).write(true).custom_flags(OFlags::NOFOLLOW.bits() as i32).open(path)?;
    if metadata.nlink() == 1
        && let Ok(mut draft) = draft(path, 0o600)
    {
        draft.as_file_mut().write_all(bytes)?;
        // Some file systems report a full disk only now.
        draft.as_file().sync_data()?;
        if copy_identity(&file, draft.as_file()).is_ok() && draft.persist(path).is_ok() {
            return Ok(());
        }
    }
    overwrite(&file, bytes)
}

/// For a file that a rename cannot stand in for: hard-linked, another user's, mounted, or in a closed folder.
fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    let old_len = file.metadata()?.len();
    let (within, beyond) = bytes.split_at(old_len.min(bytes.len() as u64) as usize);
    let mut old = vec![0; within.len()];
    file.read_exact_at(&mut old, 0)?;

    // Growing comes first, so that a full disk shows before any old byte is lost.
    if let Err(error) = file.write_all_at(beyond, old_len) {
        return file.set_len(old_len).and(Err(error));
    }
    file.write_all_at(within, 0).and_then(|()| file.set_len(bytes.len() as u64)).map_err(|error| {
        match file.set_len(old_len).and_then(|()| file.write_all_at(&old, 0)) {
            Ok(()) => error,
            Err(_) => io::Error::other(format!("{error}, and it may be partly written")),
        }
    })
}

fn copy_identity(from: &File, to: &File) -> io::Result<()> {
    let (metadata, wanted) = (from.metadata()?, attributes(from)?);
    // A change of owner clears set-id bits and capabilities, so it goes first.
    fchown(to, Some(metadata.uid()), Some(metadata.gid()))?;
    for (name, value) in &wanted {
        fsetxattr(to, name.as_slice(), value, XattrFlags::empty())?;
    }
    to.set_permissions(metadata.permissions())?;
    // A new file can inherit an access list that the old one never had.
    if attributes(to)? == wanted { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
}

fn attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let (mut names, mut value) = (vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]);
    let listed = match flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    (names[..listed].split(|&byte| byte == 0).filter(|name| !name.is_empty()))
        .map(|name| {
            let len = fgetxattr(file, name, &mut value[..])?;
            Ok((name.to_vec(), value[..len].to_vec()))
        })
        .collect()
}

/// A temporary file beside `path`. The umask applies to `mode`.
fn draft(path: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".pi-").permissions(Permissions::from_mode(mode)).tempfile_in(folder(path))
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
