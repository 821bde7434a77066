//! Goals, reviews, and what the board's keys do.

use coding_agent::api::{Command, TaskStatus, TaskView, WorkCommand};
use coding_agent::slash::GOAL_USAGE;

use crate::commands::flow::Flow;
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{Act, ChoiceDialog};
use crate::roster::Roster;

pub(super) async fn goal(desk: &Desk, argument: &str) -> Flow {
    let note = match argument {
        "" => None,
        "pause" => Some("The goal is paused"),
        "resume" => Some("The goal goes on"),
        "done" => Some("The goal is reached, on your word"),
        "clear" => Some("The goal is cleared"),
        _ => {
            return desk
                .call("goal", argument)
                .await
                .inspect_err(|_| desk.order(ScreenOrder::Draft(format!("/goal {argument}"))));
        }
    };
    let roster = Roster::from(desk.live()?.board().await?);
    match (roster.goal(), note) {
        (None, _) => desk.say(format!("There is no goal. {GOAL_USAGE}")),
        (Some(goal), None) => desk.say(format!("{}\n{}", goal.name(), goal.facts().join("\n"))),
        (Some(_), Some(note)) => hand_over(desk, "goal", argument, note).await,
    }
}

pub(super) async fn research(desk: &Desk, argument: &str) -> Flow {
    let question =
        if argument.is_empty() { desk.input("What should be researched?", "").await? } else { argument.into() };
    hand_over(desk, "research", &question, "The question is with a worker").await
}

pub(super) async fn hand_over(desk: &Desk, name: &str, argument: &str, note: &str) -> Flow {
    desk.call(name, argument).await?;
    desk.say(note)
}

pub(super) async fn act(desk: &Desk, act: Act) -> Flow {
    match act {
        Act::Open(TaskView { agent_id: Some(worker), .. }) => {
            desk.order(ScreenOrder::Visit(worker));
            Ok(())
        }
        Act::Open(_) => goal(desk, "").await,
        Act::Interrupt(TaskView { id, .. }) => {
            direct(desk, WorkCommand::Interrupt(id.clone()), &format!("Interrupted {id}")).await
        }
        Act::Resume(TaskView { id, .. }) => {
            direct(desk, WorkCommand::Resume(id.clone()), &format!("Resumed {id}")).await
        }
        Act::Cancel(TaskView { id, title, .. }) => {
            desk.confirm(&format!("Cancel {id}?"), &format!("{title}\nWhatever depends on it ends too.")).await?;
            direct(desk, WorkCommand::Cancel(id.clone()), &format!("Cancelled {id}")).await
        }
        Act::Accept(TaskView { id, title, .. }) => {
            let detail = format!("{title}\nYour word takes the place of its checks and its verifier.");
            desk.confirm(&format!("Accept {id} as done?"), &detail).await?;
            direct(desk, WorkCommand::Accept(id.clone()), &format!("Accepted {id}, on your word")).await
        }
        Act::Retire(task) => retire(desk, task).await,
        Act::PauseAll(is_paused) => {
            let note = if is_paused { "All work pauses before its next request" } else { "All work goes on" };
            direct(desk, WorkCommand::Pause { goal: None, is_paused }, note).await
        }
    }
}

async fn retire(desk: &Desk, TaskView { id, title, status, worktree, .. }: TaskView) -> Flow {
    let title_of_box = format!("Retire the worker of {id}?");
    let discard = if worktree && status != TaskStatus::Completed {
        let detail = format!("{title}\nIts work has not landed. Once discarded, it cannot be brought back.");
        let answers = [("k keep the work on its branch", false), ("d discard the work", true)];
        desk.ask(|reply| ChoiceDialog::between(&title_of_box, &detail, answers, reply)).await?
    } else {
        desk.confirm(&title_of_box, &format!("{title}\nIt takes no more tasks. Its transcript stays.")).await?;
        false
    };
    let note = format!("Retired the worker of {id}{}", if discard { ", and discarded its work" } else { "" });
    direct(desk, WorkCommand::Retire { worker: id, discard }, &note).await
}

async fn direct(desk: &Desk, command: WorkCommand, note: &str) -> Flow {
    desk.send(Command::Work(command)).await?;
    desk.say(note)
}
