//! A system call that the filter has handed over, and the means to look at it and answer it.
#![expect(unsafe_code, reason = "seccomp's listener is driven by ioctls that rustix does not wrap")]

use std::fs::{self, File};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

pub(super) struct Notification {
    listener: Arc<OwnedFd>,
    id: u64,
    thread: u32,
    pub number: libc::c_long,
    pub args: [u64; 6],
}

pub(super) enum Disposition {
    /// The kernel carries out the call, reading its arguments anew.
    Proceed,
    Return(Result<i64>),
}

impl Notification {
    pub(super) fn receive(listener: &Arc<OwnedFd>) -> Result<Self> {
        // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
        let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`.
        unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw) }?;
        Ok(Self {
            listener: listener.clone(),
            id: raw.id,
            thread: raw.pid,
            number: raw.data.nr.into(),
            args: raw.data.args,
        })
    }

    /// Copies from the caller's memory.
    pub(super) fn read(&self, address: u64, length: usize) -> Result<Vec<u8>> {
        let memory = File::open(self.path("mem")).map_err(|_| Errno::ACCESS)?;
        let mut bytes = vec![0; length];
        memory.read_exact_at(&mut bytes, address).map_err(|_| Errno::FAULT)?;
        self.is_pending().map(|()| bytes)
    }

    /// A path as the caller means it.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/proc/self").map_or_else(|_| self.path("cwd").join(path), |own| self.path("").join(own))
    }

    /// The caller's own open file. Containers often forbid this.
    pub(super) fn borrow(&self, descriptor: u64) -> Result<OwnedFd> {
        let status = fs::read_to_string(self.path("status")).map_err(|_| Errno::SRCH)?;
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok());
        let process = pidfd_open(process.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        let file = pidfd_getfd(process, descriptor as i32, PidfdGetfdFlags::empty())?;
        self.is_pending().map(|()| file)
    }

    /// Gives the caller a copy of `file`, and returns its number there.
    pub(super) fn give(&self, file: BorrowedFd, close_on_exec: bool) -> Result<i64> {
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let mut request =
            libc::seccomp_notif_addfd { id: self.id, flags: 0, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    pub(super) fn answer(self, disposition: Disposition) {
        let (val, error, flags) = match disposition {
            Disposition::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Disposition::Return(Ok(value)) => (value, 0, 0),
            Disposition::Return(Err(error)) => (0, -error.raw_os_error(), 0),
        };
        let mut response = libc::seccomp_notif_resp { id: self.id, val, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails only if the caller has stopped waiting.
        _ = unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// If the caller has died, its number may have passed to another process, and what was read is not its own.
    fn is_pending(&self) -> Result<()> {
        // SAFETY: this request reads an id.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.id }) }.map(drop)
    }

    fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.thread).into()
    }
}

/// # Safety
///
/// `T` must be the type that `request` takes.
unsafe fn control<T>(listener: &OwnedFd, request: libc::Ioctl, argument: &mut T) -> Result<i64> {
    // SAFETY: by the caller's promise.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument)) })
}

/// Connects to an address in the kernel's own form, of whichever family.
pub(super) fn connect(socket: BorrowedFd, address: &[u8]) -> Result<i64> {
    // SAFETY: the kernel copies `len` bytes, whatever their alignment.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) })
}

/// Ties a socket to the loopback device. Setting the option again takes `CAP_NET_RAW`.
pub(super) fn bind_to_loopback(socket: BorrowedFd) -> Result<i64> {
    // SAFETY: the length is that of the name.
    checked(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE, c"lo".as_ptr().cast(), 2)
    })
}

fn checked(result: libc::c_int) -> Result<i64> {
    match result {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value.into()),
    }
}
