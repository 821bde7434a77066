//! What the host remembers of a lane, where no command can reach it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::files;
use crate::disk::Lock;
use crate::error::Error;
use crate::lanes::{Plan, Synced};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Record {
    /// The full name of the branch that it lands on.
    pub target: String,
    /// The commit that the lane's files are a change to.
    pub base: String,
    /// The tree that the files are being replaced with.
    pub pending: Option<String>,
    /// What came in, and has not been reported yet.
    pub news: Synced,
    /// The files that had markers when last seen.
    pub conflicts: Vec<String>,
    /// The commit that the user's checkout is being moved to.
    pub landing: Option<String>,
}

impl Record {
    /// `None` for a lane that is not open.
    pub(super) fn load(plan: &Plan) -> Result<Option<Self>, Error> {
        files::load(&Self::path(plan))
    }

    pub(super) fn save(&self, plan: &Plan) -> Result<(), Error> {
        files::store(&Self::path(plan), self)
    }

    pub(super) fn path(plan: &Plan) -> PathBuf {
        plan.private.join(&plan.name).with_extension("json")
    }
}

pub(super) fn lock(path: &Path) -> Result<Lock, Error> {
    Lock::wait_for(path).map_err(|error| Error::unwritable(path, error))
}
