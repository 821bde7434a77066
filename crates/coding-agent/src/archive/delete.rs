//! Removes a session and all that pi kept for it. Upstream's files are not pi's to remove.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use crate::archive::project::{ProjectSessions, with_session};
use crate::archive::upstream::children;
use crate::archive::worktrees;
use crate::config::Folders;
use crate::error::Error;
use crate::snapshots;
use crate::store::SessionLock;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Deleted {
    pub id: String,
    /// Upstream's files that still hold the session.
    pub originals: Vec<String>,
}

/// Another folder's session is deleted only by its whole id.
pub fn delete(folders: &Folders, wanted: &str) -> Result<Deleted, Error> {
    with_session(folders, wanted, |project, id| {
        if project.folders.cwd != folders.cwd && id != wanted {
            let message = format!("the session {id} belongs to {}", project.folders.cwd.display());
            return Err(Error::usage(message, "give its whole id to delete it from here"));
        }
        let _lock = SessionLock::take(&project.folders.state(), id)
            .map_err(|error| Error { hint: "end that process, then delete the session".into(), ..error })?;
        let mut streams = project.store.substreams(id)?;
        // The workers of a process that was killed may still be winding up.
        streams.iter().try_for_each(|stream| SessionLock::wait_for(&project.folders.state(), stream).map(drop))?;
        worktrees::remove(project, id)?;
        streams.push(id.into());
        for log in command_logs(project, &streams)? {
            fs::remove_file(&log).map_err(|error| Error::unwritable(&log, error))?;
        }
        snapshots::forget(&project.folders.state(), id)?;
        project.store.erase(id)?;
        let files = project.store.files()?.into_iter().filter(|file| file.stream.as_deref() == Some(id));
        let originals = files.map(|file| file.path).filter(|path| fs::exists(path).unwrap_or(true)).collect();
        Ok(Deleted { id: id.into(), originals })
    })
}

/// A project's sessions share one folder of logs, and each names its own in its results.
fn command_logs(project: &ProjectSessions, streams: &[String]) -> Result<Vec<PathBuf>, Error> {
    let mut unnamed: Vec<_> = children(&project.folders.state().join("output")).collect();
    let mut named = Vec::new();
    let mut note = |body: &str| {
        for (at, folder) in body.match_indices("/output/") {
            let rest = &body.as_bytes()[at + folder.len()..];
            let is_named =
                |log: &mut PathBuf| log.file_name().is_some_and(|name| rest.starts_with(name.as_encoded_bytes()));
            named.extend(unnamed.extract_if(.., is_named));
        }
        Ok(())
    };
    streams.iter().try_for_each(|stream| project.store.scan(stream, 0..i64::MAX, &mut note))?;
    Ok(named)
}
