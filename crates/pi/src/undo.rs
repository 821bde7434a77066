//! `pi undo`, `pi redo` and `pi diff`, on this folder's latest session.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::api::{Rewound, UndoScope};
use coding_agent::config::Config;
use coding_agent::grant::GrantOptions;
use coding_agent::session::LatestSession;
use serde_json::json;

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum UndoCommand {
    /// Take back the latest session's last prompt: its changes to files, and its conversation
    Undo {
        /// Only the files
        #[arg(long)]
        files: bool,
        /// Only the conversation
        #[arg(long, conflicts_with = "files")]
        conversation: bool,
        #[command(flatten)]
        how: How,
    },
    /// Reverse the last undo
    Redo(How),
    /// Show what the agent changed in the last prompt that changed anything
    Diff {
        /// In the whole session
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct How {
    /// Only say what would happen
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(command: &UndoCommand, config: &Config, options: &GrantOptions) -> Result<ExitCode, Error> {
    let mut session = LatestSession::open(config, options)?;
    let text = match command {
        UndoCommand::Undo { files, conversation, how } => {
            let scope = match (files, conversation) {
                (true, _) => UndoScope::Files,
                (_, true) => UndoScope::Conversation,
                _ => UndoScope::Both,
            };
            describe(&session.undo(scope, how.dry_run).await?, if how.dry_run { "Would undo" } else { "Undid" }, how)
        }
        UndoCommand::Redo(how) => {
            describe(&session.redo(how.dry_run).await?, if how.dry_run { "Would redo" } else { "Redid" }, how)
        }
        UndoCommand::Diff { all, json: true } => json!({"files": session.diff(*all).await?}).to_string(),
        UndoCommand::Diff { all, json: false } => {
            session.diff(*all).await?.into_iter().map(|file| file.patch).collect()
        }
    };
    output::print(&text).map(|()| ExitCode::SUCCESS)
}

fn describe(rewound: &Rewound, verb: &str, how: &How) -> String {
    if how.json {
        return json!(rewound).to_string();
    }
    let part = match rewound.scope {
        UndoScope::Both => "",
        UndoScope::Files => " the files of",
        UndoScope::Conversation => " the conversation of",
    };
    let files = &rewound.files;
    let mut lines = vec![format!("{verb}{part} \"{}\"", tui::text::line(&rewound.prompt, 60))];
    lines.extend(files.restored.iter().map(|path| format!("  restored  {path}")));
    lines.extend(files.merged.iter().map(|path| format!("  merged    {path} (your own changes are kept)")));
    lines.extend(files.left.iter().map(|(path, why)| format!("  left      {path}: {why}")));
    lines.join("\n")
}
