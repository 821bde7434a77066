//! The `sandbox` of settings.json.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Folders;

/// A misspelt key is refused here, because it would leave something unprotected without a word.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields, expecting = "an object")]
pub struct SandboxSettings {
    pub mode: Option<SandboxMode>,
    pub network: bool,
    pub deny: Vec<String>,
    pub writable: Vec<String>,
    pub readable: Vec<String>,
    pub hosts: Vec<String>,
    pub commands: Vec<String>,
    pub keep_env: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    ReadOnly,
    Workspace,
    Off,
}

impl SandboxSettings {
    /// The lists add up, and the mode of `flags` wins.
    pub(crate) fn under(&self, flags: &Self) -> Self {
        let both = |list: fn(&Self) -> &Vec<String>| [list(self).as_slice(), list(flags)].concat();
        Self {
            mode: flags.mode.or(self.mode),
            network: self.network || flags.network,
            deny: both(|each| &each.deny),
            writable: both(|each| &each.writable),
            readable: both(|each| &each.readable),
            hosts: both(|each| &each.hosts),
            commands: both(|each| &each.commands),
            keep_env: both(|each| &each.keep_env),
        }
    }

    /// Notices of what will have no effect. A flag that overrules the settings is taken to be meant.
    pub(crate) fn faults(&self, flags: &Self, cwd: &Path) -> Vec<String> {
        let mut notices = Vec::new();
        let own_mode = self.mode.filter(|_| flags.mode.is_none());
        if own_mode == Some(SandboxMode::Off) && !self.deny.is_empty() {
            notices.push("sandbox.deny keeps nothing from the model while sandbox.mode is off".into());
        }
        if own_mode == Some(SandboxMode::ReadOnly) && !self.writable.is_empty() {
            notices.push("sandbox.writable has no effect in read-only mode".into());
        }
        if flags.mode.or(own_mode) == Some(SandboxMode::ReadOnly) && !flags.writable.is_empty() {
            notices.push("--allow-write has no effect in read-only mode".into());
        }
        let unread = self.deny.iter().filter(|glob| glob.starts_with(['!', '$']));
        notices.extend(
            unread.map(|glob| {
                format!("`{glob}` in sandbox.deny is taken literally: `!` and variables mean nothing there")
            }),
        );
        for (key, paths) in [("readable", &self.readable), ("writable", &self.writable)] {
            // A plain relative path may be meant for another project.
            let checked = paths.iter().filter(|path| path.starts_with(['/', '~']) || path.contains(['*', '$']));
            let is_missing = |path: &&String| {
                let place = cwd.join(Folders::expand_home(path));
                let can_be_made =
                    key == "writable" && !path.contains(['*', '$']) && place.parent().is_some_and(Path::exists);
                !place.exists() && !can_be_made
            };
            for path in checked.filter(is_missing) {
                notices.push(format!(
                    "`{path}` in sandbox.{key} does not exist; give a file or folder, with no glob or variable"
                ));
            }
        }
        notices
    }
}

impl SandboxMode {
    pub const NAMES: [&str; 3] = ["read-only", "workspace", "off"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

impl std::str::FromStr for SandboxMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(Value::from(text)).map_err(|_| "the modes are read-only, workspace and off")
    }
}
