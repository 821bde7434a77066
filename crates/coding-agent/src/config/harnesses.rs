//! The user's entries for other agents. A misspelt key is refused, since it could leave one unconfined.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct HarnessSettings {
    /// May be left out under a built-in name.
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    /// One of its own modes, for each of its sessions.
    pub mode: Option<String>,
    /// Where it keeps its sessions and logins.
    pub writable: Vec<String>,
    /// Whether it confines its own writes, so that pi must not.
    #[serde(rename = "ownSandbox")]
    pub own_sandbox: bool,
    /// The folder that it works in, if it runs on another machine.
    #[serde(rename = "remoteFolder")]
    pub remote_folder: Option<String>,
}
