//! One working directory's sessions. Each is what the store has of it, and then whatever more upstream's files have.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use agent::tree::Entry;
use serde_json::Value;

use crate::api::Header;
use crate::archive::mend::Mender;
use crate::archive::upstream::{self, SessionFile};
use crate::config::Folders;
use crate::error::Error;
use crate::store::{FileRecord, Store};

pub(super) struct ProjectSessions<'a> {
    pub folders: &'a Folders,
    pub store: &'a Store,
    /// By session, oldest first.
    files: HashMap<String, Vec<(SessionFile, FileRecord)>>,
}

impl<'a> ProjectSessions<'a> {
    /// Reads the first line of each file that is new or has changed, and nothing of the others.
    pub(super) fn survey(folders: &'a Folders, store: &'a Store) -> Result<Self, Error> {
        let mut project = Self { folders, store, files: HashMap::new() };
        let usual = upstream::usual_folder(folders).canonicalize().ok();
        let chosen = upstream::chosen_folder(folders).filter(|chosen| Some(chosen) != usual.as_ref());
        let mut found: Vec<_> = usual.iter().chain(&chosen).flat_map(|folder| SessionFile::all_in(folder)).collect();
        if found.is_empty() {
            return Ok(project);
        }
        found.sort_by_key(|file| file.modified);
        let mut records: HashMap<_, _> =
            store.files()?.into_iter().map(|record| (record.path.clone(), record)).collect();
        let deleted = store.deleted()?;
        let mut changed = Vec::new();
        for file in found {
            let record = match records.remove(&*file.path.to_string_lossy()) {
                Some(record) if record.stamp == file.stamp => record,
                _ => {
                    let Ok((header, _)) = file.open() else { continue };
                    let is_here = file.path.parent() == usual.as_deref() || is_of(folders, &header);
                    let record = record_of(&file, header["id"].as_str().filter(|_| is_here));
                    changed.push(record.clone());
                    record
                }
            };
            if let Some(id) = record.stream.clone().filter(|id| !deleted.contains(id)) {
                project.files.entry(id).or_default().push((file, record));
            }
        }
        if !changed.is_empty() {
            store.transact(|| changed.iter().try_for_each(|record| store.record_file(record)))?;
        }
        Ok(project)
    }

    /// The session that was last written to, by either program.
    pub(super) fn latest(&self) -> Result<Option<String>, Error> {
        let theirs = self.files.iter().filter_map(|(id, files)| Some((id.clone(), files.last()?.0.modified)));
        Ok(theirs.chain(self.store.latest()?).max_by_key(|(id, time)| (*time, id.clone())).map(|(id, _)| id))
    }

    pub(super) fn has(&self, id: &str) -> Result<bool, Error> {
        Ok(self.files.contains_key(id) || self.store.length(id)? > 0)
    }

    /// The session that is meant by an id, the start of one, or a file's path.
    pub(super) fn find(&mut self, wanted: &str) -> Result<Option<String>, Error> {
        if self.has(wanted)? {
            return Ok(Some(wanted.into()));
        }
        let path = self.folders.cwd.join(Folders::expand_home(wanted));
        if let Some(file) = SessionFile::at(&path) {
            return self.adopt(file).map(Some);
        }
        if wanted.contains('/') || wanted.ends_with(".jsonl") {
            return Err(Error::usage(format!("there is no session file {wanted}"), "check the path"));
        }
        let theirs = self.files.keys().filter(|id| id.starts_with(wanted)).cloned();
        let ids: BTreeSet<_> = theirs.chain(self.store.starting_with(wanted)?).filter(|_| !wanted.is_empty()).collect();
        let mut ids: Vec<_> = ids.into_iter().take(5).collect();
        match ids.len() {
            0 | 1 => Ok(ids.pop()),
            _ => Err(Error::usage(format!("`{wanted}` could mean {}", ids.join(" or ")), "give more of the id")),
        }
    }

    /// The same, or an error that says where else it is.
    pub(super) fn require(&mut self, wanted: &str) -> Result<String, Error> {
        if let Some(id) = self.find(wanted)? {
            return Ok(id);
        }
        let (other, id) = find_elsewhere(self.folders, wanted)?;
        let message = format!("the session {id} belongs to {}", other.cwd.display());
        Err(Error::usage(message, format!("run pi there, or go on here in a copy with `--fork {id}`")))
    }

    /// Gives `act` the session that `wanted` means, in this project or else in another.
    pub(super) fn with_session<T>(
        mut self,
        wanted: &str,
        act: impl FnOnce(&ProjectSessions, &str) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Some(id) = self.find(wanted)? {
            return act(&self, &id);
        }
        let (other, id) = find_elsewhere(self.folders, wanted)?;
        act(&ProjectSessions::survey(&other, &Store::open(&other.state())?)?, &id)
    }

