//! The sandbox on Linux: Landlock for files, seccomp for the network, and mounts, where they can be had, for the rest.

mod files;
mod filter;
mod mounts;
mod notification;
mod supervisor;

use std::fs;
use std::path::{Path, PathBuf};

use rustix::thread::{self, CapabilitySet, CapabilitySets};

use crate::grant::Access;
use crate::sandbox::confinement::{Confinement, Enforcement, Refusal};

pub(super) use filter::close_network;
pub(super) use supervisor::supervise;

/// What root needs for ordinary work on files of any owner. None of them gets past Landlock or a mount.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Confines this process, which must have one thread, and all that it starts.
pub(super) fn enter(confinement: &Confinement) -> Result<Enforcement, Refusal> {
    let places = &confinement.places;
    let mut enforcement = Enforcement { prevents_changes: confinement.mounts, ..Enforcement::default() };
    if confinement.mounts {
        mounts::enter(places).map_err(|error| Refusal::NoMounts(error.to_string()))?;
        enforcement.mechanisms.push("a mount namespace".into());
    } else {
        enforcement.exposed =
            places.with(Access::None).filter(|path| places.is_below_writable(path)).map(Into::into).collect();
        enforcement.gaps = vec![
            "Git hooks and `.pi` are put back after a command, not kept from changing during it.".into(),
            "Commands can read what `sandbox.deny` names inside a writable folder.".into(),
            "Commands can change the mode, times and other attributes of your files outside the workspace.".into(),
            "Commands can open your other terminals.".into(),
        ];
    }
    drop_capabilities().map_err(|error| Refusal::Unenforceable(format!("cannot drop capabilities: {error}")))?;
    files::restrict(places, &mut enforcement).map_err(|error| Refusal::Unenforceable(format!("Landlock: {error}")))?;
    Ok(enforcement)
}

/// Landlock then sets `no_new_privs`, so no program can get them back.
fn drop_capabilities() -> rustix::io::Result<()> {
    let kept = thread::capabilities(None)?.permitted & KEPT_CAPABILITIES;
    thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )
}

/// The largest pieces of `root` that hold none of `holes`. Links are left out, since each leads into some piece.
fn carve(root: &Path, holes: &[&Path]) -> Vec<PathBuf> {
    let holes: Vec<_> = holes.iter().copied().filter(|hole| hole.starts_with(root)).collect();
    if holes.is_empty() {
        return vec![root.into()];
    } else if holes.contains(&root) {
        return Vec::new();
    }
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let solid = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    solid.flat_map(|entry| carve(&entry.path(), &holes)).collect()
}
