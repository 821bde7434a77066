//! Carries a peer's lines for as long as its process lives, and then ends all that the process started.

use std::sync::Weak;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{GRACE, Incoming, Peer};
use crate::process::pipes::{LastWords, Messages, send_all};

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
    let last_words = LastWords::listen(errors);
    let ending = tokio::select! {
        ending = read(output, &peer, &outbox) => ending,
        never = send_all(input, unsent) => never,
        () = stop.cancelled() => "it was stopped",
        // What it started may hold its output open. What it wrote before it went is still read.
        () = async { _ = child.wait().await; sleep(GRACE / 8).await } => "it ended",
    };
    // Its input has closed by now, which tells it to go.
    let status = timeout(GRACE / 2, child.wait()).await.ok().and_then(Result::ok);
    drop(group);
    _ = child.wait().await;
    let last_words = last_words.heard().await;
    let Some(peer) = peer.upgrade() else { return };
    let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
    peer.end(format!("{ending}{status}: {last_words}").trim_end_matches([':', ' ']).into());
    let reason = peer.state().ending.clone().unwrap_or_default();
    // The session may be waiting for this task, so it must not wait for the session.
    tokio::spawn(async move { _ = outbox.send(Incoming::Ended(peer, reason)).await });
}

async fn read(output: ChildStdout, peer: &Weak<Peer>, outbox: &mpsc::Sender<Incoming>) -> &'static str {
    let mut messages = Messages::new(output);
    loop {
        let incoming = match messages.next().await {
            Ok(message) => peer.upgrade().and_then(|peer| peer.hear(message)),
            Err(ending) => return ending,
        };
        if let Some(incoming) = incoming {
            _ = outbox.send(incoming).await;
        }
    }
}
