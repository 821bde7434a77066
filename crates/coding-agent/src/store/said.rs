//! The projection behind a search: the text of what was said in each session.

use std::collections::HashMap;

use rusqlite::params;
use serde_json::json;

use crate::error::Error;
use crate::store::Store;

/// Parts the characters of scripts that have no spaces, so that any run of them can be found as a phrase.
const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// The entries of a session that its summary counts, and that cannot be searched yet.
#[derive(PartialEq)]
pub(crate) struct Backlog {
    key: i64,
    pub stream: String,
    /// The summary's stamps of files.
    files: String,
    pub searchable: i64,
    pub counted: i64,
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
    /// Of the first few sessions that have one.
    pub(crate) fn backlogs(&self, limit: usize) -> Result<Vec<Backlog>, Error> {
        let query = "SELECT key, stream, files, backlog.entries, summaries.entries \
                     FROM backlog CROSS JOIN summaries USING (key) ORDER BY key LIMIT ?1";
        self.rows(query, [limit as i64], |row| {
            let (key, stream, files, searchable, counted) = row.try_into()?;
            Ok(Backlog { key, stream, files, searchable, counted })
        })
    }

    /// Each text comes with the number of its entry.
    pub(crate) fn clear_backlog(&self, backlog: &Backlog, texts: &[(i64, String)]) -> Result<(), Error> {
        for (entry, text) in texts {
            let Place(place) = Place::new(backlog.key, *entry);
            self.run("INSERT INTO said (rowid, text) VALUES (?1, ?2)", params![place, parted(text)])?;
        }
        self.run("DELETE FROM backlog WHERE key = ?1", [backlog.key])
    }

    pub(super) fn forget_texts(&self, key: i64) -> Result<(), Error> {
        let (Place(first), Place(end)) = (Place::new(key, 0), Place::new(key + 1, 0));
        self.run("DELETE FROM said WHERE rowid >= ?1 AND rowid < ?2", [first, end])?;
        self.run("DELETE FROM backlog WHERE key = ?1", [key])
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
            '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{3ffff}'
            // The tokenizer knows Unicode 6.1, and takes later emoji for letters of the word beside them.
            | '\u{1f000}'..='\u{1faff}' => parted.extend([ZERO_WIDTH_SPACE, c, ZERO_WIDTH_SPACE]),
            _ => parted.push(c),
        }
    }
    parted
}
