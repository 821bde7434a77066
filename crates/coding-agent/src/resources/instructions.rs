//! Standing instructions: AGENTS.md or CLAUDE.md, from the agent folder and from each folder down to this one.

use std::path::PathBuf;

use crate::config::profile::{Gate, INSTRUCTION_FILES, Kind};
use crate::config::{Folders, files};
use crate::error::Error;

#[derive(Debug)]
pub struct Instructions {
    pub path: PathBuf,
    pub text: String,
}

/// The most general first. Text that a nearer folder repeats, as a worktree inside its repository does, is given once.
pub fn load(folders: &Folders, gate: &dyn Gate, notices: &mut Vec<String>) -> Result<Vec<Instructions>, Error> {
    if !gate.lists(Kind::Agents) {
        return Ok(Vec::new());
    }
    let mut found: Vec<Instructions> = Vec::new();
    for folder in folders.cwd.ancestors().chain([folders.agent.as_path()]) {
        let admitted =
            |name| Some(folder.join(name)).filter(|path| path.is_file() && gate.admits(Kind::Agents, name, path));
        let Some(path) = INSTRUCTION_FILES.into_iter().find_map(admitted) else { continue };
        // It may be someone else's file, so an odd letter in it does not stop the start.
        let text = files::read_exactly(&path).or_else(|error| {
            notices.push(format!("{}, so some of it is lost; {}", error.message, error.hint));
            files::read_text(&path)
        })?;
        let text = files::with_line_feeds(&text.unwrap_or_default()).trim().to_owned();
        if !text.is_empty() && found.iter().all(|nearer| nearer.text != text) {
            found.push(Instructions { path, text });
        }
    }
    found.reverse();
    Ok(found)
}
