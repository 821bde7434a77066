//! The slash commands that need no screen, as session commands. Every front end goes by this.

use crate::api::{Command, LATEST_GOAL, Prompt, WorkCommand};
use crate::error::Error;
use crate::slash::{parse, refuse_lacking, split};

pub const GOAL_USAGE: &str = "/goal TEXT sets one, and /goal TEXT --until COMMAND gives it a check";
const UNTIL: &str = "--until";
const INIT: &str = "Look through this project, then write AGENTS.md for a coding agent that is new to it, or improve \
    the one that is there. Give the commands that build, test and lint it, its layout, and the conventions that the code \
    does not make plain. Keep it under a page, and state only what you have checked.";

/// To be sent in order.
#[derive(Debug)]
pub struct Translation {
    pub commands: Vec<Command>,
    /// Whether `agent_settled` follows.
    pub settles: bool,
}

/// What a front end sends for a prompt. `delivery` wraps what is meant for the model, and `own` holds the name and
/// description of each of the user's commands. One that needs the screen is refused.
pub fn translate(
    prompt: Prompt,
    own: &[(String, String)],
    delivery: fn(Prompt) -> Command,
) -> Result<Translation, Error> {
    let settling = |commands| Ok(Translation { commands, settles: true });
    let at_once = |command| Ok(Translation { commands: vec![command], settles: false });
    let (text, goal) = (prompt.text.clone(), || LATEST_GOAL.to_owned());
    let Some((slash, argument)) = parse(&text).filter(|(slash, _)| !slash.gives_way_to(own)) else {
        if !own.iter().any(|(own, _)| split(&text).is_some_and(|(name, _)| name == own)) {
            refuse_lacking(&text)?;
        }
        return settling(vec![delivery(prompt)]);
    };
    match (slash.name, argument) {
        ("compact", focus) => settling(vec![Command::compact(focus)]),
        ("mcp", "") => at_once(Command::ShowServers),
        ("reload", _) => settling(vec![Command::Reload]),
        ("review", focus) => settling(vec![Command::Work(WorkCommand::Review { focus: focus.into() })]),
        ("research", question) => settling(vec![Command::Work(WorkCommand::Research { question: question.into() })]),
        ("goal", "resume") => settling(vec![Command::Work(WorkCommand::Resume(goal()))]),
        ("goal", "pause") => at_once(Command::Work(WorkCommand::Pause { goal: Some(goal()), is_paused: true })),
        ("goal", "done") => at_once(Command::Work(WorkCommand::Accept(goal()))),
        ("goal", "clear") => at_once(Command::Work(WorkCommand::Cancel(goal()))),
        (name, _) if own.iter().any(|(own, _)| own == name) => settling(vec![delivery(prompt)]),
        ("init", _) => settling(vec![delivery(Prompt { text: INIT.into(), ..prompt })]),
        (name, "") => Err(needs_screen(name)),
        ("goal", argument) => {
            let (text, check) = split_goal(argument);
            if text.is_empty() || check == Some("") {
                let missing = if text.is_empty() { "the goal has no text" } else { "--until has no command" };
                return Err(Error::usage(missing, GOAL_USAGE));
            }
            let goal = WorkCommand::SetGoal { text: text.clone(), checks: check.into_iter().map(Into::into).collect() };
            settling(vec![Command::Work(goal), delivery(Prompt { text, ..prompt })])
        }
        ("model", pattern) => at_once(Command::SetModel(pattern.into())),
        ("name", name) => at_once(Command::SetName(name.into())),
        ("thinking", level) => {
            let unknown = |hint| Error::usage(format!("`{level}` is not a thinking level"), hint);
            at_once(Command::SetThinking(level.parse().map_err(unknown)?))
        }
        (name, _) => Err(needs_screen(name)),
    }
}

fn needs_screen(name: &str) -> Error {
    let hint = match name {
        "model" | "thinking" | "name" => format!("give it an argument, or pass --{name}"),
        "mcp" | "memory" | "workers" | "undo" | "redo" | "diff" => format!("run `pi {name}`"),
        "goal" => format!("{GOAL_USAGE}; `pi workers` shows it"),
        "login" | "logout" => format!("run `pi auth {name}`"),
        _ => "see `pi --help` for a flag; to send it to the model as text, put a space in front".into(),
    };
    Error::usage(format!("/{name} works only on the screen"), hint)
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
