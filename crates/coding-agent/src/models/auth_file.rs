//! auth.json, which holds the keys and logins that the user has stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::{Folders, jsonc};
use crate::error::Error;

/// An entry of auth.json. A login has tokens in place of a `key`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = r#"{"type": "api_key", "key": "..."}"#)]
pub(super) struct StoredKey {
    pub key: Option<String>,
    /// Stands in for the environment's variables, for this provider.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub access: Option<String>,
    pub refresh: Option<String>,
    /// When to refresh, in milliseconds since 1970.
    pub expires: Option<f64>,
    pub client_id: Option<String>,
}

impl std::fmt::Debug for StoredKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("StoredKey").finish_non_exhaustive()
    }
}

pub(super) fn path(folders: &Folders) -> PathBuf {
    folders.agent.join("auth.json")
}

/// By provider.
pub(super) fn read(folders: &Folders) -> Result<BTreeMap<String, StoredKey>, Error> {
    jsonc::read(&path(folders))
}

/// `key` is a literal, `$VAR` or `!command`. With none, the entry says to use a cloud's own credentials.
pub fn save_key(folders: &Folders, provider: &str, key: Option<&str>) -> Result<(), Error> {
    let change = |old: Option<&Value>| {
        let mut entry = json!({"type": "api_key"});
        if let Some(key) = key {
            entry["key"] = key.into();
        }
        if let Some(env) = old.and_then(|old| old.get("env")) {
            entry["env"] = env.clone();
        }
        Some(entry)
    };
    jsonc::update(&path(folders), provider, change).map(drop)
}

/// Returns whether there was one.
pub fn remove_key(folders: &Folders, provider: &str) -> Result<bool, Error> {
    jsonc::save(&path(folders), provider, None)
}
