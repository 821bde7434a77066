//! Workers and goals: their rows, the board, their requests, and leaving while they run.

use serde_json::Value;
use testkit::Request;

use crate::*;

const BOARD: &str = "\x1bw";

fn start(instructions: &str) -> Value {
    json!({"action": "start", "instructions": instructions})
}

fn is_workers(request: &Request) -> bool {
    request.tools.iter().any(|tool| tool == "finish")
}

/// The root starts these tasks, and from then on counts its replies. A worker makes one call, and reports.
fn delegating(rig: &Rig, starts: Vec<Value>, call: Reply) {
    rig.server.script(move |request| match (is_workers(request), request.results().is_empty()) {
        (true, true) => call.clone(),
        (true, false) => Reply::text(&format!("my report on {}", request.user_texts().last().unwrap())),
        (false, true) => {
            let first = Reply::call("delegate", starts[0].clone());
            starts[1..].iter().fold(first, |reply, start| reply.and_call("delegate", start.clone()))
        }
        (false, false) => Reply::text(&format!("root reply {}", request.user_texts().len())),
    });
}

fn waiting(rig: &Rig, starts: Vec<Value>) -> Screen {
    delegating(rig, starts, held());
    let mut screen = rig.screen(&["go"], 100, 30);
    screen.shows("Waiting for ");
    answers(&mut screen, "root reply 1");
    screen.shows("$ echo be");
    screen
}

