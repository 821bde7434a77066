//! Goals, reviews, and what the board's keys do.

use coding_agent::Error;
use coding_agent::api::{Command, TaskStatus, TaskView, WorkCommand};

use crate::commands::flow::Flow;
use crate::desk::{Desk, Order};
use crate::dialogs::{Act, Choice};
use crate::roster::Roster;

const USAGE: &str = "/goal TEXT sets one, and /goal TEXT --until COMMAND gives it a check";
const UNTIL: &str = "--until";

pub(super) async fn goal(desk: &Desk, argument: &str) -> Flow {
    if !matches!(argument, "" | "pause" | "resume" | "done" | "clear") {
        return set_goal(desk, argument).await.inspect_err(|_| desk.order(Order::Draft(format!("/goal {argument}"))));
    }
    let roster = Roster::from(desk.live()?.board().await?);
    let Some(goal) = roster.goal() else { return desk.say(format!("There is no goal. {USAGE}")) };
    let id = goal.view.id.clone();
    let (command, note) = match argument {
        "pause" => (WorkCommand::Pause { goal: Some(id), is_paused: true }, "The goal is paused"),
        "resume" => (WorkCommand::Resume(id), "The goal goes on"),
        "done" => (WorkCommand::Accept(id), "The goal is reached, on your word"),
        "clear" => (WorkCommand::Cancel(id), "The goal is cleared"),
        _ => return desk.say(format!("{}\n{}", goal.name(), goal.facts().join("\n"))),
    };
    direct(desk, command, note).await
}

async fn set_goal(desk: &Desk, argument: &str) -> Flow {
    let (text, check) = split_goal(argument);
    if text.is_empty() || check == Some("") {
        let missing = if text.is_empty() { "the goal has no text" } else { "--until has no command" };
        return Err(Error::usage(missing, USAGE).into());
    }
    let checks = check.into_iter().map(Into::into).collect();
    desk.send(Command::Work(WorkCommand::SetGoal { text: text.clone(), checks })).await?;
    desk.send(Command::FollowUp(text.as_str().into())).await
}

/// The command is the rest of its line, less any quotes around all of it, as a shell would have needed.
fn split_goal(argument: &str) -> (String, Option<&str>) {
    let is_edge = |c: Option<char>| c.is_none_or(char::is_whitespace);
    let mut parts = argument.match_indices(UNTIL).map(|(at, _)| (&argument[..at], &argument[at + UNTIL.len()..]));
    let found = parts.find(|(before, after)| {
        is_edge(before.chars().next_back()) && (is_edge(after.chars().next()) || after.starts_with('='))
    });
    let Some((before, after)) = found else { return (argument.into(), None) };
    let (command, later_lines) = after.split_once('\n').unwrap_or((after, ""));
    let command = command.trim_start_matches('=').trim();
    let unquoted = |quote| command.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    let text = format!("{}\n{later_lines}", before.trim_end());
    (text.trim().into(), Some(unquoted('\'').or(unquoted('"')).unwrap_or(command)))
}

pub(super) async fn review(desk: &Desk, focus: &str) -> Flow {
    direct(desk, WorkCommand::Review { focus: focus.into() }, "The uncommitted changes are with the reviewer").await
}

pub(super) async fn act(desk: &Desk, act: Act) -> Flow {
    match act {
        Act::Open(TaskView { agent_id: Some(worker), .. }) => {
            desk.order(Order::Visit(worker));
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
        desk.ask(|reply| Choice::between(&title_of_box, &detail, answers, reply)).await?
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_the_rest_of_the_line() {
        for (argument, text, command) in [
            ("fix it --until cargo test -- --until x", "fix it", Some("cargo test -- --until x")),
            ("fix it --until='make all'\nand be brief", "fix it\nand be brief", Some("make all")),
            ("fix it --until 'a' && 'b'", "fix it", Some("'a' && 'b'")),
            ("add --until-dawn and `--until`", "add --until-dawn and `--until`", None),
            ("--until", "", Some("")),
        ] {
            assert_eq!(split_goal(argument), (text.into(), command));
        }
    }
}
