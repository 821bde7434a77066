//! A project's event log, in SQLite. Each session is one stream: its header, then its entries, only ever appended.

mod database;
mod lock;

use std::ops::Range;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use crate::error::Error;

pub(crate) use lock::SessionLock;

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

impl Store {
    pub(crate) fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("sessions.db");
        Ok(Self { connection: database::open(&path)?, path })
    }

    /// The session that was last written to.
    pub(crate) fn latest(&self) -> Result<Option<String>, Error> {
        let found =
            self.connection.query_row("SELECT stream FROM events ORDER BY id DESC LIMIT 1", [], |row| row.get(0));
        found.optional().map_err(|error| self.unreadable(error))
    }

    /// The first few ids that begin with `prefix`. An exact match comes first.
    pub(crate) fn starting_with(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let query = "SELECT stream FROM events WHERE stream >= ?1 AND stream < ?1 || char(1114111) AND seq = 0 \
                     ORDER BY stream LIMIT 5";
        let found = || self.connection.prepare(query)?.query_map([prefix], |row| row.get(0))?.collect::<Result<_, _>>();
        found().map_err(|error| self.unreadable(error))
    }

    /// The number of events in a stream.
    pub(crate) fn length(&self, stream: &str) -> Result<i64, Error> {
        let query = "SELECT coalesce(max(seq) + 1, 0) FROM events WHERE stream = ?1";
        self.connection.query_row(query, [stream], |row| row.get(0)).map_err(|error| self.unreadable(error))
    }

    /// Hands `each` the events of a stream that have these numbers, newest first, for as long as it returns true.
    pub(crate) fn read_back<T: DeserializeOwned>(
        &self,
        stream: &str,
        seqs: Range<i64>,
        each: impl FnMut(T) -> bool,
    ) -> Result<(), Error> {
        self.read(
            "SELECT body FROM events WHERE stream = ?1 AND seq >= ?2 AND seq < ?3 ORDER BY seq DESC",
            stream,
            seqs,
            each,
        )
    }

    /// The same for the few that record a setting or a decision.
    pub(crate) fn read_back_records<T: DeserializeOwned>(
        &self,
        stream: &str,
        seqs: Range<i64>,
        each: impl FnMut(T) -> bool,
    ) -> Result<(), Error> {
        let query = "SELECT body FROM events INDEXED BY records WHERE stream = ?1 AND seq >= ?2 AND seq < ?3 \
                     AND kind <> 'message' AND kind NOT IN ('compaction', 'context_edit') ORDER BY seq DESC";
        self.read(query, stream, seqs, each)
    }

    fn read<T: DeserializeOwned>(
        &self,
        query: &str,
        stream: &str,
        seqs: Range<i64>,
        mut each: impl FnMut(T) -> bool,
    ) -> Result<(), Error> {
        let mut read = || -> Result<(), Box<dyn std::error::Error>> {
            let mut statement = self.connection.prepare_cached(query)?;
            let mut rows = statement.query(params![stream, seqs.start, seqs.end])?;
            while let Some(row) = rows.next()?
                && each(ai::json::parse(row.get_ref(0)?.as_str()?)?)
            {}
            Ok(())
        };
        read().map_err(|error| self.unreadable(error))
    }

    /// Commits all of `bodies`, which are compact JSON objects that begin with their `type`,
    /// numbered from `first`, or none. A number that is taken means a second writer.
    pub(crate) fn append(&mut self, stream: &str, first: i64, bodies: &[String]) -> Result<(), Error> {
        let mut append = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (seq, body) in (first..).zip(bodies) {
                let mut insert = transaction
                    .prepare_cached("INSERT INTO events (stream, seq, kind, body) VALUES (?1, ?2, ?3, ?4)")?;
                insert.execute(params![stream, seq, kind_of(body), body])?;
            }
            transaction.commit()
        };
        append().map_err(|error| {
            Error::failed(
                format!("cannot save the session to {}: {error}", self.path.display()),
                "free some disk space, then continue with -c; everything before this is safe",
            )
        })
    }

    /// Has commits wait for the disk, which takes milliseconds, or not.
    pub(crate) fn wait_for_disk(&self, wait: bool) -> Result<(), Error> {
        let pragmas = if wait {
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        } else {
            "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF;"
        };
        self.connection.execute_batch(pragmas).map_err(|error| self.unreadable(error))
    }

    fn unreadable(&self, error: impl std::fmt::Display) -> Error {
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
