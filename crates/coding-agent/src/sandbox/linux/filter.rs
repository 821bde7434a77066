//! The seccomp filter that hands each system call that names an address to pi. Filter libraries for Rust do not
//! offer that action, and the program is short.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::mpsc;

use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

use crate::process::descriptors;
use crate::sandbox::confinement::Refusal;

/// Both are little-endian, and have no multiplexed `socketcall`.
const ARCHITECTURE: Option<u32> = cfg_select! {
    target_arch = "x86_64" => Some(0xC000_003E),
    target_arch = "aarch64" => Some(0xC000_00B7),
    _ => None,
};
/// Numbers from here on are the x32 variants of system calls.
const FIRST_X32_CALL: u32 = 0x4000_0000;

// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const fn argument(index: u32) -> u32 {
    16 + 8 * index
}

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK: u32 = libc::SECCOMP_RET_USER_NOTIF;
const MISSING: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;

/// Installs the filter on this thread, and sends pi the descriptor on which to listen.
pub(in crate::sandbox) fn close_network(socket: BorrowedFd) -> Result<(), Refusal> {
    std::thread::scope(|scope| {
        // Sending is itself filtered, and nobody listens yet, so a thread from before the filter does it.
        let (hand_over, listener) = mpsc::channel::<OwnedFd>();
        scope.spawn(move || descriptors::send(socket, listener.recv().ok().as_ref().map(AsFd::as_fd).as_slice()));
        install()
            .map(|listener| _ = hand_over.send(listener))
            .map_err(|error| Refusal::Unenforceable(format!("seccomp: {error}")))
    })
}

fn program(architecture: u32) -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let answer = |action| step(BPF_RET | BPF_K, action, 0, 0);
    let when = |test: u32, value: u32, then: &[sock_filter]| {
        [&[step(BPF_JMP | test | BPF_K, value, 0, then.len() as u8)], then].concat()
    };
    let unless = |value: u32, action| [step(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), answer(action)];
    let on_call = |number: libc::c_long, then: &[sock_filter]| when(BPF_JEQ, number as u32, then);

    let mut program = vec![load(ARCH)];
    program.extend(unless(architecture, MISSING));
    program.push(load(NUMBER));
    program.extend(when(BPF_JGE, FIRST_X32_CALL, &[answer(MISSING)]));
    // A ring would do its networking without system calls. Programs fall back when it is missing.
    program.extend(on_call(libc::SYS_io_uring_setup, &[answer(MISSING)]));
    for number in [libc::SYS_connect, libc::SYS_bind, libc::SYS_sendmsg, libc::SYS_sendmmsg] {
        program.extend(on_call(number, &[answer(ASK)]));
    }
    let local_families = [libc::AF_UNIX, libc::AF_NETLINK].map(|family| when(BPF_JEQ, family as u32, &[answer(ALLOW)]));
    program.extend(on_call(
        libc::SYS_socket,
        &[&[load(argument(0))][..], &local_families.concat(), &[answer(ASK)]].concat(),
    ));
    // Plain `send` is `sendto` with a null address.
    let halves = [argument(4), argument(4) + 4].map(|half| [&[load(half)][..], &unless(0, ASK)].concat());
    program.extend(on_call(libc::SYS_sendto, &[halves.concat(), vec![answer(ALLOW)]].concat()));
    program.push(answer(ALLOW));
    program
}

#[expect(unsafe_code, reason = "no safe call returns a filter's listener")]
fn install() -> io::Result<OwnedFd> {
    let mut steps = program(ARCHITECTURE.ok_or_else(|| io::Error::other("this processor is not supported"))?);
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // From Linux 5.19, a signal need not interrupt a call that pi is already carrying out.
    for extra in [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0] {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | extra;
        // SAFETY: the program points to `len` steps, which the kernel copies. It returns a new descriptor, or -1.
        unsafe {
            if let listener @ 0.. =
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
            {
                return Ok(OwnedFd::from_raw_fd(listener as i32));
            }
        }
    }
    Err(io::Error::last_os_error())
}
