//! The reference MCP servers, over stdio and streamable HTTP.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire, until};

use crate::stage::{assert_holds, rig_on};
use crate::{installed, node};

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const FILESYSTEM: &str = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";

struct Listening(Child);

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Also returns its entry for mcp.json.
fn listen(mut command: Command) -> (Listening, Value) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Listening(command.env("PORT", address.port().to_string()).stdout(Stdio::null()).spawn().unwrap());
    until(|| TcpStream::connect(address).is_ok());
    (server, json!({"url": format!("http://{address}/mcp")}))
}

fn play(rig: &Rig, entry: Value, arguments: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
    rig.put_own("mcp.json", json!({"mcpServers": {"real": entry}}).to_string());
    let replies = calls.iter().map(|(name, arguments)| Reply::call(name, arguments.clone()));
    rig.server.says(replies.chain([Reply::text("done")]));
    let run = rig.run(arguments).ok();
    assert!(!run.err.contains("MCP"), "{}", run.err);
    rig.server.last().results()
}

#[test]
fn everything_serves_direct_tools_images_resources_and_prompts() {
    let rig = rig_on(Wire::Anthropic);
    rig.configure(Wire::Anthropic, json!({"input": ["text", "image"]}));
    let (_server, web) = listen(node(&rig, EVERYTHING, &["streamableHttp"]));
    for mut entry in [json!({"command": "node", "args": [installed(EVERYTHING)]}), web] {
        entry["exposure"] = "direct".into();
        let calls = [
            ("mcp__real__get_sum", json!({"a": 2, "b": "3"})),
            ("mcp__real__get_tiny_image", json!({})),
            ("mcp__real__trigger_long_running_operation", json!({"duration": 0.2, "steps": 2})),
            ("mcp__real__get_structured_content", json!({"location": "Chicago"})),
            ("list_mcp_resource_templates", json!({})),
            ("read_mcp_resource", json!({"server": "real", "uri": "demo://resource/dynamic/text/1"})),
        ];
        let results = play(&rig, entry, &["-p", "/mcp__real__args_prompt Oslo"], &calls);
        let wanted = ["is 5", "image", "completed", "temperature", "demo://resource/dynamic/text", "Resource 1"];
        assert_eq!(results.len(), wanted.len());
        results.iter().zip(wanted).for_each(|(result, part)| assert_holds(result, &[part]));
        let request = rig.server.last();
        assert_holds(&request.user_texts()[0], &["weather in Oslo"]);
        assert!(request.images() == 1 && request.tools.contains(&"mcp__real__echo".into()));
    }
}

#[test]
fn the_filesystem_server_is_searched_and_its_marks_hold_in_read_only_mode() {
    let rig = rig_on(Wire::Completions);
    let (file, server) = (rig.put("notes", "first words"), installed(FILESYSTEM));
    let (_server, web) = listen(node(&rig, "mcp_relay.ts", &["node", &server, "."]));
    let order = |name: &str, arguments: Value| ("call_tool", json!({"name": name, "arguments": arguments}));
    let read = order("mcp__real__read_text_file", json!({"path": file}));
    let write = order("mcp__real__write_file", json!({"path": file, "content": "last words"}));
    let calls = [("tool_search", json!({"query": "write a file"})), read, write];

    let local = json!({"command": "node", "args": [server, "."]});
    let results = play(&rig, local, &["--sandbox", "read-only", "-p", "go"], &calls);
    assert!(results[0].starts_with(r#"{"name":"mcp__real__write_file""#), "{}", results[0]);
    assert!(results[1] == "first words" && results[2].starts_with("Denied"), "{results:?}");
    assert_eq!((&*play(&rig, web, &["-p", "go"], &calls)[1], &*rig.text(&file)), ("first words", "last words"));
}
