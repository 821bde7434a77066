//! How the repository stood before the run, so that the run's work can be told from everyone else's.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Checkout;
use crate::error::Error;
use crate::git;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::unattended) struct Baseline {
    pub(super) branch: Option<String>,
    pub(super) head: String,
    /// The tree of what was staged.
    pub(super) index: String,
    /// The files with changes that were not committed, and are not the run's.
    pub theirs: BTreeSet<String>,
    /// What is there, but whose changes git would not show: ignored or skipped files, and submodules. Folders end in `/`.
    pub unseen: BTreeSet<String>,
    /// Commits that someone else made between a kill and the rerun.
    pub(super) others: BTreeSet<String>,
    /// The remote that it would push to, and a digest of its address.
    pub(super) remote: Option<(String, String)>,
}

impl Baseline {
    pub(super) fn is_theirs(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        folders.chain([path]).any(|part| self.theirs.contains(part) || self.unseen.contains(part))
    }
}

impl Checkout {
    pub(in crate::unattended) fn baseline(&self, will_push: bool) -> Result<Baseline, Error> {
        if let Some(operation) = git::operation_under_way(&self.git_dir) {
            let message = format!("a {operation} is under way in {}", self.root.display());
            return Err(Error::failed(message, "finish or abort it, and run again"));
        }
        let ((theirs, mut unseen), branch) = (self.status()?, self.branch()?);
        for entry in self.fields(&["ls-files", "-v", "--stage", "-z"])? {
            let Some((marks, path)) = entry.split_once('\t') else { continue };
            let is_skipped = !marks.starts_with('H') && self.root.join(path).exists();
            unseen.extend(
                is_skipped.then(|| path.into()).or_else(|| marks.contains(" 160000 ").then(|| format!("{path}/"))),
            );
        }
        Ok(Baseline {
            head: self.head()?,
            index: self.run(&["write-tree"])?,
            remote: will_push.then(|| self.remote_of(branch.as_deref())).transpose()?,
            others: BTreeSet::new(),
            branch,
            theirs,
            unseen,
        })
    }

    /// Whether the checkout has left the branch or the history that the run began on.
    pub(in crate::unattended) fn has_moved(&self, baseline: &Baseline) -> Result<bool, Error> {
        Ok(self.branch()? != baseline.branch || !self.has(&baseline.head))
    }

    /// After a kill: all that has changed since, but for the run's own files and commits, is someone else's.
    pub(in crate::unattended) fn catch_up(&self, baseline: &mut Baseline, own: &BTreeSet<String>) -> Result<(), Error> {
        let now = self.baseline(false)?;
        baseline.theirs.extend(now.theirs.into_iter().filter(|path| !own.contains(path)));
        baseline.unseen.extend(now.unseen.into_iter().filter(|path| !own.contains(path)));
        baseline.index = now.index;
        let (ours, others) = self.commits_since(&baseline.head, "HEAD")?;
        if ours.is_empty() {
            baseline.head = now.head;
        } else {
            baseline.others = others.into_iter().collect();
        }
        Ok(())
    }

    /// The files that differ from HEAD or are not tracked.
    pub(in crate::unattended) fn uncommitted(&self) -> Result<BTreeSet<String>, Error> {
        self.status().map(|(changed, _)| changed)
    }

    /// The tracked files that differ from HEAD.
    pub(in crate::unattended) fn modified(&self) -> Result<BTreeSet<String>, Error> {
        let changes = [
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-renames",
            "--ignore-submodules",
            "--name-only",
            "-z",
            "HEAD",
            "--",
        ];
        self.fields(&changes).map(BTreeSet::from_iter)
    }

    /// Those under the run's identity, and the rest, oldest first.
    pub(super) fn commits_since(&self, base: &str, tip: &str) -> Result<(Vec<String>, Vec<String>), Error> {
        let (ours, others): (Vec<_>, _) =
            self.committers(&[&format!("{base}..{tip}")])?.into_iter().partition(|(_, email)| *email == self.email());
        let ids = |commits: Vec<(String, String)>| commits.into_iter().map(|(id, _)| id).collect();
        Ok((ids(ours), ids(others)))
    }

    /// Each commit of a range, and its committer's address.
    pub(super) fn committers(&self, range: &[&str]) -> Result<Vec<(String, String)>, Error> {
        let listed = self.run(
            &[&["rev-list", "--reverse", "--topo-order", "--no-commit-header", "--format=%H %ce"], range, &["--"]]
                .concat(),
        )?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, email)| (id.into(), email.into()))
            .collect())
    }

    fn status(&self) -> Result<(BTreeSet<String>, BTreeSet<String>), Error> {
        let all = ["--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"];
        let lines = self.fields(&[&["status", "--porcelain", "-z", "--no-renames"], &all[..]].concat())?;
        let of = |is_ignored| {
            lines.iter().filter(move |line| line.starts_with('!') == is_ignored).map(|line| line[3..].into())
        };
        Ok((of(false).collect(), of(true).collect()))
    }
}
