//! What an adapter can arrange for its agent before that starts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::config::{Folders, SandboxMode};
use crate::grant::{Belongings, Grant};

pub(in crate::harness) struct Surroundings<'a> {
    pub grant: &'a Grant,
    pub variables: BTreeMap<OsString, OsString>,
    /// These follow its entry's.
    pub arguments: Vec<OsString>,
    pub belongings: Belongings,
    /// Lasts as long as the agent does.
    pub scratch: Option<TempDir>,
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
    /// start as one of `data` does. `controls` cannot be added either; those that end in `/` are folders.
    pub(super) fn share(&mut self, folder: &Path, data: &str, controls: &str) {
        for name in controls.split_whitespace().filter(|name| name.ends_with('/')) {
            _ = Folders::create_private(&folder.join(name));
        }
        let is_data = |name: &OsString| data.split_whitespace().any(|start| name.to_string_lossy().starts_with(start));
        let present = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let named = controls.split_whitespace().filter(|name| !name.ends_with('/')).map(OsString::from);
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        self.belongings
            .controls
            .extend(present.filter(|name| !is_data(name)).chain(named).map(|name| folder.join(name)));
        self.belongings.writable.push(folder);
    }
}
