//! Which parts of the file system may be read and written. File tools and the sandbox both go by this one list.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::grant::real_path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Access {
    None,
    Read,
    Write,
}

/// Resolved paths, shallowest first. The last one that holds a path decides its access.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Places(Vec<(PathBuf, Access)>);

impl Places {
    pub(crate) fn add(&mut self, path: &Path, access: Access) {
        let path = real_path(path).unwrap_or_else(|_| path.into());
        let depth = path.components().count();
        self.0.retain(|(known, _)| *known != path);
        self.0.insert(self.0.partition_point(|(known, _)| known.components().count() <= depth), (path, access));
    }

    pub(crate) fn access(&self, path: &Path) -> Access {
        self.0.iter().rfind(|(place, _)| path.starts_with(place)).map_or(Access::Read, |(_, access)| *access)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), *access))
    }

    pub(crate) fn with(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.iter().filter(move |(_, each)| *each == access).map(|(path, _)| path)
    }

    /// Whether this very path is a place with that access.
    pub(crate) fn is(&self, path: &Path, access: Access) -> bool {
        self.with(access).any(|place| place == path)
    }

    /// Whether a path lies below a writable place. There, only a mount can narrow what Landlock allows.
    pub(crate) fn is_below_writable(&self, path: &Path) -> bool {
        self.with(Access::Write).any(|place| path != place && path.starts_with(place))
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Path, Access) -> bool) {
        self.0.retain(|(path, access)| keep(path, *access));
    }
}
