//! Opens, creates, migrates and closes the database file.

use std::error::Error as StdError;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::disk::{self, Lock};
use crate::error::Error;

/// The step to each format version from the one before. A released step never changes.
const MIGRATIONS: [&str; 2] = [
    "
    CREATE TABLE events (
        id     INTEGER PRIMARY KEY,
        stream TEXT    NOT NULL,
        seq    INTEGER NOT NULL,
        kind   TEXT    NOT NULL,
        body   TEXT    NOT NULL,
        UNIQUE (stream, seq)
    ) STRICT;
    CREATE INDEX records ON events (stream, seq) WHERE kind <> 'message';
    CREATE TABLE files (
        path        TEXT    PRIMARY KEY,
        stamp       TEXT    NOT NULL,
        stream      TEXT,
        is_imported INTEGER NOT NULL
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE summaries (
        key      INTEGER PRIMARY KEY,
        stream   TEXT    NOT NULL UNIQUE,
        files    TEXT    NOT NULL,
        entries  INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        body     TEXT    NOT NULL
    ) STRICT;
    CREATE VIRTUAL TABLE said USING fts5 (text, tokenize = 'unicode61 remove_diacritics 2', columnsize = 0);
    CREATE TABLE watermark (event INTEGER NOT NULL) STRICT;
",
    // The update marks what `Store::insert_entry` would have, in sessions that were imported before.
    "
    CREATE TABLE backlog (key INTEGER PRIMARY KEY, entries INTEGER NOT NULL) STRICT;
    UPDATE events SET kind = 'branch'
    WHERE seq > 1 AND NOT instr(stream, '/') AND kind IN ('message', 'compaction', 'context_edit')
        AND iif(json_valid(body), body ->> 'parentId', NULL) IS NOT (
            SELECT iif(json_valid(earlier.body), earlier.body ->> 'id', NULL) FROM events AS earlier
            WHERE earlier.stream = events.stream AND earlier.seq = events.seq - 1
        );
",
];

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// Folding the write-ahead log into the database waits for the disk twice, and starting a new log once more.
/// Reading this much of it again at the next start is cheaper.
const LOG_BYTES_LEFT_ON_CLOSE: u64 = 512 << 10;

pub(super) fn open(path: &Path) -> Result<Connection, Error> {
    let (connection, version) = connect(path).map_err(|error| unusable(path, error))?;
    if version > MIGRATIONS.len() {
        let message = format!("{} has format {version}, which is from a newer pi", path.display());
        return Err(Error::usage(message, "upgrade pi, or pass --no-session"));
    }
    Ok(connection)
}

pub(super) fn in_memory() -> Connection {
    let connection = Connection::open_in_memory().expect("a database in memory needs nothing but memory");
    MIGRATIONS.iter().try_for_each(|step| connection.execute_batch(step)).expect("the migrations are valid");
    connection
}

pub(super) fn prepare_to_close(connection: &Connection, path: &Path) {
    let log_is_short = path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() < LOG_BYTES_LEFT_ON_CLOSE);
    _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_is_short);
}

pub(super) fn unusable(path: &Path, error: impl std::fmt::Display) -> Error {
    // SQLite deletes a write-ahead log that it finds beside a new database, and most entries may be there.
    Error::failed(
        format!("cannot use the session store {}: {error}", path.display()),
        "check free disk space and permissions, move the file away with its -wal if it is damaged, or pass --no-session",
    )
}

fn connect(path: &Path) -> Result<(Connection, usize), Box<dyn StdError>> {
    let folder = path.parent().ok_or("it has no folder")?;
    disk::create_private(folder)?;
    // Processes that start together would race to set the journal mode, and SQLite does not wait for that.
    let _lock = Lock::wait_for_folder(folder)?;
    // SQLite would let everyone read the file. Its side files take their mode from this one.
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // A commit survives a killed process without waiting for the disk. A checkpoint must wait, since the log is then
    // written over, and on macOS a plain sync stops at the drive's cache.
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA checkpoint_fullfsync = ON; PRAGMA journal_size_limit = 67108864;",
    )?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version < MIGRATIONS.len() {
        connection.pragma_update(None, "journal_mode", if is_on_network(folder) { "DELETE" } else { "WAL" })?;
        let transaction = connection.transaction()?;
        MIGRATIONS[version..].iter().try_for_each(|step| transaction.execute_batch(step))?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok((connection, version))
}

/// A write-ahead log needs shared memory, which two hosts do not have.
#[cfg(target_os = "macos")]
fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|filesystem| filesystem.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(target_os = "macos"))]
fn is_on_network(folder: &Path) -> bool {
    // NFS, SMB2, CIFS, 9P, Ceph, AFS in both forms, Lustre and GPFS.
    const SHARED: [u32; 9] = [
        0x6969,
        0xFE53_4D42,
        0xFF53_4D42,
        0x0102_1997,
        0x00C3_6400,
        0x5346_414F,
        0x6B41_4653,
        0x0BD0_0BD0,
        0x4750_4653,
    ];
    rustix::fs::statfs(folder).is_ok_and(|filesystem| SHARED.contains(&(filesystem.f_type as u32)))
}
