//! The store on disk: its format, its privacy, and what damage and a full disk do to it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire};

use crate::archive::ids;
use crate::import::{header, lines, prompt, put_upstream};
use crate::stage::*;

const V1: &[u8] = include_bytes!("../../fixtures/stores/v1.db");

fn entries(rig: &Rig) -> Vec<Value> {
    let store = Connection::open(rig.store()).unwrap();
    let mut query = store.prepare("SELECT body FROM events ORDER BY id").unwrap();
    query
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(|body: Result<String, _>| body.unwrap().parse().unwrap())
        .collect()
}

fn with_store(bytes: &[u8]) -> Rig {
    let rig = rig_on(Wire::Anthropic);
    rig.run(&["-p", "go"]).ok();
    let store = rig.store();
    fs::remove_dir_all(store.parent().unwrap()).unwrap();
    rig.put(store, bytes);
    rig
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let rig = with_store(V1);
    let before = entries(&rig);
    let kinds = "session preamble model_change thinking_level_change session_info message label compaction \
                 branch_summary context_edit custom custom_message usage deleted";
    let blocks = ["text", "image", "thinking", "toolCall"];
    let stored = json!(before).to_string();
    kinds.split(' ').chain(blocks).for_each(|kind| assert_holds(&stored, &[&format!(r#""type":"{kind}""#)]));

    // Another model, since this server did not sign the stored reasoning.
    rig.configure(Wire::Anthropic, json!({"id": "other", "input": ["text", "image"]}));
    let run = rig.run(&["-c", "--mode", "json", "again"]).ok();
    let request = rig.server.last();
    assert_eq!(&run.events()[0], before.iter().find(|entry| entry["id"] == "v1").unwrap());
    assert_holds(&request.user_texts().join(" "), &["Look at this", "Background job", "again"]);
    assert_holds(&request.assistant_texts().join(" "), &["Reading.", "All done."]);
    assert_eq!((request.images(), request.results().len()), (2, 3));
    assert!(entries(&rig).starts_with(&before));
    assert_eq!([ids(&rig, &["search", "walrus"]), ids(&rig, &["search", "look", "again"])], [["birds"], ["v1"]]);
}

#[test]
fn a_newer_or_damaged_store_is_named_and_left_alone() {
    let mut newer = V1.to_vec();
    newer[63] = 99; // The last byte of `user_version`.
    let mut overwritten = V1.to_vec();
    overwritten[4096..].fill(0xff);
    for (bytes, code, reason) in [
        (&newer[..], 2, "newer pi"),
        (&overwritten, 1, "damaged"),
        (&V1[..5000], 1, "damaged"),
        (&[b'x'; 999], 1, "damaged"),
    ] {
        let rig = with_store(bytes);
        assert_fails(&rig.run(&["-c", "-p", "go"]), code, &["sessions.db", reason]);
        assert!(rig.bytes(rig.store()) == bytes);
        rig.run(&["--no-session", "-p", "go"]).ok();
    }
}

#[test]
fn damage_that_a_save_finds_is_not_blamed_on_a_full_disk() {
    let rig = rig();
    rig.run(&["-p", "one"]).ok();
    let query = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'records'";
    let index: u32 = Connection::open(rig.store()).unwrap().query_row(query, [], |row| row.get(0)).unwrap();
    let mut bytes = rig.bytes(rig.store());
    bytes[index as usize] = 0xff;
    rig.put(rig.store(), bytes);
    assert_fails(&rig.run(&["-p", "two"]), 1, &["malformed", "move the file away", "-wal"]);
}

#[test]
fn a_session_larger_than_the_page_cache_is_forked_under_a_rollback_journal() {
    let rig = rig();
    let ballast = (0..40).map(|number| {
        json!({"type": "custom", "id": number.to_string(), "parentId": null, "timestamp": "2025-03-01T10:00:00Z",
               "customType": "ballast", "data": "x".repeat(100_000)})
    });
    let stored = Vec::from_iter([header("large")].into_iter().chain(ballast).chain([prompt("one", None)]));
    put_upstream(&rig, "large", &lines(&stored));
    rig.run(&["--session", "large", "-p", "two"]).ok();
    // As on a network file system.
    Connection::open(rig.store()).unwrap().pragma_update(None, "journal_mode", "DELETE").unwrap();
    rig.run(&["--fork", "large", "-p", "three"]).ok();
    assert_holds(&rig.server.last().user_texts().join(" "), &["one", "two", "three"]);
}

#[test]
fn a_torn_end_of_the_write_ahead_log_costs_only_the_last_entry() {
    for lost_bytes in [1, 10] {
        let rig = rig();
        rig.run(&["-p", "one", "two"]).ok();
        let log = rig.store().with_extension("db-wal");
        let bytes = rig.bytes(&log);
        rig.put(log, &bytes[..bytes.len() - lost_bytes]);
        rig.run(&["-c", "-p", "three"]).ok();
        rig.run(&["-c", "-p", "four"]).ok();
        assert_holds(&rig.server.last().user_texts().join(" "), &["one", "two", "three", "four"]);
        assert_eq!(rig.server.last().assistant_texts().len(), 2);
    }
}

#[test]
fn half_a_surrogate_pair_in_an_entry_reads_as_a_replacement_character() {
    let rig = rig();
    rig.run(&["-p", "HALF"]).ok();
    Connection::open(rig.store())
        .unwrap()
        .execute(r"UPDATE events SET body = replace(body, 'HALF', '\ud83d')", [])
        .unwrap();
    rig.run(&["-c", "-p", "again"]).ok();
    assert_eq!(rig.server.last().user_texts(), ["\u{fffd}", "again"]);
}

#[test]
fn what_cannot_be_saved_is_reported_and_neither_sent_nor_run() {
    let rig = rig();
    rig.run(&["-p", "saved"]).ok();
    let large = "x".repeat(400_000);
    rig.put("large", &large);
    rig.server.says([bash(&format!("touch ran # {large}")).chunk(50_000), Reply::text("done")]);
    for (prompt, requests) in [("@large", 1), ("small", 2)] {
        assert_fails(&rig.sh(&format!("ulimit -f 300; $PI -c -p {prompt}")), 1, &["cannot save the session"]);
        assert_eq!(rig.server.requests().len(), requests);
    }
    rig.run(&["-c", "-p", "again"]).ok();
    assert_holds(&rig.server.last().user_texts().join(" "), &["saved", "small", "again"]);
    assert!(!rig.has("ran"));
}

#[test]
fn a_name_is_stored_once_for_each_change() {
    let rig = rig();
    ["first", "first", "second"].iter().for_each(|name| _ = rig.run(&["-c", "--name", name, "-p", "go"]).ok());
    let names: Vec<_> = entries(&rig).iter().filter_map(|entry| entry.get("name").cloned()).collect();
    assert_eq!(names, ["first", "second"]);
}

#[test]
fn what_pi_writes_is_private_and_holds_no_key() {
    let mut rig = rig();
    let before = files_under(&rig.agent_dir);
    rig.env("PI_LOG", "trace");
    rig.server.says([bash("seq 100000; env"), Reply::error(401, &format!("bad key {}", Rig::KEY))]);
    assert_fails(&rig.sh("umask 0; $PI -p go"), 1, &["bad key"]);
    assert_holds(&rig.text(rig.agent_dir.join("logs/pi.log")), &["bad key"]);
    let written: Vec<_> = files_under(&rig.agent_dir).into_iter().filter(|path| !before.contains(path)).collect();
    assert!(written.contains(&rig.store()));
    for path in &written {
        let modes = [path, path.parent().unwrap()].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o600, 0o700], "{path:?}");
        assert!(!rig.text(path).contains(Rig::KEY), "{path:?}");
    }
}

#[test]
fn a_search_of_the_agent_folder_leaves_the_store_its_locks() {
    let rig = rig();
    let search = Reply::call("grep", json!({"pattern": "absent", "path": rig.agent_dir}));
    // The last connection to close removes the write-ahead log, and only the locks tell it that it is not the last.
    let other = "python3 -c \"import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('PRAGMA user_version'); c.close()\"";
    let other = bash(&format!("{other} {}/projects/*/sessions.db", rig.agent_dir.display()));
    let list = bash(&format!("ls {}/projects/*/", rig.agent_dir.display()));
    rig.server.says([search, other, list, Reply::text("done")]);
    rig.run(&["--sandbox", "off", "--tools", "grep,bash", "-p", "go"]).ok();
    assert_holds(&rig.server.last().results().join("\n"), &["sessions.db-wal"]);
}
