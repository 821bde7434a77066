//! What a script sees of a run with workers.

use crate::cast::*;

#[test]
fn json_mode_settles_once_at_the_very_end() {
    let rig = rig();
    rig.cast([job("JOB")], once(bash("sleep 0.1")));
    let events = rig.go(&["--mode", "json"]).ok().events();
    let settled = events.iter().position(|event| event["type"] == "agent_settled");
    assert_eq!(settled, Some(events.len() - 1));
    let update = events.iter().rfind(|event| event["type"] == "task_update").unwrap();
    assert_eq!(update["task"]["status"], "completed");
}

#[test]
fn only_the_answer_after_the_workers_is_held_to_the_schema() {
    let rig = rig();
    rig.put("schema.json", r#"{"type": "object", "required": ["n"]}"#);
    rig.cast([job("JOB"), says("Waiting."), says("It is 1."), says(r#"{"n": 1}"#)], |_| says("claim"));
    assert_eq!(rig.go(&["--output-schema", "schema.json"]).ok().out, "{\"n\":1}\n");
    assert_eq!(rig.of_root().len(), 4);
}

#[test]
fn with_no_session_workers_work_and_nothing_is_stored() {
    let rig = rig();
    rig.cast([job("JOB"), says("idle"), on("transcript", "t1")], once(bash("echo out-$((6*7))")));
    rig.go(&["--no-session"]).ok();
    assert_holds(&rig.answers()[1], &["out-42"]);
    assert!(!files_under(&rig.agent_dir).iter().any(|file| rig.text(file).contains("out-42")));
}

#[test]
fn an_interrupt_suspends_the_workers_and_leaves_no_process() {
    let rig = rig();
    rig.cast([job("JOB")], once(bash("sleep 100 & echo $$ $! > pids.tmp; mv pids.tmp pids; wait")));
    let child = rig.begin();
    until(|| rig.has("pids"));
    assert_eq!(stop(child, Signal::INT).code, 130);
    assert!(!rig.text("pids").split_whitespace().any(is_alive));
    assert_eq!(rig.column("status"), "suspended");
    rig.go_on().ok();
    assert_eq!(rig.column("status"), "completed");
}

#[test]
fn a_root_that_fails_ends_the_run_and_keeps_its_workers() {
    let rig = rig();
    rig.cast([job("JOB"), Reply::error(402, "pay-first")], |_| stall());
    assert_fails(&rig.go(&[]), 1, &["pay-first"]);
    assert_eq!(rig.column("status"), "suspended");
}

#[test]
fn on_a_full_disk_no_unsaved_end_is_told_and_the_work_can_go_on() {
    let rig = rig();
    let large = bash(&format!("touch ran # {}", "x".repeat(900_000))).chunk(99_999);
    rig.cast([job("JOB")], move |_| large.clone());
    let run = rig.sh("ulimit -f 600; $PI -p ROOT");
    assert_holds(&(run.err + &rig.told()), &["cannot save the session"]);
    assert!(!rig.has("ran"));
    rig.cast([on("resume", "t1")], |_| says("the-report"));
    rig.go_on().ok();
    assert_eq!((rig.column("status"), rig.told().matches("the-report").count()), ("completed".into(), 1));
}

#[test]
fn a_disk_that_fills_under_many_small_steps_ends_the_run() {
    let rig = rig();
    rig.cast([job("JOB")], |request| bash(&format!("echo {}", request.results().len())));
    assert_fails(&rig.sh("ulimit -f 600; $PI -p ROOT"), 1, &["cannot save the session"]);
    rig.cast([on("resume", "t1")], |_| says("the-report"));
    rig.go_on().ok();
    assert_eq!((rig.column("status"), rig.told().matches("the-report").count()), ("completed".into(), 1));
}
