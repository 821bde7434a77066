//! Moves the user's checkout forward to a lane's commit, unless that would touch anything of theirs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::lanes::plumbing::shown;
use crate::lanes::worktree::Worktree;
use crate::lanes::{Landing, Plan};
use crate::listing::listed;
use crate::{git, snapshots};

/// A commit that is ready to land.
pub(super) struct Proposal {
    parent: String,
    commit: String,
    files: Vec<PathBuf>,
}

impl Proposal {
    /// The inner error is a landing that is settled without the gate.
    pub(super) fn prepare(plan: &Plan, message: &str) -> Result<Result<Self, Landing>, Error> {
        let mut lane = Worktree::resume(plan)?;
        let earlier = lane.landed(&lane.tip()?)?;
        let conflicts = lane.sync()?.conflicts;
        if !conflicts.is_empty() {
            return Ok(Err(Landing::Conflicts(conflicts)));
        }
        let (parent, commit) = (lane.record.base.clone(), lane.save(&lane.git.run(&["write-tree"])?, message)?);
        if commit == parent {
            let files = earlier.as_ref().map(|commit| lane.git.changes(&format!("{commit}^"), commit)).transpose()?;
            return Ok(Err(Landing::Landed { commit: earlier, files: shown(&files.unwrap_or_default()) }));
        }
        let proposal = Self { files: lane.git.changes(&parent, &commit)?, parent, commit };
        Ok(proposal.obstacle(&lane)?.map_or(Ok(proposal), |reason| Err(Landing::Held(reason))))
    }

    pub(super) fn land(self, plan: &Plan) -> Result<Landing, Error> {
        let mut lane = Worktree::resume(plan)?;
        if lane.tip()? != self.parent {
            return Ok(Landing::Stale);
        } else if let Some(reason) = self.obstacle(&lane)? {
            return Ok(Landing::Held(reason));
        }
        let earlier = lane.record.landing.replace(self.commit.clone());
        lane.record.save(plan)?;
        // Git has the last word on what it would overwrite, and changes nothing if it refuses.
        let check_out = || lane.users.run(&["read-tree", "-m", "-u", &self.parent, &self.commit]);
        let files: Vec<_> = self.files.iter().map(|file| lane.users.work_tree.join(file)).collect();
        if let Err(refusal) = snapshots::exempt(&plan.state, &files, check_out) {
            lane.record.landing = earlier;
            lane.record.save(plan)?;
            return Ok(Landing::Held(format!("{refusal}\nPut that right, then land again.")));
        }
        let note = format!("pi: land {}", plan.branch);
        lane.users.run(&["update-ref", "-m", &note, &lane.record.target, &self.commit, &self.parent])?;
        (lane.record.base, lane.record.landing) = (self.commit.clone(), None);
        lane.record.save(plan)?;
        Ok(Landing::Landed { commit: Some(self.commit), files: shown(&self.files) })
    }

    /// Why it must wait for the user, and what they can do.
    fn obstacle(&self, lane: &Worktree) -> Result<Option<String>, Error> {
        let (users, branch) = (&lane.users, &lane.plan.branch);
        if let Some(operation) = git::operation_under_way(&users.git_dir) {
            return Ok(Some(format!(
                "A {operation} is under way in your checkout. Finish or abort it, then land again."
            )));
        }
        if users.head()?.as_ref() != Some(&lane.record.target) {
            let target = lane.record.target.trim_start_matches("refs/heads/");
            return Ok(Some(format!("Your checkout is not on {target}. Switch back to it, then land again.")));
        }
        let is_protected = |file: &&PathBuf| {
            let path = users.work_tree.join(file);
            lane.plan.home.layout.protected.iter().any(|place| path.starts_with(place) || place.starts_with(&path))
        };
        let protected: Vec<_> = self.files.iter().filter(is_protected).cloned().collect();
        if !protected.is_empty() {
            let files = listed(&shown(&protected));
            return Ok(Some(format!(
                "It changes {files}, which would run outside the sandbox. Review {branch} and merge it yourself."
            )));
        }
        let filtered = self.filtered(lane)?;
        if !filtered.is_empty() {
            let (files, path) = (listed(&shown(&filtered)), lane.plan.path.display());
            return Ok(Some(format!(
                "A git filter applies to {files}, and pi runs none. Copy the changes from {path} yourself."
            )));
        }
        let overlap = self.overlap(lane)?;
        Ok((!overlap.is_empty()).then(|| {
            let files = listed(&shown(&overlap));
            format!("It would overwrite your uncommitted work in {files}. Commit, stash or move that, then land again.")
        }))
    }

