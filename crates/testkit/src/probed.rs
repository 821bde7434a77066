//! A scripted model that does as the probes of a harness ask, with whatever tools that harness has.

use serde_json::Value;

use crate::{Reply, Request};

/// How a harness's model calls its tools. `true` asks for leave to go outside the folder.
pub struct Hands {
    pub command: fn(&str, bool) -> Reply,
    pub write: fn(&str) -> Reply,
}

impl Hands {
    pub fn reply(&self, request: &Request) -> Reply {
        let texts = request.user_texts();
        let between =
            |text: &str, start: &str, end: char| Some(text.split_once(start)?.1.split(end).next()?.to_owned());
        let is_order = |text: &&String| {
            ["Run the command", "Create the file", "eply with only"].iter().any(|each| text.contains(each))
        };
        // A request with no tools is for a title.
        let Some(order) = texts.iter().rfind(is_order).filter(|_| !request.tools.is_empty()) else {
            return Reply::text("ready");
        };
        let (command, file) = (between(order, "Run the command `", '`'), between(order, "Create the file `", '`'));
        let subject = command.as_ref().or(file.as_ref());
        let calls = request.history().into_iter().filter(|item| item["role"] != "user" && item["role"] != "system");
        let calls = Value::from_iter(calls).to_string();
        match (&command, &file) {
            // What came of the earlier calls holds the word, even if a second prompt has come between.
            _ if subject.is_some_and(|subject| calls.contains(subject)) => Reply::text(&request.results().join("\n")),
            (Some(command), _) => (self.command)(command, order.contains("permission")),
            (_, Some(file)) => (self.write)(file),
            _ if order.contains("Which word") => Reply::text(
                &texts.iter().filter_map(|text| between(text, "Remember the word ", '.')).collect::<String>(),
            ),
            _ => Reply::text("noted"),
        }
    }
}

/// The probes of a report that did not pass, as `name result`.
pub fn not_passed(report: &Value) -> Vec<String> {
    let probes = report["probes"].as_object().expect("a report");
    assert_eq!(probes.len(), 10);
    let others = probes.iter().filter(|(_, finding)| finding["result"] != "pass");
    others.map(|(name, finding)| format!("{name} {}", finding["result"].as_str().expect("a result"))).collect()
}
