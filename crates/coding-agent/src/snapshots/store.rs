//! The database of copies, of the workspace's last picture, and of each prompt's steps.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::Fallible;
use super::expiry::MAX_AGE_DAYS;
use super::sight::{Hash, Sight, Stat, Version, hash};
use crate::disk::{self, Lock};
use crate::error::Error;

/// The format's version is in the name, so that another version of pi starts a store of its own.
const FOLDER: &str = "snapshots-1";
const TIMELINES: &str = "journals";
const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE copies  (hash BLOB PRIMARY KEY, data BLOB NOT NULL);
    -- The mode is null where a path is passed over.
    CREATE TABLE picture (path BLOB PRIMARY KEY, mode INTEGER, content BLOB, identity INTEGER, stamp INTEGER) WITHOUT ROWID;
    CREATE TABLE times   (scanned INTEGER, pruned INTEGER);
    CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, prompt TEXT, used INTEGER, UNIQUE (session, prompt));
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY, record INTEGER REFERENCES records ON DELETE CASCADE, by_undo INTEGER, path BLOB,
        old_mode INTEGER, old BLOB, new_mode INTEGER, new BLOB, doubt TEXT
    );
    CREATE INDEX steps_of_record ON steps (record, by_undo, path);
    INSERT INTO times VALUES (NULL, unixepoch());
    PRAGMA user_version = 1;
    COMMIT;
";
const SETTINGS: &str = "
    PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304;
";

pub(super) struct SnapshotStore {
    pub db: Connection,
    folder: PathBuf,
}

/// One change to one path.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub old: Version,
    pub new: Version,
    /// Why it would not be safe to take back.
    pub doubt: Option<String>,
}

/// Each path's steps, oldest first. A folder comes before what it holds.
pub(super) type History = BTreeMap<PathBuf, Vec<Step>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Agent,
    Undo,
}

impl SnapshotStore {
    pub(super) fn existing(state: &Path) -> Fallible<Option<Self>> {
        state.join(FOLDER).exists().then(|| Self::open(state)).transpose()
    }

