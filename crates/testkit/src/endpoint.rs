//! A server on loopback whose every answer a test gives, for what is not one of the scripted server's wires.

use std::io::{self, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::http::{self, Head, Response};
use crate::reply::Delivery;
use crate::server::lock;

/// Dropping one whose handler has panicked fails the test, so a handler may assert.
pub struct Endpoint {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    received: Vec<Posted>,
    has_panicked: bool,
    stopped: bool,
}

#[derive(Clone, Debug)]
pub struct Posted {
    head: Head,
    pub body: Vec<u8>,
}

impl Posted {
    pub fn method(&self) -> &str {
        &self.head.method
    }

    pub fn target(&self) -> &str {
        &self.head.target
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.header(name)
    }

    pub fn json(&self) -> serde_json::Value {
        assert_eq!((self.method(), self.header("content-type")), ("POST", Some("application/json")));
        serde_json::from_slice(&self.body).expect("a JSON body")
    }
}

impl Endpoint {
    /// The handler returns a status and a body. It gets one request at a time.
    pub fn start(handler: impl FnMut(&Posted) -> (u16, Vec<u8>) + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind to loopback");
        let endpoint = Self { address: listener.local_addr().expect("a bound address"), state: Arc::default() };
        let (state, handler) = (endpoint.state.clone(), Arc::new(Mutex::new(handler)));
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !lock(&state).stopped) {
                let (state, handler) = (state.clone(), handler.clone());
                thread::spawn(move || converse(socket, &state, |posted| lock(&handler)(posted)).ok());
            }
        });
        endpoint
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Oldest first, with those that are not answered yet.
    pub fn received(&self) -> Vec<Posted> {
        lock(&self.state).received.clone()
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        lock(&self.state).stopped = true;
        // Wakes the listening thread, so that it sees the flag.
        _ = TcpStream::connect(self.address);
        assert!(thread::panicking() || !lock(&self.state).has_panicked, "the endpoint refused a request");
    }
}

fn converse(socket: TcpStream, state: &Mutex<State>, handler: impl Fn(&Posted) -> (u16, Vec<u8>)) -> io::Result<()> {
    let mut stream = BufReader::new(socket);
    loop {
        let (head, body) = http::read_request(&mut stream)?;
        let posted = Posted { head, body };
        lock(state).received.push(posted.clone());
        let answer = panic::catch_unwind(AssertUnwindSafe(|| handler(&posted)));
        lock(state).has_panicked |= answer.is_err();
        let (status, body) = answer.unwrap_or((400, Vec::new()));
        Response::bytes(status, body).send(stream.get_mut(), &Delivery::default())?;
    }
}
