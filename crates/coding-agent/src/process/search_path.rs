//! Looks programs up on PATH, passing over those that a sandboxed command could have put there.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Resolved, in PATH's order.
pub(crate) fn folders(is_writable: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let absolute = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    absolute.flat_map(|folder| folder.canonicalize()).filter(|folder| !is_writable(folder)).collect()
}

/// `name` may also be an absolute path. A link keeps its own name, since some programs go by that.
pub(crate) fn find(name: &str, is_writable: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let path = Path::new(name);
    let folders = match path.parent()? {
        folder if folder.is_absolute() => folder.canonicalize().into_iter().filter(|real| !is_writable(real)).collect(),
        folder if folder.as_os_str().is_empty() => folders(&is_writable),
        _ => return None,
    };
    let is_program = |real: PathBuf| {
        !is_writable(&real)
            && real.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let name = path.file_name()?;
    folders.iter().map(|folder| folder.join(name)).find(|program| program.canonicalize().is_ok_and(is_program))
}
