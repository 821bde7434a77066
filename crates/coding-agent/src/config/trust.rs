//! Whether a project's own configuration may be used. It can run commands, and it came with the clone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Folders, jsonc};
use crate::error::Error;

const GUARDED: [&str; 9] = [
    "settings.json",
    "mcp.json",
    "extensions",
    "skills",
    "prompts",
    "themes",
    "profiles",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
];

/// Where every agent that knows the Agent Skills format looks, in the home folder and in projects.
pub(crate) const SHARED_SKILLS: &str = ".agents/skills";

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DefaultTrust {
    #[default]
    Ask,
    Always,
    Never,
}

pub(super) fn is_needed(folders: &Folders, home: Option<&Path>) -> bool {
    let project = folders.project();
    project.exists() && GUARDED.iter().any(|name| project.join(name).exists())
        || !project_skill_folders(&folders.cwd, home).is_empty()
}

/// Nearest first, up to the repository's root. The home folder and what lies above it belong to no project.
pub(crate) fn project_skill_folders(cwd: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in cwd.ancestors().take_while(|folder| Some(*folder) != home) {
        found.extend(Some(folder.join(SHARED_SKILLS)).filter(|skills| skills.is_dir()));
        if folder.join(".git").exists() {
            break;
        }
    }
    found
}

/// The flag, else the nearest folder's decision in trust.json, else the user's default. `None` if nobody has said.
pub(super) fn decide(
    folders: &Folders,
    home: Option<&Path>,
    flag: Option<bool>,
    default: DefaultTrust,
) -> Result<Option<bool>, Error> {
    if flag.is_some() {
        return Ok(flag);
    }
    let stored: HashMap<PathBuf, Option<bool>> = jsonc::read(&folders.agent.join("trust.json"))?;
    let expanded =
        |given: &Path| given.strip_prefix("~").ok().zip(home).map_or(given.into(), |(rest, home)| home.join(rest));
    let spelt_otherwise = |folder: &Path| {
        let decided = stored.iter().filter_map(|(given, decision)| Some((expanded(given), (*decision)?)));
        // A link can withhold trust but not give it, since a command could point it at any folder.
        let is_about = |(given, is_trusted): &(PathBuf, bool)| {
            given == folder
                || !is_trusted && given.is_absolute() && given.canonicalize().is_ok_and(|real| real == folder)
        };
        decided.filter(is_about).map(|(_, is_trusted)| is_trusted).min()
    };
    let decision_on = |folder: &Path| stored.get(folder).copied().flatten().or_else(|| spelt_otherwise(folder));
    Ok(folders.cwd.ancestors().find_map(decision_on).or(match default {
        DefaultTrust::Ask => None,
        DefaultTrust::Always => Some(true),
        DefaultTrust::Never => Some(false),
    }))
}

/// Records the decision for this folder and all below it.
pub fn save_trust(folders: &Folders, is_trusted: bool) -> Result<(), Error> {
    jsonc::save(&folders.agent.join("trust.json"), &folders.cwd.to_string_lossy(), Some(&is_trusted.into())).map(drop)
}
