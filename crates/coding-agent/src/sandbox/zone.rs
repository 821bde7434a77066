//! A launcher and its commands, which share one sandbox.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::api::Reach;
use crate::config::Folders;
use crate::grant::{Access, Grant, Layout, Places};
use crate::process::Processes;
use crate::process::launcher::{Launcher, Variables};
use crate::sandbox::caches;
use crate::sandbox::confinement::{Blocked, Confinement, Enforcement, Refusal};

/// Looking for new matches of `sandbox.deny` may walk the whole workspace, so it waits this many times its own cost.
const SEARCH_PAUSE_FACTOR: u32 = 50;

#[derive(Debug)]
pub(crate) enum Unavailable {
    /// This machine cannot confine a command.
    Unenforceable(String),
    Failed(io::Error),
}

pub(super) struct Zone {
    pub processes: Arc<Processes>,
    pub enforcement: Enforcement,
    pub blocked: Arc<Blocked>,
    places: Places,
    /// The kernel's rules name files, not paths. These tell when the two have come apart.
    identities: Vec<(PathBuf, Identity)>,
    denied: Vec<PathBuf>,
    next_search: Instant,
}

/// A file's inode, and for a folder whose entries are allowed one by one, when they last changed.
type Identity = Option<(u64, Option<(i64, i64)>)>;

impl Zone {
    pub(super) async fn open(grant: &Grant, reach: Reach) -> Result<Self, Unavailable> {
        let mut variables: Variables = grant.withheld_variables().into_iter().map(|name| (name, None)).collect();
        let Some(layout) = grant.layout().filter(|_| reach != Reach::Full) else {
            return Self::start(grant, None, &variables)
                .await?
                .map_err(|refusal| Unavailable::Unenforceable(format!("{refusal:?}")));
        };
        let network = reach == Reach::Network;
        for folder in [&layout.temporary, &layout.private, &layout.private.with_file_name("output")] {
            Folders::create_private(folder)?;
        }
        variables
            .extend(caches::redirect(layout, network).into_iter().map(|(name, path)| (name.into(), Some(path.into()))));

        let (identities, denied) = (identities(layout), grant.denied.existing());
        let mut places = layout.places.clone();
        denied.iter().for_each(|path| places.add(path, Access::None));
        places.retain(Path::exists);
        let mut confinement = Confinement { places, network, mounts: true };
        let mut no_mounts = None;
        loop {
            match Self::start(grant, Some(&confinement), &variables).await? {
                Ok(mut zone) => {
                    zone.enforcement
                        .gaps
                        .splice(..0, no_mounts.map(|reason| format!("There is no mount namespace: {reason}.")));
                    return Ok(Self { places: confinement.places, identities, denied, ..zone });
                }
                Err(Refusal::NoMounts(reason)) if confinement.mounts => {
                    (confinement.mounts, no_mounts) = (false, Some(reason))
                }
                Err(Refusal::NoMounts(reason) | Refusal::Unenforceable(reason)) => {
                    return Err(Unavailable::Unenforceable(reason));
                }
            }
        }
    }

    /// Commands in two zones cannot signal each other, so one with running jobs is kept for as long as it works.
    pub(super) fn needs_renewal(&mut self, grant: &Grant) -> bool {
        let is_outdated = || {
            self.identities
                .iter()
                .any(|(path, known)| identity(path, known.is_some_and(|(_, time)| time.is_some())) != *known)
        };
        !self.processes.launcher.is_alive()
            || !self.processes.is_busy() && (is_outdated() || self.has_new_denials(grant))
    }

    /// Whether a protected path is a read-only mount that no command can move aside.
    pub(super) fn holds_fast(&self, path: &Path) -> bool {
        let is_place = |path: &Path, access| self.places.with(access).any(|place| place == path);
        let is_still_there =
            || self.identities.iter().any(|(known, was)| known == path && identity(path, false) == *was);
        self.enforcement.prevents_changes
            && is_place(path, Access::Read)
            && path.parent().is_some_and(|parent| is_place(parent, Access::Write))
            && is_still_there()
    }

    fn has_new_denials(&mut self, grant: &Grant) -> bool {
        let started = Instant::now();
        if self.identities.is_empty() || started < self.next_search {
            return false;
        }
        let changed = grant.denied.existing() != self.denied;
        self.next_search = started + (started.elapsed() * SEARCH_PAUSE_FACTOR).min(Duration::from_secs(60));
        changed
    }

    async fn start(
        grant: &Grant,
        confinement: Option<&Confinement>,
        variables: &Variables,
    ) -> io::Result<Result<Self, Refusal>> {
        let (launcher, answer, listener) =
            Launcher::start::<Result<Enforcement, Refusal>>(&grant.folders.program, &confinement, variables).await?;
        let (processes, blocked) = (Arc::new(Processes::new(launcher)), Arc::<Blocked>::default());
        let enforcement = match answer {
            Ok(enforcement) => enforcement,
            Err(refusal) => {
                processes.close().await;
                return Ok(Err(refusal));
            }
        };
        #[cfg(target_os = "linux")]
        let enforcement = super::linux::supervise(listener, blocked.clone(), enforcement)?;
        #[cfg(not(target_os = "linux"))]
        drop(listener);
        let (places, identities, denied) = Default::default();
        Ok(Ok(Self { processes, enforcement, blocked, places, identities, denied, next_search: Instant::now() }))
    }
}

/// Each place, and each folder on the way to a hidden one.
fn identities(layout: &Layout) -> Vec<(PathBuf, Identity)> {
    let places = &layout.places;
    let existing = places.with(Access::None).filter(|path| path.exists());
    let mut listed: Vec<_> = existing
        .flat_map(|path| path.ancestors().skip(1))
        .filter(|folder| places.access(folder) == Access::Read)
        .collect();
    listed.sort();
    listed.dedup();
    let watched = places.iter().map(|(path, _)| (path, false)).chain(listed.into_iter().map(|folder| (folder, true)));
    watched.map(|(path, with_time)| (path.into(), identity(path, with_time))).collect()
}

fn identity(path: &Path, with_time: bool) -> Identity {
    path.symlink_metadata().ok().map(|file| (file.ino(), with_time.then(|| (file.mtime(), file.mtime_nsec()))))
}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unenforceable(reason) => reason.fmt(formatter),
            Self::Failed(error) => error.fmt(formatter),
        }
    }
}
