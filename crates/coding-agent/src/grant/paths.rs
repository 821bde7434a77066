//! Resolves paths, and then uses them so that a link planted meanwhile cannot lead somewhere else.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;

use crate::store::Store;

/// The kernel's own limit on links followed in one path.
const MAX_LINKS: usize = 40;

#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

/// Follows every link in an absolute path, like `canonicalize`, but the end need not exist yet.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = 0;
    loop {
        let mut components = rest.components();
        let Some(next) = components.next() else { return Ok(resolved) };
        let mut after = components.as_path().to_owned();
        match next {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::RootDir | Component::Prefix(_) => resolved.push(next),
            Component::Normal(name) => match std::fs::read_link(resolved.join(name)) {
                Ok(_) if links == MAX_LINKS => return Err(Errno::LOOP.into()),
                Ok(target) => (after, links) = (target.join(after), links + 1),
                Err(_) => resolved.push(name),
            },
        }
        rest = after;
    }
}

/// Opens a resolved path for reading. It follows no link, and never waits, as a pipe would make it.
pub(crate) fn open_resolved(path: &Path) -> io::Result<File> {
    if Store::locks(path) {
        return Err(io::Error::new(
            io::ErrorKind::ResourceBusy,
            "it is a session store; read it with `pi sessions` or sqlite3",
        ));
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    match fs::openat2(fs::CWD, path, flags, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        // Older container runtimes filter out the call.
        Err(Errno::NOSYS | Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    Ok(fs::open(&*Anchored::new(path, false)?, flags, Mode::empty())?.into())
}

/// A resolved path whose folder is held open, so that it keeps meaning that folder. Open it without following links.
pub(crate) struct Anchored {
    path: PathBuf,
    _folder: OwnedFd,
}

impl Anchored {
    pub(crate) fn new(path: &Path, make_folders: bool) -> io::Result<Self> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
        let flags = SEARCH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut folder = fs::open("/", flags, Mode::empty())?;
        for step in parent.iter().skip(1) {
            folder = match fs::openat(&folder, step, flags, Mode::empty()) {
                Err(Errno::NOENT) if make_folders => fs::mkdirat(&folder, step, Mode::from_raw_mode(0o777))
                    .and_then(|()| fs::openat(&folder, step, flags, Mode::empty()))?,
                opened => opened?,
            };
        }
        let through_descriptor = || Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
        Ok(Self { path: if cfg!(target_os = "linux") { through_descriptor() } else { path.into() }, _folder: folder })
    }
}

impl std::ops::Deref for Anchored {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}
