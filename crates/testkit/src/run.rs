//! Waiting, always with a deadline: for a process to end, or for a condition to hold.

use std::{
    borrow::BorrowMut,
    os::unix::process::ExitStatusExt,
    process::{Child, Command},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

const RUN_LIMIT: Duration = Duration::from_secs(60);
const UNTIL_LIMIT: Duration = Duration::from_secs(20);

/// A process that has ended.
#[derive(Clone, Debug)]
pub struct Run {
    /// The exit status, or 128 + n after signal n.
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    /// Runs the command to its end, and collects the streams that it pipes.
    #[track_caller]
    pub fn of(mut command: impl BorrowMut<Command>) -> Self {
        Self::wait(command.borrow_mut().spawn().expect("start the command"))
    }

    /// Like [`Run::of`], for a child that the test has started and perhaps signalled.
    #[track_caller]
    pub fn wait(child: Child) -> Self {
        let pid = Pid::from_child(&child);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait_with_output()));
        let Ok(output) = receiver.recv_timeout(RUN_LIMIT) else {
            // The child is not reaped yet, so the id is still its own.
            _ = kill_process_group(pid, Signal::KILL).or_else(|_| kill_process(pid, Signal::KILL));
            let last_words = receiver.recv_timeout(Duration::from_secs(1));
            panic!("killed a process that ran, or whose output stayed open, for {RUN_LIMIT:?}: {last_words:?}");
        };
        let output = output.expect("wait for the child");
        Self {
            code: output.status.code().or(output.status.signal().map(|signal| 128 + signal)).expect("an ended process"),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.code == 0, "exit status {}\nstdout: {}\nstderr: {}", self.code, self.out, self.err);
        self
    }

    /// Standard output as JSON lines.
    pub fn events(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{line:?} is not JSON: {error}"));
        self.out.lines().map(parse).collect()
    }
}

/// Returns once the condition holds.
#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < UNTIL_LIMIT, "the condition did not hold within {UNTIL_LIMIT:?}");
        thread::sleep(Duration::from_millis(5));
    }
}
