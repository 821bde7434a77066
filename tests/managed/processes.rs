//! Workers in processes of their own.

use std::fs;
use std::io::Write;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use testkit::{Reply, Run, until};

use crate::play::*;
use crate::stage::{assert_fails, assert_holds, bash, is_alive, stall, stop};

fn worker_of(root: &Child) -> u32 {
    let is_worker = |pid: &u32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line == b"pi-worker\0");
    children(root.id()).into_iter().find(is_worker).expect("a worker's process")
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

fn family(pid: u32) -> Vec<u32> {
    children(pid).into_iter().flat_map(family).chain([pid]).collect()
}

#[test]
fn it_has_the_roots_key_and_limits_and_its_work_lands() {
    const KEY: &str = "flag-key-0123456789";
    let (rig, secret) = (rig(), "private.txt");
    let gate = Gate::new(&rig, "gate");
    let secret = rig.put(rig.home.join(secret), "the hidden text");
    rig.settings(json!({"sandbox": {"deny": [secret]}}));
    let work = format!("echo parent $PI_PARENT_PID; cat {}; {}; echo new > b", secret.display(), gate.hold());
    play(
        &rig,
        [(ROOT, vec![bash(&Gate::new(&rig, "first").hold()), start_as("one", "apart")]), ("one", vec![bash(&work)])],
    );
    let root = rig.spawn(&["-p", "--api-key", KEY, "--model", "test/m", "-t", "bash,read,delegate", "go"]);
    // What the root has read holds, whatever the files say by now.
    Gate::new(&rig, "first").reached();
    rig.settings(json!({"sandbox": {"mode": "off"}}));
    Gate::new(&rig, "first").open();
    gate.reached();
    let (parent, environment) = (root.id(), fs::read(format!("/proc/{}/environ", worker_of(&root))).unwrap());
    assert!(!String::from_utf8_lossy(&environment).contains(KEY));
    gate.open();
    Run::wait(root).ok();

    let request = requests_of(&rig, "one").pop().unwrap();
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert!(!request.tools.iter().any(|tool| ["write", "edit", "delegate"].contains(&tool.as_str())));
    assert_holds(&heard(&rig, "one"), &[&format!("parent {parent}")]);
    assert!(!heard(&rig, "one").contains("the hidden text"));
    assert_eq!((statuses(&rig), rig.git(&["show", "HEAD:b"])), (vec!["completed".into()], "new".into()));
}

#[test]
fn one_that_dies_or_babbles_goes_on_in_its_transcript_and_worktree() {
    let faults: [fn(u32); 2] = [
        |pid| signal(pid, Signal::KILL),
        |pid| fs::File::options().write(true).open(format!("/proc/{pid}/fd/1")).unwrap().write_all(b"?\n").unwrap(),
    ];
    for fault in faults {
        let rig = rig();
        let gate = Gate::new(&rig, "gate");
        rig.settings(json!({"retry": {"baseDelayMs": 1}}));
        let work = vec![bash(&format!("echo once >> b; {}", gate.hold())), bash("cp b c")];
        play(&rig, [(ROOT, vec![start_as("one", "apart")]), ("one", work)]);
        let root = rig.spawn(&["-p", "go"]);
        gate.reached();
        let first = family(worker_of(&root));
        fault(worker_of(&root));
        Run::wait(root).ok();
        until(|| !first.iter().any(|pid| is_alive(&pid.to_string())));
        assert_eq!((statuses(&rig), rig.text("c")), (vec!["completed".into()], "once\n".into()));
    }
}

#[test]
fn deaths_count_against_the_retry_limit() {
    let rig = rig();
    rig.settings(json!({"retry": {"baseDelayMs": 1, "maxRetries": 1}}));
    play(&rig, [(ROOT, vec![start_as("one", "apart")]), ("one", vec![stall(), stall(), stall()])]);
    let root = rig.spawn(&["-p", "go"]);
    for life in 1..=2 {
        until(|| requests_of(&rig, "one").len() == life);
        signal(worker_of(&root), Signal::KILL);
    }
    Run::wait(root).ok();
    assert_eq!(statuses(&rig), ["failed"]);
    assert_holds(&heard(&rig, ROOT), &["its process ended without a result", "SIGKILL"]);
}

#[test]
fn a_start_that_fails_in_the_new_process_is_reported() {
    let rig = rig();
    let gate = Gate::new(&rig, "gate");
    play(&rig, [(ROOT, vec![bash(&gate.hold()), start_as("one", "apart")])]);
    let root = rig.spawn(&["-p", "go"]);
    gate.reached();
    rig.put_own("settings.json", "{");
    gate.open();
    Run::wait(root).ok();
    assert_holds(&heard(&rig, ROOT), &["failed", "settings.json"]);
}

#[test]
fn it_and_its_commands_end_with_the_parent_and_go_on_with_the_session() {
    for end in [Signal::KILL, Signal::INT] {
        let rig = rig();
        let gate = Gate::new(&rig, "gate");
        play(
            &rig,
            [(ROOT, vec![start_as("one", "apart")]), ("one", vec![bash(&format!("echo once >> b; {}", gate.hold()))])],
        );
        let root = rig.spawn(&["-p", "go"]);
        gate.reached();
        let all = family(worker_of(&root));
        stop(root, end);
        until(|| !all.iter().any(|pid| is_alive(&pid.to_string())));
        rig.run(&["-p", "-c", "go on"]).ok();
        assert_eq!((statuses(&rig), rig.text("b")), (vec!["completed".into()], "once\n".into()));
    }
}

#[test]
fn a_resumed_worker_waits_for_the_one_that_a_killed_parent_left() {
    let rig = rig();
    play(&rig, [(ROOT, vec![start_as("one", "apart")]), ("one", vec![stall()])]);
    let root = rig.spawn(&["-p", "go"]);
    until(|| requests_of(&rig, "one").len() == 1);
    let old = worker_of(&root);
    // While its input has another writer, it cannot tell that its parent has gone.
    let input = fs::File::options().write(true).open(format!("/proc/{old}/fd/0")).unwrap();
    stop(root, Signal::KILL);

    let root = rig.spawn(&["-p", "-c", "go on"]);
    let waits = |pid: &u32| {
        let locks = fs::read_to_string("/proc/locks").unwrap();
        locks.lines().any(|line| line.contains("->") && line.contains(&format!(" {pid} ")))
    };
    until(|| children(root.id()).iter().any(waits));
    assert_eq!(requests_of(&rig, "one").len(), 1);
    drop(input);
    Run::wait(root).ok();
    assert_eq!(statuses(&rig), ["completed"]);
}

#[test]
fn it_is_refused_in_a_session_that_is_not_stored() {
    let rig = rig();
    play(&rig, [(ROOT, vec![start_as("one", "apart"), Reply::text("no")])]);
    rig.run(&["-p", "--no-session", "go"]).ok();
    assert_holds(&heard(&rig, ROOT), &["needs a stored session", "--no-session"]);
}

#[test]
fn a_run_ends_with_the_process_that_pi_parent_pid_names_if_that_was_alive() {
    let mut rig = rig();
    let parent = rig.program("sleep", &["600"]).spawn().unwrap();
    rig.env("PI_PARENT_PID", parent.id().to_string());
    play(&rig, [(ROOT, vec![stall()])]);
    let run = rig.spawn(&["-p", "go"]);
    until(|| !rig.server.requests().is_empty());
    stop(parent, Signal::KILL);
    assert_fails(&Run::wait(run), 129, &[]);
    rig.run(&["-p", "go"]).ok();
}
