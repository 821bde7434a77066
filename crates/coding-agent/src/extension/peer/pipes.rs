//! Carries a peer's lines for as long as its process lives, and then ends all that the process started.

use std::sync::Weak;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{GRACE, Incoming, Peer};

const MAX_MESSAGE_BYTES: u64 = 32 << 20;
const LAST_WORDS_BYTES: usize = 600;

/// Also ends the group if pi's runtime is dropped first.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

pub(super) async fn supervise(
    peer: Weak<Peer>,
    mut child: Child,
    unsent: mpsc::Receiver<Vec<u8>>,
    stop: CancellationToken,
    outbox: mpsc::Sender<Incoming>,
) {
    let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((input, output), errors) = pipes.expect("all three are piped");
    let last_words = tokio::spawn(last_words(errors));
    let ending = tokio::select! {
        ending = read(output, &peer, &outbox) => ending,
        never = write(input, unsent) => never,
        () = stop.cancelled() => "it was stopped",
        // What it started may hold its output open. What it wrote before it went is still read.
        () = async { _ = child.wait().await; sleep(GRACE / 8).await } => "it ended",
    };
    // Its input has closed by now, which tells it to go.
    let status = timeout(GRACE / 2, child.wait()).await.ok().and_then(Result::ok);
    drop(group);
    _ = child.wait().await;
    let last_words = timeout(GRACE / 8, last_words).await.ok().and_then(Result::ok).unwrap_or_default();
    let Some(peer) = peer.upgrade() else { return };
    let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
    peer.end(format!("{ending}{status}: {}", last_words.trim()).trim_end_matches([':', ' ']).into());
    let reason = peer.state().ending.clone().unwrap_or_default();
    // The session may be waiting for this task, so it must not wait for the session.
    tokio::spawn(async move { _ = outbox.send(Incoming::Ended(peer, reason)).await });
}

/// Lines that are no messages are passed over, so that a stray print does no harm.
async fn read(output: ChildStdout, peer: &Weak<Peer>, outbox: &mpsc::Sender<Incoming>) -> &'static str {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        _ = (&mut output).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await;
        if !line.ends_with(b"\n") {
            return if line.len() as u64 == MAX_MESSAGE_BYTES {
                "it sent a message of over 32 MiB"
            } else {
                "it ended"
            };
        }
        let message = serde_json::from_slice(&line).ok().filter(Value::is_object);
        if let Some(incoming) = message.and_then(|message| peer.upgrade()?.hear(message)) {
            _ = outbox.send(incoming).await;
        }
    }
}

async fn write<Never>(mut input: ChildStdin, mut unsent: mpsc::Receiver<Vec<u8>>) -> Never {
    // A failure means that it has died, which shows on its output.
    while let Some(line) = unsent.recv().await {
        _ = input.write_all(&line).await;
    }
    std::future::pending().await
}

async fn last_words(mut errors: ChildStderr) -> String {
    let (mut kept, mut piece) = (Vec::new(), vec![0; 4096]);
    while let Ok(length @ 1..) = errors.read(&mut piece).await {
        tracing::debug!(text = %String::from_utf8_lossy(&piece[..length]), "an extension printed");
        kept.extend(&piece[..length]);
        kept.drain(..kept.len().saturating_sub(LAST_WORDS_BYTES));
    }
    String::from_utf8_lossy(&kept).into()
}
