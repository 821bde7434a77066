//! Upstream's session files: how they are found, and what becomes of old, damaged and growing ones.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use testkit::{Rig, Wire};

use crate::archive::ids;
use crate::export::exported;
use crate::sessions::said;
use crate::stage::*;

pub(crate) const BIRDS: &str = include_str!("../../fixtures/sessions/birds.jsonl");
const TIME: &str = "2025-03-01T10:00:00.000Z";

pub(crate) fn header(id: &str) -> Value {
    json!({"type": "session", "version": 3, "id": id, "timestamp": TIME, "cwd": "/elsewhere"})
}

/// An entry whose id is also its text.
pub(crate) fn prompt(id: &str, parent: Option<&str>) -> Value {
    let message = json!({"role": "user", "content": id, "timestamp": 1});
    json!({"type": "message", "id": id, "parentId": parent, "timestamp": TIME, "message": message})
}

pub(crate) fn lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

pub(crate) fn put_upstream(rig: &Rig, name: &str, content: &str) -> PathBuf {
    let folder = rig.repo.canonicalize().unwrap().to_string_lossy()[1..].replace('/', "-");
    rig.put_own(&format!("sessions/--{folder}--/{name}.jsonl"), content)
}

/// Compared without the spaces, since prompts in a row may be sent as one.
fn heard(rig: &Rig, flags: &[&str], prompt: &str) -> String {
    said(rig, flags, prompt).split_whitespace().collect()
}

#[test]
fn a_session_that_upstream_branched_and_compacted_goes_on_on_every_wire() {
    for wire in Wire::ALL {
        let rig = rig_on(wire);
        rig.configure(wire, json!({"input": ["text", "image"]}));
        let file = put_upstream(&rig, "birds", BIRDS);
        said(&rig, &["-c"], "first");
        let seen = said(&rig, &["-c"], "second");
        assert_holds(
            &seen,
            &["walrus was counted", "dot.png", "another line of work", "pelican", "Try the tern", "first"],
        );
        assert!(!seen.contains("Count the walrus") && !seen.contains("Try the heron"), "{seen}");
        assert_eq!((rig.server.last().images(), rig.server.last().results().len()), (2, 1));
        assert_eq!(rig.text(file), BIRDS);
        let theirs: Vec<Value> = BIRDS.lines().skip(1).map(|line| line.parse().unwrap()).collect();
        assert!(exported(&rig, "birds")[1..].starts_with(&theirs));
    }
}

#[test]
fn continue_takes_the_newest_of_either_program() {
    let rig = rig();
    let file = put_upstream(&rig, "a", &lines(&[header("theirs"), prompt("old", None)]));
    let touch = |time| File::open(&file).unwrap().set_modified(time).unwrap();
    touch(SystemTime::UNIX_EPOCH);
    said(&rig, &[], "ours");
    assert_eq!(heard(&rig, &["-c"], "1"), "ours1");
    touch(SystemTime::now() + Duration::from_secs(60));
    assert_eq!(heard(&rig, &["-c"], "2"), "old2");
}

#[test]
fn a_file_is_found_by_its_id_or_its_path() {
    for (flags, after) in [
        (["--session", "the"], "old12"),
        (["--session-id", "theirs"], "old12"),
        (["--session", "link.jsonl"], "old12"),
        (["--fork", "theirs"], "old2"),
        (["--fork", "link.jsonl"], "old2"),
    ] {
        let rig = rig();
        let file = put_upstream(&rig, "a", &lines(&[header("theirs"), prompt("old", None)]));
        std::os::unix::fs::symlink(file, rig.repo.join("link.jsonl")).unwrap();
        assert_eq!(heard(&rig, &flags, "1"), "old1");
        assert_eq!(heard(&rig, &["--session", "theirs"], "2"), after);
    }
}

#[test]
fn a_chosen_folder_gives_only_this_projects_files() {
    let mut rig = rig();
    for folder in ["flag", "variable", "setting"] {
        let mut here = header(folder);
        here["cwd"] = json!(rig.repo);
        rig.put(format!("{folder}/here.jsonl"), lines(&[here]));
        rig.put(format!("{folder}/far.jsonl"), lines(&[header("far")]));
    }
    rig.settings(json!({"sessionDir": "setting"}));
    assert_eq!(ids(&rig, &["list"]), ["setting"]);
    rig.env("PI_CODING_AGENT_SESSION_DIR", "variable");
    assert_eq!(ids(&rig, &["list"]), ["variable"]);
    assert_eq!(ids(&rig, &["list", "--session-dir", "flag"]), ["flag"]);
}

