//! Sessions with workers, as they are listed, forked and deleted.

use serde_json::json;
use testkit::{Reply, Rig, Wire};

use crate::play::*;
use crate::stage::{assert_fails, assert_holds, bash, files_under};

fn kept(rig: &Rig, folder: &str, extension: &str) -> usize {
    let files = files_under(&rig.agent_dir).into_iter().filter(|path| path.parent().unwrap().ends_with(folder));
    files.filter(|path| path.extension().is_some_and(|found| found == extension)).count()
}

#[test]
fn delete_refuses_unlanded_work_until_it_is_given_up_and_then_leaves_nothing() {
    let rig = rig();
    rig.put("a", "mine\n");
    let root = vec![start_as("one", "lane"), start_as("two", "lane")];
    let blocked = Reply::call("finish", json!({"status": "blocked", "summary": "stuck"}));
    play(&rig, [(ROOT, root), ("one", vec![bash("seq 100000; echo 6 >> a")]), ("two", vec![blocked])]);
    rig.run(&["-p", "--session-id", "v1..2.lock", "go"]).ok();
    assert_eq!((kept(&rig, "output", "log"), worktrees(&rig).len()), (1, 2));

    assert_fails(&rig.run(&["sessions", "delete", "v1..2.lock"]), 2, &["has not landed: w1 in", "--discard"]);
    assert_eq!((kept(&rig, "output", "log"), statuses(&rig).len()), (1, 2));
    rig.run(&["workers", "--session", "v1..2.lock", "retire", "w1", "--discard"]).ok();
    rig.run(&["sessions", "delete", "v1..2.lock"]).ok();
    assert_eq!((kept(&rig, "output", "log"), kept(&rig, "lane-records", "json"), worktrees(&rig).len()), (0, 0, 0));
    assert_eq!(rig.git(&["branch", "--list", "pi/*"]), "");
}

#[test]
fn sessions_whose_ids_end_alike_share_no_worktree() {
    let rig = rig();
    rig.put("a", "mine\n");
    for id in ["first-feature-x", "second-feature-x"] {
        play(&rig, [(ROOT, vec![start_as("one", "lane")]), ("one", vec![bash("echo 6 >> a")])]);
        rig.run(&["-p", "--session-id", id, "go"]).ok();
    }
    assert_eq!(worktrees(&rig).len(), 2);
}

#[test]
fn the_listing_counts_what_workers_cost_once() {
    let rig = rig();
    rig.configure(Wire::Completions, json!({"cost": {"input": 1e6, "output": 0, "cacheRead": 0, "cacheWrite": 0}}));
    rig.settings(json!({"workerDelegation": {"askEveryUsd": 0}}));
    for profile in [None, Some("apart")] {
        play(&rig, [(ROOT, vec![profile.map_or(job("one"), |profile| start_as("one", profile))])]);
        rig.run(&["-p", "--session-id", "s", "go"]).ok();
        let listed = rig.run(&["sessions", "list", "--json"]).ok().events().remove(0).take();
        let (all, workers) = (rig.server.requests().len(), requests_of(&rig, "one").len());
        assert_eq!((&listed[0]["tokens"], &listed[0]["cost"]), (&json!(all * 15), &json!(all as f64 * 10.0)));
        assert_eq!(listed[0]["workers"]["tokens"], workers * 15);
    }
}

#[test]
fn a_fork_knows_none_of_the_tasks_that_its_history_names() {
    let rig = rig();
    play(&rig, [(ROOT, vec![job("one")])]);
    rig.run(&["-p", "--session-id", "first", "go"]).ok();
    play(&rig, [(ROOT, vec![on("wait", "t1"), job("two")])]);
    rig.run(&["-p", "--fork", "first", "go on"]).ok();
    assert_holds(&heard(&rig, ROOT), &["stayed with the original", "no task"]);
    assert_eq!((statuses(&rig), requests_of(&rig, "one").len()), (vec!["completed".into()], 1));
}

#[test]
fn a_check_leaves_no_log_behind_a_session_that_is_not_stored() {
    let rig = rig();
    rig.run(&["-p", "--no-session", "--until", "seq 100000", "go"]).ok();
    assert_eq!(kept(&rig, "output", "log"), 0);
    assert!(!files_under(&rig.tmp).iter().any(|path| path.extension().is_some_and(|found| found == "log")));
}
