//! Whether a project's own configuration may be used. It can run commands, and it came with the clone.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::config::{Folders, jsonc};
use crate::error::Error;

const GUARDED: [&str; 3] = ["settings.json", "SYSTEM.md", "APPEND_SYSTEM.md"];

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DefaultTrust {
    #[default]
    Ask,
    Always,
    Never,
}

pub(super) fn is_needed(folders: &Folders) -> bool {
    let project = folders.project();
    project.exists() && GUARDED.iter().any(|name| project.join(name).exists())
}

/// The flag, else the nearest folder's decision in trust.json, else the owner's default. `None` if nobody has said.
pub(super) fn decide(folders: &Folders, flag: Option<bool>, default: DefaultTrust) -> Result<Option<bool>, Error> {
    if flag.is_some() {
        return Ok(flag);
    }
    let stored: HashMap<PathBuf, Option<bool>> = jsonc::read(&folders.agent.join("trust.json"))?;
    Ok(folders.cwd.ancestors().find_map(|folder| *stored.get(folder)?).or(match default {
        DefaultTrust::Ask => None,
        DefaultTrust::Always => Some(true),
        DefaultTrust::Never => Some(false),
    }))
}
