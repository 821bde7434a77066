//! The server as a client sees it: bytes on a socket.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use pirs_testkit::{Reply, Server, Wire};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::json;

const HELLO: &str = r#"{"model":"m","stream":true,"messages":[{"role":"user","content":"hello"}]}"#;
const CHAT: &str = "POST /v1/chat/completions";
const END: &str = "\r\n0\r\n\r\n";

fn connect(server: &Server) -> TcpStream {
    TcpStream::connect(server.url().split_once("://").unwrap().1).unwrap()
}

fn send(stream: &mut impl Write, line: &str, body: &str) {
    write!(stream, "{line} HTTP/1.1\r\nX-Probe: 1\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
}

/// Reads to the last chunk, or until the server hangs up.
fn receive(stream: impl Read) -> String {
    let (mut stream, mut response) = (BufReader::new(stream), String::new());
    while !response.ends_with(END) && stream.read_line(&mut response).unwrap() > 0 {}
    response
}

fn exchange(mut stream: impl Read + Write, line: &str, body: &str) -> String {
    send(&mut stream, line, body);
    receive(stream)
}

#[test]
fn replies_come_in_order_on_one_connection_and_the_last_repeats() {
    let server = Server::start();
    server.says([Reply::error(429, "slow down").header("Retry-After", "1"), Reply::text("hi")]);
    let stream = connect(&server);
    let [first, second, third] = [(); 3].map(|()| exchange(&stream, CHAT, HELLO));
    assert!(first.starts_with("HTTP/1.1 429") && first.contains("retry-after: 1\r\n") && first.contains("slow down"));
    assert!(second.contains(r#""content":"hi""#) && third.contains(r#""content":"hi""#));
    assert_eq!((server.requests().len(), server.connections()), (3, 1));
    assert_eq!(server.last().raw, HELLO.as_bytes());
    assert_eq!(server.last().header("x-probe"), Some("1"));
}

#[test]
fn a_chunked_request_is_read() {
    let server = Server::start();
    let mut stream = connect(&server);
    let (start, rest) = HELLO.split_at(16);
    let body = format!("10\r\n{start}\r\n{:x}\r\n{rest}{END}", rest.len());
    write!(stream, "{CHAT} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n{body}").unwrap();
    receive(stream);
    assert_eq!(server.last().user_texts(), ["hello"]);
}

#[test]
fn a_cut_closes_the_socket_mid_body() {
    let server = Server::start();
    server.says([Reply::raw(vec![b"a".into(), Vec::new(), b"b".into(), b"c".into()]).cut_after(3)]);
    assert!(exchange(connect(&server), CHAT, HELLO).ends_with("\r\n\r\n1\r\na\r\n1\r\nb\r\n"));
}

#[test]
fn a_hang_leaves_the_socket_open_and_silent() {
    let server = Server::start();
    server.says([Reply::raw(vec![b"a".into()]).hang()]);
    let mut stream = connect(&server);
    send(&mut stream, CHAT, HELLO);
    let mut reader = BufReader::new(&stream);
    assert!(reader.by_ref().lines().any(|line| line.unwrap() == "a"));
    stream.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
    assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn pauses_add_up() {
    let server = Server::start();
    let pause = Duration::from_millis(20);
    server.says([Reply::raw(vec![b"a".into(); 3]).wait(pause).delay(pause)]);
    let start = Instant::now();
    exchange(connect(&server), CHAT, HELLO);
    assert!(start.elapsed() >= 3 * pause);
}

#[test]
fn documents_and_models_are_served_through_proxy_targets() {
    let server = Server::start();
    server.serve("/v1/models", json!({"data": []}));
    let stream = connect(&server);
    assert!(exchange(&stream, "GET http://model.invalid/v1/models?all", "").contains(r#"{"data":[]}"#));
    assert!(exchange(&stream, "GET /props", "").starts_with("HTTP/1.1 404"));
    exchange(&stream, "POST http://model.invalid/v1/chat/completions", HELLO);
    assert_eq!(server.last().target, "http://model.invalid/v1/chat/completions");
}

#[test]
fn tls_is_trusted_through_the_authority_under_both_names() {
    let server = Server::start_tls();
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(server.ca_pem().as_bytes()).unwrap()).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let config = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(roots).with_no_client_auth();
    for name in ["localhost", "127.0.0.1"] {
        let tls = ClientConnection::new(config.clone().into(), name.try_into().unwrap()).unwrap();
        assert!(exchange(StreamOwned::new(tls, connect(&server)), CHAT, HELLO).contains("[DONE]"));
    }
}

#[test]
fn a_refusal_is_a_400_and_a_violation() {
    let server = Server::start();
    assert!(exchange(connect(&server), "POST /v1/messages", HELLO).starts_with("HTTP/1.1 400"));
    assert_eq!(server.take_violations(), ["anthropic-messages: the `anthropic-version` header is missing"]);
    assert!(server.requests().is_empty());
}

#[test]
#[should_panic(expected = "the script panicked")]
fn a_violation_that_nobody_took_fails_the_test() {
    let server = Server::start();
    server.script(|request| panic!("unexpected request to {}", request.target));
    exchange(connect(&server), CHAT, HELLO);
}

#[test]
fn each_wire_counts_cached_tokens_its_own_way() {
    let expected = [
        r#""prompt_tokens":107,"completion_tokens":3"#,
        r#""input_tokens":107,"input_tokens_details":{"cached_tokens":100}"#,
        r#""input_tokens":7,"cache_read_input_tokens":100"#,
        r#""promptTokenCount":107,"cachedContentTokenCount":100"#,
    ];
    for (wire, usage) in Wire::ALL.into_iter().zip(expected) {
        let stream = String::from_utf8(Reply::text("hi").usage(7, 100, 3).encode(wire).concat()).unwrap();
        assert!(stream.contains(usage), "{stream}");
    }
}
