//! Opening, finding, configuring and closing ACP sessions.

use serde_json::json;
use testkit::{Reply, Wire};

use crate::editor::Editor;
use crate::stage::*;
use crate::{held, plays, started};

#[test]
fn a_session_outlives_the_process_and_only_a_load_replays_it() {
    let rig = rig();
    plays(&rig, [bash("echo hi"), Reply::text("an answer")]);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    pi.turn(&session, "remember me");
    drop(pi);

    let mut pi = Editor::new(&rig);
    let listed = pi.ask("session/list", json!({}))["result"]["sessions"][0].take();
    assert!(listed["sessionId"] == session && listed["title"] == "remember me" && listed["cwd"] == json!(rig.repo));
    assert_eq!(pi.ask("session/list", json!({"cwd": rig.home}))["result"]["sessions"], json!([]));
    assert!(pi.turn(&session, "too early")["error"].is_object());
    assert!(pi.attach("session/resume", &session, &rig.repo)["result"].is_object());
    assert_eq!(pi.text(&session, "user_message_chunk"), "");
    pi.begin("session/close", json!({"sessionId": session}));
    assert!(pi.attach("session/load", &session, &rig.repo)["result"].is_object());
    assert_eq!(
        pi.text(&session, "user_message_chunk") + &pi.text(&session, "agent_message_chunk"),
        "remember mean answer"
    );
    assert_eq!(pi.updates(&session, "tool_call_update")[0]["status"], "completed");
    pi.turn(&session, "again");
    assert_eq!(rig.server.last().user_texts(), ["remember me", "again"]);
}

#[test]
fn an_unknown_session_is_an_error_and_never_a_fresh_one() {
    let rig = rig();
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    pi.turn(&session, "go");
    assert!(pi.attach("session/load", &session, &rig.home)["error"].is_object());
    assert_eq!(pi.ask("session/close", json!({"sessionId": session}))["result"], json!({}));
    for id in ["no-such", "", &session[..8], "../x.jsonl", &format!("{session}/work")] {
        for method in ["session/load", "session/resume", "session/close"] {
            assert!(pi.attach(method, id, &rig.repo)["error"].is_object(), "{method} {id}");
        }
        assert_eq!(pi.turn(id, "go")["error"]["code"], -32002);
    }
    assert!(pi.attach("session/load", &session, &rig.home)["error"].is_object());
    assert_eq!(rig.server.requests().len(), 1);
}

#[test]
fn each_session_has_its_own_folder_and_the_processes_counts_for_nothing() {
    let rig = rig();
    rig.put(".pi/settings.json", "{broken");
    let [one, two] =
        ["one", "two"].map(|name| rig.put(rig.home.join(name).join("AGENTS.md"), format!("rules-of-{name}")));
    let mut pi = Editor::with(rig.command(&["acp", "--approve"]), json!({}));
    let sessions = [&one, &two].map(|file| pi.session(file.parent().unwrap()));
    for (session, file) in sessions.iter().zip([&one, &two]) {
        plays(&rig, [bash("pwd > where").and_call("write", json!({"path": "made", "content": "x"}))]);
        pi.turn(session, "go");
        assert_eq!(rig.text(file.with_file_name("where")).trim(), file.parent().unwrap().to_str().unwrap());
        assert!(rig.has(file.with_file_name("made")) && rig.server.last().system.contains(&rig.text(file)));
    }
    let refused = pi.ask("session/new", json!({"cwd": rig.repo, "mcpServers": []}));
    assert_holds(refused["error"]["message"].as_str().unwrap(), &["settings.json"]);
}

#[test]
fn a_session_opened_after_the_store_was_removed_is_stored_anew() {
    let rig = rig();
    let mut pi = Editor::new(&rig);
    pi.session(&rig.repo);
    std::fs::remove_dir_all(rig.store().parent().unwrap()).unwrap();
    let session = pi.session(&rig.repo);
    pi.turn(&session, "go");
    assert_holds(&rig.run(&["sessions", "list"]).ok().out, &[&session[..8]]);
}

#[test]
fn closing_cancels_the_turns_and_ends_the_commands() {
    let rig = rig();
    rig.settings(json!({"sandbox": {"mode": "off"}}));
    plays(&rig, [held("a")]);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let turns = [pi.prompt(&session, "one"), pi.prompt(&session, "two")];
    started(&rig, "a");
    pi.ask("session/close", json!({"sessionId": session}));
    assert!(!is_alive(rig.text("a").trim()));
    assert_eq!(turns.map(|turn| pi.stop_reason(turn)), ["cancelled", "cancelled"]);
}

#[test]
fn a_mode_keeps_the_session_and_its_model() {
    let rig = rig();
    let models = json!([{"id": "m"}, {"id": "deep", "reasoning": true}]);
    let base_url = rig.server.base_url(Wire::Completions);
    rig.provider("test", json!({"api": "openai-completions", "baseUrl": base_url, "apiKey": "k", "models": models}));
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let mut set = |option, value| {
        pi.ask("session/set_config_option", json!({"sessionId": session, "configId": option, "value": value}))
    };
    assert!(set("model", "test/none")["error"].is_object() && set("mode", "wild")["error"].is_object());
    set("model", "test/deep");
    set("thinking", "high");
    let options = set("mode", "plan")["result"]["configOptions"].take();
    assert_eq!([0, 1, 2].map(|at| options[at]["currentValue"].clone()), ["plan", "test/deep", "high"]);
    pi.turn(&session, "one");
    assert_holds(&rig.server.last().system, &["wants a plan"]);

    assert_eq!(pi.ask("session/set_mode", json!({"sessionId": session, "modeId": "read-only"}))["result"], json!({}));
    plays(&rig, [Reply::call("write", json!({"path": "made", "content": "x"}))]);
    pi.turn(&session, "two");
    assert!(!rig.has("made") && rig.server.last().model == "deep" && rig.server.last().user_texts() == ["one", "two"]);
    pi.attach("session/close", &session, &rig.repo);
    assert!(pi.attach("session/load", &session, &rig.repo)["result"].is_object());
}

#[test]
fn a_missing_key_asks_for_authentication() {
    let rig = rig();
    rig.provider("test", json!(null));
    rig.put_own("settings.json", "{}");
    let response = Editor::new(&rig).ask("session/new", json!({"cwd": rig.repo, "mcpServers": []}));
    assert_eq!(response["error"]["code"], -32000, "{response}");
}

#[test]
fn an_id_that_looks_like_a_path_is_unknown_too() {
    let rig = rig();
    assert_eq!(Editor::new(&rig).attach("session/load", "../gone.jsonl", &rig.repo)["error"]["code"], -32002);
}

#[test]
fn a_slip_in_a_projects_settings_reaches_the_editor() {
    let rig = rig();
    rig.settings(json!({"defaultProjectTrust": "always"}));
    rig.put(".pi/settings.json", r#"{"defaultModle": "m"}"#);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    pi.turn(&session, "go");
    assert_holds(&pi.text(&session, "agent_thought_chunk"), &["defaultModle (did you mean defaultModel?)"]);
}
