//! pi's side of the closed network: it decides each call that names an address.
//!
//! Every internet socket is made here and tied to the loopback device, and kept so through the two calls that would
//! untie it. The check of addresses adds the rest: this host's other addresses, name servers, and local sockets that
//! lead out of the sandbox.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::mem::offset_of;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{io, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, fcntl_getfl};
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use crate::grant::real_path;
use crate::sandbox::confinement::{Blocked, Enforcement};
use crate::sandbox::linux::notification::{Disposition, Notification, bind_to_loopback, connect};

const DNS_PORT: u16 = 53;
/// Its index in every network namespace.
const LOOPBACK_DEVICE: u32 = 1;
const MAX_ADDRESS_BYTES: u64 = size_of::<libc::sockaddr_storage>() as u64;
/// The kernel's own limit on one `sendmmsg`.
const MAX_MESSAGES: u64 = 1024;
/// File times lag the clock by up to a tick.
const CLOCK_SLACK: Duration = Duration::from_millis(50);
/// Folders of outside sockets that may be used: databases, as on loopback, and the lookup of user names.
const OPEN_SOCKETS: [&str; 5] =
    ["/run/postgresql", "/run/mysqld", "/var/lib/mysql", "/run/systemd/userdb", "/var/lib/sss/pipes/nss"];
/// The C library tries these by itself and does well without them, so their refusal is not worth a word.
const QUIET_SOCKETS: [&str; 3] = ["/nscd/", "/journal/", "/dev/log"];

enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(Vec<u8>),
    Other,
}

struct Supervisor {
    blocked: Arc<Blocked>,
    /// The local sockets that commands have made, and when. A leading NUL marks an abstract name.
    own_sockets: HashMap<PathBuf, SystemTime>,
    can_borrow: bool,
}

/// Serves the filter's listener, if there is one, on a thread that ends with the last command.
pub(in crate::sandbox) fn supervise(
    listener: Option<OwnedFd>,
    blocked: Arc<Blocked>,
    mut enforcement: Enforcement,
) -> io::Result<Enforcement> {
    let Some(listener) = listener.map(Arc::new) else { return Ok(enforcement) };
    let borrowed = pidfd_open(getpid(), PidfdFlags::empty())
        .and_then(|own| pidfd_getfd(own, listener.as_raw_fd(), PidfdGetfdFlags::empty()));
    let mut supervisor = Supervisor { blocked, own_sockets: HashMap::new(), can_borrow: borrowed.is_ok() };
    enforcement.mechanisms.push("seccomp".into());
    if !supervisor.can_borrow {
        enforcement.gaps.push("A program that races its own `connect` can reach sockets outside.".into());
        enforcement.gaps.push("A UDP socket that is disconnected can receive from other machines.".into());
    }
    thread::Builder::new().name("supervisor".into()).spawn(move || {
        loop {
            let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
            match poll(&mut waiting, None) {
                Ok(_) if waiting[0].revents().contains(PollFlags::IN) => {
                    _ = Notification::receive(&listener).map(|call| supervisor.serve(call))
                }
                Err(Errno::INTR) => {}
                _ => return,
            }
        }
    })?;
    Ok(enforcement)
}

impl Supervisor {
    fn serve(&mut self, call: Notification) {
        let [_, second, third, _, fifth, sixth] = call.args;
        let checked = match call.number {
            libc::SYS_socket => {
                let made = make_socket(&call);
                return call.answer(Disposition::Return(made));
            }
            libc::SYS_connect => return self.connect(call),
            libc::SYS_bind => read_address(&call, second, third).and_then(|address| self.check_bind(&call, &address)),
            libc::SYS_sendto => self.check_at(&call, fifth, sixth),
            libc::SYS_sendmsg => self.check_message(&call, second),
            _ => (0..third.min(MAX_MESSAGES)).try_for_each(|index| {
                self.check_message(&call, second.wrapping_add(index * size_of::<libc::mmsghdr>() as u64))
            }),
        };
        call.answer(checked.map_or_else(|error| Disposition::Return(Err(error)), |()| Disposition::Proceed));
    }

