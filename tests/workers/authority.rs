//! Requests for more authority or money, budgets, and the user's say from the command line.

use crate::cast::*;

/// Each reply costs a dollar for every 1000 tokens that it reads.
fn priced() -> Rig {
    let rig = rig();
    let cost = json!({"input": 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0});
    rig.configure(testkit::Wire::Completions, json!({"cost": cost}));
    rig.without_local_servers()
}

/// A worker that takes so many steps, at six dollars each.
fn spends(steps: usize) -> impl FnMut(&Request) -> Reply {
    move |request| match request.results().len() {
        done if done < steps => bash(&format!("echo {done}")).usage(6000, 0, 0),
        _ => says("claim"),
    }
}

#[test]
fn a_folder_beyond_the_workspace_waits_for_the_users_answer() {
    let rig = rig();
    let order = |name| {
        rig.put(rig.home.join(name).join("kept"), "");
        start("JOB", json!({"path": rig.home.join(name)}))
    };
    rig.cast([order("granted"), order("refused")], once(write("made")));
    assert_fails(&rig.go(&[]), 1, &["request a2 waits", "pi workers approve a1"]);
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("needs_approval needs_approval".into(), 0));

    rig.run(&["workers", "approve", "a1"]).ok();
    rig.run(&["workers", "reject", "t2"]).ok();
    assert_fails(&rig.run(&["workers", "approve", "a2"]), 2, &["no request a2"]);
    rig.go_on().ok();
    assert_eq!(rig.column("status"), "completed blocked");
    assert!(rig.has(rig.home.join("granted/made")) && !rig.has(rig.home.join("refused/made")));
}

#[test]
fn a_resumed_worker_is_held_to_the_narrower_root() {
    let rig = rig();
    rig.cast([job("JOB")], |_| stall());
    let child = rig.begin();
    until(|| !rig.of_workers().is_empty());
    stop(child, Signal::KILL);
    rig.cast([], once(write("made").and_call("bash", json!({"command": "touch made"}))));
    rig.go(&["-c", "--sandbox", "read-only"]).ok();
    assert!(rig.column("status") == "completed" && !rig.has("made"));
}

#[test]
fn a_stalled_worker_stops_at_its_deadline_and_the_others_report() {
    let rig = rig();
    rig.profile("brief", json!({"budget": {"maxWallClockMs": 300}}));
    rig.cast([start("STALL", json!({"profile": "brief"})), job("QUICK")], |request| {
        if heard(request) == "STALL" { stall() } else { says("quick-claim") }
    });
    assert_fails(&rig.go(&[]), 1, &["has used its 0.3 s"]);
    assert_eq!(rig.column("status"), "needs_approval completed");
    assert_holds(&rig.told(), &["quick-claim"]);
}

#[test]
fn an_approval_renews_a_tasks_budget() {
    let rig = rig();
    rig.profile("small", json!({"budget": {"maxToolCalls": 2}}));
    rig.cast([start("JOB", json!({"profile": "small"}))], spends(3));
    assert_fails(&rig.go(&[]), 1, &["2 tool calls"]);
    assert_eq!(rig.of_workers().len(), 2);
    rig.run(&["workers", "approve", "a1"]).ok();
    rig.go_on().ok();
    assert_eq!(rig.column("status"), "completed");
    assert_grows(&rig.of_workers());
}

#[test]
fn with_no_budget_each_ten_dollars_is_asked_for() {
    let rig = priced();
    rig.cast([job("JOB")], spends(9));
    assert_fails(&rig.go(&[]), 1, &["spent $12.00", "$10 more"]);
    rig.run(&["workers", "approve", "a1"]).ok();
    assert_fails(&rig.go_on(), 1, &["spent $24.00"]);
    rig.run(&["workers", "reject", "a2"]).ok();
    rig.go_on().ok();
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("blocked".into(), 4));
}

#[test]
fn either_budget_flag_binds_root_and_workers_together_and_loses_nothing() {
    for flag in ["--budget-usd=20", "--budget-tokens=20000"] {
        let rig = priced();
        rig.cast([job("JOB").usage(5000, 0, 0)], spends(4));
        assert_fails(&rig.go(&[flag]), 1, &["budget is spent"]);
        assert_eq!((rig.column("status"), rig.of_workers().len()), ("suspended".into(), 3));
        rig.go(&["-c", flag]).ok();
        assert_eq!((rig.column("status"), rig.of_workers().len()), ("completed".into(), 5));
    }
}

#[test]
fn pause_resume_and_cancel_are_stored_but_not_behind_a_live_process() {
    let rig = rig();
    rig.cast([job("KEPT"), job("DROPPED")], |_| stall());
    let child = rig.begin();
    until(|| rig.of_workers().len() == 2);
    assert_eq!(rig.column("status"), "running running");
    let refused = rig.run(&["workers", "pause"]);
    assert_fails(&refused, 2, &["in use by another pi", "once it has ended"]);
    assert!(!refused.err.contains("--fork"));
    stop(child, Signal::TERM);

    rig.run(&["workers", "pause"]).ok();
    rig.run(&["workers", "cancel", "t2"]).ok();
    rig.cast([job("MORE")], |_| says("claim"));
    rig.go_on().ok();
    assert_holds(rig.answers().last().unwrap(), &["paused"]);
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("paused cancelled".into(), 2));
    rig.run(&["workers", "resume"]).ok();
    rig.go_on().ok();
    assert_eq!(rig.column("status"), "completed cancelled");
    assert_eq!(rig.told().matches("was cancelled").count(), 1);
}

#[test]
fn with_nobody_to_ask_a_workers_appeal_is_denied_at_once() {
    let rig = rig();
    rig.put(".env", "content-42");
    rig.cast([job("JOB")], once(Reply::call("read", json!({"path": ".env"}))));
    assert_holds(&rig.go(&[]).ok().err, &["denied: worker w1", "--allow-read .env"]);
    assert!(!rig.of_workers()[1].results()[0].contains("content-42"));
}

/// The root starts another task whenever it is told of an end, by a wait or between its runs.
fn delegate_for_ever(rig: &Rig, waits: bool) {
    let mut has_started = false;
    rig.server.script(move |request| {
        has_started ^= is_root(request);
        match is_root(request) {
            true if has_started => job("JOB"),
            true if waits => act("wait", json!({})),
            _ => says("done"),
        }
    });
}

#[test]
fn a_root_that_delegates_for_ever_is_stopped_and_a_prompt_sends_it_on() {
    for waits in [false, true] {
        let rig = rig();
        rig.settings(json!({"workerDelegation": {"maxRounds": 3}}));
        delegate_for_ever(&rig, waits);
        assert_fails(&rig.go(&["--budget-usd", "5"]), 1, &["after 3 rounds", "-c", "workerDelegation.maxRounds"]);
        assert_eq!(rig.column("id"), "t1 t2 t3 t4");
        rig.cast([], |_| says("done"));
        rig.go_on().ok();
        assert_eq!(rig.column("status"), ["completed"; 4].join(" "));
    }
}

#[test]
fn a_budget_takes_the_place_of_the_limit_on_rounds() {
    let rig = rig();
    rig.settings(json!({"workerDelegation": {"maxRounds": 1}}));
    delegate_for_ever(&rig, false);
    assert_fails(&rig.go(&["--budget-tokens", "200"]), 1, &["the budget is spent"]);
}
