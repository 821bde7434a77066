//! The file and search tools, driven as the agent loop drives them.

mod edit;
mod images;
mod project;
mod read;
mod save;
mod search;
mod syntax;
mod write;

use project::Project;
use serde_json::json;

const TOOLS: [&str; 6] = ["read", "write", "edit", "grep", "find", "ls"];

#[test]
fn the_specs_are_small_and_only_write_and_edit_change_things() {
    let project = Project::new();
    let tools = TOOLS.map(|name| project.tool(name));
    assert_eq!(tools.each_ref().map(|tool| tool.spec().name.as_str()), TOOLS);
    assert_eq!(tools.each_ref().map(|tool| tool.is_read_only()), [true, false, false, true, true, true]);
    let bytes = json!(tools.each_ref().map(|tool| tool.spec())).to_string().len();
    assert!(bytes <= 2600, "{bytes}");
}

#[test]
fn every_tool_ignores_unknown_keys_and_stops_when_cancelled() {
    for name in TOOLS {
        let project = Project::with("f", "a\n");
        let path = if matches!(name, "find" | "ls") { "." } else { "f" };
        let edits = json!([{ "oldText": "a", "newText": "b", "why": 1 }]);
        let arguments = json!({ "path": path, "pattern": "a", "content": "b", "edits": edits });

        let call = agent::tool::Call::new(arguments.clone());
        call.cancel.cancel();
        let stopped = project.run(name, call).unwrap_err().0;
        assert!(project::text(&stopped).to_lowercase().contains("cancelled"), "{name}");
        assert_eq!(project.bytes("f"), b"a\n");
        assert!(project.call(name, arguments).is_ok(), "{name}");
    }
}
