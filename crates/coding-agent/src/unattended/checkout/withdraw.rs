//! Keeps work that was not accepted on a branch of its own, and clears it out of the next run's way.

use std::collections::BTreeSet;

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
        changed: &[String],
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

    /// Puts the branch and the index back, and leaves the files to be looked at. It does nothing, and says so, if that
    /// would take someone else's commits off the branch.
    pub(in crate::unattended) fn roll_back(&self, baseline: &Baseline) -> Result<bool, Error> {
        let branch = baseline.branch.as_deref().unwrap_or("HEAD");
        let tip = self.ask(&["rev-parse", "--quiet", "--verify", branch])?.unwrap_or_else(|| baseline.head.clone());
        for tip in [tip, self.head()?] {
            if !self.commits_since(&baseline.head, &tip)?.1.is_empty() {
                return Ok(false);
            }
        }
        self.run(&["update-ref", "--no-deref", "-m", "pi: withdraw a failed run", branch, &baseline.head])?;
        baseline.branch.iter().try_for_each(|branch| self.run(&["symbolic-ref", "HEAD", branch]).map(drop))?;
        if self.run(&["write-tree"]).ok().as_ref() != Some(&baseline.index) {
            self.run(&["reset", "--quiet", &baseline.index, "--", "."])?;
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
        // Git restores only what the index or HEAD knows.
        self.with_paths(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &paths)?;
        let uncommitted = self.uncommitted()?;
        paths.retain(|path| uncommitted.contains(path));
        let restore =
            ["restore", "--source=HEAD", "--staged", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.with_paths(&restore, &paths)
    }

    fn with_paths(&self, args: &[&str], paths: &[String]) -> Result<(), Error> {
        if paths.is_empty() { Ok(()) } else { self.finish(self.command(args), args[0], paths).map(drop) }
    }

    /// The commit's tree, with these files as they are now.
    fn tree_with(&self, commit: &str, paths: &[String]) -> Result<String, Error> {
        let scratch = tempfile::tempdir().map_err(|error| Error::unwritable(&std::env::temp_dir(), error))?;
        let run = |args: &[&str], paths| {
            let mut command = self.command(args);
            command.env("GIT_INDEX_FILE", scratch.path().join("index"));
            self.finish(command, args[0], paths)
        };
        run(&["read-tree", commit], &[])?;
        run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths)?;
        run(&["write-tree"], &[])
    }
}
