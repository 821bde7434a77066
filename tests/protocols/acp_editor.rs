//! What an editor hands over, is shown, and is asked.

use serde_json::json;
use testkit::{Reply, Wire};

use crate::editor::Editor;
use crate::stage::*;
use crate::{PNG, plays, write_outside};

fn edit(old: &str, new: &str) -> Reply {
    Reply::call("edit", json!({"path": "notes", "edits": [{"oldText": old, "newText": new}]}))
}

#[test]
fn a_prompt_carries_images_files_and_links() {
    let rig = rig();
    rig.configure(Wire::Completions, json!({"input": ["text", "image"]}));
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let prompt = json!([
        {"type": "text", "text": "compare "},
        {"type": "resource", "resource": {"uri": "file:///src/a%20b.rs", "text": "embedded-text"}},
        {"type": "text", "text": " with "},
        {"type": "resource_link", "name": "c", "uri": "file:///src/c.rs"},
        {"type": "image", "data": PNG, "mimeType": "image/png"},
    ]);
    pi.ask("session/prompt", json!({"sessionId": session, "prompt": prompt}));
    assert_holds(&rig.server.last().user_texts()[0], &["embedded-text", "compare /src/a b.rs with /src/c.rs"]);
    assert_eq!(rig.server.last().images(), 1);
}

#[test]
fn thoughts_calls_diffs_plans_and_usage_are_streamed() {
    let rig = rig();
    let path = rig.put("notes", "one\ntwo\n");
    let steps = Reply::call("steps", json!({"steps": [{"text": "Fix it", "status": "in_progress"}]}));
    plays(
        &rig,
        [steps.thinking("hmm"), edit("two", "2"), bash("echo '```'; false"), Reply::text("an answer").chunk(2)],
    );
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    pi.turn(&session, "go");
    assert_eq!(pi.text(&session, "agent_thought_chunk") + &pi.text(&session, "agent_message_chunk"), "hmman answer");
    let plan = json!([{"content": "Fix it", "priority": "medium", "status": "in_progress"}]);
    assert_eq!(pi.updates(&session, "plan")[0]["entries"], plan);
    let calls = pi.updates(&session, "tool_call");
    assert_eq!([1, 2].map(|at| calls[at]["kind"].clone()), ["edit", "execute"]);
    let ends = pi.updates(&session, "tool_call_update");
    assert_eq!(
        ends[1]["content"][0],
        json!({"type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n"})
    );
    assert_eq!(ends[1]["locations"], json!([{"path": path, "line": 2}]));
    let failed = ends.last().unwrap();
    assert!(
        failed["status"] == "failed"
            && failed["content"][0]["content"]["text"].as_str().unwrap().starts_with("````\n```")
    );
    assert_eq!(pi.updates(&session, "usage_update").pop().unwrap()["size"], 1_000_000);
}

#[test]
fn permission_is_asked_on_the_call_and_a_lasting_answer_lasts() {
    let rig = rig();
    plays(&rig, [write_outside(&rig), write_outside(&rig), write_outside(&rig), write_outside(&rig)]);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "go");
    let asked = pi.request("session/request_permission");
    assert_eq!(asked["params"]["toolCall"]["toolCallId"], pi.updates(&session, "tool_call")[0]["toolCallId"]);
    pi.send(json!({"jsonrpc": "2.0", "id": asked["id"], "error": {"code": -32603, "message": "no dialog"}}));
    let asked = pi.request("session/request_permission");
    assert!(!rig.home.join("made").exists());
    pi.choose(&asked, "allow_always");
    assert_eq!(pi.stop_reason(turn), "end_turn");
    assert!(rig.home.join("made").exists());
}

#[test]
fn a_cancel_withdraws_the_request() {
    let rig = rig();
    plays(&rig, [write_outside(&rig)]);
    let mut pi = Editor::new(&rig);
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "go");
    let asked = pi.request("session/request_permission");
    pi.cancel(&session);
    assert_eq!(pi.stop_reason(turn), "cancelled");
    assert_eq!(pi.request("$/cancel_request")["params"]["requestId"], asked["id"]);
    pi.choose(&asked, "allow_once");
    pi.end().ok();
    assert!(!rig.home.join("made").exists());
}

#[test]
fn an_unsaved_buffer_is_read_and_edited_and_a_stale_one_is_not() {
    let rig = rig();
    rig.put("notes", "\u{feff}saved\r\n");
    rig.put(".env", "secret");
    let read = |path| Reply::call("read", json!({"path": path}));
    plays(&rig, [read("notes"), edit("one", "1"), edit("two", "2"), read(".env")]);
    let mut pi = Editor::with(rig.command(&["acp"]), json!({"fs": {"readTextFile": true, "writeTextFile": true}}));
    let session = pi.session(&rig.repo);
    let turn = pi.prompt(&session, "go");
    // The third time, the editor has yet to show the first edit.
    for time in 0..3 {
        let asked = pi.request("fs/read_text_file");
        assert_eq!(asked["params"]["path"], json!(rig.repo.join("notes")));
        pi.reply(&asked, json!({"content": "one\ntwo\n"}));
        if time == 1 {
            let told = pi.request("fs/write_text_file");
            assert_eq!(told["params"]["content"], "1\r\ntwo\r\n");
            pi.reply(&told, json!({}));
        }
    }
    let asked = pi.request("session/request_permission");
    pi.choose(&asked, "reject_once");
    pi.response(turn);
    assert_eq!(rig.server.last().results()[0], "one\ntwo\n");
    assert_eq!(rig.text("notes"), "\u{feff}1\r\n2\r\n");
    assert_eq!(pi.seen.iter().filter(|line| line["method"] == "fs/read_text_file").count(), 3);
}
