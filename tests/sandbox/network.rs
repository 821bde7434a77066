//! Loopback is the host's, and the rest is closed. Every address here is one that the test itself listens on.

use std::io::Read;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use testkit::until;

use crate::setting::*;
use crate::stage::*;

fn python(code: &str) -> String {
    format!("python3 -Sc \"from socket import *; {code}\"")
}

#[test]
fn a_hosts_server_on_loopback_is_reached() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        for (host, name) in [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "localhost"), ("::1", "::1")] {
            let server = TcpListener::bind((host, 0)).unwrap();
            pi.works(&format!("echo hello > /dev/tcp/{name}/{}", server.local_addr().unwrap().port()));
            assert_eq!(std::io::read_to_string(server.accept().unwrap().0).unwrap(), "hello\n");
            let server = UdpSocket::bind((host, 0)).unwrap();
            pi.works(&format!("echo hello > /dev/udp/{host}/{}", server.local_addr().unwrap().port()));
            assert_eq!(server.recv(&mut [0; 9]).unwrap(), 6);
        }
        pi.finish_quietly();
    });
}

#[test]
fn the_host_and_later_commands_reach_a_jobs_sockets() {
    let serve = "t = create_server(('', 0)); u, a = socket(AF_UNIX), socket(AF_UNIX); u.bind('own.sock'); u.listen(); \
        a.bind('\\0own'); a.listen(); print(t.getsockname()[1], file=open('port', 'w'), flush=True); \
        [s.accept()[0].send(b'served') for s in (t, u, a)]";
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        pi.job(&python(serve));
        until(|| rig.text("port").ends_with('\n'));
        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", rig.text("port").trim())).unwrap();
        assert_eq!(stream.read(&mut [0; 9]).unwrap(), 6);
        for name in ["own.sock", "\\0own"] {
            let client = python(&format!("s = socket(AF_UNIX); s.connect('{name}'); print(s.recv(9))"));
            assert_holds(&pi.works(&client), &["served"]);
        }
        pi.finish_quietly();
    });
}

#[test]
fn everything_else_is_closed_until_allowed() {
    in_each_setting(|setting, rig| {
        let (stream, datagram) = (rig.tmp.join("agent.sock"), rig.repo.join("log.sock"));
        let _listening = (
            TcpListener::bind((OTHER_HOST, 8000)).unwrap(),
            UdpSocket::bind((OTHER_HOST, 8000)).unwrap(),
            UdpSocket::bind("127.0.0.1:53").unwrap(),
            UnixListener::bind(&stream).unwrap(),
            UnixDatagram::bind(&datagram).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name("bus").unwrap()).unwrap(),
        );
        std::os::unix::fs::symlink(&stream, rig.repo.join("link")).unwrap();
        let (udp, other) = ("socket(AF_INET, SOCK_DGRAM)", format!("('{OTHER_HOST}', 8000)"));
        let attempts = [
            (format!("socket().connect({other})"), OTHER_HOST),
            (format!("socket(AF_INET6).connect(('::ffff:{OTHER_HOST}', 8000))"), OTHER_HOST),
            (format!("{udp}.sendto(b'x', {other})"), OTHER_HOST),
            (format!("{udp}.sendmsg([b'x'], [], 0, {other})"), OTHER_HOST),
            (format!("{udp}.connect(('127.0.0.1', 53))"), "a DNS lookup"),
            (format!("socket(AF_UNIX).connect('{}')", stream.display()), "agent.sock"),
            ("socket(AF_UNIX).connect('link')".into(), "agent.sock"),
            ("socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', 'log.sock')".into(), "log.sock"),
            ("socket(AF_UNIX).connect('\\0bus')".into(), "@bus"),
        ];
        let pi = setting.start(rig, &[]);
        for (code, named) in &attempts {
            let result = pi.fails(&python(code));
            assert_holds(result.split_once("[The sandbox blocked").expect(code).1, &[named, "access \"network\""]);
            assert!(!result.contains("access \"full\""), "{result}");
        }
        assert_holds(&pi.finish().err, &["--allow-network"]);
        let pi = setting.start(rig, &["--allow-network"]);
        attempts.iter().for_each(|(code, _)| _ = pi.works(&python(code)));
        pi.fails("touch ~/new");
        pi.finish();
    });
}

#[test]
fn a_socket_stays_tied_to_loopback() {
    let device = "print(s.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16))";
    let disconnect = "import ctypes; assert ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16) == 0";
    let bind = "s = socket(AF_INET6, SOCK_DGRAM); s.bind(('ff02::1', 0, 0, if_nametoindex('lo')))";
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        assert_holds(
            &pi.works(&python(&format!("s = socket(AF_INET, SOCK_DGRAM); {disconnect}; {device}"))),
            &["b'lo"],
        );
        assert_holds(&pi.works(&python(&format!("{bind}; {device}"))), &["b'lo"]);
        pi.finish_quietly();
    });
}

#[test]
fn an_address_on_another_device_cannot_be_bound() {
    in_each_setting(|setting, rig| {
        let pi = setting.start(rig, &[]);
        for address in ["fe80::1", "ff02::1"] {
            let result = pi.fails(&python(&format!("socket(AF_INET6, SOCK_DGRAM).bind(('{address}', 0, 0, 99))")));
            assert_holds(&result, &["The sandbox blocked", address]);
        }
        pi.finish();
    });
}
