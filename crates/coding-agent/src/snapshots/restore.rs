//! Undo and redo: plans what each path should become, saves what is there, and only then writes.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};

use super::Fallible;
use super::revert::revert;
use super::sight::{MAX_FILE_BYTES, Sight, Stat, Version};
use super::store::{Author, History, SnapshotStore, Step};
use crate::api::Restoration;
use crate::grant::{Anchored, Grant, open_resolved};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Undo,
    /// Takes back the steps that the undo made.
    Redo,
}

#[derive(Default)]
struct Plan {
    moves: BTreeMap<PathBuf, Move>,
    left: BTreeMap<PathBuf, String>,
}

struct Move {
    from: Version,
    /// What `from` looked like when it was saved.
    stat: Stat,
    to: Version,
    is_merge: bool,
}

pub(super) fn run(
    store: &SnapshotStore,
    grant: &Grant,
    record: i64,
    direction: Direction,
    preview: bool,
) -> Fallible<Restoration> {
    let lock = store.lock()?;
    // What is about to be overwritten must survive even a loss of power.
    store.db.pragma_update(None, "synchronous", "FULL")?;
    let undone = store.history(&[record], Author::Undo)?;
    let mut plan = store.atomically(&lock, || match direction {
        Direction::Redo => Plan::new(store, grant, &undone, &History::new()),
        Direction::Undo => Plan::new(store, grant, &store.history(&[record], Author::Agent)?, &undone),
    })?;
    if preview {
        return Ok(plan.report(grant));
    }
    store.atomically(&lock, || {
        for (path, Move { from, to, .. }) in plan.moves.iter().filter(|_| direction == Direction::Undo) {
            store.drop_undo_step(record, path)?;
            store.add_step(record, Author::Undo, path, &Step { old: *from, new: *to, doubt: None })?;
        }
        Ok(store.db.execute("UPDATE records SET used = unixepoch() WHERE id = ?", [record])?)
    })?;
    plan.carry_out(store);
    store.atomically(&lock, || {
        // Or a command that another process is running would be blamed.
        for (path, Move { to, .. }) in &plan.moves {
            let stat = path.symlink_metadata().map(|metadata| Stat::from(&metadata)).unwrap_or_default();
            store.depict(path, Some((*to, Stat { stamp: 0, ..stat })))?;
        }
        let mut redone = undone.keys().filter(|path| direction == Direction::Redo && !plan.left.contains_key(*path));
        redone.try_for_each(|path| store.drop_undo_step(record, path))
    })?;
    Ok(plan.report(grant))
}

impl Plan {
    /// `done` holds what an earlier attempt wrote, which may have been cut short.
    fn new(store: &SnapshotStore, grant: &Grant, history: &History, done: &History) -> Fallible<Self> {
        let mut plan = Self::default();
        for (path, steps) in history {
            let sight = match Sight::take(grant, path, MAX_FILE_BYTES) {
                Ok(sight) if done.get(path).is_some_and(|done| done[0].new == sight.version) => continue,
                Ok(sight) => sight,
                Err(error) => {
                    plan.leave(path, error);
                    continue;
                }
            };
            store.keep(&sight)?;
            let Sight { version: from, stat, .. } = sight;
            match revert(store, from, steps)? {
                Ok(to) if to == from => {}
                Ok(to) => _ = plan.moves.insert(path.clone(), Move { from, stat, to, is_merge: to != steps[0].old }),
                Err(why) => plan.leave(path, why),
            }
        }
        // Each of these can give the others more to do.
        loop {
            let left = plan.left.len();
            plan.spare_last_copies(history);
            plan.leave_where(Self::obstacle);
            if plan.left.len() == left {
                return Ok(plan);
            }
        }
    }

    /// A renamed file stays where it is if it cannot have its old name back.
    fn spare_last_copies(&mut self, history: &History) {
        let stranded =
            self.left.keys().map(|path| &history[path][0]).filter(|step| step.old.content != step.new.content);
        let stranded: HashSet<_> = stranded.filter_map(|step| step.old.content).collect();
        self.leave_where(|_, _, Move { from, to, .. }| {
            let is_last = to.content.is_none() && from.content.is_some_and(|content| stranded.contains(&content));
            is_last.then_some("it holds what could not be put back under its old name")
        });
    }

