//! Keeps the store within its size and age, and erases a deleted session from it.

use std::fs;

use super::store::SnapshotStore;
use super::{Fallible, timeline};

pub(super) const MAX_AGE_DAYS: u32 = 30;
const MAX_STORE_BYTES: u64 = 1 << 30;
const MAX_SCAN_BYTES: u64 = 256 << 20;

/// How much one scan may copy.
pub(super) fn room(store: &SnapshotStore) -> Fallible<u64> {
    let size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let size: i64 = store.db.query_row(size, [], |row| row.get(0))?;
    Ok(MAX_STORE_BYTES.saturating_sub(size as u64).min(MAX_SCAN_BYTES))
}

/// Once a day, expires old records. When room is short, it expires the older half as well.
pub(super) fn prune(store: &SnapshotStore) -> Fallible<()> {
    let lock = store.lock()?;
    let is_short = || room(store).map(|room| room < MAX_SCAN_BYTES);
    if !is_short()?
        && store.db.query_row("SELECT pruned > unixepoch('now', '-1 day') FROM times", [], |row| row.get(0))?
    {
        return Ok(());
    }
    store.atomically(&lock, || {
        expire(store, &format!("used < unixepoch('now', '-{MAX_AGE_DAYS} days')"))?;
        if is_short()? {
            expire(store, "id IN (SELECT id FROM records WHERE used ORDER BY used, id LIMIT (SELECT count(used) / 2 FROM records))")?;
        }
        Ok(store.db.execute_batch("UPDATE times SET pruned = unixepoch()")?)
    })?;
    shrink(store)
}

pub(super) fn forget(store: &SnapshotStore, session: &str) -> Fallible<()> {
    let lock = store.lock()?;
    store.atomically(&lock, || {
        let mut delete = store.db.prepare("DELETE FROM records WHERE session = ? RETURNING id")?;
        for record in delete.query_map([session], |row| row.get(0))? {
            timeline::paths(store, &[record?])?.iter().for_each(|path| _ = fs::remove_file(path));
        }
        // The picture may show files that only this session saw. It stays only for a prompt that still needs it.
        if !timeline::any_unsettled(store)? {
            store.db.execute_batch("UPDATE times SET scanned = NULL")?;
        }
        sweep(store)
    })?;
    shrink(store)
}

/// A record that had steps stays behind, empty, so that undo can say what became of it.
fn expire(store: &SnapshotStore, condition: &str) -> Fallible<()> {
    store.db.execute_batch(&format!(
        "UPDATE records SET used = 0 WHERE {condition};
         DELETE FROM records WHERE used = 0 AND id NOT IN (SELECT record FROM steps);
         DELETE FROM steps WHERE record IN (SELECT id FROM records WHERE used = 0);
         UPDATE records SET used = NULL WHERE used = 0;"
    ))?;
    sweep(store)
}

fn sweep(store: &SnapshotStore) -> Fallible<()> {
    // Without a scan to go on from, the picture is of no use.
    store.db.execute_batch("DELETE FROM picture WHERE (SELECT scanned FROM times) IS NULL")?;
    let held = "SELECT content FROM picture UNION ALL SELECT old FROM steps UNION ALL SELECT new FROM steps";
    let delete = format!("DELETE FROM copies WHERE hash NOT IN (SELECT content FROM ({held}) WHERE content NOT NULL)");
    Ok(store.db.execute_batch(&delete)?)
}

/// Gives free pages back, and empties the write-ahead log, which still holds what was deleted.
fn shrink(store: &SnapshotStore) -> Fallible<()> {
    store.db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
    Ok(store.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}
