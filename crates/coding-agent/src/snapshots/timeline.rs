//! When each command of a prompt ran, in a file that other processes can read and that outlives a killed one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};

use super::sight::{Stat, Time};
use super::store::SnapshotStore;

/// The longest that a running command goes without a sign of life in the timeline.
pub(super) const MAX_BEAT: Duration = Duration::from_millis(100);

/// Times at which commands started and ended, in turns. It is locked for as long as its run lasts. A record has
/// one for each run that adds to it, the root's or a worker's.
pub(super) struct Timeline(File, PathBuf);

pub(super) struct Interval {
    pub record: i64,
    pub span: RangeInclusive<Time>,
    /// False for the moments in which a killed process may or may not have been alive.
    pub is_certain: bool,
}

impl Timeline {
    /// Hold the store's lock, or a scan could take the new file for an abandoned one.
    pub(super) fn create(store: &SnapshotStore, record: i64) -> io::Result<Self> {
        let draft = tempfile::Builder::new().prefix(&format!("{record}.")).append(true).tempfile_in(store.timelines());
        let (file, path) = draft?.keep()?;
        file.lock()?;
        Ok(Self(file, path))
    }

    /// Hold the store's lock, since a scan may be reading it.
    pub(super) fn remove(self) {
        _ = fs::remove_file(self.1);
    }

    /// Notes the start or the end of a command.
    pub(super) fn mark(&self) -> io::Result<()> {
        (&self.0).write_all(&now(&self.0)?.to_le_bytes())
    }

    pub(super) fn beat(&self) {
        _ = touch(&self.0);
    }
}

pub(super) fn paths(store: &SnapshotStore, records: &[i64]) -> io::Result<Vec<PathBuf>> {
    let all = fs::read_dir(store.timelines())?.flatten().map(|entry| entry.path());
    Ok(all.filter(|path| record_of(path).is_some_and(|record| records.contains(&record))).collect())
}

fn record_of(path: &Path) -> Option<i64> {
    path.file_stem()?.to_str()?.parse().ok()
}

/// The intervals of every timeline, and the timelines that were already abandoned at `moment`.
pub(super) fn read_all(store: &SnapshotStore, moment: Time) -> io::Result<(Vec<Interval>, Vec<PathBuf>)> {
    let (mut intervals, mut abandoned) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(store.timelines())? {
        let entry = entry?;
        let Some(record) = record_of(&entry.path()) else { continue };
        let file = File::open(entry.path())?;
        let is_live = file.try_lock_shared().is_err();
        let (bytes, last_beat) = (fs::read(entry.path())?, Stat::from(&file.metadata()?).written);
        let marks: Vec<_> = bytes.as_chunks().0.iter().copied().map(Time::from_le_bytes).collect();
        let mut add = |span, is_certain| intervals.push(Interval { record, span, is_certain });
        for marks in marks.chunks(2) {
            match marks.get(1) {
                Some(&end) => add(marks[0]..=end, true),
                None if is_live => add(marks[0]..=Time::MAX, true),
                None => {
                    add(marks[0]..=last_beat, true);
                    add(last_beat + 1..=last_beat + 2 * MAX_BEAT.as_nanos() as Time, false);
                }
            }
        }
        abandoned.extend((!is_live && last_beat < moment).then(|| entry.path()));
    }
    Ok((intervals, abandoned))
}

/// Whether any prompt is still running, or has commands that no scan has followed.
pub(super) fn any_unsettled(store: &SnapshotStore) -> io::Result<bool> {
    let (intervals, abandoned) = read_all(store, Time::MAX)?;
    Ok(!intervals.is_empty() || abandoned.len() < fs::read_dir(store.timelines())?.count())
}

/// The time by the clock that stamps files, which lags the system's by up to a tick.
///
/// Since Linux 6.13 a file that is touched again after a `stat` gets an exact time, and no later change to any file
/// gets an earlier one. That parts a command from a change made microseconds before or after it.
pub(super) fn now(file: &File) -> io::Result<Time> {
    let read = || touch(file).and_then(|()| file.metadata()).map(|metadata| Stat::from(&metadata).changed);
    read()?;
    read()
}

fn touch(file: &File) -> io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    Ok(futimens(file, &Timestamps { last_access: now, last_modification: now })?)
}
