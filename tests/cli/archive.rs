//! `pi sessions list`, `search` and `delete`.

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Run, until};

use crate::import::{BIRDS, header, lines, prompt, put_upstream};
use crate::sessions::said;
use crate::stage::*;

fn found(rig: &Rig, words: &[&str]) -> Vec<Value> {
    serde_json::from_str(&rig.run(&[&["sessions", "--json"], words].concat()).ok().out).unwrap()
}

pub(crate) fn ids(rig: &Rig, words: &[&str]) -> Vec<String> {
    found(rig, words).iter().map(|session| session["id"].as_str().unwrap().into()).collect()
}

#[test]
fn a_listing_keeps_up_with_the_log_and_can_be_rebuilt_from_it() {
    let rig = rig();
    assert_holds(&rig.run(&["sessions", "list"]).ok().err, &["no session"]);
    rig.configure(testkit::Wire::Completions, json!({"cost": {"input": 1e6, "output": 1e6}}));
    rig.server.says([Reply::text("done").usage(10, 0, 5)]);
    for (id, prompt, order) in [("a", "one", "a"), ("b", "two", "ba"), ("a", "three", "ab")] {
        said(&rig, &["--session-id", id, "--name", prompt], prompt);
        assert_eq!(ids(&rig, &["list"]).concat(), order);
    }
    let listed = found(&rig, &["list", "--limit", "1"]);
    let figures = ["name", "firstPrompt", "messages", "tokens", "cost"].map(|field| &listed[0][field]);
    assert_eq!((listed.len(), json!(figures)), (1, json!(["three", "one", 4, 30, 30.0])));
    assert_holds(&rig.run(&["sessions", "list"]).ok().out, &["4 messages", "$30.00", "three"]);

    let drop_all = "DELETE FROM summaries; DELETE FROM said; DELETE FROM watermark; DELETE FROM files";
    Connection::open(rig.store()).unwrap().execute_batch(drop_all).unwrap();
    assert_eq!(found(&rig, &["list", "--limit", "1"]), listed);
    assert_eq!(ids(&rig, &["search", "two"]), ["b"]);
}

#[test]
fn a_listing_leaves_the_text_to_the_next_search() {
    let rig = rig();
    put_upstream(&rig, "birds", BIRDS);
    let texts = || {
        let store = Connection::open(rig.store()).unwrap();
        store.query_row("SELECT count(*) FROM said", [], |row| row.get::<_, i64>(0)).unwrap()
    };
    for words in [["one", "two"], ["three", "four"]] {
        said(&rig, &["--session-id", "a"], words[0]);
        let before = texts();
        ids(&rig, &["list"]);
        said(&rig, &["--session-id", "a"], words[1]);
        assert_eq!((ids(&rig, &["list"]).len(), texts()), (2, before));
        let searches = [(); 3].map(|()| rig.spawn(&["sessions", "search", "one", words[0], words[1]]));
        searches.into_iter().for_each(|search| assert!(Run::wait(search).ok().out.starts_with("a ")));
    }
    assert_eq!(ids(&rig, &["search", "heron"]), ["birds"]);
}

#[test]
fn a_listing_with_nothing_new_does_not_wait_for_a_writer() {
    let rig = rig();
    put_upstream(&rig, "birds", BIRDS);
    ids(&rig, &["list"]);
    let writer = Connection::open(rig.store()).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(ids(&rig, &["list"]), ["birds"]);
}

#[test]
fn a_file_is_listed_once_and_only_while_it_exists_or_once_it_was_used() {
    let rig = rig();
    let file = put_upstream(&rig, "birds", BIRDS);
    assert_eq!(found(&rig, &["search", "heron"])[0]["name"], "Sea birds");
    std::fs::remove_file(&file).unwrap();
    assert!(ids(&rig, &["list"]).is_empty());
    rig.put(&file, BIRDS);
    let before = found(&rig, &["list"])[0]["messages"].as_u64().unwrap();
    said(&rig, &["-c"], "more");
    assert_eq!(ids(&rig, &["list"]), ["birds"]);
    std::fs::remove_file(&file).unwrap();
    assert_eq!(found(&rig, &["list"])[0]["messages"], before + 2);
}

