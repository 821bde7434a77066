//! Finds and ends everything below a keeper.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The time that a program gets to clean up, such as git removing its lock files.
pub(super) const GRACE: Duration = Duration::from_millis(300);
/// Each round stops whatever was forked during the one before.
const MAX_ROUNDS: usize = 100;
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];

/// Shells are killed outright, since one that traps the signal would go on to its next command.
pub(super) fn ask_to_end(keeper: Pid) {
    let members = freeze(keeper);
    for (pid, is_shell) in &members {
        _ = kill_process(*pid, if *is_shell { Signal::KILL } else { Signal::TERM });
    }
    members.into_keys().for_each(|pid| _ = kill_process(pid, Signal::CONT));
}

pub(super) fn kill(keeper: Pid) {
    freeze(keeper).into_keys().for_each(|pid| _ = kill_process(pid, Signal::KILL));
}

/// Stops every member first, so that none can fork, or react to another's end. Says of each whether it is a shell.
fn freeze(keeper: Pid) -> HashMap<Pid, bool> {
    let root = sysinfo::Pid::from_u32(keeper.as_raw_pid() as u32);
    let mut frozen = HashMap::new();
    for _ in 0..MAX_ROUNDS {
        let mut system = System::new();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
        let before = frozen.len();
        for (id, process) in system.processes().iter().filter(|(id, _)| **id != root) {
            let line = std::iter::successors(Some(process), |process| system.process(process.parent()?));
            // The session takes in orphans where the keeper could not adopt them, or is dead.
            let is_member = line
                .take(system.processes().len())
                .any(|each| each.parent() == Some(root) || each.session_id() == Some(root));
            if let Some(pid) = Pid::from_raw(id.as_u32() as i32).filter(|pid| is_member && !frozen.contains_key(pid)) {
                _ = kill_process(pid, Signal::STOP);
                frozen.insert(pid, SHELLS.iter().any(|shell| process.name() == *shell));
            }
        }
        if frozen.len() == before {
            break;
        }
    }
    frozen
}
