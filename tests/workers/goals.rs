//! Goals, and what outlasts a compaction.

use crate::cast::*;

#[test]
fn every_check_must_pass_and_only_failures_are_sent_on() {
    let rig = rig();
    rig.server.says([write("a"), says("done"), write("b"), says("really done")]);
    assert_eq!(rig.go(&["--until", "test -e a", "--until", "test -e b"]).ok().out, "really done\n");
    assert!(rig.told().contains("`test -e b` failed") && !rig.told().contains("`test -e a` failed"));
    assert_eq!(rig.board()["goal"]["verdict"], "accepted");
    assert_grows(&rig.of_root());
}

#[test]
fn a_stalled_goal_fails_its_run_and_no_later_one() {
    let rig = rig();
    assert_fails(&rig.go(&["--until", "false"]), 1, &["not reached", "stalled"]);
    let rounds = rig.of_root().len();
    rig.go_on().ok();
    assert_eq!(rig.of_root().len(), rounds + 1);
}

#[test]
fn a_goal_ends_with_the_budget() {
    let rig = rig();
    assert_fails(&rig.go(&["--until", "false", "--budget-tokens", "30"]), 1, &["budget is spent"]);
    assert_eq!(rig.of_root().len(), 2);
}

#[test]
fn a_goal_outlasts_a_kill() {
    let rig = rig();
    rig.server.says([says("done"), stall()]);
    let child = rig.spawn(&["-p", "--until", "test -e a", "ROOT"]);
    until(|| rig.of_root().len() == 2);
    stop(child, Signal::KILL);
    rig.server.says([says("done"), write("a"), says("done")]);
    rig.go_on().ok();
    assert_eq!(rig.board()["goal"]["status"], "completed");
}

#[test]
fn a_goal_is_checked_only_once_its_workers_have_ended_and_is_not_the_roots_to_cancel() {
    let rig = rig();
    rig.cast([on("cancel", "t1"), job("JOB")], once(bash("sleep 0.2; touch a")));
    rig.go(&["--until", "test -e a"]).ok();
    assert_holds(&rig.answers()[0], &["only the user"]);
    assert_eq!(rig.board()["goal"]["attempts"].as_array().unwrap().len(), 1);
}

/// A step whose bulk is in the model's own words, which pruning cannot shrink.
fn talk(step: usize) -> Reply {
    says(&format!("step {step} ").repeat(900)).and_call("bash", json!({"command": "true"})).chunk(9999).usage(0, 0, 0)
}

fn with_small_window() -> Rig {
    let rig = rig();
    rig.configure(testkit::Wire::Completions, json!({"contextWindow": 12_000, "maxTokens": 1000}));
    rig.settings(json!({"defaultTools": ["+delegate", "+steps"]}));
    rig.without_local_servers()
}

#[test]
fn the_goal_the_steps_and_the_open_tasks_outlast_a_compaction() {
    let rig = with_small_window();
    let steps = Reply::call("steps", json!({"steps": [{"text": "Lex", "status": "done"}, {"text": "Parse"}]}));
    let root = [steps, job("SLOW-JOB")].into_iter().chain((0..10).map(talk)).chain([on("cancel", "t2")]);
    rig.cast(root, |_| stall());
    rig.go(&["--until", "true"]).ok();
    assert_holds(&rig.told(), &["## The goal\nROOT", "- [x] Lex\n- [ ] Parse", "- t2: SLOW-JOB"]);
}

#[test]
fn a_worker_compacts_and_keeps_its_task() {
    let (rig, mut steps) = (with_small_window(), (0..10).map(talk));
    rig.cast([job("THE-TASK")], move |_| steps.next().unwrap_or_else(|| says("claim")));
    rig.go(&[]).ok();
    assert!(rig.server.requests().iter().any(asks_for_summary));
    assert_holds(&heard(rig.of_workers().last().unwrap()), &["THE-TASK", "notes"]);
    assert_eq!(rig.column("status"), "completed");
}
