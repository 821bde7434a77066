//! The commands that read and change a session between runs.

use serde_json::json;
use testkit::{Driver, Reply, Wire};

use crate::stage::*;
use crate::{PNG, Rpc, plays, rpc};

#[test]
fn a_prompt_streams_and_the_state_follows() {
    let rig = rig();
    rig.configure(Wire::Completions, json!({"input": ["text", "image"]}));
    plays(&rig, [bash("true").usage(10, 0, 5), Reply::text("an answer").usage(20, 0, 5)]);
    let mut pi = Driver::start(rig.command(&["--mode", "rpc", "--no-themes", "--name", "mine"]));
    let images = json!([{"type": "image", "data": PNG, "mimeType": "image/png"}]);
    assert_eq!(pi.data("prompt", json!({"message": "hello", "images": images}))["disposition"], "started");
    pi.event("agent_settled");
    assert_eq!((&pi.seen[0]["type"], &pi.seen[1]["type"]), (&json!("response"), &json!("agent_start")));
    assert_eq!(rig.server.last().images(), 1);
    assert_eq!(pi.data("get_last_assistant_text", json!({}))["text"], "an answer");
    let state = pi.data("get_state", json!({}));
    assert!(state["sessionName"] == "mine" && state["messageCount"] == 4 && state["isStreaming"] == false, "{state}");
    let stats = pi.data("get_session_stats", json!({}));
    assert!(stats["toolCalls"] == 1 && stats["assistantMessages"] == 2 && stats["tokens"]["total"] == 40, "{stats}");
    assert_eq!(pi.data("get_messages", json!({}))["messages"][2]["role"], "toolResult");
}

#[test]
fn a_failure_is_told_once_also_when_no_message_holds_it() {
    let rig = rig();
    plays(&rig, [Reply::error(402, "pay-first"), Reply::text(&"x".repeat(900_000)).chunk(99_999)]);
    let mut pi = Driver::start(rig.program("bash", &["-c", "ulimit -f 600; exec $PI --mode rpc"]));
    for _ in 0..2 {
        pi.data("prompt", json!({"message": "go"}));
        pi.event("agent_settled");
    }
    let notices: Vec<_> = pi.seen.iter().filter(|event| event["type"] == "notice").collect();
    assert!(matches!(notices[..], [only] if only.to_string().contains("cannot save the session")), "{notices:?}");
}

#[test]
fn models_and_levels_are_set_exactly_and_cycled() {
    let rig = rig();
    let models = json!([{"id": "m"}, {"id": "deep-one", "reasoning": true}]);
    let base_url = rig.server.base_url(Wire::Completions);
    rig.provider("test", json!({"api": "openai-completions", "baseUrl": base_url, "apiKey": "k", "models": models}));
    let mut pi = rpc(&rig);
    assert_eq!(pi.data("get_available_models", json!({}))["models"].as_array().unwrap().len(), 2);
    assert_eq!(
        pi.command("set_model", json!({"provider": "test", "modelId": "deep"}))["error"],
        "Model not found: test/deep"
    );
    assert!(pi.data("cycle_thinking_level", json!({})).is_null());
    assert_eq!(pi.data("cycle_model", json!({}))["model"]["id"], "deep-one");
    pi.data("set_thinking_level", json!({"level": "low"}));
    assert_eq!(pi.data("cycle_thinking_level", json!({}))["level"], "medium");
    pi.says("go");
    assert!(rig.server.last().model == "deep-one" && rig.server.last().body["reasoning_effort"] == "medium");
    assert_eq!(pi.data("set_model", json!({"provider": "test", "modelId": "m"}))["api"], "openai-completions");
    assert_eq!(pi.data("get_available_thinking_levels", json!({}))["levels"], json!(["off"]));
}

#[test]
fn sessions_are_forked_cloned_left_and_returned_to() {
    let rig = rig();
    let mut pi = rpc(&rig);
    pi.says("one");
    pi.says("two");
    let first = pi.data("get_state", json!({}));
    let second_prompt = pi.data("get_fork_messages", json!({}))["messages"][1]["entryId"].take();
    assert_eq!(pi.data("get_entries", json!({"since": second_prompt}))["entries"].as_array().unwrap().len(), 1);
    assert_eq!(pi.command("get_entries", json!({"since": "none"}))["success"], false);
    assert_eq!(pi.data("fork", json!({"entryId": second_prompt})), json!({"text": "two", "cancelled": false}));
    pi.data("clone", json!({}));
    pi.says("other");
    assert_eq!(rig.server.last().user_texts(), ["one", "other"]);

    pi.data("set_steering_mode", json!({"mode": "all"}));
    pi.data("new_session", json!({}));
    let state = pi.data("get_state", json!({}));
    assert!(state["messageCount"] == 0 && state["steeringMode"] == "all", "{state}");
    assert_eq!(pi.command("switch_session", json!({"sessionPath": "/no/such.jsonl"}))["success"], false);
    assert_eq!(pi.data("get_state", json!({})), state);
    (0..2).for_each(|_| _ = pi.data("switch_session", json!({"sessionPath": first["sessionFile"]})));
    pi.says("three");
    assert_eq!(rig.server.last().user_texts(), ["one", "two", "three"]);
    let path = pi.data("export_html", json!({}))["path"].take();
    assert_holds(&rig.text(path.as_str().unwrap()), &["three"]);
    let tree = pi.data("get_tree", json!({}));
    let nodes = std::iter::successors(Some(&tree["tree"][0]), |node| node["children"].get(0));
    assert_eq!(nodes.last().unwrap()["entry"]["id"], tree["leafId"]);
}

#[test]
fn compact_answers_with_its_result_and_does_not_settle() {
    let rig = rig();
    rig.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    let mut pi = rpc(&rig);
    assert_holds(pi.command("compact", json!({}))["error"].as_str().unwrap(), &["Nothing to compact"]);
    plays(&rig, [Reply::text(&"long ".repeat(2000)), Reply::text("short"), Reply::text("the gist")]);
    pi.says("one");
    pi.says("two");
    let result = pi.data("compact", json!({"customInstructions": "mind the birds"}));
    assert_holds(result["summary"].as_str().unwrap(), &["the gist"]);
    assert_holds(&rig.server.last().user_texts().concat(), &["mind the birds"]);
    pi.end().ok();
    assert_eq!(pi.seen.iter().filter(|event| event["type"] == "agent_settled").count(), 2);
}

#[test]
fn templates_are_listed_and_expanded() {
    let rig = rig();
    let path = rig.put_own("prompts/tidy.md", "Tidy $1 up");
    let mut pi = rpc(&rig);
    let command = pi.data("get_commands", json!({}))["commands"][0].take();
    assert!(command["name"] == "tidy" && command["source"] == "prompt" && command["sourceInfo"]["path"] == json!(path));
    pi.says("/tidy src");
    assert_eq!(rig.server.last().user_texts(), ["Tidy src up"]);
    assert_eq!(pi.data("prompt", json!({"message": "/name birds"}))["disposition"], "handled");
    assert_eq!(pi.event("session_info_changed")["name"], "birds");
}
