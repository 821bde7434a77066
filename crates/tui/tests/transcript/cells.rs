//! What each kind of cell looks like.

use agent::tool::Output;
use ai::Message;
use coding_agent::api::ChangeSummary;
use coding_agent::api::{Event, RunEvent, SessionEvent};
use serde_json::json;

use crate::screen::{Screen, answer, numbered, prompt, reply};

#[test]
fn a_turn_of_work_reads_at_a_glance() {
    let mut screen = Screen::new(60, 30);
    screen.transcript.show_as(numbered(300), "Fix it [paste 300 lines]".into());
    screen.message(prompt(&format!("Fix it {}", numbered(300))));
    screen.call("read", json!({"path": "a.py"}), Ok("a"));
    screen.call("read", json!({"path": "b.py"}), Ok("b"));
    screen.call("read", json!({"path": "c.py"}), Err("No such file."));
    screen.call("grep", json!({"pattern": "key"}), Ok("a.py:3: key"));
    screen.start("edit", json!({"path": "a.py"}));
    let patch = "--- a.py\n+++ a.py\n@@ -3 +3 @@\n-data[key]\n+data.get(key)\n";
    screen.end("edit", Output::text("Edited.").with_details(json!({"patch": patch})), false);
    screen.call("write", json!({"path": "new.py", "content": "pass\n"}), Ok("Created."));
    let failure = format!("{}\nThe command exited with status 1.", numbered(28));
    screen.call("bash", json!({"command": "pytest -q"}), Err(&failure));
    screen.message(answer("It **still** fails.", "stop"));
    let changes = ChangeSummary { files: vec!["a.py".into(), "new.py".into()], added: 2, removed: 1 };
    screen.transcript.apply(&Event::Session(SessionEvent::FilesChanged(changes)));

    screen.shows(&[
        " > Fix it [paste 300 lines]",
        "",
        "   read 2 files, searched 1 pattern",
        "   read c.py                                         failed",
        "     No such file.",
        "   edit a.py                                          +1 -1",
        "     3 - data[key]",
        "     3 + data.get(key)",
        "   write new.py                                          +1",
        "     1 + pass",
        "   $ pytest -q                                 exit 1  9.7s",
        "     … 23 earlier lines (ctrl+o)",
        "     line 24",
        "     line 25",
        "     line 26",
        "     line 27",
        "     line 28",
        "",
        "   It still fails.",
        "",
        "   2 files changed +2 -1      /diff review  /undo take back",
    ]);
    assert_eq!(screen.transcript.last_answer().unwrap(), "It **still** fails.");
}

#[test]
fn history_is_folded_until_asked_for() {
    let mut screen = Screen::new(50, 30);
    let thinking = json!({"type": "thinking", "thinking": "Plan\n\nDetails"});
    let call = json!({"type": "toolCall", "id": "1", "name": "read", "arguments": {"path": "dot.gif"}});
    let dot = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    let image = json!({"type": "image", "mimeType": "image/gif", "data": dot});
    let result = json!({"role": "toolResult", "toolCallId": "1", "toolName": "read", "content": [image]});
    screen.transcript.load(&[
        Message::custom("compaction", "Compacted:\n\n<summary>\nEarlier work\n</summary>").into(),
        Message::custom("shell", "The user ran `false` (exit status 1):\n").into(),
        Message::custom("job-exit", "Job 7 ended. Its log is x\n<output>\nbye\n</output>").into(),
        reply(json!([thinking, call]), "toolUse"),
        serde_json::from_value::<Message>(result).unwrap().into(),
    ]);

    let text = screen.text();
    let (above, picture) = text.rsplit_once('\n').unwrap();
    let expected = [
        "   compacted the conversation              ctrl+o",
        "",
        "   ! false                                 exit 1",
        "   Job 7 ended",
        "     bye",
        "   thinking: Plan                          ctrl+t",
        "   read dot.gif",
    ];
    assert_eq!(above, expected.join("\n"));
    assert_eq!(picture == "   [image 1x1]", screen.transcript.take_output().is_empty());

    screen.transcript.toggle_thinking();
    screen.transcript.toggle_expanded();
    let text = screen.text();
    assert!(text.contains("Earlier work") && text.contains("Details"), "{text}");
}

#[test]
fn a_running_command_shows_its_tail_and_ticks() {
    let mut screen = Screen::new(40, 10);
    screen.start("bash", json!({"command": "make"}));
    let (tool_call_id, tool_name, args) = ("bash".into(), "bash".into(), Default::default());
    let partial_result = Output::text("10%\r\x1b[32m90%\x1b[0m");
    screen.event(RunEvent::ToolExecutionUpdate { tool_call_id, tool_name, args, partial_result });
    assert!(screen.text().ends_with("s\n     90%") && screen.transcript.is_ticking());

    screen.end("bash", Output::text("The user cancelled the command."), true);
    screen.shows(&["   $ make                 stopped  9.7s"]);
    assert!(!screen.transcript.is_ticking());
}

#[test]
fn a_failed_attempt_leaves_nothing_and_a_stopped_one_is_marked() {
    let mut screen = Screen::new(40, 10);
    screen.stream("first try");
    screen.message(answer("first try", "error"));
    screen.stream("second try");
    screen.message(answer("second try", "aborted"));
    screen.shows(&["   second try", "", "   Stopped."]);
}

#[test]
fn a_command_cannot_hide_its_start() {
    let mut screen = Screen::new(40, 10);
    screen.call("bash", json!({"command": "rm x\rls"}), Ok(""));
    screen.shows(&["   $ rm x␍ls                       9.7s"]);
}