    fn adopt(&mut self, file: SessionFile) -> Result<String, Error> {
        let id = file.open()?.0["id"].as_str().unwrap_or_default().to_owned();
        let mut record = record_of(&file, Some(&id));
        let is_same = |known: &FileRecord| known.path == record.path && known.stamp == record.stamp;
        record.is_imported = self.store.files()?.iter().any(|known| is_same(known) && known.is_imported);
        let files = self.files.entry(id.clone()).or_default();
        files.retain(|(known, _)| known.path != file.path);
        files.push((file, record));
        Ok(id)
    }

    pub(super) fn ids_in_files(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// The files that may have entries of the session that the store lacks.
    pub(super) fn pending(&self, id: &str) -> impl Iterator<Item = &SessionFile> {
        self.files.get(id).into_iter().flatten().filter(|(_, record)| !record.is_imported).map(|(file, _)| file)
    }

    pub(super) fn header(&self, id: &str) -> Result<Value, Error> {
        match (self.store.header(id)?, self.pending(id).next()) {
            (Some(header), _) => Ok(header),
            (None, Some(file)) => Ok(file.open()?.0),
            (None, None) => Err(missing(id)),
        }
    }

    /// Hands `each` the entries after the first `skipped`, as text and as read. Returns what there is to tell of them.
    pub(super) fn read(
        &self,
        id: &str,
        skipped: i64,
        mut each: impl FnMut(&str, &Entry) -> Result<(), Error>,
    ) -> Result<Vec<String>, Error> {
        let mut mender = Mender::default();
        self.store.scan(id, skipped + 1..self.store.length(id)?, |body| {
            let entry = ai::json::parse(body).map_err(|error| self.store.unreadable(error))?;
            mender.know(&entry);
            each(body, &entry)
        })?;
        self.pending(id).try_for_each(|file| mender.read(file, &mut each))?;
        Ok(mender.notices)
    }
}

pub(super) fn record_of(file: &SessionFile, id: Option<&str>) -> FileRecord {
    let path = file.path.to_string_lossy().into();
    FileRecord { path, stamp: file.stamp.clone(), stream: id.map(Into::into), is_imported: false }
}

pub(super) fn is_of(folders: &Folders, header: &Value) -> bool {
    header["cwd"].as_str().is_some_and(|cwd| Path::new(cwd).canonicalize().is_ok_and(|cwd| cwd == folders.cwd))
}

/// The other working directories that have sessions.
pub(super) fn others(folders: &Folders) -> Vec<Folders> {
    let cwd_of = |state: PathBuf| {
        let store = state.join(Store::FILE).exists().then(|| Store::open(&state))?.ok()?;
        let (id, _) = store.latest().ok()??;
        Some(PathBuf::from(store.header::<Header>(&id).ok()??.cwd))
    };
    let ours = upstream::children(&folders.agent.join("projects")).filter_map(cwd_of);
    let all: BTreeSet<_> = ours.chain(upstream::working_directories(folders)).collect();
    let session_dir = upstream::chosen_folder(folders);
    let others = all.into_iter().filter(|cwd| *cwd != folders.cwd);
    others.map(|cwd| Folders { cwd, session_dir: session_dir.clone(), ..folders.clone() }).collect()
}

/// [`ProjectSessions::with_session`], for a caller that has no store open.
pub(super) fn with_session<T>(
    folders: &Folders,
    wanted: &str,
    act: impl FnOnce(&ProjectSessions, &str) -> Result<T, Error>,
) -> Result<T, Error> {
    let store = Store::open(&folders.state())?;
    ProjectSessions::survey(folders, &store)?.with_session(wanted, act)
}

fn find_elsewhere(folders: &Folders, wanted: &str) -> Result<(Folders, String), Error> {
    let mut found = Vec::new();
    for other in others(folders) {
        let id = ProjectSessions::survey(&other, &Store::open(&other.state())?)?.find(wanted)?;
        found.extend(id.map(|id| (other, id)));
    }
    if found.iter().any(|(_, id)| id == wanted) {
        found.retain(|(_, id)| id == wanted);
    }
    if found.len() > 1 {
        let places: Vec<_> =
            found.iter().take(5).map(|(other, id)| format!("{id} in {}", other.cwd.display())).collect();
        let message = format!("`{wanted}` could mean {}", places.join(" or "));
        return Err(Error::usage(message, "give more of the id, or run pi in that folder"));
    }
    found.pop().ok_or_else(|| missing(wanted))
}

fn missing(wanted: &str) -> Error {
    Error::usage(format!("there is no session `{wanted}`"), "`pi sessions list --all` shows those there are")
}
