//! Lines of JSON on stdin and stdout. Writing never waits; whoever produces much asks for room first.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use coding_agent::Error;
use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, watch};
use tokio::task::{LocalSet, spawn_local};
use tokio_util::sync::CancellationToken;

use crate::output::unwritable;
use crate::signals::Interrupts;

/// Room for the largest attachment, as base64.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// With this much unwritten, runs wait for the reader.
const EVENTS_WAIT_AT: usize = 256 << 10;
/// Commands are read for longer, so that a client that has stopped reading can still cancel or leave.
const COMMANDS_WAIT_AT: usize = 64 << 20;
/// After a signal, the wait for the last lines to reach a reader that may have stopped.
const FAREWELL: Duration = Duration::from_secs(2);

/// Each line as JSON, or why it is none. It ends with stdin, with a signal, or when stdout has closed.
pub(crate) type Incoming = mpsc::Receiver<Result<Value, String>>;

#[derive(Clone, Default)]
pub(crate) struct Outgoing(watch::Sender<Unwritten>);

#[derive(Default)]
struct Unwritten {
    bytes: Vec<u8>,
    is_complete: bool,
}

/// Runs a front end, which must close its sessions once its incoming ends, and then writes what is left.
pub(crate) async fn serve(
    front_end: impl AsyncFnOnce(Incoming, Outgoing) -> Result<(), Error>,
) -> Result<ExitCode, Error> {
    let mut interrupts = Interrupts::catch()?;
    let (outgoing, stop, (lines, incoming)) = (Outgoing::default(), CancellationToken::new(), mpsc::channel(1));
    let tasks = LocalSet::new();
    tasks.spawn_local(stop.clone().run_until_cancelled_owned(read(lines, outgoing.clone())));
    let served = async {
        let (unwritten, stop_on_failure) = (outgoing.clone(), stop.clone().drop_guard());
        let mut writer = spawn_local(async move {
            let written = unwritten.write().await;
            drop(stop_on_failure);
            written
        });
        let mut front_end = std::pin::pin!(front_end(incoming, outgoing.clone()));
        let outcome = tokio::select! {
            outcome = &mut front_end => outcome.map(|()| None),
            status = interrupts.next() => {
                stop.cancel();
                front_end.await.map(|()| Some(status))
            }
        };
        outgoing.0.send_modify(|unwritten| unwritten.is_complete = true);
        interrupts.release();
        match outcome? {
            Some(status) => {
                _ = tokio::time::timeout(FAREWELL, &mut writer).await;
                Ok(status)
            }
            None => writer.await.expect("the writer is never aborted").map(|()| ExitCode::SUCCESS).map_err(unwritable),
        }
    };
    tasks.run_until(served).await
}

async fn read(lines: mpsc::Sender<Result<Value, String>>, outgoing: Outgoing) -> io::Result<()> {
    let mut stdin = BufReader::with_capacity(64 << 10, tokio::io::stdin());
    let mut is_overlong = false;
    loop {
        let mut line = Vec::new();
        let length = (&mut stdin).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
        let is_cut = length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n");
        let text = str::from_utf8(&line).map(|text| text.trim_start_matches('\u{feff}').trim_ascii());
        let parsed = match text {
            _ if length == 0 => return Ok(()),
            _ if std::mem::replace(&mut is_overlong, is_cut) => continue,
            _ if is_cut => Err(format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20)),
            Ok("") => continue,
            Ok(text) => ai::json::parse(text).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        outgoing.below(COMMANDS_WAIT_AT).await;
        if lines.send(parsed).await.is_err() {
            return Ok(());
        }
    }
}

impl Outgoing {
    pub(crate) fn push(&self, value: &impl Serialize) {
        self.0.send_modify(|Unwritten { bytes, .. }| {
            serde_json::to_writer(&mut *bytes, value).expect("messages have only string keys");
            bytes.push(b'\n');
        });
    }

    pub(crate) async fn room(&self) {
        self.below(EVENTS_WAIT_AT).await;
    }

    async fn below(&self, limit: usize) {
        _ = self.0.subscribe().wait_for(|unwritten| unwritten.bytes.len() < limit).await;
    }

    async fn write(&self) -> io::Result<()> {
        let (mut stdout, mut changes) = (tokio::io::stdout(), self.0.subscribe());
        loop {
            _ = changes.wait_for(|unwritten| unwritten.is_complete || !unwritten.bytes.is_empty()).await;
            let mut batch = Vec::new();
            self.0.send_modify(|unwritten| batch = std::mem::take(&mut unwritten.bytes));
            if batch.is_empty() {
                return Ok(());
            }
            stdout.write_all(&batch).await?;
            stdout.flush().await?;
        }
    }
}
