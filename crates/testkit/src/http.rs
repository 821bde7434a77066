//! Just enough HTTP/1.1 to read requests and to answer them slowly, partly or never.

use std::fmt::{Display, Write as _};
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::thread;

use crate::reply::Delivery;

#[derive(Clone, Debug)]
pub(crate) struct Head {
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) headers: Vec<(String, String)>,
}

impl Head {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The target without its query, and without the origin that a proxy is sent.
    pub(crate) fn path(&self) -> &str {
        let target = self.target.split_once('?').map_or(self.target.as_str(), |(before, _)| before);
        match target.strip_prefix("http://") {
            Some(rest) => rest.find('/').map_or("/", |slash| &rest[slash..]),
            None => target,
        }
    }
}

/// The next request and its body. Fails once the client has hung up.
pub(crate) fn read_request(stream: &mut impl BufRead) -> io::Result<(Head, Vec<u8>)> {
    let head = read_head(stream)?;
    let mut body = Vec::new();
    if head.header("transfer-encoding").is_some() {
        while read_chunk(stream, &mut body)? > 0 {}
    } else if let Some(length) = head.header("content-length") {
        body.resize(length.parse().map_err(io::Error::other)?, 0);
        stream.read_exact(&mut body)?;
    }
    Ok((head, body))
}

fn read_head(stream: &mut impl BufRead) -> io::Result<Head> {
    let mut bytes = Vec::new();
    loop {
        // Parsing line by line refuses other protocols, such as a TLS greeting, without waiting for a blank line.
        if stream.read_until(b'\n', &mut bytes)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes).map_err(io::Error::other)?.is_complete() {
            let owned = |header: &httparse::Header| (header.name.into(), String::from_utf8_lossy(header.value).into());
            return Ok(Head {
                method: request.method.unwrap_or_default().into(),
                target: request.path.unwrap_or_default().into(),
                headers: request.headers.iter().map(owned).collect(),
            });
        }
    }
}

fn read_chunk(stream: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<u64> {
    let mut line = String::new();
    stream.read_line(&mut line)?;
    let size = u64::from_str_radix(line.trim_end(), 16).map_err(io::Error::other)?;
    stream.take(size).read_to_end(body)?;
    stream.read_exact(&mut [0; 2])?;
    Ok(size)
}

pub(crate) struct Response {
    status: u16,
    content_type: &'static str,
    pub(crate) writes: Vec<Vec<u8>>,
}

impl Response {
    pub(crate) fn events(writes: Vec<Vec<u8>>) -> Self {
        Self { status: 200, content_type: "text/event-stream", writes }
    }

    pub(crate) fn bytes(status: u16, body: Vec<u8>) -> Self {
        Self { status, content_type: "application/octet-stream", writes: vec![body] }
    }

    pub(crate) fn json(status: u16, body: impl Display) -> Self {
        Self { status, content_type: "application/json", writes: vec![body.to_string().into_bytes()] }
    }

    /// Returns whether the connection can carry another request.
    pub(crate) fn send(&self, stream: &mut (impl Read + Write), delivery: &Delivery) -> io::Result<bool> {
        let mut write = |bytes: &[u8]| stream.write_all(bytes).and_then(|()| stream.flush());
        thread::sleep(delivery.wait);
        write(self.head(&delivery.headers).as_bytes())?;
        let writes = self.writes.iter().take(delivery.cut_after.unwrap_or(usize::MAX));
        // An empty chunk would end the body.
        for (index, bytes) in writes.filter(|bytes| !bytes.is_empty()).enumerate() {
            if index > 0 {
                thread::sleep(delivery.delay);
            }
            write(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())?;
        }
        let finished = !delivery.hang && delivery.cut_after.is_none();
        if finished {
            write(b"0\r\n\r\n")?;
        } else if delivery.hang {
            io::copy(stream, &mut io::sink())?;
        }
        Ok(finished)
    }

    fn head(&self, headers: &[(String, String)]) -> String {
        let mut head = format!("HTTP/1.1 {} \r\ntransfer-encoding: chunked\r\n", self.status);
        if !headers.iter().any(|(name, _)| name == "content-type") {
            _ = write!(head, "content-type: {}\r\n", self.content_type);
        }
        for (name, value) in headers {
            _ = write!(head, "{name}: {value}\r\n");
        }
        head + "\r\n"
    }
}
