//! Leaves, after asking what becomes of work that is under way.

use ai::Message;
use coding_agent::api::Snapshot;

use crate::commands::flow::{Flow, ends_jobs};
use crate::desk::{Desk, Order};
use crate::dialogs::Choice;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Stay,
    Background,
    Exit,
}

pub(super) async fn quit(desk: &Desk) -> Flow {
    match if desk.session.is_ok() { choose(desk).await? } else { Way::Exit } {
        Way::Stay => {}
        Way::Background => desk.order(Order::Detach),
        Way::Exit => desk.order(Order::Quit),
    }
    Ok(())
}

async fn choose(desk: &Desk) -> Flow<Way> {
    let (snapshot, status) = (desk.snapshot().await?, desk.status().await?);
    let can_go_on = snapshot.is_running && status.is_stored && awaits_model(&snapshot);
    let run = match can_go_on {
        true => {
            "The model is still at work. In the background it goes on without you: a running command is \
            stopped first, and whatever needs approval is denied."
        }
        false => "Work is still under way, and this stops it.",
    };
    let detail: Vec<_> =
        snapshot.is_running.then(|| run.to_owned()).into_iter().chain(ends_jobs(&status.jobs)).collect();
    if detail.is_empty() {
        return Ok(Way::Exit);
    }
    let answers = [("n stay", Way::Stay), ("b go on in the background", Way::Background), ("y exit", Way::Exit)];
    let answers = answers.into_iter().filter(|(_, way)| can_go_on || *way != Way::Background);
    desk.ask(|reply| Choice::between("Quit?", &detail.join("\n"), answers, reply)).await
}

/// Not so while only a `!` command or a compaction runs.
fn awaits_model(snapshot: &Snapshot) -> bool {
    let last = snapshot.messages.iter().rfind(|message| !matches!(***message, Message::Custom(_)));
    last.is_some_and(|message| message.as_assistant().is_none_or(|reply| reply.tool_calls().next().is_some()))
}
