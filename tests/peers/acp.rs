//! Others' clients drive `pi acp`, through a tap that checks every message against the published schema.

use testkit::{Rig, Run};

use crate::stage::assert_holds;
use crate::{installed, node, rig};

/// The tap logs one line for each message: what it is, or why it is not valid.
#[track_caller]
fn assert_all_valid(rig: &Rig, kinds: &[&str]) {
    let log = rig.text(rig.home.join("tap.log"));
    let invalid: Vec<_> = log.lines().filter(|line| !line.starts_with("valid ")).collect();
    assert!(invalid.is_empty(), "{invalid:#?}");
    assert_holds(&log, kinds);
}

#[test]
fn the_official_sdk() {
    let rig = rig();
    Run::of(node(&rig, "sdk_client.ts", &[&installed("tap.ts")])).ok();
    assert!(rig.text("notes") == "1 unsaved\n" && rig.home.join("made").exists());
    let updates = ["user_message_chunk", "agent_thought_chunk", "tool_call_update", "plan", "usage_update"];
    assert_all_valid(&rig, &updates);
    assert_all_valid(&rig, &["config_option_update", "RequestPermissionRequest", "WriteTextFileRequest", "Error"]);
}

#[test]
fn acpx() {
    let rig = rig();
    let agent = format!("node '{}'", installed("tap.ts"));
    let acpx = |args: &[&str]| Run::of(node(&rig, "node_modules/.bin/acpx", &[&["--agent", &agent], args].concat()));
    assert_holds(&acpx(&["--approve-all", "exec", "edit"]).ok().out, &["heard: edit"]);
    assert_eq!(rig.text("notes"), "1\n");
    acpx(&["--deny-all", "exec", "outside"]);
    assert!(!rig.home.join("made").exists());
    acpx(&["--approve-all", "exec", "outside"]).ok();
    assert!(rig.home.join("made").exists());
    let failed = acpx(&["exec", "fail"]);
    assert!(failed.code != 0 && format!("{failed:?}").contains("bad key"), "{failed:?}");

    // acpx refuses a call that arrives while its idle helper expires, so `close` ends the helper, not a short `--ttl`.
    acpx(&["sessions", "new"]).ok();
    acpx(&["prompt", "first"]).ok();
    acpx(&["set-mode", "read-only"]).ok();
    assert_holds(&acpx(&["prompt", "second"]).ok().out, &["heard: first, second"]);
    acpx(&["sessions", "close"]).ok();
    assert_all_valid(&rig, &["PromptResponse", "RequestPermissionRequest", "SetSessionModeResponse"]);
}
