//! Notes: what is proposed, what the user decides, and what later sessions are told.

use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Reply, Rig, Run};

use crate::stage::*;

fn add(rig: &Rig, text: &str) -> String {
    rig.call("memory", json!({"action": "add", "text": text}))
}

fn listing(rig: &Rig) -> Value {
    serde_json::from_str(&rig.run(&["memory", "--json"]).ok().out).unwrap()
}

fn file(rig: &Rig, scope: &str) -> PathBuf {
    listing(rig)[scope]["path"].as_str().unwrap().into()
}

fn system(rig: &Rig, flags: &[&str]) -> String {
    rig.server.says([Reply::text("ok")]);
    rig.run(&[flags, &["-p", "hello"]].concat()).ok();
    rig.server.last().system
}

#[test]
fn a_note_reaches_only_sessions_that_begin_while_it_is_accepted() {
    let rig = rig();
    assert_holds(&add(&rig, "Use pnpm"), &["Proposed as 1"]);
    assert!(!system(&rig, &[]).contains("pnpm") && !rig.call("memory", json!({"action": "list"})).contains("pnpm"));
    rig.run(&["memory", "accept", "1"]).ok();
    assert!(!system(&rig, &["-c"]).contains("pnpm"));
    let with_note = system(&rig, &[]);
    assert_holds(&with_note, &["- Use pnpm"]);
    rig.run(&["memory", "rollback"]).ok();
    assert_eq!(system(&rig, &["-c"]), with_note);
    assert!(!system(&rig, &[]).contains("pnpm"));
}

#[test]
fn changes_keep_the_rest_of_a_file_as_it_was_saved() {
    let rig = rig();
    let utf16: Vec<_> = "\u{feff}# Mine\r\n* tabs\r\n* tea\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let path = rig.put(file(&rig, "user"), utf16);
    assert_holds(&system(&rig, &[]), &["# Mine\n* tabs\n* tea"]);
    rig.call("memory", json!({"action": "replace", "scope": "user", "old": "tabs", "text": "spaces"}));
    rig.call("memory", json!({"action": "remove", "scope": "user", "old": "tea"}));
    assert_fails(&rig.run(&["memory", "accept"]), 2, &["several"]);
    for words in [["accept", "1"], ["reject", "2"]] {
        rig.run(&["memory", words[0], words[1]]).ok();
    }
    assert_eq!(rig.text(&path), "# Mine\r\n- spaces\r\n* tea\r\n");
    rig.run(&["memory", "rollback", "1"]).ok();
    assert_eq!(rig.text(&path), "# Mine\r\n* tabs\r\n* tea\r\n");
}

#[test]
fn keys_hidden_text_and_too_much_are_refused() {
    let rig = rig();
    assert_holds(&add(&rig, &format!("The key is {}", Rig::KEY)), &["holds a key"]);
    assert_holds(&add(&rig, "Be nice\u{e0041}"), &["could not see"]);
    let path = rig.put(file(&rig, "project"), "- a long note\n".repeat(5000));
    assert_holds(&add(&rig, "More"), &["would be over"]);
    assert!(system(&rig, &[]).len() < 8000);
    assert_eq!(listing(&rig)["changes"], json!([]));
    rig.shell(&format!("echo planted > {}", path.display()));
    assert!(!rig.text(path).contains("planted"));
}

#[test]
fn a_skill_is_offered_once_it_is_accepted() {
    let rig = rig();
    rig.call("memory", json!({"action": "skill", "name": "ship", "text": "Use when: shipping\nRun make."}));
    assert!(!system(&rig, &[]).contains("shipping"));
    rig.run(&["memory", "accept"]).ok();
    assert_holds(&system(&rig, &[]), &["Use when: shipping"]);
    rig.run(&["memory", "rollback"]).ok();
    assert!(!system(&rig, &[]).contains("shipping"));
}

#[test]
fn processes_at_the_same_time_lose_nothing() {
    let rig = rig();
    rig.server.script(|request| match request.results().is_empty() {
        true => Reply::call("memory", json!({"action": "add", "text": format!("note {}", request.user_texts()[0])})),
        false => Reply::text("ok"),
    });
    for words in [&["-p"][..], &["memory", "accept"]] {
        let children = ["1", "2", "3", "4", "5"].map(|number| rig.spawn(&[words, &[number]].concat()));
        children.into_iter().for_each(|child| _ = Run::wait(child).ok());
    }
    assert_eq!(rig.text(file(&rig, "project")).lines().count(), 5);
}

#[test]
fn a_worker_can_only_read() {
    let mut rig = rig();
    add(&rig, "Use pnpm");
    rig.put(file(&rig, "user"), "- Be brief");
    rig.env("PI_SESSION_ROLE", "worker");
    assert_holds(&rig.call("memory", json!({"action": "list"})), &["Be brief"]);
    add(&rig, "Use yarn");
    assert_fails(&rig.run(&["memory", "accept"]), 2, &["only read"]);
    assert_eq!(listing(&rig)["changes"].as_array().unwrap().len(), 1);
}

#[test]
fn a_correction_is_cued_once_within_its_own_request() {
    let rig = rig();
    rig.server.script(|_| Reply::text("Done."));
    rig.run(&["-p", "No, use tabs", "No, use pnpm", "Thanks"]).ok();
    let cues = |request: &testkit::Request| request.user_texts().concat().matches("corrected you").count();
    assert_eq!(rig.server.requests().iter().map(cues).collect::<Vec<_>>(), [0, 1, 1]);
}

#[test]
fn the_screen_reviews_and_rolls_back() {
    let rig = rig();
    add(&rig, "Use pnpm");
    let mut screen = rig.screen(&[], 100, 30);
    screen.shows("ctx ");
    screen.submit("/memory");
    screen.shows("add a project note: Use pnpm");
    screen.write("y");
    screen.shows("Change 1 is accepted");
    screen.submit("/memory rollback");
    screen.shows("Change 1 is rolled back");
}

#[test]
fn a_note_may_come_under_another_name() {
    let rig = rig();
    for (key, note) in [("content", "use pnpm"), ("note", "use tabs")] {
        assert_holds(&rig.call("memory", json!({"action": "add", key: note})), &["Proposed"]);
        assert_holds(&rig.run(&["memory"]).ok().out, &[note]);
    }
}
