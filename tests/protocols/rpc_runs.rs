//! The commands that reach into a run.

use serde_json::json;
use testkit::Reply;

use crate::stage::*;
use crate::{Rpc, held, plays, rpc, started};

#[test]
fn queued_messages_land_as_their_modes_say() {
    let rig = rig();
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    pi.data("set_follow_up_mode", json!({"mode": "all"}));
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    assert_holds(pi.command("prompt", json!({"message": "no"}))["error"].as_str().unwrap(), &["streamingBehavior"]);
    assert_eq!(pi.data("prompt", json!({"message": "f1", "streamingBehavior": "followUp"}))["disposition"], "queued");
    pi.data("follow_up", json!({"message": "f2"}));
    pi.data("steer", json!({"message": "s"}));
    let state = pi.data("get_state", json!({}));
    assert!(state["isStreaming"] == true && state["pendingMessageCount"] == 3, "{state}");
    rig.put("a.go", "");
    pi.event("agent_settled");
    assert_eq!(rig.server.requests().len(), 3);
    assert_holds(&rig.server.last().user_texts().concat(), &["gos", "f1", "f2"]);
}

#[test]
fn abort_answers_once_idle_and_keeps_the_queue() {
    let rig = rig();
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    pi.data("steer", json!({"message": "early"}));
    assert_eq!(pi.data("clear_queue", json!({})), json!({"steering": ["early"], "followUp": []}));
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    pi.data("steer", json!({"message": "s"}));
    pi.data("follow_up", json!({"message": "f"}));
    pi.data("abort", json!({}));
    assert!(pi.seen.iter().any(|event| event["type"] == "agent_settled" && event["aborted"] == true));
    assert_eq!(pi.data("clear_queue", json!({})), json!({"steering": ["s"], "followUp": ["f"]}));
    assert_eq!(rig.server.requests().len(), 1);
}

#[test]
fn retries_can_be_stopped_and_switched_off() {
    let rig = rig();
    rig.settings(json!({"retry": {"baseDelayMs": 50_000}}));
    rig.server.script(|_| Reply::error(500, "down"));
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    pi.event("auto_retry_start");
    pi.data("abort_retry", json!({}));
    pi.event("agent_settled");
    pi.data("set_auto_retry", json!({"enabled": false}));
    pi.says("again");
    assert_eq!(rig.server.requests().len(), 2);
}

#[test]
fn an_overflow_is_not_compacted_once_that_is_switched_off() {
    let rig = rig();
    rig.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    plays(&rig, [Reply::text(&"long ".repeat(2000)), Reply::error(400, "prompt is too long")]);
    let mut pi = rpc(&rig);
    pi.data("set_auto_compaction", json!({"enabled": false}));
    pi.says("one");
    pi.says("two");
    assert_eq!(rig.server.requests().len(), 2);
}

#[test]
fn bash_runs_beside_the_model_and_reaches_it_later() {
    let rig = rig();
    plays(&rig, [held("a")]);
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    started(&rig, "a");
    let result = pi.data("bash", json!({"command": "echo $((6 * 7)); exit 3"}));
    assert_eq!(result, json!({"output": "42\n", "exitCode": 3, "cancelled": false, "truncated": false}));
    pi.data("bash", json!({"command": "echo unseen", "excludeFromContext": true}));
    rig.put("a.go", "");
    pi.event("agent_settled");
    let told = rig.server.last().user_texts().concat();
    assert!(told.contains("42") && !told.contains("unseen"), "{told}");
}

#[test]
fn bash_streams_all_of_its_output_and_can_be_aborted() {
    let rig = rig();
    let mut pi = rpc(&rig);
    let result = pi.data("bash", json!({"command": "yes é€ | head -n 50000"}));
    assert!(result["truncated"] == true && result["fullOutputPath"].is_string());
    let streamed: String = pi.seen.iter().filter_map(|event| event["delta"].as_str()).collect();
    assert!(streamed == "é€\n".repeat(50_000));
    let id = pi.post(json!({"type": "bash", "command": "touch a; sleep 600"}));
    started(&rig, "a");
    pi.data("abort_bash", json!({}));
    assert_eq!(pi.response(id)["data"]["cancelled"], true);
}
