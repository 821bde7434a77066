//! What a session asks of an RPC client.

use serde_json::{Value, json};
use testkit::{Driver, Reply};

use crate::stage::*;
use crate::{Rpc, delegate, plays, rpc, write_outside};

pub(crate) fn answer(pi: &mut Driver, dialog: &Value, mut fields: Value) {
    (fields["type"], fields["id"]) = ("extension_ui_response".into(), dialog["id"].clone());
    pi.send(fields);
}

#[test]
fn only_a_clear_yes_approves() {
    for (fields, is_made) in [
        (json!({"value": "Allow once"}), true),
        (json!({"confirmed": true}), true),
        (json!({"value": "Deny"}), false),
        (json!({"value": "use the repository"}), false),
        (json!({"cancelled": true, "value": "Allow once"}), false),
        (json!({}), false),
    ] {
        let rig = rig();
        plays(&rig, [write_outside(&rig)]);
        let mut pi = rpc(&rig);
        pi.data("prompt", json!({"message": "go"}));
        let dialog = pi.event("extension_ui_request");
        assert!(
            dialog["method"] == "select" && dialog["options"][0] == "Allow once" && !rig.home.join("made").exists()
        );
        assert_holds(dialog["title"].as_str().unwrap(), &["asks to", "made"]);
        answer(&mut pi, &dialog, fields.clone());
        pi.event("agent_settled");
        assert_eq!(rig.home.join("made").exists(), is_made, "{fields}");
    }
}

#[test]
fn a_late_answer_never_meets_another_sessions_request() {
    let rig = rig();
    plays(&rig, [write_outside(&rig), write_outside(&rig)]);
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    let old = pi.event("extension_ui_request");
    pi.data("new_session", json!({}));
    assert_eq!(pi.event("dialog_closed")["id"], old["id"]);
    pi.data("prompt", json!({"message": "go"}));
    pi.event("extension_ui_request");
    answer(&mut pi, &old, json!({"value": "Allow once"}));
    pi.data("abort", json!({}));
    assert!(!rig.home.join("made").exists());
}

#[test]
fn a_question_takes_any_answer() {
    let rig = rig();
    plays(&rig, [Reply::call("ask", json!({"question": "Which?", "options": ["a", "b"]}))]);
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    let dialog = pi.event("extension_ui_request");
    assert!(dialog["title"] == "Which?" && dialog["options"] == json!(["a", "b"]));
    answer(&mut pi, &dialog, json!({"value": "neither"}));
    pi.event("agent_settled");
    assert_holds(&rig.server.last().results()[0], &["neither"]);
}

#[test]
fn a_workers_request_is_a_dialog() {
    let rig = rig();
    delegate(&rig, Some("web"));
    let mut pi = rpc(&rig);
    pi.data("prompt", json!({"message": "go"}));
    let dialog = pi.event("extension_ui_request");
    assert_holds(dialog["title"].as_str().unwrap(), &["fetch"]);
    answer(&mut pi, &dialog, json!({"value": "Allow"}));
    pi.event("agent_settled");
    assert!(rig.server.requests().iter().any(|request| request.tools == ["fetch", "finish"]));
}
