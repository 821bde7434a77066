//! Failed requests and killed processes.

use std::sync::mpsc;
use std::time::Duration;

use crate::cast::*;

#[test]
fn transient_failures_are_retried_in_one_attempt_until_the_retries_run_out() {
    let rig = rig();
    rig.settings(json!({"retry": {"baseDelayMs": 1, "maxRetries": 2}}));
    let mut flaky = [Reply::error(503, "busy"), says("torn").cut_after(1), says("claim")].into_iter();
    rig.cast([job("FLAKY"), job("DOWN")], move |request| match heard(request).as_str() {
        "FLAKY" => flaky.next().unwrap(),
        _ => Reply::error(503, "down-for-good"),
    });
    rig.go(&[]).ok();
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("completed failed".into(), 6));
    assert_eq!(rig.board()["tasks"][0]["attempts"].as_array().unwrap().len(), 1);
    assert_holds(&rig.told(), &["down-for-good"]);
}

#[test]
fn a_stored_wait_outlasts_a_kill() {
    let rig = rig();
    rig.cast([job("JOB")], |_| Reply::error(429, "slow down").header("retry-after", "600"));
    let child = rig.begin();
    until(|| !rig.of_workers().is_empty() && rig.column("status") == "suspended");
    stop(child, Signal::KILL);
    let not_before = rig.board()["tasks"][0]["notBefore"].clone();
    assert!(not_before.is_u64());

    rig.cast([job("OTHER"), on("wait", "t2"), act("tasks", json!({})), on("cancel", "t1")], |_| says("claim"));
    rig.go_on().ok();
    let listed = rig.answers().into_iter().rev().nth(1).unwrap();
    assert_eq!(parsed(&listed)["tasks"][0]["notBefore"], not_before);
    assert_eq!(rig.of_workers().len(), 2);
}

#[test]
fn a_lock_that_outlives_its_killed_holder_for_a_moment_is_waited_for() {
    let rig = rig();
    rig.server.says([stall(), says("done")]);
    let child = rig.begin();
    until(|| !rig.of_root().is_empty());
    stop(child, Signal::KILL);
    let is_lock = |path: &std::path::PathBuf| path.extension().is_some_and(|extension| extension == "lock");
    let locks = files_under(rig.store().parent().unwrap()).into_iter().filter(is_lock);
    let held: Vec<_> = locks.map(|path| std::fs::File::open(path).unwrap()).collect();
    assert!(!held.is_empty() && held.iter().all(|file| file.lock().is_ok()));
    let child = rig.spawn(&["-c", "-p", "go on"]);
    std::thread::sleep(Duration::from_millis(200));
    drop(held);
    Run::wait(child).ok();
}

const NAMES: [&str; 4] = ["A", "B", "C", "D"];
const STEPS: usize = 2;

/// Like a real root, it looks before it starts anything: a kill may have hidden the answer to its last call.
fn build_diamond(request: &Request) -> Reply {
    let last = request.results().pop().and_then(|last| serde_json::from_str::<Value>(&last).ok());
    let Some(listed) = last.filter(|last| last["tasks"].is_array()) else { return act("tasks", json!({})) };
    let id = |name: &str| {
        listed["tasks"].as_array().unwrap().iter().find(|task| task["title"] == name).map(|task| task["taskId"].clone())
    };
    match NAMES.into_iter().find(|name| id(name).is_none()) {
        Some("A") => job("A"),
        Some("B") => start("B", json!({"dependsOn": [id("A")], "profile": "implement"})),
        Some("C") => start("C", json!({"dependsOn": [id("A")]})),
        Some(name) => start(name, json!({"dependsOn": [id("B"), id("C")], "profile": "implement"})),
        None => says("idle"),
    }
}

fn play(request: &Request) -> Reply {
    match request.results().len() {
        _ if is_root(request) => build_diamond(request),
        _ if is_verifier(request) => verdict("accepted", "good"),
        step @ ..STEPS => bash(&format!("echo {}{step} >> done.log", &heard(request)[..1])),
        _ => Reply::call("finish", json!({"summary": "claim"})),
    }
}

/// Returns the number of kills. Each comes up to a few milliseconds after some request, so they fall everywhere.
fn run_under_fire(seed: u64) -> usize {
    let (rig, mut random) = (rig(), fastrand::Rng::with_seed(seed));
    // Or each command would make the evidence of the others stale.
    rig.put(".gitignore", "done.log");
    let (seen, requests) = mpsc::channel();
    rig.server.script(move |request| {
        _ = seen.send(());
        play(request)
    });
    let mut kills = 0;
    loop {
        requests.try_iter().count();
        let mut child = rig.spawn(&["-c", "-p", "go on"]);
        let mut left = random.usize(1..=5);
        until(|| {
            left = left.saturating_sub(requests.try_iter().count());
            left == 0 || child.try_wait().unwrap().is_some()
        });
        std::thread::sleep(Duration::from_micros(random.u64(..15_000)));
        _ = child.kill();
        match Run::wait(child) {
            Run { code: 137, .. } => kills += 1,
            run => break drop(run.ok()),
        }
        assert!(kills < 200, "seed {seed} gets nowhere");
    }

    let board = rig.board();
    assert_eq!(rig.column("status"), ["completed"; 6].join(" "), "seed {seed}: {board}");
    for task in board["tasks"].as_array().unwrap() {
        let (id, is_verifier) = (task["id"].as_str().unwrap(), task["verifies"].is_string());
        assert_eq!(rig.told().matches(&format!("Task {id} ")).count(), usize::from(!is_verifier), "seed {seed}");
        assert_eq!(task["attempts"].as_array().unwrap().len(), 1, "seed {seed}");
    }
    let store = rusqlite::Connection::open(rig.store()).unwrap();
    let verdicts = "SELECT count(*) FROM events WHERE stream LIKE '%/work' AND body ->> 'type' = 'observed'";
    assert_eq!(store.query_row(verdicts, [], |row| row.get(0)), Ok(2), "seed {seed}");
    // A command that a kill cut off is lost rather than run twice, so some may be missing.
    let log = rig.text("done.log");
    let (mut lines, of_last) = (Vec::from_iter(log.lines()), |line: &&str| line.starts_with('D'));
    assert!(lines.iter().skip_while(|line| !of_last(line)).all(of_last), "seed {seed}: {log}");
    lines.sort();
    assert!(lines.windows(2).all(|pair| pair[0] != pair[1]), "seed {seed}: {log}");
    kills
}

/// `PI_TEST_KILL_SEEDS` asks for a longer run.
#[test]
fn kills_at_random_points_lead_to_the_same_end() {
    let seeds = std::env::var("PI_TEST_KILL_SEEDS").map_or(6, |count| count.parse().unwrap());
    assert!((0..seeds).map(run_under_fire).sum::<usize>() >= seeds as usize);
}
