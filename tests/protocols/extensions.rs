//! Extensions' dialogs and commands, and MCP servers, over both protocols.

use std::path::Path;

use serde_json::json;
use testkit::{Reply, Rig};

use crate::editor::Editor;
use crate::rpc_dialogs::answer;
use crate::stage::assert_holds;
use crate::{Rpc, held, plays, rpc, started};

const EXTENSION: &str = r#"export default function (pi) {
    pi.registerCommand("pick", { description: "Picks", handler: async (_, ctx) => {
        const colour = await ctx.ui.select("Colour?", ["red", "blue"]);
        ctx.ui.notify(`${colour} ${await ctx.ui.input("Shade?")}`, "info");
    } });
    pi.registerCommand("leave", { handler: async (_, ctx) => ctx.shutdown() });
    pi.on("session_before_switch", async (_, ctx) => ({ cancel: !(await ctx.ui.confirm("Leave?", "Sure?")) }));
    pi.on("agent_end", async (_, ctx) => void (process.env.NAGS && (await ctx.ui.confirm("Happy?", ""))));
}"#;

fn checkout(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).display().to_string()
}

fn rig() -> Rig {
    let mut rig = crate::stage::rig();
    rig.env("PI_NODE", checkout("target/upstream/node"));
    rig.put_own("extensions/mine.js", EXTENSION);
    rig
}

#[test]
fn over_rpc_a_command_asks_also_during_a_run_and_can_end_the_process() {
    let rig = rig();
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    assert_eq!(pi.data("get_commands", json!({}))["commands"][0]["source"], "extension");
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    assert_eq!(pi.data("prompt", json!({"message": "/pick"}))["disposition"], "handled");
    for (method, value) in [("select", "blue"), ("input", "dark")] {
        let dialog = pi.expect(|line| line["method"] == method);
        answer(&mut pi, &dialog, json!({"value": value}));
    }
    assert_eq!(pi.expect(|line| line["method"] == "notify")["message"], "blue dark");
    rig.put("a.go", "");
    pi.data("prompt", json!({"message": "/leave"}));
    let pid = pi.pid().to_string();
    testkit::until(|| !crate::stage::is_alive(&pid));
}

#[test]
fn over_rpc_what_is_queued_passes_the_input_event_once() {
    let rig = rig();
    let hears = r#"export default (pi) => pi.on("input", async ({ text, source, streamingBehavior }, ctx) =>
        text === "ask" && (await ctx.ui.confirm("Drop?")) ? { action: "handled" }
            : { action: "transform", text: `${text} ${source} ${streamingBehavior}` })"#;
    rig.put_own("extensions/hears.js", hears);
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    assert_eq!(pi.data("steer", json!({"message": "left"}))["disposition"], "queued");
    pi.data("follow_up", json!({"message": "then"}));
    let asking = pi.post(json!({"type": "steer", "message": "ask"}));
    let dialog = pi.expect(|line| line["method"] == "confirm");
    answer(&mut pi, &dialog, json!({"confirmed": true}));
    assert_eq!(pi.response(asking)["data"]["disposition"], "handled");
    assert_eq!(pi.command("steer", json!({"message": "/pick"}))["success"], false);
    pi.data("abort", json!({}));
    let queued = json!({"steering": ["left rpc steer"], "followUp": ["then rpc followUp"]});
    assert_eq!(pi.data("clear_queue", json!({})), queued);
}

#[test]
fn over_rpc_an_extension_can_keep_the_session() {
    let rig = rig();
    let mut pi = rpc(&rig);
    let before = pi.data("get_state", json!({}))["sessionId"].take();
    for leaves in [false, true] {
        let ids = [pi.post(json!({"type": "new_session"})), pi.post(json!({"type": "get_state"}))];
        let dialog = pi.expect(|line| line["method"] == "confirm");
        answer(&mut pi, &dialog, json!({"confirmed": leaves}));
        assert_eq!(pi.response(ids[0])["data"]["cancelled"], !leaves);
        assert_eq!(pi.response(ids[1])["data"]["sessionId"] != before, leaves);
    }
    pi.post(json!({"type": "new_session"}));
    pi.end().ok();
}

#[test]
fn an_abort_is_not_held_up_by_a_dialog_that_it_causes() {
    let mut rig = rig();
    rig.env("NAGS", "1");
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    pi.data("abort", json!({}));
    assert!(pi.seen.iter().any(|event| event["type"] == "agent_settled"));
}

#[test]
fn over_acp_a_choice_is_a_permission_request_and_a_reload_brings_new_commands() {
    let rig = rig();
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "/pick");
    let asked = pi.request("session/request_permission");
    pi.choose(&asked, "allow_once");
    assert_eq!(pi.stop_reason(turn), "end_turn");
    assert_holds(&pi.text(&session, "agent_thought_chunk"), &["Shade?", "red undefined"]);
    rig.put_own("prompts/tidy.md", "Tidy up");
    assert_eq!(pi.turn(&session, "/reload")["result"]["stopReason"], "end_turn");
    assert_holds(&pi.updates(&session, "available_commands_update").pop().unwrap().to_string(), &["pick", "tidy"]);
}

#[test]
fn an_editors_mcp_server_serves_only_the_session_that_it_came_with() {
    let rig = crate::stage::rig();
    let env = json!([{"name": "NOTES", "value": rig.tmp.join("notes")}]);
    let server = json!({"name": "s", "command": "python3", "args": [checkout("tests/mcp/server.py")], "env": env});
    let mut pi = Editor::new(&rig);
    let with = pi.ask("session/new", json!({"cwd": rig.repo, "mcpServers": [server]}))["result"]["sessionId"].take();
    plays(&rig, [Reply::call("mcp__s__echo", json!({"text": "marco"}))]);
    pi.turn(with.as_str().unwrap(), "go");
    assert_holds(&rig.server.last().results()[0], &["marco"]);
    let without = pi.session(&rig.repo);
    pi.turn(&without, "go");
    assert!(!rig.server.last().tools.concat().contains("mcp__"));
}
