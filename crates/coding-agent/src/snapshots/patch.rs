//! Shows steps as patches in git's format.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::revert::revert;
use super::sight::Version;
use super::store::{Author, SnapshotStore};
use super::{Fallible, FileDiff};
use crate::grant::{Grant, Workspace};

/// After this the diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

pub(super) fn diffs(store: &SnapshotStore, grant: &Grant, records: &[i64]) -> Fallible<Vec<FileDiff>> {
    let root = Workspace::around(grant.cwd()).root.unwrap_or_else(|| grant.cwd().into());
    store.atomically(&store.lock()?, || {
        let mut diffs = Vec::new();
        for (path, mut steps) in store.history(records, Author::Agent)? {
            steps.retain(|step| step.doubt.is_none());
            let Some(last) = steps.last() else { continue };
            // Where someone else's change is tangled with the agent's, the steps are shown one by one.
            let pairs = match revert(store, last.new, &steps)? {
                Ok(first) => vec![(first, last.new)],
                Err(_) => steps.iter().map(|step| (step.old, step.new)).collect(),
            };
            let mut diff = FileDiff { path: grant.display(&path), patch: String::new(), added: 0, removed: 0 };
            for (old, new) in pairs {
                let [old, new] = [old, new].map(|version| if version.is_folder() { Version::ABSENT } else { version });
                // Git shows a change of type as a removal and a creation.
                let parts = if old.kind() == new.kind() {
                    vec![(old, new)]
                } else {
                    vec![(old, Version::ABSENT), (Version::ABSENT, new)]
                };
                for (old, new) in parts.into_iter().filter(|(old, new)| old != new || !new.is_whole()) {
                    diff.append(store, path.strip_prefix(&root).unwrap_or(&path), old, new)?;
                }
            }
            diffs.extend((!diff.patch.is_empty()).then_some(diff));
        }
        Ok(diffs)
    })
}

impl FileDiff {
    fn append(&mut self, store: &SnapshotStore, path: &Path, old: Version, new: Version) -> Fallible<()> {
        let (mut from, mut to) = (quoted("a", path), quoted("b", path));
        self.patch += &format!("diff --git {from} {to}\n");
        if old == Version::ABSENT {
            self.patch += &format!("new file mode {:o}\n", new.mode);
            from = "/dev/null".into();
        } else if new == Version::ABSENT {
            self.patch += &format!("deleted file mode {:o}\n", old.mode);
            to = "/dev/null".into();
        } else if old.mode != new.mode {
            self.patch += &format!("old mode {:o}\nnew mode {:o}\n", old.mode, new.mode);
        }
        let (before, after, is_whole) = (store.bytes(old)?, store.bytes(new)?, old.is_whole() && new.is_whole());
        match lines(&before).zip(lines(&after)).filter(|_| is_whole) {
            _ if is_whole && before == after => {}
            None => self.patch += &format!("Binary files {from} and {to} differ\n"),
            Some((before, after)) => {
                self.patch += &format!("--- {from}\n+++ {to}\n");
                self.append_hunks(&before, &after);
            }
        }
        Ok(())
    }

    fn append_hunks(&mut self, before: &[&str], after: &[&str]) {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(before, after);
        for hunk in diff.unified_diff().iter_hunks() {
            self.patch += &format!("{}\n", hunk.header());
            for change in hunk.iter_changes() {
                self.added += usize::from(change.tag() == ChangeTag::Insert);
                self.removed += usize::from(change.tag() == ChangeTag::Delete);
                let ending = if change.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                self.patch += &format!("{}{}{ending}", change.tag(), change.value());
            }
        }
    }
}

/// As git splits text: a carriage return alone ends no line.
fn lines(bytes: &[u8]) -> Option<Vec<&str>> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map(|text| text.split_inclusive('\n').collect())
}

fn quoted(side: &str, path: &Path) -> String {
    let path = Path::new(side).join(path.strip_prefix("/").unwrap_or(path));
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let escape = |&byte: &u8| {
        if is_plain(byte) || byte == b' ' { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    };
    match path.to_str() {
        Some(text) if text.chars().all(|c| c.is_alphanumeric() || u8::try_from(c).is_ok_and(is_plain)) => text.into(),
        _ => format!("\"{}\"", path.as_os_str().as_bytes().iter().map(escape).collect::<String>()),
    }
}
