//! What an adapter can arrange for its agent before that starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::config::{Folders, SandboxMode};
use crate::disk;
use crate::error::Error;
use crate::grant::{Belongings, Grant};

pub(in crate::harness) struct Surroundings<'a> {
    pub grant: &'a Grant,
    pub variables: BTreeMap<OsString, OsString>,
    /// These follow its entry's.
    pub arguments: Vec<OsString>,
    pub belongings: Belongings,
    /// A folder that lasts as long as the agent does, and the lock that shows it to be in use.
    pub scratch: Option<(TempDir, disk::Lock)>,
}

impl Surroundings<'_> {
    pub(super) fn is_read_only(&self) -> bool {
        self.grant.mode() == SandboxMode::ReadOnly
    }

    pub(super) fn get(&self, name: &str) -> Option<&OsString> {
        self.variables.get(&OsString::from(name)).filter(|value| !value.is_empty())
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// Unless its entry says otherwise.
    pub(super) fn suggest(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.entry(name.into()).or_insert_with(|| value.into());
    }

    pub(super) fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        self.get(variable).map_or_else(|| Folders::expand_home(usual), Into::into)
    }

    /// For a folder that mixes an agent's data with what it runs. It may add entries, and change those whose names
    /// start as one of `data` does. `controls` are made empty if they are missing, since only what exists can be
    /// kept from changing. Those that end in `/` are folders.
    pub(super) fn share(&mut self, folder: &Path, data: &str, controls: &str) -> Result<(), Error> {
        let make = |name: &str| match folder.join(name) {
            path if path.symlink_metadata().is_ok() => Ok(()),
            path if name.ends_with('/') => disk::create_private(&path),
            path => std::fs::write(path, if name.ends_with(".json") { "{}\n" } else { "" }),
        };
        let made = disk::create_private(folder).and_then(|()| controls.split_whitespace().try_for_each(make));
        made.map_err(|error| Error::unwritable(folder, error))?;
        let is_data = |name: &OsString| data.split_whitespace().any(|start| name.to_string_lossy().starts_with(start));
        let present = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        self.belongings.controls.extend(present.filter(|name| !is_data(name)).map(|name| folder.join(name)));
        self.belongings.writable.push(folder);
        Ok(())
    }
}
