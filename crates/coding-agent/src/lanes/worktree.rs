//! A lane's own files: making them, saving them, merging the target into them, and removing them.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::error::Error;
use crate::grant::{Anchored, open_resolved};
use crate::lanes::plumbing::{Plumbing, SIDES, shown, split};
use crate::lanes::record::{self, Record};
use crate::lanes::{Plan, Synced};

const SAVE_MESSAGE: &str = "Work in progress";
/// Git merges no file as text that is larger.
const MAX_MERGED_BYTES: u64 = 1 << 30;

/// A lane that is locked and whole.
pub(super) struct Worktree<'a> {
    pub plan: &'a Plan,
    pub record: Record,
    pub git: Plumbing,
    pub users: Plumbing,
}

impl<'a> Worktree<'a> {
    pub(super) fn open(plan: &'a Plan) -> Result<Self, Error> {
        let users = Plumbing::lock(plan)?;
        if let Some(record) = Record::load(plan)? {
            return Self::repair(plan, record, users);
        }
        let refused = |cause: &str, step: &str| Error::usage(format!("cannot make a worktree: {cause}"), step);
        let target = users.head()?.ok_or_else(|| refused("HEAD is detached", "switch to a branch first"))?;
        let base = users.resolve(&target)?.ok_or_else(|| refused("the branch has no commit yet", "commit first"))?;
        if users.resolve(&reference(plan))?.is_some() || plan.path.exists() {
            return Err(refused(&format!("{} exists already", plan.branch), "remove that branch and its worktree"));
        }
        let record = Record { target, pending: Some(base.clone()), base, ..Record::default() };
        record.save(plan)?;
        Self::repair(plan, record, users)
    }

    pub(super) fn resume(plan: &'a Plan) -> Result<Self, Error> {
        let users = Plumbing::lock(plan)?;
        let closed = || Error::usage(format!("the worktree {} is not open", plan.branch), "start the task again");
        Self::repair(plan, Record::load(plan)?.ok_or_else(closed)?, users)
    }

    /// Makes whichever parts are missing, and keeps the files that are there.
    fn repair(plan: &'a Plan, mut record: Record, users: Plumbing) -> Result<Self, Error> {
        let (git_dir, entry, failed) = (git_dir(plan), plan.path.join(".git"), unwritable(plan));
        clear_locks(plan);
        let is_linked = holds(&git_dir.join("gitdir"), &line("", &entry));
        if !plan.path.exists() && record.pending.is_none() {
            record.pending = Some(users.resolve(&reference(plan))?.unwrap_or_else(|| record.base.clone()));
            record.save(plan)?;
        }
        disk::create_private(&plan.path).map_err(&failed)?;
        if !is_linked {
            let _list = lock_list(plan)?;
            // Git wants an empty folder, which the lane's may not be.
            let scratch = plan.private.join(&plan.name);
            remove(&scratch).and_then(|()| remove(&git_dir)).map_err(&failed)?;
            let start = users.resolve(&reference(plan))?.unwrap_or_else(|| record.base.clone());
            users.run(&["update-ref", &reference(plan), &start])?;
            users.run(&["worktree", "add", "--no-checkout", "--force", &scratch.to_string_lossy(), &plan.branch])?;
            remove(&scratch).map_err(&failed)?;
        }
        let git = users.at(&git_dir, &plan.path)?;
        if !is_linked {
            git.run(&["read-tree", "HEAD"])?;
            replace(&git_dir.join("gitdir"), &line("", &entry)).map_err(&failed)?;
        }
        replace(&entry, &line("gitdir: ", &git_dir)).map_err(&failed)?;
        let mut worktree = Self { plan, record, git, users };
        worktree.write_pending().map(|()| worktree)
    }

