//! Standing instructions: AGENTS.md or CLAUDE.md, from the agent folder and from each folder down to this one.

use std::path::PathBuf;

use crate::config::{Folders, files};
use crate::error::Error;

/// A folder contributes the first of these that it has.
const NAMES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];

pub(crate) struct Instructions {
    pub path: PathBuf,
    pub text: String,
}

/// The most general first. Text that a nearer folder repeats, as a worktree inside its repository does, is given once.
pub(crate) fn load(folders: &Folders) -> Result<Vec<Instructions>, Error> {
    let mut found: Vec<Instructions> = Vec::new();
    for folder in folders.cwd.ancestors().chain([folders.agent.as_path()]) {
        let Some(path) = NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file()) else { continue };
        let text = files::read_text(&path)?.unwrap_or_default().replace("\r\n", "\n").trim().to_owned();
        if !text.is_empty() && found.iter().all(|nearer| nearer.text != text) {
            found.push(Instructions { path, text });
        }
    }
    found.reverse();
    Ok(found)
}
