//! Which session a start means.

use std::path::Path;

use agent::tree;

use crate::api::Header;
use crate::config::Folders;
use crate::error::Error;
use crate::store::Store;

/// The version of upstream's format that entries follow.
const ENTRY_FORMAT: u32 = 3;
const MAX_ID_LENGTH: usize = 128;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum SessionChoice {
    #[default]
    New,
    /// This folder's latest, or a new one if there is none.
    Latest,
    /// The one whose id is or begins with this.
    Existing(String),
    /// The one with this id, which is created if need be.
    Id(String),
    /// One that is never stored.
    Unsaved,
}

/// The id to open or create. `None` leaves it to chance.
pub(crate) fn choose(
    _folders: &Folders,
    store: &mut Store,
    choice: &SessionChoice,
    _notices: &mut Vec<String>,
) -> Result<Option<String>, Error> {
    match choice {
        SessionChoice::Latest => store.latest(),
        SessionChoice::Existing(prefix) => find(store, prefix).map(Some),
        SessionChoice::Id(id) => check_id(id).map(|()| Some(id.clone())),
        SessionChoice::New | SessionChoice::Unsaved => Ok(None),
    }
}

pub(crate) fn new_header(folders: &Folders, id: Option<String>) -> Header {
    let id = id.unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
    Header { version: ENTRY_FORMAT, id, timestamp: tree::now(), cwd: folders.cwd.display().to_string() }
}

fn check_id(id: &str) -> Result<(), Error> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_valid =
        id.starts_with(is_edge) && id.ends_with(is_edge) && id.chars().all(|c| is_edge(c) || "._-".contains(c));
    if is_valid && id.len() <= MAX_ID_LENGTH {
        return Ok(());
    }
    let hint =
        format!("use up to {MAX_ID_LENGTH} letters, digits, `.`, `_` and `-`, with a letter or digit at each end");
    Err(Error::usage(format!("`{id}` cannot be a session id"), hint))
}

fn find(store: &Store, prefix: &str) -> Result<String, Error> {
    match store.starting_with(prefix)?.as_slice() {
        [exact, ..] if exact == prefix => Ok(exact.clone()),
        [only] if !prefix.is_empty() => Ok(only.clone()),
        [] if Path::new(prefix).is_file() => Err(Error::usage(
            format!("{prefix} is a file, and sessions are opened by id"),
            "give a session's id, or continue the latest with -c",
        )),
        [] => Err(Error::usage(
            format!("this folder has no session `{prefix}`"),
            "run pi in the folder where the session was started, or create it with --session-id",
        )),
        several => Err(Error::usage(format!("`{prefix}` could mean {}", several.join(" or ")), "give more of the id")),
    }
}
