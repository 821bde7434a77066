//! Shell commands that the settings attach to events.

use crate::site::*;

fn hooked(hooks: Value) -> Rig {
    let rig = crate::stage::rig();
    rig.settings(json!({"hooks": hooks}));
    rig
}

#[test]
fn findings_are_added_to_the_result_and_changes_are_undone() {
    let command = r#"echo formatted >> "$PI_FILE"; touch beside; ! grep -n TODO "$PI_FILE""#;
    let rig = hooked(json!({"tool_result": [{"tools": ["edit", "write"], "command": command}]}));
    let odd = "-$(touch injected).txt";
    let results = rig.results(&[], [write("clean", "fine\n"), write(odd, "TODO\n"), bash("echo TODO")]);
    assert!(!results[0].contains("hook") && !results[2].contains("hook") && !rig.has("injected"), "{results:?}");
    assert_holds(&results[1], &["The hook", "1:TODO", "status 1"]);
    assert_eq!(rig.text("clean"), "fine\nformatted\n");
    rig.run(&["undo"]).ok();
    assert!(!rig.has("clean") && !rig.has("beside"));
}

#[test]
fn a_hook_is_sandboxed_unless_it_says_otherwise_and_a_script_waits_for_it() {
    let rig =
        hooked(json!({"agent_settled": [{"command": "touch ~/held"}, {"command": "touch ~/free", "sandbox": false}]}));
    assert_holds(&rig.prompts(&["go"]).err, &["the hook `touch ~/held` failed"]);
    assert!(!rig.home.join("held").exists() && rig.home.join("free").exists());
}

#[test]
fn a_gate_that_fails_or_times_out_blocks_and_a_project_cannot_drop_it() {
    let gate = r#"case "$PI_COMMAND" in *slow*) sleep 60;; *bad*) echo not that; exit 1;; esac"#;
    let rig = hooked(json!({"tool_call": [{"tools": ["bash"], "command": gate, "timeoutSeconds": 3}]}));
    rig.put(".pi/settings.json", r#"{"hooks": {"tool_call": []}}"#);
    let results = rig.results(&["--approve"], ["touch bad", "touch slow", "touch good"].map(bash));
    assert_holds(&results[0], &["Blocked", "not that"]);
    assert!(rig.has("good") && !rig.has("bad") && !rig.has("slow"));
}

#[test]
fn a_misspelt_event_stops_the_start() {
    let rig = hooked(json!({"toolcall": [{"command": "false"}]}));
    assert_fails(&rig.run(&["-p", "go"]), 2, &["toolcall", "tool_call"]);
}
