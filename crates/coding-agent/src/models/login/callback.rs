//! The page on this machine to which a browser returns from a sign-in.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// Browsers open connections ahead of need, so several are read at once.
const MAX_CONNECTIONS: usize = 32;
const MAX_HEAD_BYTES: u64 = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);

/// Takes any free port if the preferred one is in use. Also returns the page's address.
pub(crate) async fn listen(preferred_port: u16, path: &str) -> io::Result<(TcpListener, Url)> {
    let ports = [preferred_port, 0].map(|port| (Ipv4Addr::LOCALHOST, port).into());
    let listener = TcpListener::bind(&ports[..] as &[std::net::SocketAddr]).await?;
    let url = Url::parse(&format!("http://{}{path}", listener.local_addr()?)).map_err(io::Error::other)?;
    Ok((listener, url))
}

/// Turns requests away until one has a target that is recognised.
pub(super) async fn wait<T>(listener: &TcpListener, recognise: impl Fn(&str) -> Option<T>) -> io::Result<T> {
    let mut reading = JoinSet::new();
    loop {
        let read = tokio::select! {
            accepted = listener.accept(), if reading.len() < MAX_CONNECTIONS => {
                reading.spawn(timeout(HEAD_TIMEOUT, read_target(accepted?.0)));
                continue;
            }
            Some(read) = reading.join_next() => read,
        };
        let Ok(Ok(Some((mut stream, target)))) = read else { continue };
        let outcome = recognise(&target);
        let (status, page) = match outcome {
            Some(_) => ("200 OK", "You can close this page. The terminal shows how the sign-in went."),
            None => ("400 Bad Request", "This address is not from the sign-in that pi is waiting for."),
        };
        let head = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", page.len());
        // The outcome stands even if the browser has gone.
        _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{page}").as_bytes()).await;
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
    }
}

async fn read_target(mut stream: TcpStream) -> Option<(TcpStream, String)> {
    let mut lines = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).split(b'\n');
    let first = String::from_utf8(lines.next_segment().await.ok()??).ok()?;
    // Closing with headers unread would reset the connection under the page.
    while !lines.next_segment().await.ok()??.trim_ascii().is_empty() {}
    Some((stream, first.strip_prefix("GET ")?.split(' ').next()?.into()))
}
