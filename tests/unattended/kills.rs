//! A kill at each stage, and then a rerun.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::process::Signal;

use crate::hub::Hub;
use crate::site::*;

/// Each place that pi can be held at: its commands, its model's requests, and the events that it posts.
const POINTS: [&str; 13] = [
    "credential",
    "pre-step",
    "request-0",
    "request-1",
    "request-2",
    "request-3",
    "check",
    "pre-receive",
    "post-receive",
    "the run has started",
    "the session has ended",
    "the commits are accepted",
    "the task is complete",
];

/// Waits there once, if that is the point which is armed.
fn hold(folder: &Path, point: &str) -> String {
    let armed = folder.join(point).display().to_string();
    format!("if rm '{armed}' 2>/dev/null; then until [ -e '{}/killed' ]; do sleep 0.02; done; fi", folder.display())
}

fn wait_here(folder: &Path, point: &str) {
    if fs::remove_file(folder.join(point)).is_ok() {
        until(|| folder.join("killed").exists());
    }
}

fn staged(hub: &Hub) -> Rig {
    let rig = rig();
    let (remote, folder) = (rig.remote(), rig.tmp.clone());
    for name in ["pre-receive", "post-receive"] {
        let hook = rig.put(remote.join("hooks").join(name), format!("#!/bin/sh\n{}\n", hold(&folder, name)));
        fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let credential =
        json!({"command": format!("exec 2>&-; {}; echo a-secret-0123456789", hold(&folder, "credential"))});
    let scan =
        json!({"command": format!("{}; echo mail | tee -a ~/scans", hold(&folder, "pre-step")), "env": {"A": "a"}});
    let operator = json!({"hub": {"url": hub.0.url()}, "credentials": {"a": credential}, "pre_steps": {"scan": scan}});
    rig.operator(operator, json!({"credentials": ["a"], "pre_steps": ["scan"], "push": true}));
    let extras = format!("    pre_steps: [scan]\n    push: true\n    checks: [{}]\n", json!(hold(&folder, "check")));
    rig.commit(".kaizen/schedule.yml", &format!("{DAILY}{extras}"));
    let for_hub = folder.clone();
    hub.state().watcher = Some(Box::new(move |event| wait_here(&for_hub, event["summary"].as_str().unwrap())));
    rig.server.script(move |request| {
        wait_here(&folder, &format!("request-{}", request.results().len()));
        step(&commits(), request)
    });
    rig
}

fn kill_at(rig: &Rig, point: &str, signal: Signal) {
    let armed = rig.put(rig.tmp.join(point), "");
    let child = rig.spawn(&["schedule", "run"]);
    until(|| !armed.exists());
    stop(child, signal);
    rig.put(rig.tmp.join("killed"), "");
}

#[test]
fn each_gives_one_set_of_commits_and_one_completion() {
    let signals =
        POINTS.iter().map(|point| (*point, Signal::KILL)).chain([("request-2", Signal::TERM), ("check", Signal::INT)]);
    for (point, signal) in signals {
        let hub = Hub::start();
        let rig = staged(&hub);
        kill_at(&rig, point, signal);
        // The killed push may still hold the remote's lock.
        until(|| rig.run(&["schedule", "run"]).code == 0 || !point.ends_with("receive"));
        rig.run(&["schedule", "run"]).ok();
        rig.git(&["fetch", "-q"]);
        assert_eq!([rig.subjects("main"), rig.subjects("origin/main")], ["Brief"; 2], "{point}");
        let completed = rig.metrics().into_iter().filter(|line| line["completed"] == true).count();
        assert_eq!((hub.events("completion").len(), completed), (1, 1), "{point}");
        assert_eq!([rig.git(&["status", "--porcelain"]), rig.text(rig.home.join("scans"))], ["", "mail\n"], "{point}");
        assert!(rig.server.requests().len() <= 5, "{point}");
    }
}

#[test]
fn what_the_user_does_after_a_kill_is_not_taken_for_the_runs() {
    for point in ["request-1", "request-3"] {
        let rig = staged(&Hub::start());
        rig.operator(json!({}), json!({}));
        rig.commit(".kaizen/schedule.yml", &format!("{DAILY}    checks: ['test ! -e mine']\n"));
        kill_at(&rig, point, Signal::KILL);
        rig.commit("theirs", "1");
        rig.put("mine", "1");
        assert_holds(&rig.run(&["schedule", "run"]).out, &["checks-failed"]);
        rig.plays(vec![]);
        rig.run(&["schedule", "run"]);
        assert_eq!(
            [rig.git(&["show", "HEAD:theirs"]), rig.git(&["status", "--porcelain"])],
            ["1", "?? mine"],
            "{point}"
        );
    }
}

#[test]
fn another_task_first_takes_the_interrupted_ones_commits_off_the_branch() {
    let hub = Hub::start();
    let rig = staged(&hub);
    kill_at(&rig, "request-3", Signal::KILL);
    rig.plays(vec![write("other", "x"), git("add -A"), git("commit -m Other")]);
    rig.task(json!({"push": true})).0.ok();
    assert_eq!((rig.subjects("origin/main"), rig.has("brief.md")), ("Other".into(), false));
    assert_eq!(rig.subjects(hub.events("failure")[0]["detail"]["kept"].as_str().unwrap()), "Brief");
}

#[test]
fn an_edit_to_the_runs_own_file_after_a_kill_stays_and_so_does_a_run_that_git_holds_up() {
    let rig = staged(&Hub::start());
    rig.operator(json!({}), json!({}));
    rig.commit(".kaizen/schedule.yml", DAILY);
    kill_at(&rig, "request-3", Signal::KILL);
    let lock = rig.put(".git/index.lock", "");
    assert_fails(&rig.run(&["schedule", "run"]), 1, &["index.lock"]);
    fs::remove_file(lock).unwrap();
    rig.put("brief.md", "mine");
    assert_holds(&rig.run(&["schedule", "run"]).out, &["brief.md, which had uncommitted changes"]);
    rig.run(&["schedule", "run"]);
    assert_eq!([rig.text("brief.md"), rig.subjects("main")], ["mine", ""]);
}

#[test]
fn time_that_was_spent_before_a_kill_counts() {
    let hub = Hub::start();
    let rig = staged(&hub);
    kill_at(&rig, "request-1", Signal::KILL);
    let backdate = "UPDATE events SET body = json_set(body, '$.timestamp', '2020-01-01T00:00:00Z')
                    WHERE body ->> '$.message.role' = 'user'";
    assert_eq!(rusqlite::Connection::open(rig.store()).unwrap().execute(backdate, []), Ok(1));
    rig.server.forget_requests();
    assert_holds(&rig.run(&["schedule", "run"]).out, &["over-budget", "3600 s"]);
    assert_eq!(rig.server.requests().len(), 0);
}
