//! What the last probe of each harness saw. It counts only for the very program that was probed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Capability, Mediation};
use crate::config::{Folders, jsonc};
use crate::error::Error;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Certificate {
    /// Of its entry in the settings, and of the files that the entry names.
    pub stamp: String,
    /// From its greeting, which also tells of an upgrade on another machine.
    pub version: Option<String>,
    pub advertised: Vec<Capability>,
    pub passed: Vec<Capability>,
    pub approvals: Mediation,
    /// The most turns that were seen to run at once.
    pub concurrent: usize,
}

impl Certificate {
    /// One that cannot be read verifies nothing, and the next probe replaces it.
    pub(super) fn load(folders: &Folders, harness: &str) -> Option<Self> {
        Self::deserialize(jsonc::read_value(&file(folders)).ok()?.get(harness)?).ok()
    }

    pub(super) fn save(&self, folders: &Folders, harness: &str) -> Result<(), Error> {
        jsonc::save(&file(folders), harness, Some(&json!(self))).map(drop)
    }
}

/// Commands cannot write here.
fn file(folders: &Folders) -> PathBuf {
    folders.agent.join("harness-probes.json")
}
