//! A private view of the file system: read-only but for the writable places, with what is hidden in those covered up.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use rustix::fs::CWD;
use rustix::mount::{self, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::grant::{Access, Places};
use crate::sandbox::confinement::pinned_folders;
use crate::sandbox::linux::carve;

pub(super) fn enter(places: &Places) -> io::Result<()> {
    unshare_mounts()?;
    mount::mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?;
    // Copies of the writable places are taken while they still are.
    let mut writable = places.with(Access::Write).map(copy_of).collect::<io::Result<Vec<_>>>()?.into_iter();
    if places.access(Path::new("/")) != Access::Write {
        restrict(fs::File::open("/")?.as_fd(), MountAttrFlags::MOUNT_ATTR_RDONLY)?;
    }
    // A mount point cannot be renamed even once it is covered, and covered it is no border to a move or a link.
    pinned_folders(places).into_iter().try_for_each(|way| attach(copy_of(way)?, way))?;
    for (place, access) in places.iter() {
        if let Some(copy) = (access == Access::Write).then(|| writable.next()).flatten() {
            attach(copy, place)?;
        } else if places.is_below_writable(place) {
            let copy = copy_of(place)?;
            restrict(copy.as_fd(), MountAttrFlags::MOUNT_ATTR_RDONLY)?;
            attach(copy, place)?;
            if access == Access::None {
                let open: Vec<_> = places.iter().filter(|(path, _)| *path != place).map(|(path, _)| path).collect();
                carve(place, &open).iter().try_for_each(|piece| cover(piece))?;
            }
        }
    }
    // Terminals of its own keep a command from reading what the user types in theirs.
    _ = mount::mount("devpts", "/dev/pts", "devpts", MountFlags::empty(), c"newinstance,ptmxmode=666");
    Ok(())
}

#[expect(unsafe_code, reason = "unsharing some things, though not these, could break other threads")]
fn unshare_mounts() -> io::Result<()> {
    // SAFETY: neither flag unshares the table of open files.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    if unshare(UnshareFlags::NEWNS).is_ok() {
        return Ok(());
    }
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// A file becomes one that cannot be opened. An empty stand-in could be committed in its place.
fn cover(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(mount::mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=0")?);
    }
    let device = copy_of(Path::new("/dev/null"))?;
    restrict(device.as_fd(), MountAttrFlags::MOUNT_ATTR_RDONLY | MountAttrFlags::MOUNT_ATTR_NODEV)?;
    attach(device, path)
}

fn copy_of(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(CWD, path, flags | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?)
}

fn attach(copy: OwnedFd, path: &Path) -> io::Result<()> {
    Ok(mount::move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// Sets attributes on a mount and all below it.
#[expect(unsafe_code, reason = "rustix has no `mount_setattr`")]
fn restrict(tree: BorrowedFd, attributes: MountAttrFlags) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: attributes.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the path is a C string, and the size is that of the structure, which the kernel only reads.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
