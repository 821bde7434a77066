//! A project's event log, in SQLite. Each session is one stream: its header, then its entries, only ever appended.
//! Its workers' events and transcripts are substreams, named after it.

mod database;
mod erase;
mod examine;
mod files;
mod lock;
mod said;
mod summaries;

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ai::Hint;
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Params, Row, Transaction, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use crate::config::Folders;
use crate::error::Error;

pub(crate) use files::FileRecord;
pub(crate) use lock::SessionLock;
pub(crate) use said::Backlog;
pub(crate) use summaries::SummaryRow;

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

/// One connection for all of a project's sessions in this process, and their workers.
#[derive(Clone)]
pub(crate) struct SharedStore(Arc<Mutex<Store>>);

impl SharedStore {
    /// A connection takes as much memory as the rest of an idle session, and an editor may keep a hundred open.
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        type Inode = (u64, u64);
        // By inode, since a store that was moved away or deleted must not take new sessions.
        static OPEN: Mutex<BTreeMap<Inode, Weak<Mutex<Store>>>> = Mutex::new(BTreeMap::new());
        let identity = || folder.join(Store::FILE).metadata().ok().map(|file| (file.dev(), file.ino()));
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|_, store| store.strong_count() > 0);
        if let Some(store) = identity().and_then(|file| open.get(&file)?.upgrade()) {
            return Ok(Self(store));
        }
        let store = Self::from(Store::open(folder)?);
        open.extend(identity().map(|file| (file, Arc::downgrade(&store.0))));
        Ok(store)
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Store> for SharedStore {
    fn from(store: Store) -> Self {
        Self(Arc::new(store.into()))
    }
}

impl Store {
    pub(crate) const FILE: &str = "sessions.db";

