//! A scripted model on loopback that speaks every wire and refuses what real providers refuse.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::http::{self, Head, Response};
use crate::issued::Issued;
use crate::reply::Delivery;
use crate::tls::Identity;
use crate::{Reply, Request, Wire, check, encode};

/// Shared by all servers, so that ids stay unique in a session that moves between them.
static NEXT_SERIAL: AtomicU32 = AtomicU32::new(1);

/// Dropping a server that refused a request fails the test, unless [`Server::take_violations`] was called.
pub struct Server {
    address: SocketAddr,
    tls: Option<Identity>,
    model: Arc<Model>,
}

type Script = Box<dyn FnMut(&Request) -> Reply + Send>;

struct Model {
    /// Locked apart from the state, so that a test can read the requests while its script blocks.
    script: Mutex<Script>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    documents: HashMap<String, Value>,
    issued: HashMap<(Wire, String), Issued>,
    requests: Vec<Request>,
    violations: Vec<String>,
    connections: usize,
    stopped: bool,
}

impl Server {
    /// Starts a server that answers "done" to everything.
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// Starts an HTTPS server for `localhost` and 127.0.0.1, trusted only through [`Server::ca_pem`].
    pub fn start_tls() -> Self {
        Self::listen(Some(Identity::generate().expect("generate certificates")))
    }

    pub fn ca_pem(&self) -> &str {
        &self.tls.as_ref().expect("a server from `start_tls`").ca_pem
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    pub fn base_url(&self, wire: Wire) -> String {
        self.url() + wire.base_path()
    }

    /// Gives these replies in order, then repeats the last.
    pub fn says(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut replies = Vec::from_iter(replies);
        let last = replies.pop().expect("at least one reply");
        let mut replies = replies.into_iter();
        self.script(move |_| replies.next().unwrap_or_else(|| last.clone()));
    }

    /// A panic in the script counts as a violation, so it may assert.
    pub fn script(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        *lock(&self.model.script) = Box::new(script);
    }

    /// Answers GET requests for this path. Other paths get a 404.
    pub fn serve(&self, path: &str, json: Value) {
        self.state().documents.insert(path.into(), json);
    }

    /// The model requests that were accepted, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// For runs so long that they would fill the memory.
    pub fn forget_requests(&self) {
        self.state().requests.clear();
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        let state = self.state();
        match state.requests.last() {
            Some(request) => request.clone(),
            None => panic!("no request was accepted; refused: {:#?}", state.violations),
        }
    }

    /// How many connections clients have opened.
    pub fn connections(&self) -> usize {
        self.state().connections
    }

    /// The reason for each refusal since the last call.
    pub fn take_violations(&self) -> Vec<String> {
        mem::take(&mut self.state().violations)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.model.state)
    }

    fn listen(tls: Option<Identity>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind to loopback");
        let address = listener.local_addr().expect("a bound address");
        let script: Script = Box::new(|_| Reply::text("done"));
        let model = Arc::new(Model { script: script.into(), state: Mutex::default() });
        let config = tls.as_ref().map(|identity| identity.config.clone());
        let server = Self { address, tls, model: model.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !lock(&model.state).stopped) {
                lock(&model.state).connections += 1;
                let (model, config) = (model.clone(), config.clone());
                // An error only means that the client went away, which tests do on purpose.
                thread::spawn(move || model.connect(socket, config).ok());
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state().stopped = true;
        // Wakes the listening thread, so that it sees the flag.
        _ = TcpStream::connect(self.address);
        let violations = self.take_violations();
        if thread::panicking() {
            // Often the cause of the failure that is being reported.
            violations.iter().for_each(|violation| eprintln!("the server refused a request: {violation}"));
        } else {
            assert!(violations.is_empty(), "the server refused requests: {violations:#?}");
        }
    }
}

impl Model {
    fn connect(&self, socket: TcpStream, tls: Option<Arc<ServerConfig>>) -> io::Result<()> {
        socket.set_nodelay(true)?;
        match tls {
            Some(tls) => self.converse(StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, socket)),
            None => self.converse(socket),
        }
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let (head, body) = http::read_request(&mut stream)?;
            let (response, delivery) = self.answer(head, body);
            if !response.send(stream.get_mut(), &delivery)? {
                return Ok(());
            }
        }
    }

    fn answer(&self, head: Head, body: Vec<u8>) -> (Response, Delivery) {
        let not_found = || Response::json(404, json!({"error": {"message": "not found"}}));
        let response = match (head.method.as_str(), Wire::served_at(head.path())) {
            ("POST", Some(wire)) => match self.reply(wire, head, body) {
                Ok(answer) => return answer,
                Err(reason) => {
                    lock(&self.state).violations.push(format!("{}: {reason}", wire.api()));
                    encode::error(wire, 400, &reason)
                }
            },
            // Ollama describes a model in answer to a POST.
            (method, _) if method == "GET" || head.path() == "/api/show" => {
                lock(&self.state).documents.get(head.path()).map_or_else(not_found, |json| Response::json(200, json))
            }
            (method, _) => {
                lock(&self.state).violations.push(format!("no wire is served at {method} {}", head.target));
                not_found()
            }
        };
        (response, Delivery::default())
    }

    fn reply(&self, wire: Wire, head: Head, body: Vec<u8>) -> Result<(Response, Delivery), String> {
        let request = check::accept(wire, head, body, &lock(&self.state).issued)?;
        lock(&self.state).requests.push(request.clone());
        let reply = panic::catch_unwind(AssertUnwindSafe(|| lock(&self.script)(&request)))
            .map_err(|_| "the script panicked")?;
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        let mut state = lock(&self.state);
        let issued = state.issued.entry((wire, request.model.clone())).or_default();
        Ok((encode::response(&reply.content, wire, &request.model, serial, issued), reply.delivery))
    }
}

/// A failed assertion poisons the lock that it held; what the lock guards is still sound.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
