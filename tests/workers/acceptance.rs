//! Checks and verifiers: a claim is not evidence.

use crate::cast::*;

fn implement() -> Reply {
    start("JOB", json!({"profile": "implement"}))
}

/// The worker only ever claims. Its verifiers give these replies in order, and then the last again.
fn judged(rig: &Rig, root: Reply, mut verdicts: Vec<Reply>) {
    rig.cast([root], move |request| match verdicts.len() {
        _ if !is_verifier(request) => says("claim"),
        1 => verdicts[0].clone(),
        _ => verdicts.remove(0),
    });
}

#[test]
fn a_rejection_goes_back_to_the_worker_and_the_root_hears_only_the_end() {
    let rig = rig();
    judged(&rig, implement(), vec![verdict("rejected", "off-by-one"), write("tampered"), verdict("accepted", "good")]);
    rig.go(&[]).ok();
    let task = &rig.board()["tasks"][0];
    assert_eq!((&task["verdict"], task["attempts"].as_array().unwrap().len()), (&json!("accepted"), 2));
    let of_worker: Vec<_> = rig.of_workers().into_iter().filter(|request| !is_verifier(request)).collect();
    assert_holds(&heard(&of_worker[1]), &["off-by-one"]);
    assert_grows(&of_worker);
    assert_eq!(rig.told().matches("Task t").count(), 1);
    assert!(rig.told().contains("was verified") && !rig.has("tampered"));
}

#[test]
fn rejections_end_with_the_attempt_budget() {
    let rig = rig();
    rig.profile("strict", json!({"criteria": ["It is fast"], "budget": {"maxAttempts": 2}}));
    judged(&rig, start("JOB", json!({"profile": "strict"})), vec![verdict("rejected", "too-slow")]);
    rig.go(&[]).ok();
    assert_eq!(rig.column("status"), "failed completed completed");
    assert_holds(&heard(&rig.server.requests().into_iter().find(is_verifier).unwrap()), &["It is fast"]);
    assert_holds(&rig.told(), &["all 2 of its attempts", "too-slow"]);
}

#[test]
fn with_no_verdict_only_the_users_word_completes_a_task() {
    let rig = rig();
    judged(&rig, implement(), vec![says("Looks fine to me, accepted.")]);
    rig.go(&[]).ok();
    assert_eq!(
        (rig.column("status"), &rig.board()["tasks"][0]["verdict"]),
        ("blocked failed".into(), &json!("inconclusive"))
    );
    rig.run(&["workers", "accept", "t1"]).ok();
    rig.go_on().ok();
    assert_eq!(rig.board()["tasks"][0]["verdict"], "accepted");
}

#[test]
fn a_workers_own_verdict_counts_for_nothing_against_a_check() {
    let rig = rig();
    rig.profile("checked", json!({"checks": ["test -e fixed || { echo still-$((6*7)); exit 1; }"]}));
    let mut replies = [verdict("accepted", "it passes"), write("fixed"), says("now it does")].into_iter();
    let root = [start("JOB", json!({"profile": "checked", "check": "true"})), on("wait", "t1"), on("result", "t1")];
    rig.cast(root, move |_| replies.next().unwrap());
    rig.go(&[]).ok();
    assert_holds(&heard(&rig.of_workers()[1]), &["still-42"]);
    let result = parsed(&rig.answers()[2]);
    assert_eq!((&result["verdict"], result["evidence"].as_array().unwrap().len()), (&json!("accepted"), 2));
}

#[test]
fn a_verdict_on_files_that_have_since_changed_is_asked_for_again() {
    let rig = rig();
    let (file, mut is_first) = (rig.repo.join("changed"), true);
    rig.cast([implement()], move |request| {
        if is_verifier(request) && std::mem::take(&mut is_first) {
            std::fs::write(&file, "by the user").unwrap();
        }
        verdict("accepted", "good")
    });
    rig.go(&[]).ok();
    assert_eq!((rig.column("verifies"), rig.column("status")), ("null t1 t1".into(), ["completed"; 3].join(" ")));
}

#[test]
fn a_kill_during_the_check_or_the_review_loses_and_doubles_nothing() {
    let rig = rig();
    let check = "test -e ../home/go || { touch began; sleep 100; }";
    rig.put(".gitignore", "began");
    rig.profile("both", json!({"checks": [check], "requireIndependentVerification": true}));
    judged(&rig, start("JOB", json!({"profile": "both"})), vec![stall(), verdict("accepted", "good")]);
    let child = rig.begin();
    until(|| rig.has("began"));
    stop(child, Signal::KILL);
    assert_eq!(rig.column("status"), "verifying");

    rig.put(rig.home.join("go"), "");
    let child = rig.spawn(&["-c", "-p", "go on"]);
    until(|| rig.server.requests().iter().any(is_verifier));
    stop(child, Signal::KILL);
    assert_eq!(rig.column("status"), "verifying suspended");

    rig.go_on().ok();
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("completed completed".into(), 3));
    assert_eq!(rig.told().matches("Task t1").count(), 1);
}

/// The gaps are too narrow for a signal to hit at will, so the log is cut back to what a kill there would leave.
#[test]
fn a_restart_closes_the_gaps_before_a_verifiers_dispatch_and_after_its_verdict() {
    for first_lost in ["worker_added", "claimed", "observed"] {
        let rig = rig();
        rig.cast([implement(), stall()], |_| verdict("accepted", "good"));
        let child = rig.begin();
        until(|| rig.of_workers().len() == 2 && rig.column("status") == "completed completed");
        stop(child, Signal::KILL);
        let cut = "DELETE FROM events WHERE stream LIKE '%/work' AND seq >=
                   (SELECT max(seq) FROM events WHERE stream LIKE '%/work' AND body ->> 'type' = ?1)";
        rusqlite::Connection::open(rig.store()).unwrap().execute(cut, [first_lost]).unwrap();
        assert!(rig.column("status").starts_with("verifying"), "{first_lost}");

        rig.cast([], |_| verdict("rejected", "it was asked twice"));
        rig.go_on().ok();
        assert_eq!((rig.column("status"), rig.of_workers().len()), ("completed completed".into(), 2), "{first_lost}");
        assert_eq!(rig.told().matches("Task t1").count(), 1, "{first_lost}");
    }
}

#[test]
fn a_check_that_passed_before_the_root_changed_a_file_is_run_again() {
    let rig = rig();
    let check = r#"test ! -e broken; status=$?; touch "$TMPDIR/checking"; until [ -e broken ]; do sleep 0.01; done; exit $status"#;
    let (checking, broken) = (rig.tmp.join("checking"), rig.repo.join("broken"));
    rig.server.script(move |request| match request {
        _ if !is_root(request) => says("claim"),
        _ if request.results().is_empty() => start("JOB", json!({"check": check})),
        _ if !checking.exists() => act("wait", json!({"timeoutMs": 20})),
        _ if !broken.exists() => write("broken"),
        _ => says("idle"),
    });
    rig.go(&[]).ok();
    assert_eq!(rig.column("status"), "failed");
}
