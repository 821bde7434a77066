//! What a launcher is asked to enforce on itself, and what it reports back.

use std::collections::BTreeSet;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::grant::{Access, Places};
use crate::process::descriptors;

const MAX_BLOCKED: usize = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Confinement {
    /// Only places that exist, and hidden ones outside the writable folders.
    pub places: Places,
    pub network: bool,
    /// Whether to try for a mount namespace. A failed try can leave the process unusable, so it gets no second one.
    pub mounts: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Refusal {
    NoMounts(String),
    Unenforceable(String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Enforcement {
    /// The kernel's means that are in use.
    pub mechanisms: Vec<String>,
    /// What is promised elsewhere but cannot be enforced here.
    pub gaps: Vec<String>,
    /// Hidden places that commands can read all the same.
    pub exposed: Vec<PathBuf>,
    /// Whether a protected path that exists cannot be changed at all, as opposed to being put back.
    pub(super) prevents_changes: bool,
}

/// The addresses that commands were kept from.
#[derive(Debug, Default)]
pub(super) struct Blocked(Mutex<BTreeSet<String>>);

impl Blocked {
    #[cfg(target_os = "linux")]
    pub(super) fn note(&self, what: String) {
        let mut blocked = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if blocked.len() < MAX_BLOCKED {
            blocked.insert(what);
        }
    }

    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner))
            .into_iter()
            .take(MAX_BLOCKED)
            .collect()
    }
}

/// The folders on the way to a hidden or protected place that a command could rename, which would take it from its rule.
pub(super) fn pinned_folders(places: &Places) -> BTreeSet<&Path> {
    let narrowed = places.iter().filter(|(_, access)| *access != Access::Write);
    narrowed.flat_map(|(place, _)| place.ancestors().skip(1)).filter(|way| places.is_below_writable(way)).collect()
}

/// Runs in the launcher. `None` asks for no confinement.
pub(super) fn enter(confinement: Option<Confinement>, socket: BorrowedFd) -> Result<Enforcement, Refusal> {
    let entered = confinement.as_ref().map_or_else(|| Ok(Enforcement::default()), restrict);
    #[cfg(target_os = "linux")]
    if entered.is_ok() && confinement.is_some_and(|confinement| !confinement.network) {
        return super::linux::close_network(socket).and(entered);
    }
    _ = descriptors::send(socket, &[]);
    entered
}

/// Confines this process, all but the closing of the network on Linux.
pub(super) fn restrict(confinement: &Confinement) -> Result<Enforcement, Refusal> {
    #[cfg(target_os = "linux")]
    return super::linux::enter(confinement);
    #[cfg(target_os = "macos")]
    return super::seatbelt::enter(confinement);
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    Err(Refusal::Unenforceable("this system has no sandbox".into()))
}
