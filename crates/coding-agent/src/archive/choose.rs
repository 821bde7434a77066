//! Which session a start means.

use crate::archive::copy::{fork, import};
use crate::archive::header::check_id;
use crate::archive::project::ProjectSessions;
use crate::config::Folders;
use crate::error::Error;
use crate::store::Store;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum SessionChoice {
    #[default]
    New,
    /// This folder's latest, or a new one if there is none.
    Latest,
    /// The one whose id is or begins with this, or that is in the file at this path.
    Existing(String),
    /// The one with this id, which is created if need be.
    Id(String),
    /// A copy of `source`, which is named as an existing one is and may be another folder's.
    Fork { source: String, id: Option<String> },
    /// One that is never stored.
    Unsaved,
}

/// The id of this folder's session that [`SessionChoice::Existing`] would open.
pub fn find(folders: &Folders, wanted: &str) -> Result<Option<String>, Error> {
    ProjectSessions::survey(folders, &Store::open(&folders.state())?)?.find(wanted)
}

/// The id to open or create, with all that upstream has of it in the store. `None` leaves it to chance.
pub(crate) fn choose(
    folders: &Folders,
    store: &Store,
    choice: &SessionChoice,
    notices: &mut Vec<String>,
) -> Result<Option<String>, Error> {
    let mut project = match choice {
        SessionChoice::New | SessionChoice::Unsaved => return Ok(None),
        SessionChoice::Fork { source, id } => return fork(folders, source, None, id.clone(), notices).map(Some),
        _ => ProjectSessions::survey(folders, store)?,
    };
    let id = match choice {
        SessionChoice::Existing(wanted) => Some(project.require(wanted)?),
        SessionChoice::Id(id) => check_id(id).map(|()| Some(id.clone()))?,
        _ => project.latest()?,
    };
    if let Some(id) = &id {
        import(&project, id, notices)?;
    }
    Ok(id)
}
