//! `pi memory`: shows the notes and what is proposed for them, and takes the user's decisions.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::memory::{Change, ChangeStatus, Decision, Memory, NoteScope};
use serde_json::json;

use crate::output;

const ACCEPTED_SHOWN: usize = 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Clone, Copy, clap::Subcommand)]
enum Action {
    /// Show the notes, their files, and the changes (the default)
    List,
    /// Make a proposed change. New sessions get it
    Accept {
        /// [default: the only one that waits]
        id: Option<u64>,
    },
    /// Turn down a proposed change
    Reject {
        /// [default: the only one that waits]
        id: Option<u64>,
    },
    /// Take back a change that was accepted
    Rollback {
        /// [default: the last]
        id: Option<u64>,
    },
}

pub(crate) fn run(arguments: &Arguments, config: &Config) -> Result<ExitCode, Error> {
    let memory = Memory::new(&config.folders);
    let decide = |decision, id| {
        memory.decide(decision, id).map(|change| if arguments.json { json!(change).to_string() } else { row(&change) })
    };
    let text = match arguments.action.unwrap_or(Action::List) {
        Action::List => list(&memory, arguments.json),
        Action::Accept { id } => decide(Decision::Accept, id),
        Action::Reject { id } => decide(Decision::Reject, id),
        Action::Rollback { id } => decide(Decision::RollBack, id),
    };
    output::print(&text?).map(|()| ExitCode::SUCCESS)
}

fn list(memory: &Memory, as_json: bool) -> Result<String, Error> {
    let (changes, mut parts) = (memory.changes()?, Vec::new());
    let mut all = json!({"changes": changes});
    for scope in NoteScope::ALL {
        let (path, notes) = (memory.path(scope).display().to_string(), memory.notes(scope)?);
        parts.push(format!(
            "The {} notes, in {path}:\n{}",
            scope.name(),
            if notes.is_empty() { "none" } else { &notes }
        ));
        all[scope.name()] = json!({"path": path, "notes": notes});
    }
    let with = |status| changes.iter().filter(move |change| change.status == status);
    let mut rows: Vec<_> = with(ChangeStatus::Accepted).rev().take(ACCEPTED_SHOWN).map(row).collect();
    rows.extend(with(ChangeStatus::Proposed).map(row));
    parts.extend(
        (!rows.is_empty()).then(|| rows.join("\n") + "\n\nDecide with pi memory accept, reject or rollback ID"),
    );
    Ok(if as_json { all.to_string() } else { parts.join("\n\n") })
}

fn row(change: &Change) -> String {
    format!("{:<4}{}: {}", change.id, change.status.name(), change.edit.to_string().replace('\n', "\n    "))
}