#[test]
fn research_is_shown_with_its_citations_checked() {
    let rig = rig();
    rig.server.says([Reply::text("See gone.c:1")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("/research where?");
    screen.shows("gone.c:1 [unverified: no such file can be read]");
}

#[test]
fn the_root_is_free_while_a_worker_runs_and_is_woken_by_its_end() {
    let rig = rig();
    let mut screen = waiting(&rig, vec![start("tidy up")]);
    screen.shows("delegate start: tidy up");
    screen.write(ESC);
    screen.shows("Still at work: 1 worker");
    screen.submit("!echo mi''ne");
    answers(&mut screen, "mine");
    screen.submit("and you?");
    answers(&mut screen, "root reply 3");
    rig.put("go", "");
    answers(&mut screen, "root reply 4");
    screen.shows("my report on tidy up");
    screen.hides("t1 tidy up");
    assert!(!screen.text().contains(['{', '}']) && !screen.text().contains("not instructions"), "{}", screen.text());
    screen.submit("/workers");
    screen.shows("Unverified: there is only the worker's word");
}

#[test]
fn rows_fold_and_what_needs_the_user_comes_first() {
    let rig = rig();
    let mut screen = waiting(&rig, (1..=6).map(|number| start(&format!("part {number}"))).collect());
    screen.shows("and 3 more");
    screen.write(BOARD);
    screen.shows("Workers 1/6");
    screen.write("jjjjji");
    screen.shows("Interrupted t6");
    screen.write("\t");
    screen.shows("Needs you 1/1");
    screen.write(ESC);
    screen.hides("esc close");
    let text = screen.text();
    assert!(text.find(" ! t6 ").unwrap() < text.find(" * t1 ").unwrap(), "{text}");
    screen.write(BOARD);
    screen.write("c");
    screen.shows("Cancel t6?");
    screen.write("y");
    screen.shows("Cancelled t6");
    screen.write("p");
    screen.shows("all paused");
}

#[test]
fn a_worker_is_watched_and_steered_with_the_same_editor() {
    let rig = rig();
    let mut screen = waiting(&rig, vec![start("tidy up")]);
    screen.write(&format!("{BOARD}\r"));
    screen.shows("To t1 (tidy up)");
    screen.hides("root reply");
    screen.submit("use tabs");
    screen.shows("Sent;");
    rig.put("go", "");
    screen.shows("my report on use tabs");
    screen.write(ESC);
    screen.shows("root reply 2");
}

#[test]
fn a_workers_approval_names_it_leaves_the_draft_alone_and_goes_when_withdrawn() {
    let rig = rig();
    let outside = rig.home.join("outside.txt");
    let write = Reply::call("write", json!({"path": outside, "content": "x"})).wait(READING);
    delegating(&rig, vec![start("one"), start("two")], write);
    let mut screen = rig.screen(&["go"], 120, 30);
    screen.write("say");
    screen.shows("Needs you, 1 of 2");
    screen.shows(") asks to ");
    screen.write(" yes");
    screen.shows("say yes");
    screen.write("\x1ba");
    screen.write(ESC);
    screen.shows("Refused, for t");
    screen.shows("root reply 2");
    screen.write(BOARD);
    screen.shows("needs you");
    screen.write("i");
    screen.shows("Interrupted t");
    screen.write(ESC);
    screen.shows("say yes");
    screen.hides("Allow this?");
    assert!(!outside.exists() && !screen.text().contains("Stopped."));
}

#[test]
fn a_stored_request_can_be_put_off_and_is_asked_again_at_the_next_start() {
    let rig = rig();
    let elsewhere = rig.put(rig.home.join("elsewhere/file"), "").with_file_name("");
    delegating(&rig, vec![json!({"action": "start", "instructions": "away", "path": elsewhere})], bash("true"));
    let mut screen = rig.screen(&["go"], 100, 30);
    screen.shows("t1 asks");
    screen.shows("root reply 1");
    screen.watch(READING);
    screen.write(ESC);
    screen.hides("t1 asks");
    screen.write("\x1ba");
    screen.shows("t1 asks");
    screen.write("\x1ba\x04");
    assert!(screen.exit().success());

    let mut screen = rig.screen(&["-c"], 100, 30);
    screen.shows("t1 asks");
    screen.watch(READING);
    screen.write("y");
    screen.shows("Allowed: May t1");
    screen.shows("my report on away");
}

#[test]
fn leaving_says_that_workers_are_suspended_and_the_background_carries_them_on() {
    let rig = rig();
    let mut screen = waiting(&rig, vec![start("tidy up")]);
    screen.submit("/new");
    screen.shows("That work is suspended");
    screen.write("n");
    screen.hides("Go on?");
    screen.write("\x04");
    screen.shows("b go on in the background");
    screen.write("b");
    assert!(screen.exit().success());
    rig.put("go", "");
    testkit::until(|| rig.run(&["workers", "--json"]).out.contains("\"completed\""));
}

#[test]
fn a_goal_sends_the_model_on_until_its_check_passes() {
    let rig = rig();
    let steps = json!({"steps": [{"text": "Look", "status": "completed"}, {"text": "Make it"}, {"text": "Tell"}]});
    rig.server.says([Reply::call("steps", steps), Reply::text("no"), bash("touch made"), Reply::text("there")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("/goal make it --until test -e made");
    screen.shows("+ Goal: make it  reached");
    for text in ["> 2/3 Make it  then Tell", "[x] Look", "The goal is not reached yet"] {
        screen.shows(text);
    }
    screen.submit("/goal");
    screen.shows("Must meet: $ test -e made");
}

#[test]
fn until_needs_a_prompt_and_esc_stops_only_the_check() {
    let rig = rig();
    assert_eq!(rig.screen(&["--until", "true"], 80, 24).exit().code(), Some(2));
    rig.server.says([Reply::text("claimed")]);
    let mut screen = launch(&rig, &["--until", "sleep 600", "try"]);
    screen.shows("Checking the goal");
    screen.write(ESC);
    screen.shows("Stopped.");
    screen.shows("Goal: try  open, round ");
    screen.submit("/goal pause");
    screen.shows("Goal: try  paused");
    screen.submit("/goal resume");
    screen.shows("Checking the goal");
    screen.submit("/goal clear");
    screen.hides("Goal: try");
}

#[test]
fn review_goes_to_a_worker_unless_the_user_has_a_template_of_that_name() {
    let rig = rig();
    rig.put("new.txt", "fresh");
    rig.server.script(|request| Reply::text(if is_workers(request) { "looks fine" } else { "heard" }));
    let mut screen = launch(&rig, &[]);
    screen.submit("/review the names");
    answers(&mut screen, "heard");
    assert!(screen.text().contains("looks fine") && rig.server.requests()[0].user_texts()[0].contains("the names"));

    rig.put(rig.agent_dir.join("prompts/review.md"), "My own review of $1");
    let mut screen = launch(&rig, &[]);
    screen.submit("/review this");
    answers(&mut screen, "heard");
    assert_eq!(last_prompt(&rig), "My own review of this");
}
