//! Deletes a session. All that remains is a tombstone with its id, which keeps upstream's file from bringing it back.

use std::collections::HashSet;

use rusqlite::params;

use crate::error::Error;
use crate::store::Store;

/// The tombstone's number in its stream.
const TOMBSTONE: i64 = -1;

impl Store {
    pub(crate) fn erase(&self, stream: &str) -> Result<(), Error> {
        self.rows("PRAGMA secure_delete = ON", [], |_| Ok(()))?;
        self.transact(|| {
            // Written first, so that the ids of the events below are not used again behind the watermark.
            let tombstone =
                r#"REPLACE INTO events (stream, seq, kind, body) VALUES (?1, ?2, 'deleted', '{"type":"deleted"}')"#;
            self.run(tombstone, params![stream, TOMBSTONE])?;
            self.run("DELETE FROM events WHERE stream = ?1 AND seq >= 0", [stream])?;
            // `0` is the character after the slash.
            self.run("DELETE FROM events WHERE stream > ?1 || '/' AND stream < ?1 || '0'", [stream])?;
            self.run("UPDATE files SET is_imported = 0 WHERE stream = ?1", [stream])?;
            self.unindex(stream)?;
            // FTS5 only marks words as deleted until it merges its segments.
            self.run("INSERT INTO said (said) VALUES ('optimize')", [])
        })?;
        self.scrub().map_err(|reason| {
            Error::failed(
                format!("the session is deleted, but traces of it may remain in {}: {reason}", self.path.display()),
                "they go with the next session that you delete here",
            )
        })
    }

    /// Pages that were freed or rearranged earlier, and the write-ahead log, still hold copies.
    fn scrub(&self) -> Result<(), Box<dyn std::error::Error>> {
        self.connection.execute_batch("VACUUM")?;
        let is_blocked = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_blocked { Err("another process is reading it".into()) } else { Ok(()) }
    }

    pub(crate) fn deleted(&self) -> Result<HashSet<String>, Error> {
        let query = "SELECT stream FROM events INDEXED BY records WHERE kind <> 'message' AND seq = ?1";
        Ok(self.rows(query, [TOMBSTONE], |row| row.get(0))?.into_iter().collect())
    }

    /// Differs after each time that the session is deleted.
    pub(crate) fn tombstone(&self, stream: &str) -> Result<Option<i64>, Error> {
        let query = "SELECT id FROM events WHERE stream = ?1 AND seq = ?2";
        Ok(self.rows(query, params![stream, TOMBSTONE], |row| row.get(0))?.pop())
    }

    pub(crate) fn revive(&self, stream: &str) -> Result<(), Error> {
        self.run("DELETE FROM events WHERE stream = ?1 AND seq = ?2", params![stream, TOMBSTONE])
    }
}
