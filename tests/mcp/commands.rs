//! `pi mcp add`, `remove` and `list`.

use serde_json::json;
use testkit::Reply;

use crate::scripted::*;
use crate::stage::*;

#[test]
fn a_server_is_added_tried_and_removed_and_the_files_comments_stay() {
    let rig = rig();
    let before = "\u{feff}{\r\n  \"mcpServers\": {\r\n    // for later\r\n    \"off\": {\"command\": \"x\", \"enabled\": false},\r\n  },\r\n}";
    let (file, notes) = (rig.put_own("mcp.json", before), format!("NOTES={}/notes", rig.home.display()));
    rig.run(&["mcp", "add", "my-files", "--env", &notes, "--", "python3", SERVER, "--url", "-l"]).ok();
    let listed = rig.run(&["mcp", "list", "--json"]).ok().events().remove(0);
    let [mine, off] = [0, 1].map(|at| &listed["servers"][at]);
    assert_eq!(
        json!([mine["state"], mine["prompts"], off["state"]]),
        json!(["connected", ["mcp__my_files__greet"], "disabled"])
    );
    assert_holds(&rig.run(&["mcp", "list"]).ok().out, &["my-files: connected", "echo"]);
    assert_fails(&rig.run(&["mcp", "remove", "my-file"]), 2, &["my-files"]);
    rig.run(&["mcp", "remove", "my-files"]).ok();
    assert!(rig.text(&file).contains("// for later") && !rig.text(&file).contains("my-files"));
}

#[test]
fn a_bad_entry_is_refused_and_a_broken_file_is_left_alone() {
    let rig = rig();
    assert_fails(&rig.run(&["mcp", "add", "a b", "--", "x"]), 2, &["name"]);
    assert_fails(&rig.run(&["mcp", "add", "a", "--url", "example.com"]), 2, &["https://"]);
    assert_fails(&rig.run(&["mcp", "add", "a", "--exposure", "all", "--", "x"]), 2, &["direct"]);
    assert!(!rig.has(rig.agent_dir.join("mcp.json")));
    let file = rig.put_own("mcp.json", "{ nope");
    assert_fails(&rig.run(&["mcp", "add", "a", "--", "x"]), 2, &["mcp.json", "line 1"]);
    assert_fails(&rig.run(&["-p", "go"]), 2, &["mcp.json"]);
    rig.server.says([Reply::text("done")]);
    rig.run(&["--no-mcp", "-p", "go"]).ok();
    assert_eq!(rig.text(file), "{ nope");
}

#[test]
fn what_is_copied_from_another_client_is_obeyed_or_explained() {
    let rig = rig();
    assert_fails(&rig.run(&["mcp", "add", "a", "https://docs.invalid/mcp"]), 2, &["--url"]);
    configure(&rig, json!({"off": {"command": "x", "disabled": true}}));
    assert_holds(&rig.run(&["mcp", "list"]).ok().out, &["off: disabled"]);
    configure(&rig, json!({"old": {"type": "sse", "url": "https://docs.invalid/sse"}}));
    assert_fails(&rig.run(&["mcp", "login", "old"]), 2, &["SSE"]);
    rig.put_own("mcp.json", r#"{"servers": {"a": {"command": "x"}}}"#);
    assert_holds(&rig.run(&["mcp", "list"]).err, &["name it `mcpServers`"]);
}

#[test]
fn a_projects_server_is_written_in_upstreams_form() {
    let rig = rig();
    let run =
        rig.run(&["mcp", "add", "-l", "docs", "--url", "https://docs.invalid/mcp", "--bearer-token-env-var", "T"]);
    assert_holds(&run.ok().err, &["trust"]);
    let entry = json!({"url": "https://docs.invalid/mcp", "headers": {"Authorization": "Bearer ${T}"}});
    assert_eq!(rig.text(".pi/mcp.json").parse::<serde_json::Value>().unwrap(), json!({"mcpServers": {"docs": entry}}));
}
