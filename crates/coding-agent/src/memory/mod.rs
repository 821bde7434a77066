//! Notes that outlast a session. A model only proposes changes to them, and the user decides.

mod change;
mod log;
pub(crate) mod reflection;

use std::path::PathBuf;

use agent::excerpt;
use serde::{Deserialize, Serialize};

use crate::config::profile::{Kind, PROJECT_NOTES, USER_NOTES};
use crate::config::{Folders, files};
use crate::error::Error;
use crate::grant::Grant;

pub use change::{Change, ChangeStatus, MemoryEdit};
pub use log::Decision;

/// Of each file.
const MAX_BYTES: usize = 4000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteScope {
    User,
    #[default]
    Project,
}

/// All of it is in the agent folder, which no clone brings along and the sandbox hides.
pub struct Memory {
    folders: Folders,
}

impl NoteScope {
    pub const ALL: [Self; 2] = [Self::User, Self::Project];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

impl Memory {
    pub fn new(folders: &Folders) -> Self {
        Self { folders: folders.clone() }
    }

    pub fn path(&self, scope: NoteScope) -> PathBuf {
        match scope {
            NoteScope::User => self.folders.agent.join("memory").join(USER_NOTES),
            NoteScope::Project => self.folders.state().join("memory").join(PROJECT_NOTES),
        }
    }

    pub fn notes(&self, scope: NoteScope) -> Result<String, Error> {
        Ok(as_shown(&files::read_text(&self.path(scope))?.unwrap_or_default()))
    }

    /// The notes as a model gets them. A file that cannot be read costs only itself and a notice.
    pub(crate) fn for_model(grant: &Grant, notices: &mut Vec<String>) -> String {
        let (memory, mut all) = (Self::new(&grant.folders), String::new());
        for scope in NoteScope::ALL {
            let path = memory.path(scope);
            let names = [path.file_name().unwrap_or_default().to_string_lossy(), path.to_string_lossy()];
            if grant.profile().is_some_and(|profile| !profile.admits(Kind::Agents, &[&names[0], &names[1]])) {
                continue;
            }
            let mut notes = memory.notes(scope).map_err(|error| notices.push(error.message)).unwrap_or_default();
            grant.secrets.mask(&mut notes);
            if notes.len() > MAX_BYTES {
                notices.push(format!("{} is over {MAX_BYTES} bytes, so models get only part; shorten it", names[1]));
            }
            if !notes.is_empty() {
                all += &format!("\n\n<memory about=\"{}\">\n{}\n</memory>", scope.name(), excerpt(&notes, MAX_BYTES));
            }
        }
        all
    }
}

fn as_shown(file: &str) -> String {
    file.trim().lines().collect::<Vec<_>>().join("\n")
}
