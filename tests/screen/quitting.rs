//! Quitting while the model is at work.

use std::os::unix::fs::PermissionsExt;

use crate::*;

fn asked_to_quit(rig: &Rig, args: &[&str]) -> Screen {
    rig.server.says([held()]);
    let mut screen = rig.screen(args, 200, 24);
    screen.shows("began");
    screen.submit("and be brief");
    screen.shows("after this tool");
    screen.write("\x04");
    screen.shows("Quit?");
    screen
}

#[test]
fn the_task_goes_on_in_the_background_with_the_same_limits() {
    let rig = rig();
    let mut screen = asked_to_quit(&rig, &["--sandbox", "read-only", "-xt", "grep", "--system-prompt=-Be odd.", "go"]);
    let tools = rig.server.last().body["tools"].clone();
    rig.server.says([bash("touch made"), Reply::text("all finished")]);
    screen.write("b");
    assert!(screen.exit().success() && screen.is_restored());
    let left = screen.history();
    assert!(left.contains("as process ") && left.contains("pi --session ") && !left.contains("Not sent"), "{left}");
    let log = left.split("Its output goes to ").nth(1).and_then(|rest| rest.lines().next()).expect("a log");
    screen.hang_up();
    screen.until("the answer", |_| std::fs::read_to_string(log).unwrap().contains("all finished"));

    assert_eq!(std::fs::metadata(log).unwrap().permissions().mode() & 0o777, 0o600);
    let (request, prompt) = (rig.server.last(), last_prompt(&rig));
    assert!(prompt.starts_with("I have left") && prompt.ends_with("and be brief"), "{prompt}");
    assert!(request.user_texts()[0] == "go" && request.body.to_string().contains("-Be odd.") && !rig.has("made"));
    let names = |tools: &serde_json::Value| -> Vec<_> {
        tools.as_array().unwrap().iter().map(|tool| tool["function"]["name"].to_string()).collect()
    };
    assert!(names(&request.body["tools"]).iter().all(|name| names(&tools).contains(name)));
}

#[test]
fn staying_stops_nothing() {
    let rig = rig();
    let mut screen = asked_to_quit(&rig, &["go"]);
    rig.server.says([Reply::text("finished")]);
    screen.write("n");
    screen.hides("Quit?");
    rig.put("go", "");
    screen.shows("finished");
}

#[test]
fn a_session_that_is_not_stored_can_only_exit_and_prints_its_queue() {
    let rig = rig();
    let mut screen = asked_to_quit(&rig, &["--no-session", "go"]);
    assert!(!screen.text().contains("b go on"));
    screen.write("by");
    assert!(screen.exit().success() && screen.history().contains("Not sent: and be brief"));
}