#[test]
fn damage_costs_only_its_own_lines() {
    let rig = rig();
    let whole =
        lines(&[prompt("c", Some("lost")), prompt("c", Some("c")), prompt("d", Some("c")), prompt("e", Some("d"))]);
    let text = lines(&[header("torn"), prompt("a", None)]) + "{\"type\":\"mess\n\n[]\n" + &whole[..whole.len() - 10];
    rig.put("torn.jsonl", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_holds(
        &rig.run(&["--session", "torn.jsonl", "-p", "1"]).ok().err,
        &["lines 3, 5, 7, 9 of", "begun in /elsewhere"],
    );
    assert_eq!(heard(&rig, &["--session", "torn.jsonl"], "2"), "acd12");
}

#[test]
fn a_reply_is_kept_when_its_cost_is_not_a_number() {
    let rig = rig();
    put_upstream(&rig, "birds", &BIRDS.replace(r#""cacheWrite":0"#, r#""cacheWrite":null"#));
    said(&rig, &["-c"], "go");
    assert_holds(&rig.server.last().assistant_texts().join(" "), &["Noted: Try the tern"]);
}

#[test]
fn a_message_is_kept_however_its_time_is_spelt() {
    let rig = rig();
    let mut entries = [header("times"), prompt("a", None), prompt("b", Some("a"))];
    (entries[1]["message"]["timestamp"], entries[2]["message"]["timestamp"]) = (json!(1.0), Value::Null);
    rig.put("times.jsonl", lines(&entries));
    assert_eq!(heard(&rig, &["--session", "times.jsonl"], "1"), "ab1");
}

#[test]
fn an_image_that_no_provider_takes_costs_only_itself() {
    let rig = rig();
    rig.configure(Wire::Completions, json!({"input": ["text", "image"]}));
    let mut entries = [header("images"), prompt("a", None)];
    entries[1]["message"]["content"] =
        json!(["image/png", "image/bmp"].map(|kind| json!({"type": "image", "data": "AAAA", "mimeType": kind})));
    rig.put("images.jsonl", lines(&entries));
    assert_holds(&heard(&rig, &["--session", "images.jsonl"], "1"), &["notaPNG"]);
    assert_eq!(rig.server.last().images(), 1);
}

#[test]
fn a_file_of_another_kind_or_a_later_version_is_refused() {
    let rig = rig();
    let mut later = header("later");
    later["version"] = 4.into();
    for (text, reason) in [
        (String::new(), "not a session file"),
        (lines(&[prompt("a", None)]), "not a session file"),
        (lines(&[header("../up")]), "not a session file"),
        (lines(&[later]), "format 4"),
    ] {
        let file = put_upstream(&rig, "odd", &text);
        assert_fails(&rig.run(&["--session", file.to_str().unwrap(), "-p", "go"]), 2, &[reason]);
        assert!(rig.text(file) == text && ids(&rig, &["list"]).is_empty());
    }
}

#[test]
fn what_upstream_adds_later_is_neither_lost_nor_doubled() {
    let rig = rig();
    let entries = [header("both"), prompt("a", None), prompt("b", Some("a"))];
    put_upstream(&rig, "both", &lines(&entries[..2]));
    said(&rig, &["-c"], "ours");
    put_upstream(&rig, "both", &lines(&entries));
    assert_eq!(ids(&rig, &["search", "ours", "b"]), ["both"]);
    assert_holds(&rig.run(&["-c", "-p", "1"]).ok().err, &["kept as a branch"]);
    assert_eq!(heard(&rig, &["-c"], "2"), "ab12");
    let stored = json!(exported(&rig, "both")).to_string();
    assert_eq!([r#""id":"a""#, r#""id":"b""#, r#""ours""#].map(|part| stored.matches(part).count()), [1; 3]);
}

#[test]
fn version_1_is_read_and_still_known_once_upstream_has_given_it_ids() {
    let rig = rig();
    let mut hook = prompt("hook", Some("b"));
    (hook["message"]["role"], hook["message"]["customType"]) = ("hookMessage".into(), "note".into());
    let compaction = json!({"type": "compaction", "id": "c", "parentId": "hook", "timestamp": TIME, "summary": "S", "firstKeptEntryIndex": 2});
    let migrated = [header("old"), prompt("a", None), prompt("b", Some("a")), hook, compaction, prompt("d", Some("c"))];
    let mut old = migrated[..5].to_vec();
    old[0].as_object_mut().unwrap().remove("version");
    old[1..]
        .iter_mut()
        .for_each(|entry| entry.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "parentId"));
    put_upstream(&rig, "old", &lines(&old));
    assert!(heard(&rig, &["-c"], "1").ends_with("S</summary>bhook1"));
    put_upstream(&rig, "old", &lines(&migrated));
    assert!(heard(&rig, &["-c"], "2").ends_with("S</summary>bhookd2"));
    assert_eq!(exported(&rig, "old").iter().filter(|entry| entry["type"] == "compaction").count(), 1);
}

#[test]
fn unknown_kinds_survive_and_approvals_grant_nothing() {
    let rig = rig();
    let unknown = json!({"novel": [1.5], "type": "hologram", "id": "h", "parentId": "a", "timestamp": TIME});
    let approval = json!({"type": "custom", "customType": "approval", "id": "p", "parentId": "h", "timestamp": TIME});
    put_upstream(&rig, "odd", &lines(&[header("odd"), prompt("a", None), unknown.clone(), approval]));
    assert_eq!(heard(&rig, &["-c"], "1"), "a1");
    let stored = exported(&rig, "odd");
    assert_eq!((&stored[2], &stored[3]["customType"]), (&unknown, &json!("past-approval")));
}
