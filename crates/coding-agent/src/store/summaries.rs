//! The projection behind a listing: a summary of each session.

use std::collections::HashMap;

use rusqlite::params;
use serde_json::json;

use crate::error::Error;
use crate::store::Store;

#[derive(Default, PartialEq)]
pub(crate) struct SummaryRow {
    /// The stamps of the files that were read besides the log.
    pub files: String,
    /// How many it counts.
    pub entries: i64,
    pub modified: i64,
    pub body: String,
}

impl Store {
    /// The sessions that have grown since the watermark, in any of their streams, each with the id of its last event.
    pub(crate) fn unindexed(&self) -> Result<Vec<(String, i64)>, Error> {
        let query = "SELECT substr(stream, 1, instr(stream || '/', '/') - 1) AS session, max(id) \
                     FROM events NOT INDEXED WHERE id > (SELECT coalesce(max(event), 0) FROM watermark) \
                     GROUP BY session";
        self.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub(crate) fn set_watermark(&self, event: i64) -> Result<(), Error> {
        self.run("REPLACE INTO watermark (rowid, event) VALUES (1, ?1)", [event])
    }

    /// [`SummaryRow::files`] by stream, where there are any.
    pub(crate) fn indexed_files(&self) -> Result<HashMap<String, String>, Error> {
        let query = "SELECT stream, files FROM summaries WHERE files <> ''";
        Ok(self.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// Empty if it has none.
    pub(crate) fn summary(&self, stream: &str) -> Result<SummaryRow, Error> {
        let query = "SELECT files, entries, modified, body FROM summaries WHERE stream = ?1";
        let mut rows = self.rows(query, [stream], |row| {
            let (files, entries, modified, body) = row.try_into()?;
            Ok(SummaryRow { files, entries, modified, body })
        })?;
        Ok(rows.pop().unwrap_or_default())
    }

    /// The entries that it counts for the first time join the backlog of what is to be made searchable.
    pub(crate) fn save_summary(&self, stream: &str, row: &SummaryRow) -> Result<(), Error> {
        let counted = self.summary(stream)?.entries;
        let statement = "INSERT INTO summaries (stream, files, entries, modified, body) VALUES (?1, ?2, ?3, ?4, ?5) \
                         ON CONFLICT (stream) DO UPDATE SET files = ?2, entries = ?3, modified = ?4, body = ?5";
        self.run(statement, params![stream, row.files, row.entries, row.modified, row.body])?;
        let statement = "INSERT INTO backlog (key, entries) SELECT key, ?2 FROM summaries WHERE stream = ?1 \
                         ON CONFLICT DO UPDATE SET entries = min(entries, ?2)";
        self.run(statement, params![stream, counted])
    }

    /// Takes a session out of both projections.
    pub(crate) fn unindex(&self, stream: &str) -> Result<(), Error> {
        let keys = self.rows("DELETE FROM summaries WHERE stream = ?1 RETURNING key", [stream], |row| row.get(0))?;
        keys.into_iter().try_for_each(|key| self.forget_texts(key))
    }

    /// The keys and bodies of these sessions, or of all, newest first.
    pub(crate) fn summaries(&self, keys: Option<&[i64]>, limit: Option<usize>) -> Result<Vec<(i64, String)>, Error> {
        let query = "SELECT key, body FROM summaries WHERE ?1 IS NULL OR key IN (SELECT value FROM json_each(?1)) \
                     ORDER BY modified DESC LIMIT ?2";
        let limit = limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        self.rows(query, params![keys.map(|keys| json!(keys).to_string()), limit], |row| row.try_into())
    }
}
