//! Works out what a path would be without some steps, keeping everything else that was done to it.

use similar::TextMerge;

use super::Fallible;
use super::sight::{Version, hash};
use super::store::{SnapshotStore, Step};

const NOT_COPIED: &str = "undo has no copy: it is too large, secret, unreadable or not a plain file";
const CHANGED: &str = "someone else changed it too";
const REMOVED: &str = "someone else removed it";
const CONFLICT: &str = "someone else changed the same lines";

/// The version that results, or why there is none. Merged content is put in the store.
pub(super) fn revert(store: &SnapshotStore, mut now: Version, steps: &[Step]) -> Fallible<Result<Version, String>> {
    if now.is_whole() && steps.first().is_some_and(|first| first.old == now) {
        return Ok(Ok(now));
    }
    for step in steps.iter().rev() {
        match revert_one(store, now, step)? {
            Ok(earlier) => now = earlier,
            Err(why) => return Ok(Err(why.into())),
        }
    }
    Ok(Ok(now))
}

fn revert_one<'a>(store: &SnapshotStore, now: Version, step: &'a Step) -> Fallible<Result<Version, &'a str>> {
    let Step { old, new, .. } = *step;
    Ok(if let Some(doubt) = &step.doubt {
        Err(doubt)
    } else if ![now, old, new].into_iter().all(Version::is_whole) {
        Err(NOT_COPIED)
    } else if let Some(version) = choose(new, now, old) {
        Ok(version)
    } else if [now, old, new].into_iter().all(Version::is_file) {
        let mode = choose(new.mode, now.mode, old.mode).unwrap_or(now.mode);
        match choose(new.content, now.content, old.content) {
            Some(content) => Ok(Version { mode, content }),
            None => match merge(&store.bytes(new)?, &store.bytes(now)?, &store.bytes(old)?) {
                Ok(bytes) => {
                    let content = hash(&bytes);
                    store.put(content, &bytes)?;
                    Ok(Version { mode, content: Some(content) })
                }
                Err(why) => Err(why),
            },
        }
    } else {
        Err(if now == Version::ABSENT { REMOVED } else { CHANGED })
    })
}

/// The three-way merge of values that have no parts.
fn choose<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, &'static str> {
    if [base, ours, theirs].iter().any(|bytes| bytes.contains(&0)) {
        return Err(CHANGED);
    }
    let (merge, mut bytes) = (TextMerge::from_lines(base, ours, theirs), Vec::new());
    if merge.is_conflicted() || merge.to_writer(&mut bytes).is_err() { Err(CONFLICT) } else { Ok(bytes) }
}
