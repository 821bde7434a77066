//! Leaves, after asking what becomes of work that is under way.

use ai::Message;
use coding_agent::api::SessionView;

use crate::commands::flow::{Flow, ends_jobs};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::ChoiceDialog;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Stay,
    Background,
    Exit,
}

pub(super) async fn quit(desk: &Desk) -> Flow {
    match if desk.session.is_ok() { choose(desk).await? } else { Way::Exit } {
        Way::Stay => {}
        Way::Background => desk.order(ScreenOrder::Detach),
        Way::Exit => desk.order(ScreenOrder::Quit),
    }
    Ok(())
}

async fn choose(desk: &Desk) -> Flow<Way> {
    let (view, status) = (desk.view().await?, desk.status().await?);
    let (work, is_answering) = (desk.suspends_work().await?, view.is_running && awaits_model(&view));
    let can_go_on = status.is_stored && (is_answering || work.is_some());
    let run = match is_answering && can_go_on {
        true => "The model is still at work.",
        false => "Work is still under way, and this stops it.",
    };
    let background = "In the background it goes on without you: a running command is stopped first, and whatever \
        needs approval is denied.";
    let detail =
        [view.is_running.then(|| run.into()), work, can_go_on.then(|| background.into()), ends_jobs(&status.jobs)];
    let detail: Vec<String> = detail.into_iter().flatten().collect();
    if detail.is_empty() {
        return Ok(Way::Exit);
    }
    let answers = [("n stay", Way::Stay), ("b go on in the background", Way::Background), ("y exit", Way::Exit)];
    let answers = answers.into_iter().filter(|(_, way)| can_go_on || *way != Way::Background);
    desk.ask(|reply| ChoiceDialog::between("Quit?", &detail.join("\n"), answers, reply)).await
}

/// Not so while only a `!` command or a compaction runs.
fn awaits_model(view: &SessionView) -> bool {
    let last = view.messages.iter().rfind(|message| !matches!(***message, Message::Custom(_)));
    last.is_some_and(|message| message.as_assistant().is_none_or(|reply| reply.tool_calls().next().is_some()))
}
