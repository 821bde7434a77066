//! Brings the picture up to date with the workspace, and turns the differences that commands made into steps.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::blame::{Blame, Difference};
use super::sight::{MAX_FILE_BYTES, Sight, Stat, Time, Version};
use super::store::{Author, SnapshotStore, Step, path_at, version_at};
use super::walk::Scope;
use super::{Fallible, expiry, timeline};

pub(super) struct Scanned {
    /// How long it takes to find that nothing has changed.
    pub cost: Duration,
    pub too_large: Vec<PathBuf>,
}

/// A path that is not as the picture shows it.
#[derive(Default)]
struct Suspect {
    path: PathBuf,
    old: Version,
    identity: i64,
    stamp: i64,
    before: Coverage,
    now: Coverage,
}

/// What a listing says of a path.
#[derive(Default, Clone, Copy, PartialEq)]
enum Coverage {
    #[default]
    Unlisted,
    PassedOver,
    Covered,
}

pub(super) fn run(store: &SnapshotStore, scope: &Scope) -> Fallible<Scanned> {
    let lock = store.lock()?;
    let (started, moment) = (Instant::now(), timeline::now(lock.file())?);
    let suspects = suspects(store, scope)?;
    let mut scanned = Scanned { cost: started.elapsed(), too_large: Vec::new() };
    let abandoned = store.atomically(&lock, || {
        let differences = examine(store, scope, suspects, &mut scanned.too_large)?;
        // Read last, since another process may have started a command meanwhile.
        let (intervals, abandoned) = timeline::read_all(store, moment)?;
        if let Some(since) = last_scan(store)? {
            let blame = Blame::new(&scope.root, since, &intervals, &differences);
            for difference in differences.iter().filter(|difference| difference.is_change) {
                if let Some((record, doubt)) = blame.of(difference) {
                    let step = Step { old: difference.old, new: difference.new, doubt: doubt.map(Into::into) };
                    store.add_step(record, Author::Agent, &difference.path, &step)?;
                }
            }
        }
        store.db.execute("UPDATE times SET scanned = ?", [moment])?;
        Ok(abandoned)
    })?;
    abandoned.iter().try_for_each(fs::remove_file)?;
    Ok(scanned)
}

/// Whether any command, in any session, has run since the last scan began.
pub(super) fn is_due(store: &SnapshotStore) -> Fallible<bool> {
    let _lock = store.lock()?;
    let (since, (intervals, _)) = (last_scan(store)?.unwrap_or_default(), timeline::read_all(store, Time::MIN)?);
    Ok(intervals.iter().any(|interval| *interval.span.end() >= since))
}

fn last_scan(store: &SnapshotStore) -> Fallible<Option<Time>> {
    Ok(store.db.query_row("SELECT scanned FROM times", [], |row| row.get(0))?)
}

/// What the last scan saw of each path, as if it were now gone.
fn picture(store: &SnapshotStore) -> Fallible<HashMap<OsString, Suspect>> {
    let mut select = store.db.prepare_cached("SELECT path, mode, content, identity, stamp FROM picture")?;
    let (mut rows, mut picture) = (select.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        let before = if row.get::<_, Option<u32>>(1)?.is_some() { Coverage::Covered } else { Coverage::PassedOver };
        let (old, identity, stamp) = (version_at(row, 1)?, row.get(3)?, row.get(4)?);
        let known = Suspect { old, identity, stamp, before, ..Suspect::default() };
        picture.push((path_at(row, 0)?.into(), known));
    }
    Ok(HashMap::from_iter(picture))
}

fn suspects(store: &SnapshotStore, scope: &Scope) -> Fallible<Vec<Suspect>> {
    let (picture, listing) = thread::scope(|threads| {
        let walk = threads.spawn(|| scope.list());
        (picture(store), walk.join().expect("the walk does not panic"))
    });
    let (mut picture, mut suspects) = (picture?, Vec::new());
    for (path, stamp) in listing? {
        let known = picture.remove(path.as_os_str());
        if known.as_ref().map(|known| (known.before == Coverage::Covered).then_some(known.stamp)) != Some(stamp) {
            let now = if stamp.is_some() { Coverage::Covered } else { Coverage::PassedOver };
            suspects.push(Suspect { path, now, ..known.unwrap_or_default() });
        }
    }
    suspects.extend(picture.into_iter().map(|(path, known)| Suspect { path: path.into(), ..known }));
    suspects.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(suspects)
}

/// Copies what has changed into the picture. Returns the differences whose both sides are known.
fn examine(
    store: &SnapshotStore,
    scope: &Scope,
    suspects: Vec<Suspect>,
    too_large: &mut Vec<PathBuf>,
) -> Fallible<Vec<Difference>> {
    let (mut room, mut unveiled, mut differences) = (expiry::room(store)?, HashSet::new(), Vec::new());
    for suspect in suspects {
        let Suspect { path, old, identity, stamp, before, now } = suspect;
        let limit = room.min(MAX_FILE_BYTES);
        // A path that has left the listing may only have become ignored, so it gets one last look.
        let needs_look = [before, now].contains(&Coverage::Covered);
        let sight = needs_look.then(|| Sight::take(&scope.grant, &path, limit).ok()).flatten();
        let seen = match now {
            Coverage::Covered => sight.as_ref().map(|sight| (sight.version, sight.stat)),
            Coverage::PassedOver => None,
            Coverage::Unlisted => Some((Version::ABSENT, Stat::default())),
        };
        store.depict(&path, seen)?;
        let Some(sight) = sight else { continue };
        store.keep(&sight)?;
        room -= room.min(sight.bytes.len() as u64);

        let Sight { version: new, stat, .. } = sight;
        if new.is_file() && stat.len > limit {
            too_large.push(path.clone());
        }
        let was_out_of_sight = match before {
            Coverage::Covered => false,
            Coverage::PassedOver => true,
            Coverage::Unlisted => path.ancestors().any(|above| unveiled.contains(above)),
        };
        if was_out_of_sight {
            unveiled.insert(path);
        } else {
            let is_change = old != new || !new.is_whole() && stat.stamp != stamp;
            differences.push(Difference { path, old, old_identity: identity, new, stat, is_change });
        }
    }
    Ok(differences)
}
