//! Reviews what the model has proposed to remember.

use coding_agent::memory::{Change, ChangeStatus, Decision, Memory, NoteScope};

use crate::commands::flow::{Flow, unknown_argument};
use crate::commands::keywords::Keywords;
use crate::desk::Desk;
use crate::dialogs::{ChoiceDialog, Item};

pub(super) const WORDS: Keywords<Decision> =
    Keywords(&[("accept", Decision::Accept), ("reject", Decision::Reject), ("rollback", Decision::RollBack)]);

pub(super) async fn review(desk: &Desk, argument: &str) -> Flow {
    let (word, id) = argument.split_once(' ').unwrap_or((argument, ""));
    // As with `pi memory list`.
    let only_lists = argument == "list";
    let decision = if only_lists { None } else { WORDS.parse(word)? };
    let id = (!id.is_empty())
        .then(|| id.trim().parse())
        .transpose()
        .map_err(|_| unknown_argument(id, "give a change's number"))?;
    let changes = desk.on_disk(|config| Memory::new(&config.folders).changes()).await?;
    let with = |status| changes.iter().filter(move |change| change.status == status);
    match (decision, id) {
        (Some(Decision::RollBack), None) if with(ChangeStatus::Accepted).count() > 1 => {
            let item = |change: &Change| Item::new(change.id, change.edit.to_string().replace('\n', " "), "");
            let items = with(ChangeStatus::Accepted).rev().map(item).collect();
            decide(desk, Decision::RollBack, Some(desk.pick("Roll back", items).await?)).await
        }
        (None | Some(Decision::Accept), None) if !only_lists && with(ChangeStatus::Proposed).next().is_some() => {
            for change in with(ChangeStatus::Proposed) {
                let (title, detail) = (format!("Accept proposal {}?", change.id), change.edit.to_string());
                let answers = [("y yes", Some(Decision::Accept)), ("n no", Some(Decision::Reject)), ("s skip", None)];
                if let Some(decision) =
                    desk.ask(|reply| ChoiceDialog::between(&title, &detail, answers, reply).postponable()).await?
                {
                    decide(desk, decision, Some(change.id)).await?;
                }
            }
            Ok(())
        }
        (None, _) | (Some(Decision::Accept), None) => show(desk, with(ChangeStatus::Proposed).count()).await,
        (Some(decision), id) => decide(desk, decision, id).await,
    }
}

async fn decide(desk: &Desk, decision: Decision, id: Option<u64>) -> Flow {
    let change = desk.on_disk(move |config| Memory::new(&config.folders).decide(decision, id)).await?;
    let effect = if decision == Decision::Reject { "" } else { ", for new sessions" };
    let gist = change.edit.to_string();
    desk.say(format!(
        "Change {} is {}{effect}: {}",
        change.id,
        change.status.name(),
        gist.lines().next().unwrap_or_default()
    ))
}

async fn show(desk: &Desk, waiting: usize) -> Flow {
    let files = desk.on_disk(|config| {
        let memory = Memory::new(&config.folders);
        let file = |scope| {
            memory.notes(scope).map(|notes| format!("{}\n{notes}", memory.path(scope).display()).trim().to_owned())
        };
        NoteScope::ALL.into_iter().map(file).collect::<Result<Vec<_>, _>>()
    });
    desk.say(format!(
        "{}\nProposals that wait: {waiting}. /memory rollback takes back a change.",
        files.await?.join("\n")
    ))
}
