//! One change to the notes or the skills: making it, taking it back, and putting it into words.

use std::path::PathBuf;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::{MAX_BYTES, Memory, NoteScope};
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
    pub(super) fn apply(&self, edit: &MemoryEdit, is_undoing: bool) -> Result<(), Error> {
        match edit {
            MemoryEdit::Note { scope, old, new } => {
                let (path, (old, new)) = (self.path(*scope), if is_undoing { (new, old) } else { (old, new) });
                save(&path, &self.edited(*scope, old.as_deref(), new.as_deref(), is_undoing)?)
            }
            MemoryEdit::Skill { name, text } => {
                let path = self.skill_path(name);
                let conflict = |what| Error::usage(format!("{} {what}", path.display()), "edit or remove it by hand");
                match (files::read_text(&path)?, is_undoing) {
                    (None, false) => save(&path, text),
                    (Some(found), false) if found != *text => Err(conflict("exists already")),
                    (Some(found), true) if found != *text => Err(conflict("has been changed since")),
                    (Some(_), true) => {
                        fs::remove_file(&path).map_err(|error| Error::unwritable(&path, error))?;
                        path.parent().map(fs::remove_dir);
                        Ok(())
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    pub(crate) fn skill_path(&self, name: &str) -> PathBuf {
        self.folders.agent.join("skills").join(name).join("SKILL.md")
    }

    pub(super) fn edited(
        &self,
        scope: NoteScope,
        old: Option<&str>,
        new: Option<&str>,
        may_overfill: bool,
    ) -> Result<String, Error> {
        let path = self.path(scope);
        let refusal = |what: &str, hint: &str| Error::usage(format!("{} {what}", path.display()), hint);
        let before = files::read_text(&path)?.unwrap_or_default();
        if before.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            return Err(refusal("is not UTF-8, so a change would damage it", "save it as UTF-8"));
        }
        let mut lines: Vec<_> = before.lines().collect();
        let find = |wanted: &str| lines.iter().position(|line| line.trim() == wanted.trim());
        let is_done = new.is_none_or(|new| find(new).is_some());
        match (old.map(find), new.filter(|_| !is_done)) {
            (Some(Some(at)), new) => _ = lines.splice(at..=at, new),
            (Some(None), Some(_)) => return Err(refusal("no longer has the note to replace", "edit it by hand")),
            (_, new) => lines.extend(new),
        }
        let ending = if before.contains("\r\n") { "\r\n" } else { "\n" };
        let size = lines.join("\n").len();
        let after: String = lines.into_iter().flat_map(|line| [line, ending]).collect();
        if size > MAX_BYTES && after.len() > before.len() && !may_overfill {
            return Err(refusal(&format!("would be over {MAX_BYTES} bytes"), "remove or shorten another note first"));
        }
        Ok(after)
    }
}

impl ChangeStatus {
    pub fn name(self) -> &'static str {
        ["proposed", "accepted", "rejected", "rolled back"][self as usize]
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
