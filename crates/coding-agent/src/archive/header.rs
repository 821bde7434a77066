//! A session's first line, and the id in it.

use agent::tree;

use crate::api::Header;
use crate::config::Folders;
use crate::error::Error;

/// The version of upstream's format that entries follow.
pub(super) const ENTRY_FORMAT: u32 = 3;
const MAX_ID_LENGTH: usize = 128;

pub(crate) fn new_header(folders: &Folders, id: Option<String>) -> Header {
    let id = id.unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
    Header { version: ENTRY_FORMAT, id, timestamp: tree::now(), cwd: folders.cwd.display().to_string() }
}

pub(super) fn check_id(id: &str) -> Result<(), Error> {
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
