//! The `sandbox` of settings.json.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
}

impl SandboxMode {
    pub fn name(self) -> &'static str {
        ["read-only", "workspace", "off"][self as usize]
    }
}

impl std::str::FromStr for SandboxMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(Value::from(text)).map_err(|_| "the modes are read-only, workspace and off")
    }
}
