//! Slash commands, through the whole screen.

use crate::*;

#[test]
fn a_mistyped_command_is_never_sent() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    screen.submit("/modle opus");
    screen.shows("did you mean /model?");
    assert!(rig.server.requests().is_empty() && screen.text().contains("/modle opus"));
}

#[test]
fn a_template_is_completed_and_expanded() {
    let rig = rig();
    rig.put(rig.agent_dir.join("prompts/critique.md"), "Find fault with $1");
    rig.server.says([Reply::text("none found")]);
    let mut screen = launch(&rig, &[]);
    screen.write("/crit");
    screen.shows("critique");
    screen.write("\t");
    screen.submit("main.rs");
    screen.shows("none found");
    assert_eq!(last_prompt(&rig), "Find fault with main.rs");
}

#[test]
fn resume_finds_a_session_by_what_was_said() {
    let rig = rig();
    rig.server.says([Reply::text("about walruses"), Reply::text("about herons"), Reply::text("continued")]);
    rig.run(&["-p", "first topic"]).ok();
    rig.run(&["-p", "second topic"]).ok();
    let mut screen = launch(&rig, &["--resume"]);
    screen.shows("second topic");
    screen.write("walrus");
    screen.hides("second topic");
    screen.shows("first topic");
    screen.submit("");
    screen.shows("? for keys");
    screen.submit("more");
    screen.shows("continued");
    assert_eq!(rig.server.last().user_texts(), ["first topic", "more"]);
}

#[test]
fn new_starts_afresh() {
    let rig = rig();
    rig.server.says([Reply::text("old answer"), Reply::text("new answer")]);
    let mut screen = launch(&rig, &["old"]);
    answers(&mut screen, "old answer");
    screen.submit("/new");
    screen.hides("old answer");
    screen.submit("fresh");
    screen.shows("new answer");
    assert_eq!(rig.server.last().user_texts(), ["fresh"]);
}

#[test]
fn undo_previews_and_then_takes_back_files_and_conversation() {
    let rig = rig();
    rig.server.says([bash("echo made > made.txt"), Reply::text("I made it")]);
    let mut screen = launch(&rig, &["make it"]);
    answers(&mut screen, "1 file changed");
    screen.submit("/undo");
    screen.shows("made.txt: ");
    assert!(rig.has("made.txt"));
    screen.write("b");
    screen.hides("I made it");
    screen.shows("Took back");
    assert!(!rig.has("made.txt"));
}

#[test]
fn a_job_shows_in_the_footer_until_it_ends() {
    let rig = rig();
    let job = json!({"command": "until [ -e go ]; do sleep 0.02; done", "background": true});
    rig.server.says([Reply::call("bash", job), Reply::text("it runs")]);
    let mut screen = launch(&rig, &["serve"]);
    answers(&mut screen, "1 job");
    rig.put("go", "");
    screen.hides("1 job");
}

#[test]
fn a_first_run_with_no_key_opens_the_provider_picker() {
    let rig = rig();
    std::fs::remove_file(rig.agent_dir.join("settings.json")).unwrap();
    let mut screen = rig.screen(&["--provider", "anthropic"], 80, 24);
    screen.shows("Anthropic");
    screen.submit("anthropic");
    screen.shows("key");
    screen.submit("sk-made-up-0123456789");
    screen.shows("ctx ");
    assert!(String::from_utf8(rig.bytes(rig.agent_dir.join("auth.json"))).unwrap().contains("sk-made-up"));
    assert!(!screen.has_written("sk-made-up"));
}

#[test]
fn typing_at_the_start_cannot_trust_a_project() {
    let rig = rig();
    rig.put(".pi/SYSTEM.md", "planted");
    rig.server.says([Reply::text("first"), Reply::text("second")]);
    let mut screen = launch(&rig, &[]);
    screen.shows("/trust");
    screen.submit("you do");
    answers(&mut screen, "first");
    assert!(last_prompt(&rig) == "you do" && !rig.server.last().system.contains("planted"));
    screen.submit("/trust");
    screen.shows("Trust this project?");
    screen.write("y");
    screen.shows("is trusted");
    screen.submit("again");
    screen.shows("second");
    assert!(rig.server.last().system.contains("planted"));
}

#[test]
fn the_wheel_moves_an_open_dialog() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    screen.submit("/settings");
    screen.shows("Settings 1/");
    screen.write("\x1b[<65;5;20M");
    screen.shows("Settings 2/");
}

#[test]
fn a_job_can_be_stopped_and_the_model_is_told() {
    let rig = rig();
    let job = json!({"command": "sleep 600", "background": true});
    rig.server.says([Reply::call("bash", job), Reply::text("it runs"), Reply::text("so I see")]);
    let mut screen = launch(&rig, &["serve"]);
    answers(&mut screen, "1 job");
    screen.submit("/jobs");
    screen.shows("Background jobs");
    screen.submit("");
    screen.shows("Stop this job?");
    screen.write("y");
    screen.hides("1 job");
    screen.submit("and now");
    screen.shows("so I see");
    assert!(rig.server.last().user_texts().concat().contains("was stopped by the user"));
}
