//! Runs one of the operator's commands, outside the sandbox, to its end. Nothing that it starts outlives it or pi.

use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::time::timeout;

use crate::config::{Folders, files};
use crate::process::pipes::LastWords;
use crate::process::{tether, variables};

const MAX_OUTPUT_BYTES: u64 = 256 << 10;

/// With few of pi's variables. It does not start in the repository, whose files an interpreter might load.
pub(super) fn shell(folders: &Folders, script: &str) -> Command {
    let mut command = tether::once(&folders.program, "/bin/sh");
    command.args(["-c", &format!("exec </dev/null\n{script}"), "sh"]).current_dir(&folders.agent);
    command.env_clear().envs(variables::harmless(["PATH"]));
    command
}

/// What it printed. The error completes a sentence about the command, and may hold secrets.
pub(super) async fn output(mut command: Command, limit: Duration) -> Result<String, String> {
    let mut child = command.spawn().map_err(|error| format!("did not start: {error}"))?;
    let (input, pipes) = (child.stdin.take(), child.stdout.take().zip(child.stderr.take()));
    let (output, errors) = pipes.expect("a tether's streams are piped");
    let (last_words, mut printed) = (LastWords::listen(errors), Vec::new());
    let ended = timeout(limit, async {
        let length = output.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut printed).await.unwrap_or(0);
        if length as u64 > MAX_OUTPUT_BYTES {
            return Err(format!("printed more than {} KiB", MAX_OUTPUT_BYTES >> 10));
        }
        child.wait().await.ok().filter(|status| status.success()).map(drop).ok_or("failed".into())
    });
    let ended = ended.await.unwrap_or_else(|_| Err(format!("took over {} s", limit.as_secs_f64())));
    drop(input);
    tether::end(child).await;
    match ended {
        Ok(()) => Ok(files::decode(&printed)),
        Err(how) => Err(format!("{how}: {}", last_words.heard().await).trim_end_matches([':', ' ']).into()),
    }
}
