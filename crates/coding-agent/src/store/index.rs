//! The projections behind listing and search: a summary of each session, and the text of what was said in it.

use std::collections::HashMap;

use rusqlite::params;
use serde_json::json;

use crate::error::Error;
use crate::store::Store;

/// Parts the characters of scripts that have no spaces, so that any run of them can be found as a phrase.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// A session's row.
#[derive(Default)]
pub(crate) struct Indexed {
    pub key: i64,
    /// The stamps of the files that were read besides the log.
    pub files: String,
    pub entries: i64,
    pub modified: i64,
    pub body: String,
}

/// Where something was said. The session's key is in the upper half, so that a search need read no rows.
#[derive(Clone, Copy)]
pub(crate) struct Place(i64);

impl Place {
    fn new(key: i64, entry: i64) -> Self {
        Self(key << 32 | entry)
    }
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

    /// [`Indexed::files`] by stream, where there are any.
    pub(crate) fn indexed_files(&self) -> Result<HashMap<String, String>, Error> {
        let query = "SELECT stream, files FROM summaries WHERE files <> ''";
        Ok(self.rows(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
    }

    /// A stream's row, or an empty one with a key that is free.
    pub(crate) fn indexed(&self, stream: &str) -> Result<Indexed, Error> {
        let query = "SELECT key, files, entries, modified, body FROM summaries WHERE stream = ?1 \
                     UNION ALL SELECT coalesce(max(key), 0) + 1, '', 0, 0, '' FROM summaries LIMIT 1";
        let mut rows = self.rows(query, [stream], |row| {
            let (key, files, entries, modified, body) = row.try_into()?;
            Ok(Indexed { key, files, entries, modified, body })
        })?;
        Ok(rows.pop().unwrap_or_default())
    }

    pub(crate) fn index(&self, stream: &str, row: &Indexed) -> Result<(), Error> {
        let statement =
            "REPLACE INTO summaries (key, stream, files, entries, modified, body) VALUES (?, ?, ?, ?, ?, ?)";
        self.run(statement, params![row.key, stream, row.files, row.entries, row.modified, row.body])
    }

    /// Adds the text of the last entry that `row` counts.
    pub(crate) fn index_text(&self, row: &Indexed, text: &str) -> Result<(), Error> {
        let Place(place) = Place::new(row.key, row.entries);
        self.run("INSERT INTO said (rowid, text) VALUES (?1, ?2)", params![place, parted(text)])
    }

    pub(crate) fn unindex(&self, stream: &str) -> Result<(), Error> {
        let keys = self.rows("DELETE FROM summaries WHERE stream = ?1 RETURNING key", [stream], |row| row.get(0))?;
        keys.into_iter().try_for_each(|key| {
            self.run(
                "DELETE FROM said WHERE rowid >= ?1 AND rowid < ?2",
                [Place::new(key, 0).0, Place::new(key + 1, 0).0],
            )
        })
    }

    /// The keys and bodies of these sessions, or of all, newest first.
    pub(crate) fn summaries(&self, keys: Option<&[i64]>, limit: Option<usize>) -> Result<Vec<(i64, String)>, Error> {
        let query = "SELECT key, body FROM summaries WHERE ?1 IS NULL OR key IN (SELECT value FROM json_each(?1)) \
                     ORDER BY modified DESC LIMIT ?2";
        let limit = limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1);
        self.rows(query, params![keys.map(|keys| json!(keys).to_string()), limit], |row| row.try_into())
    }

    /// By session key, the first place that has `word` or a longer word that begins so. No character is an operator.
    pub(crate) fn places_of(&self, word: &str) -> Result<HashMap<i64, Place>, Error> {
        let phrase = format!("\"{}\"*", parted(word).replace('"', "\"\""));
        let mut places: Vec<i64> =
            self.rows("SELECT rowid FROM said WHERE said MATCH ?1", [phrase], |row| row.get(0))?;
        places.dedup_by_key(|place| *place >> 32);
        Ok(places.into_iter().map(|place| (place >> 32, Place(place))).collect())
    }

    /// In the order given. Asking FTS5's own table of content spares it setting up a query for each row.
    pub(crate) fn texts_at(&self, places: impl Iterator<Item = Place>) -> Result<Vec<String>, Error> {
        let query = "SELECT (SELECT c0 FROM said_content WHERE said_content.id = value) FROM json_each(?1)";
        let places = json!(Vec::from_iter(places.map(|Place(place)| place))).to_string();
        let text = |row: &rusqlite::Row| row.get::<_, Option<String>>(0).map(Option::unwrap_or_default);
        self.rows(query, [places], |row| Ok(text(row)?.replace(ZERO_WIDTH_SPACE, "")))
    }
}

fn parted(text: &str) -> String {
    let mut parted = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            // Thai and Lao; kana and ideographs; Hangul, whose particles are joined to their words; rarer ideographs.
            '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{3ffff}' => {
                parted.extend([ZERO_WIDTH_SPACE, c, ZERO_WIDTH_SPACE]);
            }
            _ => parted.push(c),
        }
    }
    parted
}
