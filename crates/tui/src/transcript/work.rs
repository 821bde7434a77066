//! Puts into words what is written for models: the answers of the tools for workers and steps.

use coding_agent::api::Step;
use coding_agent::workers::retell;
use serde_json::Value;

use crate::words::counted;

/// A line for each.
pub(super) fn steps(details: &Value) -> Option<String> {
    let steps = details.as_array()?.iter().filter_map(|step| serde_json::from_value(step.clone()).ok());
    Some(steps.map(|Step { text, status }| format!("{} {text}\n", status.mark())).collect())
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
    let mut lines = Vec::from_iter(answer["note"].as_str().map(retell::for_people).or_else(|| standing(&answer)));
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
