//! A web server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

#[derive(Debug, Clone)]
pub(crate) struct Visit {
    pub target: String,
    /// Null unless it is JSON.
    pub body: Value,
    headers: Vec<String>,
}

pub(crate) struct Site {
    pub url: String,
    visits: Receiver<Visit>,
}

impl Visit {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

impl Site {
    pub(crate) fn start(mut respond: impl FnMut(&Visit) -> Vec<u8> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, (visited, visits)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut stream = BufReader::new(stream);
                let lines = stream.by_ref().lines().map_while(Result::ok);
                let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let mut visit =
                    Visit { target: headers[0].split(' ').nth(1).unwrap().into(), body: Value::Null, headers };
                let length = visit.header("content-length").map_or(0, |length| length.parse().unwrap());
                visit.body = serde_json::from_reader(stream.by_ref().take(length)).unwrap_or_default();
                _ = visited.send(visit.clone());
                _ = stream.get_mut().write_all(&respond(&visit));
            }
        });
        Self { url, visits }
    }

    /// Those since the last call.
    pub(crate) fn visits(&self) -> Vec<Visit> {
        self.visits.try_iter().collect()
    }
}

/// `head` is a status, and any headers on further lines.
pub(crate) fn answer(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.0 {}\r\n\r\n", head.replace('\n', "\r\n")).as_bytes(), body.as_ref()].concat()
}
