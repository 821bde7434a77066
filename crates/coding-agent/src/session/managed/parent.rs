//! Starts a worker's process, passes its line through, and makes a handoff of whatever becomes of it.

use std::io;
use std::process::Stdio;

use ai::FailureKind;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::{Briefing, Report, WIND_UP, WORKER_PROCESS, to_line};
use crate::error::Error;
use crate::grant::{Charter, Role};
use crate::workers::Common;
use crate::workers::line::{Assignment, Directive, Handoff, Line, Setback, Signal};

const MAX_REPORT_BYTES: u64 = 16 << 20;
const LAST_WORDS_BYTES: u64 = 1 << 10;

/// Returns once the process has ended.
pub(in crate::session) async fn supervise(common: &Common, assignment: Assignment, line: Line) -> Handoff {
    let (mut child, briefing) = match start(common, assignment) {
        Ok(started) => started,
        Err(error) => {
            let hint = "check the limits on processes and open files, then resume the task";
            return Error::failed(format!("its process could not be started: {error}"), hint).into();
        }
    };
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((input, output), errors) = pipes.expect("all three are piped");
    let last_words = tokio::spawn(complaint(errors));
    let heard = tokio::select! {
        heard = listen(output, &*line.signal) => heard,
        () = direct(input, briefing, line.directives) => Err("did not stop when it was told to"),
    };
    // Its input has closed by now, so one that still can winds up.
    let status = timeout(WIND_UP, child.wait()).await.ok().and_then(Result::ok);
    _ = child.kill().await;
    let fault = match heard {
        Ok(handoff) => return handoff,
        Err(fault) => fault,
    };
    // An agent that a key's command started may hold the pipe open.
    let last_words = timeout(WIND_UP, last_words).await.ok().and_then(Result::ok).unwrap_or_default();
    let status = status.map_or("killed".into(), |status| status.to_string());
    let mut cause = format!("its process {fault} ({status}) {last_words}").trim_end().to_owned();
    common.grant.secrets.mask(&mut cause);
    Setback { cause, kind: Some(FailureKind::Transient), retry_after: None }.into()
}

/// The start of what it prints, such as a panic's message.
async fn complaint(mut errors: ChildStderr) -> String {
    let mut bytes = Vec::new();
    _ = (&mut errors).take(LAST_WORDS_BYTES).read_to_end(&mut bytes).await;
    _ = tokio::io::copy(&mut errors, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&bytes).into()
}

fn start(common: &Common, assignment: Assignment) -> io::Result<(Child, Vec<u8>)> {
    let Common { config, grant, .. } = common;
    let briefing = to_line(&Briefing {
        agent_folder: config.folders.agent.clone().into(),
        cwd: config.folders.cwd.clone().into(),
        home: config.home.clone().map(Into::into),
        is_trusted: config.project_is_trusted,
        charter: Charter::of(grant, config, &common.grant_options),
        flag_key: common.registry.flag_key.clone(),
        providers: common.extensions.providers(),
        has_extensions: common.extensions.reviews_calls(),
        header: common.header.clone(),
        skip_instructions: common.skip_instructions,
        assignment,
    })?;
    let mut command = Command::new(&config.folders.program);
    command.arg0(WORKER_PROCESS).env(Role::PARENT_VARIABLE, std::process::id().to_string());
    // In a group of its own, so that Ctrl+C reaches only the parent, which then suspends it in good order.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    Ok((command.kill_on_drop(true).spawn()?, briefing))
}

/// Returns when the worker has been told to stop, and has had its time to.
async fn direct(mut input: ChildStdin, briefing: Vec<u8>, mut directives: mpsc::UnboundedReceiver<Directive>) {
    // Queued here, so that a worker that does not read cannot hide the end of the directives.
    let mut unsent = briefing;
    loop {
        tokio::select! {
            directive = directives.recv() => match directive {
                Some(directive) => unsent.extend(to_line(&directive).expect("a directive holds only text and numbers")),
                None => break,
            },
            // A failure means that it has died, which shows on its output.
            sent = input.write(&unsent), if !unsent.is_empty() => {
                unsent.drain(..sent.unwrap_or(unsent.len()));
            }
        }
    }
    drop(input);
    sleep(WIND_UP).await;
}

async fn listen(output: ChildStdout, signal: &(dyn Fn(Signal) + Send + Sync)) -> Result<Handoff, &'static str> {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        _ = (&mut output).take(MAX_REPORT_BYTES).read_until(b'\n', &mut line).await;
        match serde_json::from_slice(&line) {
            Ok(Report::Signal(sent)) => signal(sent),
            Ok(Report::Handoff(handoff)) => return Ok(handoff),
            Err(_) if line.is_empty() => return Err("ended without a result"),
            Err(_) => return Err("sent something unreadable"),
        }
    }
}
