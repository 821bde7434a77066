//! When a turn ends, and how: in order, by its own cancel, and never as an empty success.

use serde_json::json;
use testkit::{Reply, Rig};

use crate::editor::Editor;
use crate::stage::*;
use crate::{delegate, held, plays, started};

/// A prompt of one letter runs a command that is held under that name. Any other is repeated.
fn script(rig: &Rig) {
    rig.server.script(|request| {
        let prompt = request.user_texts().pop().unwrap();
        let is_fresh = request.history().last().unwrap()["role"] == "user";
        if prompt.len() == 1 && is_fresh { held(&prompt) } else { Reply::text(&format!("<{prompt}>")) }
    });
}

#[test]
fn loading_and_cancelling_touch_only_their_own_session() {
    let rig = rig();
    script(&rig);
    let mut pi = Editor::new(&rig);
    let (a, b) = (pi.session(&rig.repo), pi.session(&rig.repo));
    let (turn_a, turn_b) = (pi.prompt(&a, "a"), pi.prompt(&b, "b"));
    ["a", "b"].iter().for_each(|name| started(&rig, name));
    for session in [&a, &b] {
        assert!(pi.attach("session/load", session, &rig.repo)["result"].is_object());
    }
    pi.cancel(&b);
    assert_eq!(pi.stop_reason(turn_b), "cancelled");
    rig.put("a.go", "");
    assert_eq!(pi.stop_reason(turn_a), "end_turn");
    assert_eq!([&a, &b].map(|session| pi.text(session, "agent_message_chunk")), ["<a>", ""]);
}

#[test]
fn turns_run_in_order_and_a_cancel_hits_one() {
    let rig = rig();
    script(&rig);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    pi.cancel(&session);
    let turns = ["a", "second", "third", "fourth"].map(|text| pi.prompt(&session, text));
    started(&rig, "a");
    pi.send(json!({"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": turns[2]}}));
    pi.cancel(&session);
    assert_eq!(turns.map(|turn| pi.stop_reason(turn)), ["cancelled", "end_turn", "cancelled", "end_turn"]);
    assert_eq!(pi.text(&session, "agent_message_chunk"), "<second><fourth>");

    let at_once = pi.prompt(&session, "b");
    pi.cancel(&session);
    let next = pi.prompt(&session, "next");
    assert_eq!([at_once, next].map(|turn| pi.stop_reason(turn)), ["cancelled", "end_turn"]);
}

#[test]
fn a_failure_is_an_error_and_the_session_goes_on() {
    let rig = rig();
    plays(&rig, [Reply::error(401, "bad key"), Reply::text("half").truncated(), Reply::text("fine")]);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    assert_holds(pi.turn(&session, "one")["error"]["message"].as_str().unwrap(), &["401", "bad key"]);
    assert_eq!(pi.turn(&session, "two")["result"]["stopReason"], "max_tokens");
    assert_eq!(pi.turn(&session, "three")["result"]["stopReason"], "end_turn");
}

#[test]
fn a_turn_lasts_until_its_workers_have_reported() {
    let rig = rig();
    delegate(&rig, None);
    let mut pi = Editor::with(rig.command(&["acp"]), json!({"session": {"notices": {}}}));
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "go");
    pi.expect(|line| line["params"]["update"]["title"].as_str().is_some_and(|title| title.starts_with("waiting for")));
    rig.put("worker.go", "");
    assert_eq!(pi.stop_reason(turn), "end_turn");
    assert_eq!(pi.text(&session, "agent_message_chunk"), "waitingall over");
}

#[test]
fn a_workers_request_outlives_a_cancel_and_is_asked_again() {
    let rig = rig();
    delegate(&rig, Some("web"));
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "go");
    let asked = pi.request("session/request_permission");
    pi.expect(|line| line["params"]["update"]["sessionUpdate"] == "agent_message_chunk");
    pi.cancel(&session);
    pi.reply(&asked, json!({"outcome": {"outcome": "cancelled"}}));
    assert_eq!(pi.stop_reason(turn), "cancelled");
    let turn = pi.prompt(&session, "go on");
    let asked = pi.request("session/request_permission");
    pi.choose(&asked, "allow_once");
    assert_eq!(pi.stop_reason(turn), "end_turn");
    assert!(rig.server.requests().iter().any(|request| request.tools == ["fetch", "finish"]));
}

#[test]
fn slash_commands_are_offered_and_end_their_turns() {
    let rig = rig();
    rig.put_own("prompts/tidy.md", "Tidy $1 up");
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    for text in ["/compact", "/tidy src", "/name birds"] {
        assert_eq!(pi.turn(&session, text)["result"]["stopReason"], "end_turn", "{text}");
    }
    assert_eq!(rig.server.last().user_texts(), ["Tidy src up"]);
    assert_eq!(pi.updates(&session, "session_info_update").pop().unwrap()["title"], "birds");
    assert_holds(&pi.updates(&session, "available_commands_update")[0].to_string(), &["compact", "tidy"]);
    assert!(pi.turn(&session, "/hotkeys")["error"].is_object());
}

#[test]
fn a_turn_with_nothing_in_it_is_no_success() {
    let rig = rig();
    rig.server.says([Reply::text(""), Reply::call("bash", json!({"command": "true"})), Reply::text("")]);
    let mut editor = Editor::new(&rig);
    let session = editor.session(&rig.repo);
    assert_holds(&editor.turn(&session, "speak")["error"].to_string(), &["reply was empty"]);
    assert_eq!(editor.turn(&session, "act")["result"]["stopReason"], "end_turn");
}
