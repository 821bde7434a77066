//! Commands that go on in the background.

use crate::*;

const BACKGROUND: &str = "\x1bj";
const TWO_PARTS: &str = "echo be''gan; until [ -e go ]; do sleep 0.02; done; echo la''ter";

#[test]
fn the_models_command_goes_on_as_a_job_and_keeps_its_output() {
    let rig = rig();
    rig.server.says([bash(TWO_PARTS), Reply::text("moving on"), Reply::text("so I see")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("began");
    screen.shows("alt+j backgrounds");
    screen.write(BACKGROUND);
    answers(&mut screen, "moving on");
    screen.shows("1 job");
    screen.shows("     began\n     Goes on as job ");
    rig.put("go", "");
    screen.shows("exited with status 0");
    screen.hides("1 job");
    screen.submit("and now");
    screen.shows("so I see");
    let told = rig.server.last().user_texts().concat();
    let log = told.split_once("Its log is ").and_then(|(_, rest)| rest.lines().next()).expect("a log");
    assert!(std::fs::read_to_string(log).unwrap().starts_with("began\nlater\n"));
}

#[test]
fn a_private_command_stays_private_as_a_job() {
    let rig = rig();
    rig.server.says([Reply::text("hello")]);
    let mut screen = launch(&rig, &[]);
    screen.submit(&format!("!!{TWO_PARTS}"));
    screen.shows("began");
    screen.write(BACKGROUND);
    answers(&mut screen, "1 job");
    rig.put("go", "");
    screen.hides("1 job");
    screen.submit("hi");
    screen.shows("hello");
    assert_eq!(rig.server.last().user_texts(), ["hi"]);
}

#[test]
fn a_job_lasts_as_long_as_what_its_command_left_running() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    let child = "while kill -0 $$; do sleep 0.02; done 2>/dev/null; sleep 0.4; touch survived";
    screen.submit(&format!("!({child}) & {TWO_PARTS}"));
    screen.shows("began");
    screen.write(BACKGROUND);
    answers(&mut screen, "1 job");
    rig.put("go", "");
    screen.hides("1 job");
    assert!(rig.has("survived"));
}

#[test]
fn with_no_command_the_key_says_so() {
    let rig = rig();
    let mut screen = launch(&rig, &[]);
    screen.write(BACKGROUND);
    screen.shows("no command is running");
}

#[test]
fn each_job_has_a_row_with_its_last_line_and_many_fold_to_a_count() {
    let rig = rig();
    let job = |command: &str| Reply::call("bash", json!({"command": command, "background": true}));
    let server = "until [ -e go ]; do sleep 0.02; done; printf 'one\\n\\033[2Jon :30''00\\n'; sleep 600";
    rig.server.says([job(server), Reply::text("it runs")]);
    let mut screen = launch(&rig, &["serve"]);
    answers(&mut screen, " * $ until");
    rig.put("go", "");
    screen.shows("␛[2Jon :3000");
    rig.server.says(
        ["sleep 601", "sleep 602", "sleep 603", "sleep 604"].map(job).into_iter().chain([Reply::text("all run")]),
    );
    screen.submit("more");
    answers(&mut screen, "and 2 more");
    assert_eq!(screen.text().matches(" * $ ").count(), 3);
}
