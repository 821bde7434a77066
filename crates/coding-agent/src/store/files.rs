//! What is known of upstream's session files, so that one that has not changed is not read again.

use rusqlite::params;

use crate::error::Error;
use crate::store::Store;

#[derive(Clone)]
pub(crate) struct FileRecord {
    pub path: String,
    /// The file's size and time when the rest was found.
    pub stamp: String,
    /// `None` if it holds no session of this project.
    pub stream: Option<String>,
    /// Whether all of its entries are in the log.
    pub is_imported: bool,
}

impl Store {
    pub(crate) fn files(&self) -> Result<Vec<FileRecord>, Error> {
        self.rows("SELECT path, stamp, stream, is_imported FROM files", [], |row| {
            Ok(FileRecord { path: row.get(0)?, stamp: row.get(1)?, stream: row.get(2)?, is_imported: row.get(3)? })
        })
    }

    pub(crate) fn record_file(&self, file: &FileRecord) -> Result<(), Error> {
        let statement = "REPLACE INTO files (path, stamp, stream, is_imported) VALUES (?1, ?2, ?3, ?4)";
        self.run(statement, params![file.path, file.stamp, file.stream, file.is_imported])
    }
}
