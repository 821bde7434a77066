//! Ends this process when the one that `PI_PARENT_PID` names does.

use std::os::fd::OwnedFd;

use coding_agent::grant::Role;
use rustix::io::{Result, retry_on_intr};
use rustix::process::Pid;

use crate::signals;

/// A process that has gone already is not followed, since the variable may only have been inherited.
pub(crate) fn follow() {
    let pid = Role::parent().and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    if let Some(Ok(watched)) = pid.map(watch) {
        _ = std::thread::Builder::new().spawn(move || retry_on_intr(|| wait(&watched)).map(|()| signals::hang_up()));
    }
}

#[cfg(target_os = "linux")]
fn watch(pid: Pid) -> Result<OwnedFd> {
    rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())
}

#[cfg(target_os = "linux")]
fn wait(watched: &OwnedFd) -> Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    poll(&mut [PollFd::new(watched, PollFlags::IN)], None).map(drop)
}

#[cfg(not(target_os = "linux"))]
#[expect(unsafe_code, reason = "kevent has no safe form")]
fn watch(pid: Pid) -> Result<OwnedFd> {
    use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
    let exit = Event::new(EventFilter::Proc { pid, flags: ProcessEvents::EXIT }, EventFlags::ADD, std::ptr::null_mut());
    let queue = kqueue()?;
    // SAFETY: the event names no descriptor that could be closed.
    unsafe { kevent(&queue, &[exit], &mut [exit; 0], None) }.map(|_| queue)
}

#[cfg(not(target_os = "linux"))]
#[expect(unsafe_code, reason = "kevent has no safe form")]
fn wait(watched: &OwnedFd) -> Result<()> {
    let mut events = [std::mem::MaybeUninit::uninit()];
    // SAFETY: the queue holds no event that names a descriptor.
    unsafe { rustix::event::kqueue::kevent(watched, &[], &mut events, None) }.map(drop)
}
