//! Brings the picture up to date with the workspace, and turns the differences that commands made into steps.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::blame::{Blame, Difference};
use super::sight::{MAX_FILE_BYTES, Sight, Time, Version};
use super::store::{Author, Step, Store, path_at, version_at};
use super::walk::{Listing, Scope};
use super::{Fallible, expiry, journal};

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
    was_covered: bool,
    was_passed_over: bool,
    is_listed: bool,
    is_passed_over: bool,
}

pub(super) fn run(store: &Store, scope: &Scope) -> Fallible<Scanned> {
    let lock = store.lock()?;
    let (started, moment) = (Instant::now(), journal::now(&lock.0)?);
    let suspects = suspects(store, scope.list()?)?;
    let mut scanned = Scanned { cost: started.elapsed(), too_large: Vec::new() };
    let abandoned = store.atomically(&lock, || {
        let differences = examine(store, scope, suspects, &mut scanned.too_large)?;
        // Read last, since another process may have started a command meanwhile.
        let (windows, abandoned) = journal::read_all(store, moment)?;
        if let Some(since) = store.db.query_row("SELECT scanned FROM times", [], |row| row.get::<_, Option<Time>>(0))? {
            let blame = Blame::new(&scope.root, since, &windows, &differences);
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

fn suspects(store: &Store, mut listing: Listing) -> Fallible<Vec<Suspect>> {
    let mut select = store.db.prepare_cached("SELECT path, mode, content, identity, stamp FROM picture")?;
    let (mut rows, mut suspects) = (select.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        let (path, mode, stamp) = (path_at(row, 0)?, row.get::<_, Option<u32>>(1)?, row.get(4)?);
        let listed = listing.remove(path);
        if listed.map(|stat| stat.map(|stat| stat.stamp)) != Some(mode.map(|_| stamp)) {
            suspects.push(Suspect {
                path: path.into(),
                old: version_at(row, 1)?,
                identity: row.get(3)?,
                stamp,
                was_covered: mode.is_some(),
                was_passed_over: mode.is_none(),
                is_listed: listed.is_some(),
                is_passed_over: matches!(listed, Some(None)),
            });
        }
    }
    suspects.extend(listing.into_iter().map(|(path, stat)| Suspect {
        path: path.into(),
        is_listed: true,
        is_passed_over: stat.is_none(),
        ..Suspect::default()
    }));
    suspects.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(suspects)
}

/// Copies what has changed into the picture. Returns the differences whose both sides are known.
fn examine(
    store: &Store,
    scope: &Scope,
    suspects: Vec<Suspect>,
    too_large: &mut Vec<PathBuf>,
) -> Fallible<Vec<Difference>> {
    let (mut room, mut unveiled, mut differences) = (expiry::room(store)?, HashSet::new(), Vec::new());
    for suspect in suspects {
        let Suspect { path, old, identity, .. } = suspect;
        let (is_covered, limit) = (suspect.is_listed && !suspect.is_passed_over, room.min(MAX_FILE_BYTES));
        // A path that has left the listing may only have become ignored, so it gets one last look.
        let sight = (is_covered || suspect.was_covered).then(|| Sight::take(&scope.grant, &path, limit).ok()).flatten();
        let seen = sight.as_ref().map(|sight| (sight.version, sight.stat));
        store.depict(&path, if suspect.is_listed { seen.filter(|_| is_covered) } else { Some(Default::default()) })?;
        let Some(sight) = sight else { continue };
        store.keep(&sight)?;
        room -= room.min(sight.bytes.len() as u64);

        let Sight { version: new, stat, .. } = sight;
        if new.is_file() && stat.len > limit {
            too_large.push(path.clone());
        }
        if suspect.was_passed_over || !suspect.was_covered && path.ancestors().any(|above| unveiled.contains(above)) {
            unveiled.insert(path);
        } else {
            let is_change = old != new || !new.is_whole() && stat.stamp != suspect.stamp;
            differences.push(Difference { path, old, old_identity: identity, new, stat, is_change });
        }
    }
    Ok(differences)
}
