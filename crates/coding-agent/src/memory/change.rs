//! One change to the notes or the skills: making it, taking it back, and putting it into words.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::{MAX_BYTES, Memory, NoteScope, as_shown};
use crate::config::files;
use crate::disk::save;
use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: u64,
    pub status: ChangeStatus,
    /// The working directory that it was proposed in.
    pub project: String,
    #[serde(flatten)]
    pub edit: MemoryEdit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Proposed,
    Accepted,
    Rejected,
    RolledBack,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum MemoryEdit {
    /// Whole lines of the file. With no `old` it is an addition, and with no `new` a removal.
    Note { scope: NoteScope, old: Option<String>, new: Option<String> },
    /// `text` is the whole of its file.
    Skill { name: String, text: String },
}

impl Memory {
    /// Only the lines concerned are touched, so the user's own edits stay.
    pub(super) fn apply(&self, edit: &MemoryEdit) -> Result<(), Error> {
        match edit {
            MemoryEdit::Note { scope, old, new } => {
                save(&self.path(*scope), self.edited_within_limit(*scope, old.as_deref(), new.as_deref())?)
            }
            MemoryEdit::Skill { name, text } => {
                let path = self.skill_path(name);
                match files::read_text(&path)? {
                    None => save(&path, text),
                    Some(found) if found == *text => Ok(()),
                    Some(_) => Err(conflict(&path, "exists already")),
                }
            }
        }
    }

    /// A note comes back even if the file is then too long.
    pub(super) fn take_back(&self, edit: &MemoryEdit) -> Result<(), Error> {
        match edit {
            MemoryEdit::Note { scope, old, new } => {
                let path = self.path(*scope);
                save(&path, edited(&path, &read_notes(&path)?, new.as_deref(), old.as_deref())?)
            }
            MemoryEdit::Skill { name, text } => {
                let path = self.skill_path(name);
                match files::read_text(&path)? {
                    None => Ok(()),
                    Some(found) if found == *text => {
                        fs::remove_file(&path).map_err(|error| Error::unwritable(&path, error))?;
                        // Its folder stays if the user has put more in it.
                        _ = path.parent().map(fs::remove_dir);
                        Ok(())
                    }
                    Some(_) => Err(conflict(&path, "has been changed since")),
                }
            }
        }
    }

    pub(crate) fn skill_path(&self, name: &str) -> PathBuf {
        self.folders.agent.join("skills").join(name).join("SKILL.md")
    }

    /// A file that is too long already may still shrink.
    pub(super) fn edited_within_limit(
        &self,
        scope: NoteScope,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<String, Error> {
        let path = self.path(scope);
        let before = read_notes(&path)?;
        let after = edited(&path, &before, old, new)?;
        if as_shown(&after).len() > MAX_BYTES && after.len() > before.len() {
            let message = format!("{} would be over {MAX_BYTES} bytes", path.display());
            return Err(Error::usage(message, "remove or shorten another note first"));
        }
        Ok(after)
    }
}

fn read_notes(path: &Path) -> Result<String, Error> {
    let text = files::read_text(path)?.unwrap_or_default();
    if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        let message = format!("{} is not UTF-8, so a change would damage it", path.display());
        return Err(Error::usage(message, "save it as UTF-8"));
    }
    Ok(text)
}

/// A `new` line that is there already is not added again, so making an edit twice does no harm.
fn edited(path: &Path, before: &str, old: Option<&str>, new: Option<&str>) -> Result<String, Error> {
    let mut lines: Vec<_> = before.lines().collect();
    let find = |wanted: &str| lines.iter().position(|line| line.trim() == wanted.trim());
    let added = new.filter(|new| find(new).is_none());
    match old.and_then(find) {
        Some(at) => _ = lines.splice(at..=at, added),
        None if old.is_some() && added.is_some() => return Err(conflict(path, "no longer has the note to replace")),
        None => lines.extend(added),
    }
    let ending = if before.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(lines.into_iter().flat_map(|line| [line, ending]).collect())
}

fn conflict(path: &Path, what: &str) -> Error {
    Error::usage(format!("{} {what}", path.display()), "edit or remove it by hand")
}

impl ChangeStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Proposed => "proposed",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::RolledBack => "rolled back",
        }
    }
}

/// In full, since it is what the user consents to.
impl fmt::Display for MemoryEdit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Skill { name, text } => write!(formatter, "add the skill {name}:\n{}", text.trim_end()),
            Self::Note { scope, old, new } => {
                let [old, new] = [old, new].map(|line| line.as_deref().map(|line| line.trim_start_matches("- ")));
                match (scope.name(), old, new) {
                    (scope, Some(old), Some(new)) => write!(formatter, "replace a {scope} note: {old}\nwith: {new}"),
                    (scope, Some(old), None) => write!(formatter, "remove a {scope} note: {old}"),
                    (scope, None, new) => write!(formatter, "add a {scope} note: {}", new.unwrap_or_default()),
                }
            }
        }
    }
}
