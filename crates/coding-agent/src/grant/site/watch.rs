//! The one watch over a site, whichever sessions' commands run there. With a watch each, one session would take
//! another's tampering for its baseline, or put back what the user let another change.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::grant::site::baseline::{Baseline, Reverted};
use crate::grant::{Layout, Site};

/// How long a file tool may take to make a change that was approved.
const WRITE_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Watch {
    baseline: Baseline,
    /// Whether confined processes may have run since the baseline, and no unconfined one has begun.
    is_on: bool,
    /// Each confined command that may still run holds a clone.
    present: Arc<()>,
    excuses: usize,
    /// What file tools have been allowed to write, when, and how it looked then. It is not put back.
    approved: BTreeMap<PathBuf, (Instant, Option<(i64, i64)>)>,
}

/// While one is held, an unconfined command is being waited for, and what changes at these sites stays.
pub(crate) struct Excuse(Vec<Arc<Site>>);

impl Watch {
    pub(crate) fn approve(&mut self, path: &Path) {
        self.approved.insert(path.into(), (Instant::now(), changed(path)));
    }

    /// Another session's command may start between an approval and its write, so one that is still to be used stays.
    pub(crate) fn forget_approvals(&mut self) {
        self.approved.retain(|path, (when, was)| when.elapsed() < WRITE_TIME && changed(path) == *was);
    }

    /// A watch that is under way keeps its baseline. A new one would take in whatever a job has just written.
    pub(crate) fn begin(&mut self, layout: &Layout, is_exempt: impl Fn(&Path) -> bool) -> Arc<()> {
        if self.is_on {
            self.baseline.widen(layout, is_exempt);
        } else if self.excuses == 0 {
            let is_alone = !self.is_occupied();
            self.baseline.record(layout, |path| is_alone && is_exempt(path));
            self.is_on = true;
        }
        self.present.clone()
    }

    /// For an unconfined command: what it changes, it was allowed to.
    pub(crate) fn suspend(&mut self) {
        self.is_on = false;
    }

    pub(crate) fn put_back(&mut self, site: &Site) -> Vec<Reverted> {
        let approved: Vec<_> = self.approved.keys().map(PathBuf::as_path).collect();
        if self.is_on { self.baseline.put_back(&site.layout, &approved) } else { Vec::new() }
    }

    /// After a command has ended: goes on for those that still run, or ends.
    pub(crate) fn settle(&mut self, site: &Site) -> Vec<Reverted> {
        // Counted first, so that nothing can write between the last look and the end of the watch.
        let others_run = self.is_occupied();
        let reverted = self.put_back(site);
        if !others_run {
            self.suspend();
        } else if !self.is_on {
            self.begin(&site.layout, |_| false);
        }
        reverted
    }

    fn is_occupied(&self) -> bool {
        Arc::strong_count(&self.present) > 1
    }
}

impl Excuse {
    pub(crate) fn new(sites: Vec<Arc<Site>>) -> Self {
        for site in &sites {
            let mut watch = site.watch();
            watch.excuses += 1;
            watch.suspend();
        }
        Self(sites)
    }
}

impl Drop for Excuse {
    fn drop(&mut self) {
        for site in &self.0 {
            let mut watch = site.watch();
            watch.excuses -= 1;
            watch.settle(site);
        }
    }
}

fn changed(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|file| (file.ctime(), file.ctime_nsec()))
}
