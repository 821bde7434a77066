//! A launcher and its commands, which share one sandbox.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use crate::api::Reach;
use crate::disk;
use crate::grant::{Access, Grant, Places, lanes_folder, real_path};
use crate::process::Processes;
use crate::process::launcher::{Launcher, Variables};
use crate::sandbox::caches;
use crate::sandbox::confinement::{Blocked, Confinement, Enforcement, Refusal};

/// Looking for new matches of `sandbox.deny` may walk the whole workspace, so it waits this many times its own cost.
const SEARCH_PAUSE_FACTOR: u32 = 50;
/// These would look for the network, and have ordinary work reported as blocked.
const UPDATE_CHECKS_OFF: [(&str, &str); 2] =
    [("npm_config_update_notifier", "false"), ("PIP_DISABLE_PIP_VERSION_CHECK", "1")];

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
        for folder in [
            &layout.temporary,
            &layout.private,
            &layout.private.with_file_name("output"),
            &lanes_folder(&grant.folders),
        ] {
            disk::create_private(folder)?;
        }
        variables
            .extend(caches::redirect(layout, network).into_iter().map(|(name, path)| (name.into(), Some(path.into()))));
        variables.extend(UPDATE_CHECKS_OFF.map(|(name, value)| (name.into(), Some(value.into()))));

        let denied = grant.denied.existing();
        let mut places = layout.places.clone();
        denied.iter().for_each(|path| places.add(path, Access::None));
        let identities = identities(&places);
        places.retain(|path, access| {
            // Landlock can leave out a store that is yet to be made. A place that has become a link is no longer itself.
            let is_left_out = access == Access::None && !layout.places.is_below_writable(path);
            is_left_out || path.exists() && real_path(path).is_ok_and(|real| real == path)
        });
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

    /// What it has entered, with the network open.
    pub(super) fn rules(&self) -> Confinement {
        Confinement { places: self.places.clone(), network: true, mounts: self.enforcement.prevents_changes }
    }

    /// Whether a protected path is a read-only mount that no command can move aside.
    pub(super) fn holds_fast(&self, path: &Path) -> bool {
        let is_still_there =
            || self.identities.iter().any(|(known, was)| known == path && identity(path, false) == *was);
        let is_hidden = self.places.access(path) == Access::None;
        self.enforcement.prevents_changes && (is_hidden || self.places.is(path, Access::Read) && is_still_there())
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

/// The fewest paths that show whether the rules still fit. Each costs a system call for every command.
fn identities(places: &Places) -> Vec<(PathBuf, Identity)> {
    let is_left_out = |path: &Path, access| access == Access::None && !places.is_below_writable(path);
    let left_out = places.iter().filter(|(path, access)| is_left_out(path, *access));
    let ways: BTreeSet<_> = left_out.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    let listed: Vec<_> = ways.into_iter().filter(|way| places.access(way) == Access::Read && way.is_dir()).collect();
    // A listed folder's time speaks for its entries, and the watch for a protected path that is absent.
    let single = places.iter().filter(|(path, access)| {
        !is_left_out(path, *access)
            && path.parent().is_some_and(|parent| !listed.contains(&parent))
            && (*access != Access::Read || path.exists())
    });
    let watched = single.map(|(path, _)| (path, false)).chain(listed.iter().map(|folder| (*folder, true)));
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
