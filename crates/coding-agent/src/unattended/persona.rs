//! Who a run is: an agent's instructions and memory, and the blueprints that stand in for prompts.

use std::path::{Path, PathBuf};

use super::document;
use crate::config::{Folders, spelling};
use crate::error::Error;
use crate::grant::{is_env_file, real_path};

const AGENTS: &str = ".kaizen/agents";
pub(super) const BLUEPRINTS: &str = ".kaizen/blueprints";
const MEMORY: &str = "memory.md";
const MAX_NAME_BYTES: usize = 64;

/// Each Markdown file of the agent's folder, with its memory last. Empty if it has none.
pub(super) fn of_folder(repo: &Path, agent: &str) -> Result<String, Error> {
    let folder = Path::new(AGENTS).join(agent);
    let mut names = entries(&repo.join(&folder));
    names.retain(|name| name.to_lowercase().ends_with(".md") && !name.starts_with('.'));
    names.sort_by_key(|name| (name == MEMORY, name.clone()));
    let mut persona = String::new();
    for path in names.iter().map(|name| folder.join(name)) {
        let text = repository_text(repo, &path)?.unwrap_or_default();
        let heading = if path.ends_with(MEMORY) {
            "Your notes from earlier runs, which you may edit and commit"
        } else {
            "Your instructions"
        };
        persona += &format!("\n\n## {heading}: {}\n\n{}", path.display(), text.trim());
    }
    Ok(persona.trim().into())
}

pub(super) fn blueprint(repo: &Path, folders: &Folders, name: &str) -> Result<String, Error> {
    check_name("a blueprint", name)?;
    let (file, operators) = (PathBuf::from(format!("{name}.md")), folders.agent.join("blueprints"));
    let own = repository_text(repo, &Path::new(BLUEPRINTS).join(&file))?;
    own.map_or_else(|| document::text(&operators.join(&file)), |own| Ok(Some(own)))?.ok_or_else(|| {
        let known = [entries(&repo.join(BLUEPRINTS)), entries(&operators)].concat();
        let hint = spelling::suggest(name, known.iter().filter_map(|name| name.strip_suffix(".md")));
        Error::usage(
            format!("there is no blueprint named `{name}`"),
            hint.unwrap_or(format!("write {BLUEPRINTS}/{name}.md")),
        )
    })
}

/// An agent needs no folder, but one that nearly names a folder would run without its persona.
pub(super) fn check_spelling(repo: &Path, agent: &str) -> Result<(), Error> {
    let known = entries(&repo.join(AGENTS));
    let is_near = |name: &&String| strsim::damerau_levenshtein(&name.to_lowercase(), &agent.to_lowercase()) <= 1;
    match known.iter().find(is_near).filter(|_| !known.iter().any(|name| name == agent)) {
        Some(near) => Err(Error::usage(
            format!("there is no {AGENTS}/{agent}"),
            format!("did you mean `{near}`? If not, make that folder"),
        )),
        None => Ok(()),
    }
}

/// It becomes a file's name.
pub(super) fn check_name(what: &str, name: &str) -> Result<(), Error> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(Error::usage(
        format!("`{name}` cannot name {what}"),
        format!("use up to {MAX_NAME_BYTES} letters, digits, -, _ and ."),
    ))
}

/// A repository could make one of its files a link to the operator's secrets.
pub(super) fn repository_text(repo: &Path, path: &Path) -> Result<Option<String>, Error> {
    let real = real_path(&repo.join(path)).map_err(|error| Error::unreadable(path, &error))?;
    if !real.starts_with(repo) || real.starts_with(repo.join(".git")) || is_env_file(&real) {
        let message =
            format!("{} is a link to {}, which is not the repository's to show", path.display(), real.display());
        return Err(Error::usage(message, "put the text itself there"));
    }
    document::text(&real)
}

fn entries(folder: &Path) -> Vec<String> {
    folder.read_dir().into_iter().flatten().flatten().flat_map(|entry| entry.file_name().into_string()).collect()
}
