//! A tool call in a few words, for whoever shows one to a person.

use serde_json::{Map, Value};

/// Such as `$ make` or `read a.rs`. It may have several lines, and any length.
pub fn title(tool: &str, arguments: &Map<String, Value>) -> String {
    format!("{} {}", verb(tool), subject(tool, arguments)).trim_end().into()
}

pub fn verb(tool: &str) -> &str {
    if tool == "bash" { "$" } else { tool }
}

/// What the call is about. Of a tool whose arguments mean nothing to pi, that is all of them.
pub fn subject(tool: &str, arguments: &Map<String, Value>) -> String {
    match known_subject(tool, arguments) {
        Some(subject) => subject,
        None if arguments.is_empty() => String::new(),
        None => Value::Object(arguments.clone()).to_string(),
    }
}

fn known_subject(tool: &str, arguments: &Map<String, Value>) -> Option<String> {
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
        _ => match (argument("pattern"), argument("path")) {
            (Some(pattern), Some(path)) => format!("{pattern} in {path}"),
            _ => agent::tool::subject(arguments)?.trim().into(),
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_call_says_what_it_is_about() {
        for (tool, arguments, expected) in [
            ("bash", json!({"command": " make\n"}), "$ make"),
            ("grep", json!({"pattern": "todo", "path": "src"}), "grep todo in src"),
            ("run_process", json!({"executable": "git", "args": ["log"]}), "run_process git log"),
            ("delegate", json!({"action": "start", "instructions": "fix it"}), "delegate start: fix it"),
            ("look", json!({"q": 1}), r#"look {"q":1}"#),
            ("ls", json!({}), "ls"),
        ] {
            assert_eq!(title(tool, arguments.as_object().unwrap()), expected);
        }
    }
}