    /// Connects on the caller's behalf, to the address that was checked. Left to itself, it could swap in another.
    fn connect(&self, call: Notification) {
        let admitted =
            read_address(&call, call.args[1], call.args[2]).and_then(|raw| Ok((self.check(&call, &raw)?, raw)));
        let (file, address, socket) = match admitted {
            Ok(_) if !self.can_borrow => return call.answer(Disposition::Proceed),
            Ok((file, raw)) => (file, raw, call.borrow(call.args[0])),
            Err(error) => return call.answer(Disposition::Return(Err(error))),
        };
        let may_wait = socket
            .as_ref()
            .is_ok_and(|socket| fcntl_getfl(socket).is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK)));
        let carry_out = move || {
            let family = (libc::AF_UNIX as u16).to_ne_bytes();
            let address =
                file.as_ref().map_or(address, |file| [&family, through(file).as_os_str().as_bytes()].concat());
            let outcome = socket.and_then(|socket| {
                let outcome = connect(socket.as_fd(), &address);
                // An address of no family disconnects, and a UDP socket then forgets its device. Others keep theirs.
                if address.starts_with(&(libc::AF_UNSPEC as u16).to_ne_bytes()) {
                    _ = bind_to_loopback(socket.as_fd());
                }
                outcome
            });
            call.answer(Disposition::Return(outcome));
        };
        if may_wait { drop(thread::spawn(carry_out)) } else { carry_out() }
    }

    fn check_message(&self, call: &Notification, header: u64) -> Result<()> {
        let fields = call.read(header, 12)?;
        let (name, length) = fields
            .split_first_chunk()
            .and_then(|(name, rest)| Some((*name, *rest.first_chunk()?)))
            .ok_or(Errno::FAULT)?;
        match u64::from_ne_bytes(name) {
            0 => Ok(()),
            name => self.check_at(call, name, u64::from(u32::from_ne_bytes(length)).min(MAX_ADDRESS_BYTES)),
        }
    }

    fn check_at(&self, call: &Notification, pointer: u64, length: u64) -> Result<()> {
        self.check(call, &read_address(call, pointer, length)?).map(drop)
    }

    /// For a socket with a path, returns the very file that was judged.
    fn check(&self, call: &Notification, raw: &[u8]) -> Result<Option<File>> {
        let (what, error) = match parse(raw) {
            Address::Internet(address) if address.port() == DNS_PORT => ("a DNS lookup".into(), Errno::NETUNREACH),
            Address::Internet(address) if address.ip().is_loopback() || address.ip().is_unspecified() => {
                return Ok(None);
            }
            Address::Internet(address) => (address.to_string(), Errno::NETUNREACH),
            Address::Abstract(name) if self.own_sockets.contains_key(Path::new(OsStr::from_bytes(&name))) => {
                return Ok(None);
            }
            Address::Abstract(name) => (format!("the socket @{}", name[1..].escape_ascii()), Errno::ACCESS),
            Address::Path(path) => {
                let file =
                    File::from(rustix::fs::open(call.resolve(&path), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
                let real = fs::read_link(through(&file)).map_err(|_| Errno::ACCESS)?;
                // A birth time cannot be forged, so an older socket cannot be moved under a name of our own.
                let born = file.metadata().and_then(|found| found.created()).ok();
                let is_own = self
                    .own_sockets
                    .get(&real)
                    .is_some_and(|bound| born.is_none_or(|born| born + CLOCK_SLACK >= *bound));
                if is_own || OPEN_SOCKETS.iter().any(|folder| real.starts_with(folder)) {
                    return Ok(Some(file));
                } else if QUIET_SOCKETS.iter().any(|part| real.to_string_lossy().contains(part)) {
                    return Err(Errno::ACCESS);
                }
                (format!("the socket {}", real.display()), Errno::ACCESS)
            }
            Address::Other => return Ok(None),
        };
        self.blocked.note(what);
        Err(error)
    }

    fn check_bind(&mut self, call: &Notification, raw: &[u8]) -> Result<()> {
        // The kernel would move the socket to that device, even if the bind then failed.
        if let Some(address) = on_another_device(raw) {
            self.blocked.note(address.to_string());
            return Err(Errno::ADDRNOTAVAIL);
        }
        // A name that is taken already belongs to somebody else.
        let name = match parse(raw) {
            Address::Path(path) => real_path(&call.resolve(&path)).ok().filter(|real| !real.exists()),
            Address::Abstract(name) => is_free(raw).then(|| OsStr::from_bytes(&name).into()),
            _ => None,
        };
        self.own_sockets.extend(name.map(|name| (name, SystemTime::now())));
        Ok(())
    }
}

fn make_socket(call: &Notification) -> Result<i64> {
    let [family, kind, protocol, ..] = call.args.map(|argument| argument as i32);
    let flags = SocketFlags::from_bits_retain((kind & (libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC)) as u32);
    let kind = match (family, kind & !(flags.bits() as i32), protocol) {
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SocketType::STREAM,
        (libc::AF_INET | libc::AF_INET6, libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => SocketType::DGRAM,
        (libc::AF_INET | libc::AF_INET6, ..) => return Err(Errno::PROTONOSUPPORT),
        _ => return Err(Errno::AFNOSUPPORT),
    };
    let socket = net::socket_with(AddressFamily::from_raw(family as u16), kind, flags | SocketFlags::CLOEXEC, None)?;
    bind_to_loopback(socket.as_fd())?;
    call.give(socket.as_fd(), flags.contains(SocketFlags::CLOEXEC))
}

fn read_address(call: &Notification, pointer: u64, length: u64) -> Result<Vec<u8>> {
    // The kernel takes the length as 32 bits.
    let length = Some(u64::from(length as u32)).filter(|length| *length <= MAX_ADDRESS_BYTES).ok_or(Errno::INVAL)?;
    call.read(pointer, length as usize)
}

fn parse(raw: &[u8]) -> Address {
    let Some((family, rest)) = raw.split_first_chunk() else { return Address::Other };
    let port = rest.first_chunk().map_or(0, |port| u16::from_be_bytes(*port));
    let v4 = || Some(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?));
    let v6 = || Some(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?).to_canonical());
    let ip = match (u16::from_ne_bytes(*family).into(), rest) {
        // UDP sends to an address of no family as if it were IPv4.
        (libc::AF_INET | libc::AF_UNSPEC, _) => v4(),
        (libc::AF_INET6, _) => v6(),
        (libc::AF_UNIX, [0, ..]) => return Address::Abstract(rest.into()),
        (libc::AF_UNIX, [_, ..]) => {
            return Address::Path(OsStr::from_bytes(rest.split(|byte| *byte == 0).next().unwrap_or(rest)).into());
        }
        _ => None,
    };
    ip.map_or(Address::Other, |ip| Address::Internet(SocketAddr::new(ip, port)))
}

/// An IPv6 address of a kind whose scope names a device, if that is not loopback.
fn on_another_device(raw: &[u8]) -> Option<SocketAddrV6> {
    let Address::Internet(address) = parse(raw) else { return None };
    let IpAddr::V6(ip) = address.ip() else { return None };
    let device = u32::from_ne_bytes(*raw.get(offset_of!(libc::sockaddr_in6, sin6_scope_id)..)?.first_chunk()?);
    let is_moved = (ip.is_unicast_link_local() || ip.is_multicast()) && device > LOOPBACK_DEVICE;
    is_moved.then(|| SocketAddrV6::new(ip, address.port(), 0, device))
}

/// Whether no socket of any type has this abstract name.
fn is_free(raw: &[u8]) -> bool {
    let Ok(address) = net::SocketAddrUnix::new_abstract_name(&raw[3..]) else { return false };
    [SocketType::STREAM, SocketType::DGRAM, SocketType::SEQPACKET].into_iter().all(|kind| {
        net::socket_with(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)
            .and_then(|probe| net::bind(probe, &address))
            .is_ok()
    })
}

fn through(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
