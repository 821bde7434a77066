//! Puts into words what is written for models: calls about workers and steps, their answers, and notices.

use serde_json::{Map, Value};

use super::cell::Cell;
use crate::text::counted;

pub(super) fn subject(tool: &str, arguments: &Map<String, Value>) -> Option<String> {
    let argument = |name: &str| arguments.get(name)?.as_str().filter(|text| !text.is_empty());
    let words =
        |name: &str| arguments.get(name).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    Some(match tool {
        "delegate" => {
            let head = [argument("action"), argument("taskId").or(argument("agentId")), argument("profile")];
            let head = head.into_iter().flatten().collect::<Vec<_>>().join(" ").replace("follow_up", "follow up");
            let instructions = argument("instructions").or(argument("message"));
            instructions.map_or(head.clone(), |instructions| format!("{head}: {}", instructions.trim()))
        }
        "memory" => {
            let parts = [argument("action"), argument("name"), argument("text").or(argument("old"))];
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        "steps" => String::new(),
        "finish" => {
            let verdict = argument("verdict").or(argument("status")).map(|verdict| format!("{verdict}: "));
            let findings: String = words("findings").map(|finding| format!("\n- {finding}")).collect();
            format!("{}{}{findings}", verdict.unwrap_or_default(), argument("summary")?)
        }
        "run_process" => [argument("executable")?].into_iter().chain(words("args")).collect::<Vec<_>>().join(" "),
        "python" => argument("code")?.trim().into(),
        _ => return None,
    })
}

/// A line for each.
pub(super) fn steps(details: &Value) -> Option<String> {
    let line = |step: &Value| {
        let mark = match step["status"].as_str() {
            Some("completed") => 'x',
            Some("in_progress") => '>',
            _ => ' ',
        };
        format!("[{mark}] {}\n", step["text"].as_str().unwrap_or_default())
    };
    Some(details.as_array()?.iter().map(line).collect())
}

/// What `delegate` answered.
pub(super) fn answer(json: &str) -> Option<String> {
    let answer: Value = serde_json::from_str(json).ok()?;
    let standing = |task: &Value| {
        let status = task["status"].as_str()?.replace('_', " ");
        let part = |lead, name: &str| task[name].as_str().map(|text| format!("{lead}{text}")).unwrap_or_default();
        Some(format!("{} {status}{}{}", task["taskId"].as_str()?, part(", ", "verdict"), part(": ", "detail")))
    };
    let list = |name: &str| answer[name].as_array();
    let mut lines = Vec::from_iter(answer["note"].as_str().map(for_people).or_else(|| standing(&answer)));
    lines.extend(list("tasks").into_iter().flatten().filter_map(standing));
    lines.extend(list("tasks").filter(|tasks| tasks.is_empty()).map(|_| "no tasks".into()));
    lines.extend(list("messages").map(|messages| counted(messages.len(), "message")));
    lines.extend(answer["report"].as_str().map(Into::into));
    lines.extend(
        list("withheldTools")
            .map(|tools| format!("without {}", tools.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "))),
    );
    Some(lines.join("\n"))
}

/// One for each notice of a batch.
pub(super) fn notices(text: &str) -> Vec<Cell> {
    let mut notices: Vec<String> = Vec::new();
    for paragraph in text.split("\n\n") {
        match notices.last_mut().filter(|_| !paragraph.starts_with("Task t") && !paragraph.starts_with("The goal ")) {
            Some(notice) => notice.extend(["\n\n", paragraph]),
            None => notices.push(paragraph.into()),
        }
    }
    let cell = |notice: String| {
        let notice =
            for_people(notice.split_once("\nFind the cause and put it right").map_or(&notice, |(news, _)| news));
        let (title, report) = notice.split_once('\n').unwrap_or((&notice, ""));
        Cell::Notice { title: without_worker(title).unwrap_or_else(|| title.into()), report: report.trim().into() }
    };
    notices.into_iter().map(cell).collect()
}

/// The screen names a task by its own id alone.
fn without_worker(title: &str) -> Option<String> {
    let (task, rest) = title.strip_prefix("Task ")?.split_once(" (worker ")?;
    Some(format!("{task} ({}", rest.split_once(", ")?.1))
}

/// Without the marks that tell a model whose words are whose.
fn for_people(text: &str) -> String {
    let is_mark = |line: &&str| line.starts_with("Its report") || matches!(*line, "<output>" | "</output>");
    let lines = text.lines().filter(|line| !is_mark(line)).map(|line| line.strip_prefix("> ").unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
