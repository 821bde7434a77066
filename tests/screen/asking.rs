//! Approvals, questions and plans.

use crate::*;

fn outside(rig: &Rig) -> Reply {
    Reply::call("write", json!({"path": rig.home.join("note"), "content": "x"}))
}

#[test]
fn an_approval_takes_one_key_and_leaves_a_receipt() {
    let rig = rig();
    rig.server.says([outside(&rig), Reply::text("written")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("y once");
    assert!(screen.has_written("(needs you)"));
    screen.watch(READING);
    screen.write("y");
    answers(&mut screen, "written");
    assert!(rig.has(rig.home.join("note")) && screen.text().contains("Allowed once"), "{}", screen.text());
}

#[test]
fn an_approval_never_takes_a_key_from_a_draft() {
    let rig = rig();
    rig.server.says([held(), outside(&rig), Reply::text("refused then")]);
    let mut screen = launch(&rig, &["go"]);
    screen.write("he s");
    screen.shows("he s");
    rig.put("go", "");
    screen.shows("alt+a answers");
    screen.watch(READING);
    screen.write("ays");
    screen.shows("he says");
    screen.write("\x1ban");
    screen.submit("not there");
    answers(&mut screen, "refused then");
    assert!(!rig.has(rig.home.join("note")) && screen.text().contains("he says"));
    assert!(rig.server.last().results()[1].contains("not there"));
}

#[test]
fn the_model_can_ask_a_question() {
    let rig = rig();
    let question = json!({"question": "Which store?", "options": ["SQLite", "Postgres"]});
    rig.server.says([Reply::call("ask", question), Reply::text("so be it")]);
    let mut screen = launch(&rig, &["go"]);
    screen.shows("Postgres");
    screen.watch(READING);
    screen.write("2");
    screen.shows("so be it");
    assert_eq!(rig.server.last().results(), ["The user answered: Postgres"]);
}

#[test]
fn a_plan_is_read_only_until_it_is_accepted() {
    let rig = rig();
    rig.server.says([bash("touch early"), Reply::text("the plan"), bash("touch late"), Reply::text("carried out")]);
    let mut screen = launch(&rig, &[]);
    screen.submit("/plan add a file");
    screen.shows("carry it out");
    screen.watch(READING);
    screen.write("y");
    answers(&mut screen, "carried out");
    assert!(!rig.has("early") && rig.has("late") && screen.text().contains("workspace"));
}

#[test]
fn a_request_behind_a_dialog_takes_no_key_that_was_meant_for_the_dialog() {
    let rig = rig();
    rig.server.says([held(), outside(&rig)]);
    let mut screen = launch(&rig, &["go"]);
    screen.submit("/name");
    screen.shows("Name this session");
    rig.put("go", "");
    screen.until("the request", |screen| screen.has_written("(needs you)"));
    screen.watch(READING);
    screen.write("\x03y");
    screen.shows("alt+a answers");
    assert!(!rig.has(rig.home.join("note")));
}

#[test]
fn an_accepted_plan_outlasts_a_session_that_is_not_stored() {
    let rig = rig();
    rig.server.says([Reply::text("paint it green"), Reply::text("carried out")]);
    let mut screen = launch(&rig, &["--no-session"]);
    screen.submit("/plan choose a colour");
    screen.shows("carry it out");
    screen.watch(READING);
    screen.write("y");
    screen.shows("carried out");
    assert!(last_prompt(&rig).contains("paint it green"));
}
