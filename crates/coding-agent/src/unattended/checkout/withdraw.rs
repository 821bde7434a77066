//! Keeps work that was not accepted on a branch of its own, and clears it out of the next run's way.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::{Baseline, Checkout};
use crate::error::Error;

/// A run's files that differ from HEAD, and the commit that has them as they were left.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(in crate::unattended) struct Leftovers {
    commit: String,
    paths: Vec<String>,
}

impl Checkout {
    /// Points `branch` at HEAD, with a commit on top for what of `changed` is not committed. `None` if there is
    /// nothing to keep.
    pub(in crate::unattended) fn keep(
        &self,
        baseline: &Baseline,
        changed: &BTreeSet<String>,
        branch: &str,
    ) -> Result<Option<Leftovers>, Error> {
        let paths: Vec<_> =
            changed.iter().filter(|path| !baseline.is_theirs(path) && !path.ends_with('/')).cloned().collect();
        let (head, uncommitted) = (self.head()?, self.uncommitted()?);
        let loose: Vec<_> = paths.iter().filter(|path| uncommitted.contains(*path)).cloned().collect();
        let commit = match loose.is_empty() {
            true if self.new_commits(baseline)?.is_empty() => return Ok(None),
            true => head,
            false => self.run(&[
                "commit-tree",
                "-p",
                &head,
                "-m",
                "Keep what the run left uncommitted",
                &self.tree_with(&head, &loose)?,
            ])?,
        };
        self.run(&["update-ref", &format!("refs/heads/{branch}"), &commit])?;
        Ok(Some(Leftovers { commit, paths }))
    }

    /// Puts the branch back, and the index for the files that the run staged. The files stay to be looked at. It does
    /// nothing, and says so, if that would take someone else's commits off the branch.
    pub(in crate::unattended) fn roll_back(
        &self,
        baseline: &Baseline,
        changed: &BTreeSet<String>,
    ) -> Result<bool, Error> {
        let (branch, is_checked_out) =
            (baseline.branch.as_deref().unwrap_or("HEAD"), self.branch()? == baseline.branch);
        let tip = self.ask(&["rev-parse", "--quiet", "--verify", branch])?.unwrap_or_else(|| baseline.head.clone());
        if !self.commits_since(&baseline.head, &tip)?.1.is_empty() || !is_checked_out && baseline.branch.is_none() {
            return Ok(false);
        }
        self.run(&["update-ref", "--no-deref", "-m", "pi: withdraw a failed run", branch, &baseline.head])?;
        if is_checked_out {
            let differing =
                ["diff-index", "--cached", "--ita-invisible-in-index", "-z", "--name-only", &baseline.index, "--"];
            let mut staged = self.fields(&differing)?;
            staged.retain(|path| changed.contains(path) || baseline.is_theirs(path));
            self.with_paths(
                None,
                &["reset", "--quiet", &baseline.index, "--pathspec-from-file=-", "--pathspec-file-nul"],
                &staged,
            )?;
        }
        Ok(true)
    }

    /// Makes those files as HEAD has them, but for any that have been changed since they were kept.
    pub(in crate::unattended) fn sweep(&self, Leftovers { commit, paths }: &Leftovers) -> Result<(), Error> {
        let uncommitted = self.uncommitted()?;
        let mut paths: Vec<_> = paths.iter().filter(|path| uncommitted.contains(*path)).cloned().collect();
        // Without a branch that holds them, the files are the only copy.
        if paths.is_empty()
            || self.run(&["for-each-ref", "--contains", commit, "refs/heads"]).unwrap_or_default().is_empty()
        {
            return Ok(());
        }
        let now = self.tree_with(commit, &paths)?;
        let edited = BTreeSet::from_iter(self.fields(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            commit,
            &now,
        ])?);
        paths.retain(|path| !edited.contains(path));
        if paths.is_empty() {
            return Ok(());
        }
        // As a switch from the one tree to the other, which leaves all other changes where they are.
        let left = self.tree_with("HEAD", &paths)?;
        self.stage(None, &paths)?;
        self.run(&["read-tree", "-m", "-u", &left, "HEAD"]).map(drop)
    }

    /// The commit's tree, with these files as they are now.
    fn tree_with(&self, commit: &str, paths: &[String]) -> Result<String, Error> {
        let scratch = tempfile::tempdir().map_err(|error| Error::unwritable(&std::env::temp_dir(), error))?;
        let index = scratch.path().join("index");
        self.finish(self.on_index(Some(&index), &["read-tree", commit]), "read-tree", &[])?;
        self.stage(Some(&index), paths)?;
        self.finish(self.on_index(Some(&index), &["write-tree"]), "write-tree", &[])
    }

    fn stage(&self, index: Option<&Path>, paths: &[String]) -> Result<(), Error> {
        // Git refuses a file that has become a folder, or whose folder has become a link.
        let is_there = |path: &String| {
            let path = self.root.join(path);
            let is_behind_no_link =
                path.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
            is_behind_no_link && path.symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        let (there, gone): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(is_there);
        self.with_paths(index, &["update-index", "--force-remove", "-z", "--stdin"], &gone)?;
        self.with_paths(index, &["update-index", "--add", "--replace", "-z", "--stdin"], &there)
    }

    fn with_paths(&self, index: Option<&Path>, args: &[&str], paths: &[String]) -> Result<(), Error> {
        if paths.is_empty() { Ok(()) } else { self.finish(self.on_index(index, args), args[0], paths).map(drop) }
    }

    /// `None` stands for the checkout's own.
    fn on_index(&self, index: Option<&Path>, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        command
    }
}