    pub(super) fn open(state: &Path) -> Fallible<Self> {
        let folder = state.join(FOLDER);
        disk::create_private(&folder.join(TIMELINES))?;
        let (_lock, path) = (Lock::wait_for_folder(&folder)?, folder.join("store.db"));
        // SQLite would let everyone read it. Closing a file that it has open would drop its locks.
        if !path.exists() {
            File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        }
        let db = Connection::open(path)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
            db.execute_batch(SCHEMA)?;
        }
        db.execute_batch(SETTINGS)?;
        Ok(Self { db, folder })
    }

    /// Keeps other processes out until the result is dropped.
    pub(super) fn lock(&self) -> Fallible<Lock> {
        Ok(Lock::wait_for_folder(&self.folder)?)
    }

    pub(super) fn timelines(&self) -> PathBuf {
        self.folder.join(TIMELINES)
    }

    pub(super) fn atomically<T>(&self, _: &Lock, work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        let transaction = self.db.unchecked_transaction()?;
        let result = work()?;
        transaction.commit()?;
        Ok(result)
    }

    pub(super) fn keep(&self, sight: &Sight) -> Fallible<()> {
        sight.version.content.map_or(Ok(()), |hash| self.put(hash, &sight.bytes))
    }

    pub(super) fn put(&self, hash: Hash, bytes: &[u8]) -> Fallible<()> {
        if !self.db.prepare_cached("SELECT 1 FROM copies WHERE hash = ?")?.exists([hash])? {
            let data = lz4_flex::block::compress_prepend_size(bytes);
            self.db.prepare_cached("INSERT INTO copies VALUES (?, ?)")?.execute((hash, data))?;
        }
        Ok(())
    }

    /// Empty for a version that has no content.
    pub(super) fn bytes(&self, version: Version) -> Fallible<Vec<u8>> {
        let Some(wanted) = version.content else { return Ok(Vec::new()) };
        let mut select = self.db.prepare_cached("SELECT data FROM copies WHERE hash = ?")?;
        let bytes =
            lz4_flex::block::decompress_size_prepended(&select.query_row([wanted], |row| row.get::<_, Vec<u8>>(0))?)?;
        if hash(&bytes) == wanted { Ok(bytes) } else { Err("a stored copy is damaged".into()) }
    }

    /// Puts what is at a path into the picture. `None` marks it as passed over.
    pub(super) fn depict(&self, path: &Path, seen: Option<(Version, Stat)>) -> Fallible<()> {
        let (version, stat) = seen.unwrap_or_default();
        if seen.is_some() && version == Version::ABSENT {
            self.db.prepare_cached("DELETE FROM picture WHERE path = ?")?.execute([key(path)])?;
        } else {
            let row = (key(path), seen.map(|_| version.mode), version.content, stat.identity, stat.stamp);
            self.db.prepare_cached("REPLACE INTO picture VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
        }
        Ok(())
    }

    /// Makes a prompt's record, or gives it a new lease of life.
    pub(super) fn open_record(&self, session: &str, prompt: &str) -> Fallible<i64> {
        let upsert = "INSERT INTO records (session, prompt, used) VALUES (?, ?, unixepoch())
                      ON CONFLICT DO UPDATE SET used = unixepoch() RETURNING id";
        Ok(self.db.query_row(upsert, [session, prompt], |row| row.get(0))?)
    }

    pub(super) fn records(&self, session: &str, prompts: &[String]) -> Fallible<Vec<i64>> {
        let mut select = self.db.prepare("SELECT id, used IS NULL FROM records WHERE session = ? AND prompt = ?")?;
        let mut records = Vec::new();
        for prompt in prompts {
            match select.query_row([session, prompt], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?))).optional()? {
                Some((_, true)) => {
                    let hint = format!("records are kept for {MAX_AGE_DAYS} days, or until their space is needed");
                    return Err(Error::failed("the record of that prompt's changes to files has expired", hint).into());
                }
                found => records.extend(found.map(|(record, _)| record)),
            }
        }
        Ok(records)
    }

    pub(super) fn add_step(&self, record: i64, author: Author, path: &Path, step: &Step) -> Fallible<()> {
        let Step { old, new, doubt } = step;
        // The record is gone if its session was deleted while a command ran.
        let insert = "INSERT INTO steps SELECT NULL, id, ?, ?, ?, ?, ?, ?, ? FROM records WHERE id = ?";
        let row =
            params![author == Author::Undo, key(path), old.mode, old.content, new.mode, new.content, doubt, record];
        self.db.prepare_cached(insert)?.execute(row)?;
        Ok(())
    }

    pub(super) fn drop_undo_step(&self, record: i64, path: &Path) -> Fallible<()> {
        let delete = "DELETE FROM steps WHERE record = ? AND by_undo = 1 AND path = ?";
        self.db.prepare_cached(delete)?.execute((record, key(path)))?;
        Ok(())
    }

    /// Steps with nobody else's change between them are joined, and those that cancel out are left out.
    pub(super) fn history(&self, records: &[i64], author: Author) -> Fallible<History> {
        let select =
            "SELECT path, old_mode, old, new_mode, new, doubt FROM steps WHERE record = ? AND by_undo = ? ORDER BY id";
        let (mut select, mut history) = (self.db.prepare(select)?, History::new());
        for record in records {
            let (mut rows, mut latest) = (select.query((record, author == Author::Undo))?, BTreeMap::new());
            while let Some(row) = rows.next()? {
                let mut step = Step { old: version_at(row, 1)?, new: version_at(row, 3)?, doubt: row.get(5)? };
                let steps = history.entry(path_at(row, 0)?.into()).or_default();
                let is_sure = step.doubt.is_none() && step.old.is_whole();
                // A scan for one worker's command can see another's file tool at work, which then reports it too.
                let change = (step.old, step.new);
                if latest.insert(path_at(row, 0)?.to_owned(), change) == Some(change) && step.new.is_whole() {
                    continue;
                }
                if let Some(last) = steps.pop_if(|last| is_sure && last.doubt.is_none() && last.new == step.old) {
                    step.old = last.old;
                }
                if step.old != step.new || !step.new.is_whole() {
                    steps.push(step);
                }
            }
        }
        history.retain(|_, steps| !steps.is_empty());
        Ok(history)
    }
}

fn key(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(super) fn path_at<'a>(row: &'a Row, column: usize) -> Fallible<&'a OsStr> {
    Ok(OsStr::from_bytes(row.get_ref(column)?.as_blob()?))
}

pub(super) fn version_at(row: &Row, column: usize) -> Fallible<Version> {
    Ok(Version { mode: row.get::<_, Option<u32>>(column)?.unwrap_or_default(), content: row.get(column + 1)? })
}
