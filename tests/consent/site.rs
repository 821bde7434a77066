//! A web server on loopback. As the session's proxy it also stands for every `.invalid` host.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};

use serde_json::json;
use testkit::Rig;

pub(crate) struct Site {
    pub url: String,
    visits: Receiver<String>,
}

impl Site {
    /// Serves `html` everywhere, except that `/to/HOST` redirects there.
    pub(crate) fn start(rig: &Rig, html: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        rig.settings(json!({"httpProxy": url}));
        let ((visited, visits), html) = (mpsc::channel(), html.to_owned());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let target = head[0].split(' ').nth(1).unwrap();
                let rest = match target.split_once("/to/") {
                    Some((_, next)) => format!("302 Found\r\nLocation: http://{next}\r\n\r\n"),
                    None => format!("200 OK\r\nContent-Type: text/html\r\n\r\n{html}"),
                };
                _ = visited.send(target.into());
                _ = stream.write_all(format!("HTTP/1.0 {rest}").as_bytes());
            }
        });
        Self { url, visits }
    }

    /// What was asked for since the last call.
    pub(crate) fn visits(&self) -> Vec<String> {
        self.visits.try_iter().collect()
    }
}
