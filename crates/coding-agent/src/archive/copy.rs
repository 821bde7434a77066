//! Brings entries into the store: from upstream's files under the session's own id, or from anywhere under a new one.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::archive::header::{check_id, new_header};
use crate::archive::mend::disarm;
use crate::archive::project::{ProjectSessions, is_of, record_of};
use crate::config::Folders;
use crate::error::Error;
use crate::store::{FileRecord, SessionLock, Store};

/// Stores whatever upstream's files have of a session that the store lacks.
pub(super) fn import(project: &ProjectSessions, id: &str, notices: &mut Vec<String>) -> Result<(), Error> {
    let ProjectSessions { folders, store, .. } = project;
    let Some(file) = project.pending(id).last() else { return Ok(()) };
    let _lock = SessionLock::take(&folders.state(), id)?;
    store.transact(|| {
        let stored = store.length(id)?;
        if stored == 0 {
            let mut header = project.header(id)?;
            if let Some(cwd) = header["cwd"].as_str().filter(|_| !is_of(folders, &header)) {
                notices.push(format!("this session was begun in {cwd}, and goes on here"));
            }
            header["cwd"] = folders.cwd.to_string_lossy().into();
            store.insert(id, 0, &header.to_string())?;
            store.revive(id)?;
        }
        let (mut seq, mut leaf) = (0, None);
        let told = project.read(id, 0, |body, entry| {
            seq += 1;
            let begins_branch = entry.parent_id != leaf.replace(entry.id.clone());
            if seq == stored && begins_branch {
                let path = file.path.display();
                notices.push(format!("this session goes on from what is new in {path}; the rest is kept as a branch"));
            }
            if seq < stored { Ok(()) } else { store.insert_entry(id, seq, body, begins_branch) }
        })?;
        notices.extend(told);
        let imported = |file| FileRecord { is_imported: true, ..record_of(file, Some(id)) };
        project.pending(id).try_for_each(|file| store.record_file(&imported(file)))
    })
}

/// Copies a session, which may be in use, into this project. With `up_to`, only the path to that entry is kept.
/// Returns the copy's id.
pub(crate) fn copy(
    folders: &Folders,
    source_id: &str,
    up_to: Option<&str>,
    new_id: Option<String>,
) -> Result<String, Error> {
    fork(folders, source_id, up_to, new_id, &mut Vec::new())
}

pub(super) fn fork(
    folders: &Folders,
    wanted: &str,
    up_to: Option<&str>,
    new_id: Option<String>,
    notices: &mut Vec<String>,
) -> Result<String, Error> {
    let header = new_header(folders, new_id);
    let id = &header.id;
    check_id(id)?;
    let store = Store::open(&folders.state())?;
    let project = ProjectSessions::survey(folders, &store)?;
    if project.has(id)? {
        let hint = format!("give the copy another id, or continue that session with `--session {id}`");
        return Err(Error::usage(format!("there is a session {id} already"), hint));
    }
    let _lock = SessionLock::take(&folders.state(), id)?;
    project.with_session(wanted, |source, source_id| {
        let kept = up_to.map(|leaf| path_to(source, source_id, leaf)).transpose()?;
        let mut first = json!(header);
        first["parentSession"] = source_id.into();
        let is_same_project = source.folders.cwd == folders.cwd;
        store.transact(|| {
            store.insert(id, 0, &first.to_string())?;
            let (mut seq, mut leaf) = (0, None);
            let told = source.read(source_id, 0, |body, entry| {
                if kept.as_ref().is_some_and(|kept| !kept.contains(&entry.id)) {
                    return Ok(());
                }
                seq += 1;
                let begins_branch = entry.parent_id != leaf.replace(entry.id.clone());
                if is_same_project {
                    return store.insert_entry(id, seq, body, begins_branch);
                }
                let mut body: Value = ai::json::parse(body).map_err(|error| source.store.unreadable(error))?;
                disarm(&mut body);
                store.insert_entry(id, seq, &body.to_string(), begins_branch)
            })?;
            notices.extend(told);
            Ok(id.clone())
        })
    })
}

fn path_to(project: &ProjectSessions, id: &str, leaf: &str) -> Result<HashSet<String>, Error> {
    let mut parents = HashMap::new();
    project.read(id, 0, |_, entry| {
        parents.insert(entry.id.clone(), entry.parent_id.clone());
        Ok(())
    })?;
    if !parents.contains_key(leaf) {
        return Err(Error::usage(format!("the session {id} has no entry {leaf}"), "choose one of its entries"));
    }
    Ok(std::iter::successors(Some(leaf.to_owned()), |entry| parents.remove(entry)?).collect())
}