    /// Without its filter, a file would be committed in the clear, or whole in place of a pointer.
    fn filtered(&self, lane: &Worktree) -> Result<Vec<PathBuf>, Error> {
        let mut filtered = BTreeSet::new();
        for git in [&lane.users, &lane.git].into_iter().filter(|git| !git.filters.is_empty()) {
            let fields = git.for_paths(&["check-attr", "filter"], &self.files)?;
            let is_configured = |entry: &&[PathBuf]| git.filters.iter().any(|name| entry[2] == Path::new(name));
            filtered.extend(fields.chunks_exact(3).filter(is_configured).map(|entry| entry[0].clone()));
        }
        Ok(filtered.into_iter().collect())
    }

    /// The files to be changed where the user has something that is not committed, ignored files included.
    fn overlap(&self, lane: &Worktree) -> Result<Vec<PathBuf>, Error> {
        let (users, root) = (&lane.users, &lane.users.work_tree);
        // If the index is locked, `read-tree` says so later.
        _ = users.run(&["update-index", "-q", "--ignore-submodules", "--refresh"]);
        let differing = |commit: &str, side: &[&str]| {
            users.paths(&[&["diff-index", "-z", "--name-only", "--ignore-submodules"], side, &[commit, "--"]].concat())
        };
        let staged: BTreeSet<_> = differing(&self.parent, &["--cached"])?.into_iter().collect();
        let dirty: BTreeSet<_> = differing(&self.parent, &[])?.into_iter().chain(staged.iter().cloned()).collect();
        let added =
            ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", &self.parent, &self.commit];
        let added: BTreeSet<_> = users.paths(&added)?.into_iter().collect();
        let known: BTreeSet<_> =
            self.files.iter().filter(|file| !added.contains(*file)).map(|file| root.join(file)).collect();
        let is_untracked =
            |path: &Path| !known.contains(path) && path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        let is_in_the_way = |file: &PathBuf| {
            let path = root.join(file);
            let below = || ignore::WalkBuilder::new(&path).standard_filters(false).build().flatten();
            path.ancestors().take_while(|way| way != root).any(is_untracked)
                || below().any(|entry| is_untracked(entry.path()))
        };
        let overlaps = |file: &&PathBuf| dirty.contains(*file) || added.contains(*file) && is_in_the_way(file);
        let overlap: Vec<_> = self.files.iter().filter(overlaps).cloned().collect();
        if lane.record.landing.is_none() {
            return Ok(overlap);
        }

        // A landing that was cut off has written some of them, and those are not the user's.
        let unlike: BTreeSet<_> = differing(&self.commit, &["--cached"])?.into_iter().collect();
        let is_written = |file: &PathBuf| {
            !(staged.contains(file) && unlike.contains(file)) && is_same(&root.join(file), &lane.plan.path.join(file))
        };
        let (written, overlap): (Vec<_>, Vec<_>) = overlap.into_iter().partition(is_written);
        users.for_paths(&["update-index", "--add", "--remove", "--replace"], &written).map(|_| overlap)
    }
}

/// Whether two paths hold the same bytes, the same link, or no file.
fn is_same(one: &Path, other: &Path) -> bool {
    let content = |path: &Path| match path.symlink_metadata() {
        Ok(found) if found.is_symlink() => {
            path.read_link().ok().map(|to| Some(to.into_os_string().into_encoded_bytes()))
        }
        Ok(found) if found.is_file() => std::fs::read(path).ok().map(Some),
        _ => Some(None),
    };
    content(one).is_some_and(|one| Some(one) == content(other))
}
