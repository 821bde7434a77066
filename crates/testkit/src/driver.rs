//! Drives a process that speaks lines of JSON: RPC mode, or an ACP agent.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Run;

const PATIENCE: Duration = Duration::from_secs(30);

/// Dropping it closes stdin, and checks that the process then ends well.
pub struct Driver {
    /// All that has been read, in order.
    pub seen: Vec<Value>,
    /// The places in `seen` that no `expect` has taken.
    untaken: Vec<usize>,
    lines: mpsc::Receiver<String>,
    stdin: Option<ChildStdin>,
    child: Option<Child>,
    last_id: u64,
}

impl Driver {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().expect("start the binary");
        let (stdout, (sender, lines)) = (child.stdout.take().expect("a piped stdout"), mpsc::channel());
        thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { seen: Vec::new(), untaken: Vec::new(), lines, stdin: child.stdin.take(), child: Some(child), last_id: 0 }
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("it has not ended").id()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().expect("stdin is open").write_all(bytes).expect("write to the process");
    }

    pub fn send(&mut self, message: Value) {
        self.write(format!("{message}\n").as_bytes());
    }

    /// Gives the message an id, and returns that.
    pub fn post(&mut self, mut message: Value) -> u64 {
        self.last_id += 1;
        message["id"] = self.last_id.into();
        self.send(message);
        self.last_id
    }

    /// The first message that fits, of those that no earlier call has returned.
    #[track_caller]
    pub fn expect(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let (mut from, start) = (0, Instant::now());
        loop {
            if let Some(at) = self.untaken[from..].iter().position(|at| fits(&self.seen[*at])) {
                return self.seen[self.untaken.remove(from + at)].clone();
            }
            from = self.untaken.len();
            assert!(start.elapsed() < PATIENCE, "lines keep coming, such as {:?}", self.seen.last());
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.keep(&line),
                Err(error) => panic!("{error}, after {}", json!(self.seen[self.seen.len().saturating_sub(8)..])),
            }
        }
    }

    /// The response to a request, in either protocol.
    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.expect(|line| {
            line["id"] == id
                && (line["type"] == "response" || line.get("jsonrpc").is_some() && line["method"].is_null())
        })
    }

    /// Begins a JSON-RPC request.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.post(json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    /// Closes stdin, and reads the rest into `seen`.
    #[track_caller]
    pub fn end(&mut self) -> Run {
        self.stdin = None;
        let run = Run::wait(self.child.take().expect("it has not ended"));
        self.lines.iter().collect::<Vec<_>>().iter().for_each(|line| self.keep(line));
        run
    }

    /// For runs so long that they would fill the memory.
    pub fn forget(&mut self) {
        (self.seen, self.untaken) = Default::default();
    }

    fn keep(&mut self, line: &str) {
        self.untaken.push(self.seen.len());
        self.seen.push(serde_json::from_str(line).unwrap_or_else(|error| panic!("{line:?} is not JSON: {error}")));
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.child.is_some() && !thread::panicking() {
            self.end().ok();
        }
    }
}