    pub(super) fn sync(&mut self) -> Result<Synced, Error> {
        let (tip, mut tree) = (self.tip()?, self.snapshot()?);
        if let Some(landed) = self.landed(&tip)? {
            (self.record.base, self.record.landing) = (landed, None);
        }
        if tip != self.record.base {
            let (merged, conflicts) = self.merge(&tree, &tip)?;
            self.record.news.incoming.extend(shown(&self.git.changes(&tree, &merged)?));
            self.record.news.conflicts.extend(conflicts);
            (self.record.base, self.record.pending, tree) = (tip, Some(merged.clone()), merged);
            self.record.save(self.plan)?;
            self.write_pending()?;
        }
        let mut synced = self.record.news.clone();
        self.record.conflicts.extend(std::mem::take(&mut self.record.news).conflicts);
        self.record.conflicts.retain(|file| has_markers(&self.plan.path.join(file)));
        synced.conflicts.extend(self.record.conflicts.iter().cloned());
        for list in [&mut synced.incoming, &mut synced.conflicts, &mut self.record.conflicts] {
            list.sort();
            list.dedup();
        }
        self.save(&tree, SAVE_MESSAGE)?;
        self.record.save(self.plan).map(|()| synced)
    }

    pub(super) fn tip(&self) -> Result<String, Error> {
        let (target, branch) = (&self.record.target, &self.plan.branch);
        let gone =
            || Error::failed(format!("{target} is gone"), format!("make it again, or take the work from {branch}"));
        self.git.resolve(target)?.ok_or_else(gone)
    }

    /// The commit of a landing that went through, but was cut off before that was noted.
    pub(super) fn landed(&self, tip: &str) -> Result<Option<String>, Error> {
        let Some(commit) = &self.record.landing else { return Ok(None) };
        let is_in = self.git.resolve(&format!("{commit}^{{commit}}"))?.is_some()
            && self.git.ask(&["merge-base", "--is-ancestor", commit, tip])?.0;
        Ok(is_in.then(|| commit.clone()))
    }

    /// Points the lane's branch at `tree` on top of the base, and returns that commit.
    pub(super) fn save(&self, tree: &str, message: &str) -> Result<String, Error> {
        let base = &self.record.base;
        let commit = if self.is_base(tree)? { base.clone() } else { self.git.commit(tree, base, message)? };
        self.git.run(&["update-ref", &reference(self.plan), &commit]).map(|_| commit)
    }

    fn is_base(&self, tree: &str) -> Result<bool, Error> {
        Ok(self.git.resolve(&format!("{}^{{tree}}", self.record.base))?.is_some_and(|base| base == tree))
    }