    fn obstacle(&self, path: &Path, Move { from, to, .. }: &Move) -> Option<&'static str> {
        let goes = |inner: PathBuf| self.moves.get(&inner).is_some_and(|inner| inner.to == Version::ABSENT);
        let empties =
            || fs::read_dir(path).is_ok_and(|mut all| all.all(|entry| entry.is_ok_and(|entry| goes(entry.path()))));
        let blocks = |above: &Path| match self.moves.get(above) {
            Some(planned) => !planned.to.is_folder(),
            None => above.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()),
        };
        if from.is_folder() && !to.is_folder() && !empties() {
            Some("the folder holds other files")
        } else {
            (*to != Version::ABSENT && path.ancestors().skip(1).any(blocks))
                .then_some("a file or link stands where its folder was")
        }
    }

    fn leave_where(&mut self, reason: impl Fn(&Self, &Path, &Move) -> Option<&'static str>) {
        let found = self.moves.iter().filter_map(|(path, planned)| Some((path.clone(), reason(self, path, planned)?)));
        found.collect::<Vec<_>>().into_iter().for_each(|(path, why)| self.leave(&path, why));
    }

    fn leave(&mut self, path: &Path, why: impl ToString) {
        self.moves.remove(path);
        self.left.insert(path.into(), why.to_string());
    }

    /// Makes way from the inside out, then builds from the outside in. Folders get their modes last: one may be read-only.
    fn carry_out(&mut self, store: &SnapshotStore) {
        let outside_in: Vec<_> = self.moves.keys().cloned().collect();
        let inside_out: Vec<_> = outside_in.iter().rev().cloned().collect();
        self.for_each(&inside_out, Move::make_way);
        self.for_each(&outside_in, |planned, path| planned.build(path, store));
        self.for_each(&inside_out, Move::set_folder_mode);
    }

    fn for_each(&mut self, paths: &[PathBuf], act: impl Fn(&Move, &Path) -> Fallible<()>) {
        for path in paths {
            if let Some(Err(error)) = self.moves.get(path).map(|planned| act(planned, path)) {
                self.leave(path, error);
            }
        }
    }

    fn report(&self, grant: &Grant) -> Restoration {
        let left = self.left.iter().map(|(path, why)| (grant.display(path), why.clone())).collect();
        let mut report = Restoration { left, ..Restoration::default() };
        let parents: HashSet<_> = self.moves.keys().filter_map(|path| path.parent()).collect();
        for (path, Move { from, to, is_merge, .. }) in &self.moves {
            // A folder goes without saying when something in it is named.
            if from.content.or(to.content).is_some() || !parents.contains(path.as_path()) {
                if *is_merge { &mut report.merged } else { &mut report.restored }.push(grant.display(path));
            }
        }
        report
    }
}

impl Move {
    /// Whether a rename, which is atomic, can put the new in place of the old.
    fn replaces(&self) -> bool {
        self.from.content.is_some() && self.to.content.is_some()
    }

    fn make_way(&self, path: &Path) -> Fallible<()> {
        if self.from.is_folder() && !self.to.is_folder() {
            fs::remove_dir(&*Anchored::new(path, false)?)?;
        } else if self.from.content.is_some() && !self.replaces() {
            let path = &*Anchored::new(path, false)?;
            self.check_unchanged(path)?;
            fs::remove_file(path)?;
        }
        Ok(())
    }

    fn build(&self, path: &Path, store: &SnapshotStore) -> Fallible<()> {
        if self.to == Version::ABSENT || self.to.is_folder() && self.from.is_folder() {
            return Ok(());
        }
        let path = &*Anchored::new(path, true)?;
        if self.to.is_folder() {
            return Ok(DirBuilder::new().mode(self.to.mode & 0o777 | 0o700).create(path)?);
        }
        let (bytes, folder, mut drafts) =
            (store.bytes(self.to)?, path.parent().unwrap_or(path), tempfile::Builder::new());
        drafts.prefix(".pi-");
        let draft = if self.to.is_file() {
            let (mut file, draft) = drafts.tempfile_in(folder)?.into_parts();
            file.write_all(&bytes)?;
            if let Ok(replaced) = path.symlink_metadata() {
                _ = fchown(&file, Some(replaced.uid()), Some(replaced.gid()));
            }
            file.set_permissions(Permissions::from_mode(self.to.mode))?;
            file.sync_data()?;
            draft
        } else {
            drafts.make_in(folder, |draft| symlink(OsStr::from_bytes(&bytes), draft))?.into_temp_path()
        };
        if self.replaces() {
            self.check_unchanged(path)?;
            Ok(draft.persist(path).map_err(|failed| failed.error)?)
        } else {
            Ok(draft.persist_noclobber(path).map_err(|failed| failed.error)?)
        }
    }

    fn set_folder_mode(&self, path: &Path) -> Fallible<()> {
        if self.to.is_folder() {
            open_resolved(path)?.set_permissions(Permissions::from_mode(self.to.mode))?;
        }
        Ok(())
    }

    /// The time of change is no guide here, since replacing one hard link sets that of the others.
    fn check_unchanged(&self, path: &Path) -> Fallible<()> {
        let marks = |stat: Stat| (stat.identity, stat.written, stat.len);
        if marks(Stat::from(&path.symlink_metadata()?)) == marks(self.stat) {
            Ok(())
        } else {
            Err("it changed just now".into())
        }
    }
}
