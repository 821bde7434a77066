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
    /// Folders end in `/`.
    ignored: BTreeSet<String>,
    /// Commits that someone else made between a kill and the rerun.
    pub(super) others: BTreeSet<String>,
    /// The remote that it would push to, and a digest of its address.
    pub(super) remote: Option<(String, String)>,
}

impl Baseline {
    pub(super) fn is_theirs(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        folders.chain([path]).any(|part| self.theirs.contains(part) || self.ignored.contains(part))
    }
}

impl Checkout {
    pub(in crate::unattended) fn baseline(&self, will_push: bool) -> Result<Baseline, Error> {
        if let Some(operation) = git::operation_under_way(&self.git_dir) {
            let message = format!("a {operation} is under way in {}", self.root.display());
            return Err(Error::failed(message, "finish or abort it, and run again"));
        }
        let ((theirs, ignored), branch) = (self.status()?, self.branch()?);
        Ok(Baseline {
            head: self.head()?,
            index: self.run(&["write-tree"])?,
            remote: will_push.then(|| self.remote_of(branch.as_deref())).transpose()?,
            others: BTreeSet::new(),
            branch,
            theirs,
            ignored,
        })
    }

    /// After a kill: all that has changed since, but for the run's own files and commits, is someone else's.
    pub(in crate::unattended) fn catch_up(&self, baseline: &mut Baseline, own: &[String]) -> Result<(), Error> {
        let now = self.baseline(false)?;
        if now.branch != baseline.branch || !self.has(&baseline.head) {
            let message = "the run was interrupted, and the checkout has moved to another branch or history since";
            return Err(Error::failed(
                message,
                format!("look for commits by {} that were never verified", self.identity),
            ));
        }
        let own: BTreeSet<_> = own.iter().collect();
        baseline.theirs.extend(now.theirs.into_iter().filter(|path| !own.contains(path)));
        baseline.ignored.extend(now.ignored.into_iter().filter(|path| !own.contains(path)));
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

    /// Those under the run's identity, and the rest.
    pub(super) fn commits_since(&self, base: &str, tip: &str) -> Result<(Vec<String>, Vec<String>), Error> {
        let listed =
            self.run(&["rev-list", "--no-commit-header", "--format=%H %ce", &format!("{base}..{tip}"), "--"])?;
        let (mut ours, mut others) = (Vec::new(), Vec::new());
        for (id, email) in listed.lines().filter_map(|line| line.split_once(' ')) {
            if email == self.email() { &mut ours } else { &mut others }.push(id.into());
        }
        Ok((ours, others))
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
