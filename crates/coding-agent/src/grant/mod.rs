//! What a session may do. Tools are built from a [`Grant`], and reach files only through its proofs.

mod selection;

use std::io;
use std::path::{Component, Path, PathBuf};

use crate::config::Folders;
use crate::config::profile::{Gate, Kind};

pub use selection::ToolSelection;

/// The kernel's own limit on links followed in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone)]
pub struct Grant {
    cwd: PathBuf,
    tools: Vec<String>,
}

/// Proof that a path was resolved and may be read. Only [`Grant::readable`] makes one.
#[derive(Debug, Clone)]
pub struct ReadablePath(PathBuf);

/// Proof that a path was resolved and may be written. Only [`Grant::writable`] makes one.
#[derive(Debug, Clone)]
pub struct WritablePath(PathBuf);

impl Grant {
    /// `cwd` must be canonical.
    pub fn new(cwd: PathBuf, tools: Vec<String>) -> Self {
        Self { cwd, tools }
    }

    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    pub fn tools(&self) -> &[String] {
        &self.tools
    }

    pub fn readable(&self, path: &str) -> Result<ReadablePath, String> {
        self.resolve(path).map(ReadablePath)
    }

    pub fn writable(&self, path: &str) -> Result<WritablePath, String> {
        self.resolve(path).map(WritablePath)
    }

    /// A path as models and people are shown it: relative when it lies in the working directory.
    pub fn display(&self, path: &Path) -> String {
        match path.strip_prefix(&self.cwd) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            inside => inside.unwrap_or(path).display().to_string(),
        }
    }

    fn resolve(&self, path: &str) -> Result<PathBuf, String> {
        let mut given = self.cwd.join(Folders::expand_home(path));
        // Users mention files as `@name`, and models copy that. A real `@types` folder still wins.
        if let Some(mentioned) = path.strip_prefix('@')
            && !self.cwd.join(path.split('/').next().unwrap_or(path)).exists()
            && self.cwd.join(Folders::expand_home(mentioned)).exists()
        {
            given = self.cwd.join(Folders::expand_home(mentioned));
        }
        real_path(&given).map_err(|error| format!("Cannot resolve {path}: {error}."))
    }
}

impl Gate for Grant {
    fn lists(&self, _: Kind) -> bool {
        true
    }

    fn admits(&self, _: Kind, _: &str, _: &Path) -> bool {
        true
    }
}

impl ReadablePath {
    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

impl WritablePath {
    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

/// Follows every link in an absolute path, like `canonicalize`, but the end need not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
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
                Ok(_) if links == MAX_LINKS => return Err(rustix::io::Errno::LOOP.into()),
                Ok(target) => (after, links) = (target.join(after), links + 1),
                Err(_) => resolved.push(name),
            },
        }
        rest = after;
    }
}