    /// Whether SQLite may hold locks on this file. Nothing else in pi may open it, since closing any descriptor of a
    /// file drops all of the process's POSIX locks on it, and another process would then delete the live log.
    pub(crate) fn locks(path: &Path) -> bool {
        path.file_name()
            .and_then(|name| name.to_str()?.strip_prefix(Self::FILE))
            .is_some_and(|end| ["", "-shm"].contains(&end))
            && path.parent().is_some_and(Folders::is_state)
    }

    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(Self::FILE);
        Ok(Self { connection: database::open(&path)?, path })
    }

    pub(crate) fn in_memory() -> Self {
        Self { connection: database::in_memory(), path: "memory".into() }
    }

    /// No session's own id has a slash.
    pub(crate) fn substream(session: &str, name: &str) -> String {
        format!("{session}/{name}")
    }

    /// The names of all of a session's.
    pub(crate) fn substreams(&self, session: &str) -> Result<Vec<String>, Error> {
        let query = "SELECT DISTINCT stream FROM events WHERE stream > ?1 || '/' AND stream < ?1 || '0'";
        self.rows(query, [session], |row| row.get(0))
    }

    /// The session that was last written to, and the time of its last entry.
    pub(crate) fn latest(&self) -> Result<Option<(String, Timestamp)>, Error> {
        let query = "SELECT stream, body ->> 'timestamp' FROM events NOT INDEXED \
                     WHERE seq >= 0 AND NOT instr(stream, '/') ORDER BY id DESC LIMIT 1";
        Ok(self.rows(query, [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?.parse().unwrap_or_default())))?.pop())
    }

    /// The first few ids that begin with `prefix`. An exact match comes first.
    pub(crate) fn starting_with(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let query = "SELECT stream FROM events WHERE stream >= ?1 AND stream < ?1 || char(1114111) AND seq = 0 \
                     AND NOT instr(stream, '/') ORDER BY stream LIMIT 5";
        self.rows(query, [prefix], |row| row.get(0))
    }

    /// The number of events in a stream.
    pub(crate) fn length(&self, stream: &str) -> Result<i64, Error> {
        let query = "SELECT coalesce(max(seq) + 1, 0) FROM events WHERE stream = ?1";
        Ok(self.rows(query, [stream], |row| row.get(0))?.pop().unwrap_or(0))
    }

    pub(crate) fn header<T: DeserializeOwned>(&self, stream: &str) -> Result<Option<T>, Error> {
        let mut header = None;
        self.read_back(stream, 0..1, |first| {
            header = Some(first);
            false
        })?;
        Ok(header)
    }

    /// Hands `each` the bodies of a stream's events that have these numbers, oldest first.
    pub(crate) fn scan(
        &self,
        stream: &str,
        seqs: Range<i64>,
        mut each: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let query = "SELECT body FROM events WHERE stream = ?1 AND seq >= ?2 AND seq < ?3 ORDER BY seq";
        let unreadable = |error| self.unreadable(error);
        let mut statement = self.connection.prepare_cached(query).map_err(unreadable)?;
        let mut rows = statement.query(params![stream, seqs.start, seqs.end]).map_err(unreadable)?;
        while let Some(row) = rows.next().map_err(unreadable)? {
            each(row.get_ref(0).and_then(|body| Ok(body.as_str()?)).map_err(unreadable)?)?;
        }
        Ok(())
    }

    /// Hands `each` the events of a stream that have these numbers, newest first, for as long as it returns true.
    pub(crate) fn read_back<T: DeserializeOwned>(
        &self,
        stream: &str,
        seqs: Range<i64>,
        mut each: impl FnMut(T) -> bool,
    ) -> Result<(), Error> {
        let query = "SELECT seq, body FROM events WHERE stream = ?1 AND seq >= ?2 AND seq < ?3 ORDER BY seq DESC";
        self.read(query, stream, seqs, |_, event| each(event))
    }

    /// The same, with their numbers, for the few that record a setting or a decision, or that begin a branch.
    pub(crate) fn read_back_records<T: DeserializeOwned>(
        &self,
        stream: &str,
        seqs: Range<i64>,
        each: impl FnMut(i64, T) -> bool,
    ) -> Result<(), Error> {
        let query = "SELECT seq, body FROM events INDEXED BY records WHERE stream = ?1 AND seq >= ?2 AND seq < ?3 \
                     AND kind <> 'message' AND kind NOT IN ('compaction', 'context_edit') ORDER BY seq DESC";
        self.read(query, stream, seqs, each)
    }

    fn read<T: DeserializeOwned>(
        &self,
        query: &str,
        stream: &str,
        seqs: Range<i64>,
        mut each: impl FnMut(i64, T) -> bool,
    ) -> Result<(), Error> {
        let mut read = || -> Result<(), Box<dyn std::error::Error>> {
            let mut statement = self.connection.prepare_cached(query)?;
            let mut rows = statement.query(params![stream, seqs.start, seqs.end])?;
            while let Some(row) = rows.next()?
                && each(row.get(0)?, ai::json::parse(row.get_ref(1)?.as_str()?)?)
            {}
            Ok(())
        };
        read().map_err(|error| self.unreadable(error))
    }

    /// Inserts `bodies`, numbered from `first`.
    pub(crate) fn append(&self, stream: &str, first: i64, bodies: &[String]) -> Result<(), Error> {
        (first..).zip(bodies).try_for_each(|(seq, body)| self.insert(stream, seq, body))
    }

    /// `body` is a compact JSON object that begins with its `type`. A number that is taken means a second writer.
    pub(crate) fn insert(&self, stream: &str, seq: i64, body: &str) -> Result<(), Error> {
        self.insert_entry(stream, seq, body, false)
    }

    /// An entry `begins_branch` if its parent is not the one before it. pi begins its own branches with a record, but
    /// upstream does so with any entry, which is therefore indexed as if it were one.
    pub(crate) fn insert_entry(&self, stream: &str, seq: i64, body: &str, begins_branch: bool) -> Result<(), Error> {
        let statement = "INSERT INTO events (stream, seq, kind, body) VALUES (?1, ?2, ?3, ?4)";
        self.run(statement, params![stream, seq, if begins_branch { "branch" } else { kind_of(body) }, body])
    }

    /// Commits all that `change` writes, or nothing.
    pub(crate) fn transact<T>(&self, change: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
            .map_err(|error| self.unwritable(error))?;
        let outcome = change()?;
        transaction.commit().map(|()| outcome).map_err(|error| self.unwritable(error))
    }

    /// Has commits wait for the disk, which takes milliseconds, or not.
    pub(crate) fn wait_for_disk(&self, wait: bool) -> Result<(), Error> {
        // A rollback journal commits by being deleted, which FULL would not wait for.
        let pragmas = if wait {
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"
        } else {
            "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF;"
        };
        self.connection.execute_batch(pragmas).map_err(|error| self.unreadable(error))
    }

    fn rows<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let rows = || self.connection.prepare_cached(query)?.query_map(params, read)?.collect::<Result<_, _>>();
        rows().map_err(|error| self.unreadable(error))
    }

    fn run(&self, statement: &str, params: impl Params) -> Result<(), Error> {
        let changed = self.connection.prepare_cached(statement).and_then(|mut statement| statement.execute(params));
        changed.map(drop).map_err(|error| self.unwritable(error))
    }

    fn unwritable(&self, error: rusqlite::Error) -> Error {
        let remedy = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => "wait for the process that is writing to it",
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => return self.unreadable(error),
            _ => "free some disk space",
        };
        let hint = Hint::resume(&format!("{remedy}, then continue")).then("; everything before this is safe");
        Error::failed(format!("cannot save the session to {}: {error}", self.path.display()), hint)
    }

    pub(crate) fn unreadable(&self, error: impl std::fmt::Display) -> Error {
        database::unusable(&self.path, error)
    }
}

fn kind_of(body: &str) -> &str {
    body.strip_prefix(r#"{"type":""#).and_then(|rest| rest.split('"').next()).unwrap_or_default()
}

impl Drop for Store {
    fn drop(&mut self) {
        database::prepare_to_close(&self.connection, &self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_must_survive_power_loss_is_synced_in_each_journal_mode_and_on_macos() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let settings = |wait| {
            store.wait_for_disk(wait).unwrap();
            ["synchronous", "fullfsync", "checkpoint_fullfsync"]
                .map(|name| store.connection.pragma_query_value(None, name, |row| row.get::<_, u8>(0)).unwrap())
        };
        assert_eq!([settings(true), settings(false)], [[3, 1, 1], [1, 0, 1]]);
    }
}
