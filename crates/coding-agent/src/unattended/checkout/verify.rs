//! Whether the new commits may stay: where they come from, which files they touch, and what they hold.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use super::{Baseline, Checkout};
use crate::error::Error;
use crate::grant::Secrets;
use crate::listing::listed;
use crate::unattended::{manifest, metrics, persona};

/// With these a run could give the next one more than it had, or hide what it did.
pub(in crate::unattended) const PROTECTED: [&str; 4] = [manifest::PATH, persona::BLUEPRINTS, metrics::FOLDER, ".pi"];
const PIECE_BYTES: u64 = 1 << 20;

impl Checkout {
    /// The run's, oldest first.
    pub(in crate::unattended) fn new_commits(&self, baseline: &Baseline) -> Result<Vec<String>, Error> {
        Ok(self.commits_since(&baseline.head, "HEAD")?.0)
    }

    /// By any of the commits, since what a later one takes out is still in the history.
    pub(in crate::unattended) fn touched(&self, commits: &[String]) -> Result<BTreeSet<String>, Error> {
        let args = ["diff-tree", "-r", "-m", "--root", "-z", "--name-only", "--no-renames", "--no-commit-id"];
        let each = commits.iter().map(|commit| self.fields(&[&args[..], &[commit, "--"]].concat()));
        Ok(each.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }

    pub(in crate::unattended) fn verify(
        &self,
        baseline: &Baseline,
        commits: &[String],
        secrets: &Secrets,
    ) -> Result<(), Error> {
        let refused = |message: String, hint: &str| Err(Error::failed(message, hint));
        if self.branch()? != baseline.branch {
            return refused("the run ended on another branch".into(), "have it commit where it starts");
        } else if !self.has(&baseline.head) {
            return refused(format!("HEAD no longer descends from {}", baseline.head), "have it only add commits");
        }
        if self.commits_since(&baseline.head, "HEAD")?.1.iter().any(|commit| !baseline.others.contains(commit)) {
            return refused("someone else committed during the run".into(), "give runs a checkout of their own");
        }
        let touched = self.touched(commits)?;
        let among = |is_it: &dyn Fn(&str) -> bool| Vec::from_iter(touched.iter().filter(|path| is_it(path)).cloned());
        let theirs = among(&|path| baseline.is_theirs(path));
        if !theirs.is_empty() {
            let message = format!("its commits hold {}, which had uncommitted changes before the run", listed(&theirs));
            return refused(message, "commit or stash those, and run again");
        }
        let protected = among(&|path| PROTECTED.iter().any(|place| Path::new(&path.to_lowercase()).starts_with(place)));
        if !protected.is_empty() {
            return refused(
                format!("its commits change {}, which no run may", listed(&protected)),
                "make that change yourself",
            );
        }
        if !commits.is_empty() && self.holds_a_secret(&[&format!("{}..HEAD", baseline.head)], secrets)? {
            return refused(
                "its commits hold a credential".into(),
                "do not push the kept branch, and find out how it got there",
            );
        }
        Ok(())
    }

    /// Reads every new object whole: messages, names and contents, binary or not.
    pub(super) fn holds_a_secret(&self, range: &[&str], secrets: &Secrets) -> Result<bool, Error> {
        let search = || -> io::Result<bool> {
            let mut list = self.command(&[&["rev-list", "--objects", "--no-object-names"], range, &["--"]].concat());
            let mut list = list.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
            let mut show = self.command(&["cat-file", "--batch"]);
            show.stdin(list.stdout.take().expect("it is piped")).stdout(Stdio::piped()).stderr(Stdio::null());
            let mut show = show.spawn()?;
            let (mut objects, mut window, mut is_found) = (show.stdout.take().expect("it is piped"), Vec::new(), false);
            while (&mut objects).take(PIECE_BYTES).read_to_end(&mut window)? > 0 {
                is_found |= secrets.occur_in(&window);
                window.drain(..window.len().saturating_sub(secrets.longest()));
            }
            let is_whole = [list.wait()?, show.wait()?].iter().all(|status| status.success());
            if is_whole { Ok(is_found) } else { Err(io::Error::other("git could not read them")) }
        };
        search().map_err(|error| Error::failed(format!("cannot search the new commits: {error}"), "run `git fsck`"))
    }
}
