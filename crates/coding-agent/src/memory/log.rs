//! The record of what was proposed and decided. One lock covers it and the files that it tells of.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Change, ChangeStatus, Memory, MemoryEdit, NoteScope};
use crate::config::jsonc;
use crate::disk::{Lock, save};
use crate::error::Error;
use crate::grant::Role;

const MAX_WAITING: usize = 32;
/// Over all projects. Those that are decided go first.
const MAX_KEPT: usize = 256;
const LIST_HINT: &str = "/memory or `pi memory` lists them";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Accept,
    Reject,
    RollBack,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ChangeLog {
    last_id: u64,
    changes: Vec<Change>,
}

impl Memory {
    /// Those that concern this project, oldest first.
    pub fn changes(&self) -> Result<Vec<Change>, Error> {
        let ChangeLog { changes, .. } = jsonc::read(&self.log_path())?;
        Ok(changes.into_iter().filter(|change| self.concerns(change)).collect())
    }

    /// With no id: the only proposal that waits, or for a rollback the last change that was accepted.
    pub fn decide(&self, decision: Decision, id: Option<u64>) -> Result<Change, Error> {
        if Role::of_this_process() == Role::Worker {
            return Err(Error::usage("a worker can only read the memory", "run this from your own shell"));
        }
        let (from, to) = match decision {
            Decision::Accept => (ChangeStatus::Proposed, ChangeStatus::Accepted),
            Decision::Reject => (ChangeStatus::Proposed, ChangeStatus::Rejected),
            Decision::RollBack => (ChangeStatus::Accepted, ChangeStatus::RolledBack),
        };
        self.update(|ChangeLog { changes, .. }| {
            let fits =
                |change: &Change| self.concerns(change) && change.status == from && id.is_none_or(|id| id == change.id);
            let which = id.map_or("change".into(), |id| format!("change {id}"));
            let missing = || Error::usage(format!("there is no {} {which}", from.name()), LIST_HINT);
            let at = changes.iter().rposition(fits).ok_or_else(missing)?;
            if from == ChangeStatus::Proposed && changes[..at].iter().any(fits) {
                return Err(Error::usage("several proposals wait, so give the number of one", LIST_HINT));
            }
            match decision {
                Decision::Accept => self.apply(&changes[at].edit)?,
                Decision::RollBack => self.take_back(&changes[at].edit)?,
                Decision::Reject => {}
            }
            let change = Change { status: to, ..changes.remove(at) };
            changes.push(change.clone());
            Ok(change)
        })
    }

    /// Returns its id.
    pub(crate) fn propose(&self, edit: MemoryEdit) -> Result<u64, Error> {
        if let MemoryEdit::Note { scope, old, new } = &edit {
            self.edited_within_limit(*scope, old.as_deref(), new.as_deref())?;
        }
        self.update(|ChangeLog { last_id, changes }| {
            let ours = || changes.iter().filter(|change| self.concerns(change));
            match ours().rfind(|change| change.edit == edit) {
                Some(Change { id, status: ChangeStatus::Proposed, .. }) => return Ok(*id),
                Some(Change { status: ChangeStatus::Rejected, .. }) => {
                    return Err(Error::usage("the user has rejected this before", "leave it"));
                }
                _ if ours().filter(|change| change.status == ChangeStatus::Proposed).count() >= MAX_WAITING => {
                    return Err(Error::usage(
                        format!("{MAX_WAITING} proposals wait already"),
                        "mention /memory to the user",
                    ));
                }
                _ => {}
            }
            if changes.len() >= MAX_KEPT {
                changes.remove(changes.iter().position(|change| change.status != ChangeStatus::Proposed).unwrap_or(0));
            }
            *last_id += 1;
            let project = self.folders.cwd.to_string_lossy().into();
            changes.push(Change { id: *last_id, status: ChangeStatus::Proposed, project, edit });
            Ok(*last_id)
        })
    }

    fn concerns(&self, change: &Change) -> bool {
        !matches!(change.edit, MemoryEdit::Note { scope: NoteScope::Project, .. })
            || change.project == self.folders.cwd.to_string_lossy()
    }

    fn log_path(&self) -> PathBuf {
        self.folders.agent.join("memory/changes.json")
    }

    /// Applying an edit twice does no harm, so a kill before the log is saved loses nothing.
    fn update<T>(&self, change: impl FnOnce(&mut ChangeLog) -> Result<T, Error>) -> Result<T, Error> {
        let path = self.log_path();
        let _lock = Lock::wait_for(&path.with_extension("lock")).map_err(|error| Error::unwritable(&path, error))?;
        let mut log = jsonc::read(&path)?;
        let outcome = change(&mut log)?;
        save(&path, format!("{:#}\n", json!(log))).map(|()| outcome)
    }
}
