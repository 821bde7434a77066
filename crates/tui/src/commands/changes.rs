//! Reviews the agent's changes, takes them back, and brings them again.

use coding_agent::api::{Rewound, UndoScope};

use crate::commands::flow::Flow;
use crate::commands::keywords::Keywords;
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{ChoiceDialog, ReviewDialog};
use crate::text;

/// Whether the whole session is meant.
pub(super) const DIFF_WORDS: Keywords<bool> = Keywords(&[("all", true)]);
pub(super) const UNDO_WORDS: Keywords<UndoScope> =
    Keywords(&[("both", UndoScope::Both), ("files", UndoScope::Files), ("conversation", UndoScope::Conversation)]);

pub(super) async fn review(desk: &Desk, argument: &str) -> Flow {
    let whole_session = DIFF_WORDS.parse(argument)?.unwrap_or(false);
    let diffs = desk.live()?.diff(whole_session).await?;
    if diffs.is_empty() {
        return desk.say("The agent has changed no files");
    }
    desk.order(ScreenOrder::Open(Box::new(ReviewDialog::new(diffs))));
    Ok(())
}

pub(super) async fn undo(desk: &Desk, argument: &str) -> Flow {
    desk.require_idle().await?;
    let scope = match UNDO_WORDS.parse(argument)? {
        Some(scope) => scope,
        None => ask_scope(desk).await?,
    };
    let undone = desk.live()?.undo(scope, false).await?;
    desk.say(format!("Took back {}", account(&undone)))?;
    if scope != UndoScope::Files {
        desk.order(ScreenOrder::Draft(undone.prompt));
    }
    Ok(())
}

pub(super) async fn redo(desk: &Desk) -> Flow {
    desk.require_idle().await?;
    let redone = desk.live()?.redo(false).await?;
    desk.say(format!("Brought back {}", account(&redone)))
}

async fn ask_scope(desk: &Desk) -> Flow<UndoScope> {
    let preview = desk.live()?.undo(UndoScope::Both, true).await?;
    // With no files here, undoing only files would reach back to a prompt that was not shown.
    let answers = if preview.files == Default::default() {
        vec![("c the conversation; no files changed", UndoScope::Conversation)]
    } else {
        vec![("b both", UndoScope::Both), ("f files", UndoScope::Files), ("c conversation", UndoScope::Conversation)]
    };
    desk.ask(|reply| ChoiceDialog::between("Take back the last prompt?", &account(&preview), answers, reply)).await
}

/// The prompt, and a line for each file.
fn account(Rewound { prompt, files, .. }: &Rewound) -> String {
    let mut lines = vec![format!("“{}”", text::line(prompt, 70))];
    lines.extend(files.restored.iter().map(|path| format!("{path}: put back as it was")));
    lines.extend(files.merged.iter().map(|path| format!("{path}: merged around your changes")));
    lines.extend(files.left.iter().map(|(path, why)| format!("{path}: left, {why}")));
    lines.join("\n")
}