    /// The files as a tree. `git add` would run git in any nested repository, under a configuration of the worker's.
    fn snapshot(&self) -> Result<String, Error> {
        let changed =
            |filter| self.git.paths(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty", filter]);
        self.git.for_paths(&["update-index", "--force-remove"], &changed("--diff-filter=D")?)?;
        let new = self.git.paths(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        if let Some(nested) = new.iter().find(|path| path.as_os_str().as_bytes().ends_with(b"/")) {
            let message = format!("{} in {} is a repository of its own", nested.display(), self.plan.branch);
            return Err(Error::failed(message, "remove its .git, or have git ignore it"));
        }
        self.git.for_paths(
            &["update-index", "--add", "--remove", "--replace"],
            &[changed("--diff-filter=d")?, new].concat(),
        )?;
        self.git.run(&["write-tree"])
    }

    /// Both sides are made children of the base, so that this also works after the user has rewritten their branch.
    fn merge(&self, tree: &str, tip: &str) -> Result<(String, Vec<String>), Error> {
        let side = |label: &str, tree: &str| {
            Ok::<_, Error>(format!("{label}{}", self.git.commit(tree, &self.record.base, label)?))
        };
        let (ours, theirs) = (side(SIDES[0], tree)?, side(SIDES[1], &format!("{tip}^{{tree}}"))?);
        let (_, output) =
            self.git.ask(&["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &ours, &theirs])?;
        let mut fields = shown(&split(&output)).into_iter();
        let failed = || Error::failed(format!("git could not merge into {}", self.plan.branch), "run `git fsck`");
        Ok((fields.next().ok_or_else(failed)?, fields.collect()))
    }

    fn write_pending(&mut self) -> Result<(), Error> {
        let Some(tree) = self.record.pending.take() else { return Ok(()) };
        self.git.run(&["read-tree", "--reset", "-u", &tree])?;
        // The root may work in a folder that git does not track.
        _ = Anchored::new(&self.plan.cwd.join("any"), true);
        self.record.save(self.plan)
    }
}

pub(super) fn release(plan: &Plan, discard: bool) -> Result<bool, Error> {
    let users = Plumbing::lock(plan)?;
    let Some(record) = Record::load(plan)? else { return Ok(true) };
    if !discard {
        let worktree = Worktree::repair(plan, record, users.clone())?;
        let tree = worktree.snapshot()?;
        // The target may have the same changes by now.
        let is_in = |tip: String| {
            let (merged, conflicts) = worktree.merge(&tree, &tip)?;
            Ok::<_, Error>(conflicts.is_empty() && worktree.git.changes(&tip, &merged)?.is_empty())
        };
        if !worktree.is_base(&tree)? && !worktree.tip().ok().map_or(Ok(false), is_in)? {
            return worktree.save(&tree, SAVE_MESSAGE).map(|_| false);
        }
    }
    // Moved first, or a kill would leave files missing that look deleted by the worker.
    let (trash, failed) = (plan.private.join(&plan.name), unwritable(plan));
    remove(&trash).map_err(&failed)?;
    if plan.path.exists() {
        fs::rename(&plan.path, &trash).map_err(&failed)?;
    }
    remove(&trash).map_err(&failed)?;
    lock_list(plan).and_then(|_list| remove(&git_dir(plan)).map_err(&failed))?;
    clear_locks(plan);
    users.run(&["update-ref", "-d", &reference(plan)])?;
    remove(&Record::path(plan)).map_err(&failed)?;
    Ok(true)
}

/// Git fails on meeting another worktree that is half made or half removed, and the sandbox's guard would put it back.
fn lock_list(plan: &Plan) -> Result<impl Sized, Error> {
    Ok((record::lock(&plan.landing_lock.with_extension("worktrees"))?, plan.home.watch()))
}

/// Under the lane's own lock, any of git's for it was left by a process that died.
fn clear_locks(plan: &Plan) {
    let own = ["index.lock", "HEAD.lock"].map(|name| git_dir(plan).join(name));
    let branch = plan.repository.common_dir.join(reference(plan) + ".lock");
    own.iter().chain([&branch]).for_each(|lock| _ = remove(lock));
}

fn has_markers(path: &Path) -> bool {
    let is_marker = |line: Vec<u8>| {
        [b'<', b'>'].iter().zip(SIDES).any(|(sign, label)| {
            let length = line.iter().take_while(|byte| *byte == sign).count();
            length > 0 && line[length..].trim_ascii_start().starts_with(label.as_bytes())
        })
    };
    let lines = |file: fs::File| BufReader::new(file.take(MAX_MERGED_BYTES)).split(b'\n').map_while(Result::ok);
    open_resolved(path).is_ok_and(|file| lines(file).any(is_marker))
}

fn reference(plan: &Plan) -> String {
    format!("refs/heads/{}", plan.branch)
}

fn git_dir(plan: &Plan) -> PathBuf {
    plan.repository.common_dir.join("worktrees").join(&plan.name)
}

fn line(prefix: &str, path: &Path) -> Vec<u8> {
    [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
}

fn holds(path: &Path, content: &[u8]) -> bool {
    let mut found = Vec::new();
    let read = open_resolved(path).and_then(|file| file.take(content.len() as u64 + 1).read_to_end(&mut found));
    read.is_ok() && found == content
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    if holds(path, content) {
        return Ok(());
    }
    remove(path)?;
    fs::File::create_new(&*Anchored::new(path, false)?)?.write_all(content)
}

/// Follows no link, since commands can write in the git directory.
fn remove(path: &Path) -> io::Result<()> {
    let removed = Anchored::new(path, false)
        .and_then(|at| if at.symlink_metadata()?.is_dir() { fs::remove_dir_all(&*at) } else { fs::remove_file(&*at) });
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn unwritable(plan: &Plan) -> impl Fn(io::Error) -> Error {
    |error| Error::unwritable(&plan.path, error)
}