#[test]
fn all_reaches_every_folder_of_both_programs() {
    let rig = rig();
    rig.sh("mkdir inner && cd inner && $PI --session-id inner -p zebra").ok();
    rig.put_own("sessions/--elsewhere--/a.jsonl", lines(&[header("theirs"), prompt("zebra", None)]));
    said(&rig, &["--session-id", "here"], "zebra");
    assert_eq!(ids(&rig, &["search", "zebra"]), ["here"]);
    assert_eq!(ids(&rig, &["search", "zebra", "--all"]), ["here", "inner", "theirs"]);
    assert_eq!(found(&rig, &["list", "--all"])[2]["cwd"], "/elsewhere");
    assert_fails(&rig.run(&["sessions", "delete", "inn"]), 2, &["whole id"]);
    rig.run(&["sessions", "delete", "inner"]).ok();
    assert_eq!(ids(&rig, &["list", "--all"]), ["here", "theirs"]);
}

#[test]
fn a_query_is_only_ever_words() {
    let rig = rig();
    rig.server.says([bash("echo printed"), Reply::text("The answer is Ünïcode.")]);
    said(&rig, &["--session-id", "a", "--name", "Voyage"], "fix the zebra-parser AND say \"why\" 東京都に行く 🦀crab");
    said(&rig, &["--session-id", "b"], &format!("{} parser of zebras", "long ".repeat(99)));
    for (query, expected) in [
        ("ZEB", "ba"),
        ("zebra-parser", "a"),
        ("voyage unicode", "a"),
        ("AND", "a"),
        ("\"why", "a"),
        ("-zebras*", "b"),
        ("京都", "a"),
        ("都京", ""),
        ("crab", "a"),
        ("zebras OR why", ""),
        ("text:zebra NEAR(a\"b)", ""),
        ("*", ""),
        ("printed", ""),
    ] {
        assert_eq!(ids(&rig, &["search", "--", query]).concat(), expected, "{query}");
    }
    assert_holds(found(&rig, &["search", "京都"])[0]["snippet"].as_str().unwrap(), &["東京都に行く"]);
    assert_holds(&rig.run(&["sessions", "search", "zebras"]).ok().out, &["\n    …", "parser of zebras\n"]);
}

#[test]
fn delete_leaves_no_trace_and_spares_the_rest() {
    let rig = rig();
    for (id, word) in [("doomed", "xylophone"), ("kept", "marimba")] {
        rig.server.says([bash(&format!("yes {word} | head -50000")), Reply::text(word)]);
        said(&rig, &["--session-id", id, "--name", word], word);
        assert_eq!(ids(&rig, &["search", word]), [id]);
    }
    let holders =
        |word: &str| files_under(&rig.agent_dir).into_iter().filter(|file| rig.text(file).contains(word)).count();
    assert!(holders("ylophone") >= 2);
    // Another process keeps the write-ahead log from being removed on close.
    rig.server.says([stall(), Reply::text("done")]);
    let bystander = rig.spawn(&["--session", "kept", "-p", "wait"]);
    until(|| rig.server.requests().len() == 5);
    assert_fails(&rig.run(&["sessions", "delete", "kept"]), 2, &["in use"]);
    rig.run(&["sessions", "delete", "doom"]).ok();
    assert_eq!(holders("ylophone"), 0);
    assert!(holders("marimba") >= 2);
    stop(bystander, Signal::KILL);
    assert_eq!(said(&rig, &["--session-id", "doomed"], "afresh"), "afresh");
    assert_eq!([ids(&rig, &["search", "afresh"]), ids(&rig, &["search", "marimba"])], [["doomed"], ["kept"]]);
}

#[test]
fn a_deleted_session_comes_back_from_upstreams_file_only_by_its_path() {
    for is_imported in [false, true] {
        let rig = rig();
        let file = put_upstream(&rig, "birds", BIRDS);
        if is_imported {
            said(&rig, &["-c"], "ours");
        }
        assert_holds(&rig.run(&["sessions", "delete", "birds"]).ok().err, &["birds.jsonl"]);
        assert_eq!(rig.text(&file), BIRDS);
        rig.put(&file, format!("{BIRDS}\n"));
        assert!(ids(&rig, &["list", "--all"]).is_empty());
        assert_eq!(said(&rig, &["-c"], "new"), "new");
        assert_holds(&said(&rig, &["--session", file.to_str().unwrap()], "back"), &["Try the tern"]);
    }
}
