//! Probes, and what the list says before and after them.

use std::thread;

use serde_json::json;
use testkit::probed::{Hands, not_passed};
use testkit::{Reply, until};

use crate::scripted::{entry, listed, own, probe, rig};
use crate::stage::{self, assert_fails, assert_holds};

#[test]
fn each_flaw_fails_its_own_probe_and_no_other() {
    let own_probe = [
        "discovery",
        "continuation",
        "safe-materialization",
        "long-turn",
        "serialization",
        "exact-cancel",
        "stream-isolation",
        "permissions",
        "failure-isolation",
    ];
    let others = [
        ("", vec![]),
        ("concurrency", vec!["concurrency fail".into(), "stream-isolation skipped".into()]),
        ("overlaps-and-asks", vec!["serialization fail".into()]),
        ("drops-the-second", vec!["serialization fail".into()]),
        ("loads-the-latest", vec!["continuation fail".into()]),
        ("loads-anything", vec!["continuation fail".into()]),
    ];
    // Side by side, since they mostly wait.
    thread::scope(|scope| {
        for (flaw, expected) in own_probe.map(|flaw| (flaw, vec![format!("{flaw} fail")])).into_iter().chain(others) {
            scope.spawn(move || {
                let report = probe(&rig(flaw), "other", &["--timeout", "12"]);
                assert_eq!(not_passed(&report), expected, "{flaw}: {report:#}");
            });
        }
    });
}

#[test]
fn pi_itself_passes_all_ten() {
    let rig = stage::rig();
    let hands = Hands {
        command: |line, asks| {
            Reply::call("bash", json!({"command": line, "access": if asks { "full" } else { "sandbox" }}))
        },
        write: |path| Reply::call("write", json!({"path": path, "content": "x"})),
    };
    rig.server.script(move |request| hands.reply(request));
    let report = probe(&rig, "self", &["--timeout", "8"]);
    assert_eq!(not_passed(&report), [""; 0], "{report:#}");
    let own = listed(&rig, "self");
    assert_eq!((&own["approvals"], &own["maxConcurrent"]), (&json!("mediated"), &json!(4)));
    assert!(std::fs::read_dir(rig.home.join(".cache")).unwrap().next().is_none());
}

#[test]
fn only_a_passed_probe_of_the_same_program_verifies() {
    let rig = rig("discovery");
    let support = |capability: &str| listed(&rig, "other")["capabilities"][capability].clone();
    assert_eq!(listed(&rig, "codex")["capabilities"]["continuation"], "source-supported");
    probe(&rig, "other", &["--raw", "--timeout", "4"]);
    assert_eq!(support("continuation"), "unsupported");

    probe(&rig, "other", &["--timeout", "4"]);
    assert_eq!([support("continuation"), support("discovery")], ["verified", "advertised"]);
    assert_holds(&rig.run(&["harness", "list"]).ok().out, &["9 of 10 verified; approvals mediated; 4 at once"]);

    rig.put(rig.home.join("agent.py"), format!("{}\n", include_str!("agent.py")));
    assert_eq!((support("continuation"), &listed(&rig, "other")["maxConcurrent"]), (json!("unsupported"), &json!(1)));
}

#[test]
fn one_that_cannot_start_or_never_answers_still_gets_its_report() {
    let rig = stage::rig();
    let shell = |script: &str| json!({"command": "sh", "args": ["-c", script]});
    let greets = r#"read line; echo '{"id":1,"result":{"protocolVersion":1}}'; read line; echo '{"id":2,"result":{"sessionId":"a"}}'"#;
    let cases = [
        (json!({"command": "no-such-agent"}), "there is no program `no-such-agent`"),
        (shell("echo it broke >&2; exit 3"), "it broke"),
        (shell("sleep 600 & echo $! > ~/pid; wait"), "did not answer initialize"),
        (shell(&format!("{greets}; sleep 600")), "did not answer a prompt"),
    ];
    for (entry, cause) in cases {
        rig.settings(json!({"harnesses": {"other": entry}}));
        let run = rig.run(&["harness", "probe", "other", "--json", "--timeout", "2"]);
        assert_fails(&run, 1, &["spends its tokens", cause]);
        assert_eq!(not_passed(&run.events()[0]).len(), 10);
    }
    assert!(!stage::is_alive(rig.text(rig.home.join("pid")).trim()));
}

#[test]
fn an_interrupted_probe_leaves_nothing_behind() {
    let rig = stage::rig();
    let entry = json!({"command": "sh", "args": ["-c", "sleep 600 & echo $! > ~/pid; wait"]});
    rig.settings(json!({"harnesses": {"other": entry}}));
    let child = rig.spawn(&["harness", "probe", "other"]);
    until(|| rig.text(rig.home.join("pid")).ends_with('\n'));
    assert_eq!(stage::stop(child, rustix::process::Signal::INT).code, 130);
    until(|| !stage::is_alive(rig.text(rig.home.join("pid")).trim()));
    assert!(std::fs::read_dir(rig.home.join(".cache")).unwrap().next().is_none());
}

#[test]
fn one_on_another_machine_is_probed_for_what_can_be_seen_from_here() {
    let rig = rig("");
    let mut remote = entry(&rig, "");
    remote["remoteFolder"] = "/srv/work".into();
    rig.settings(json!({"harnesses": {"other": remote}}));
    assert_eq!(not_passed(&probe(&rig, "other", &[])).len(), 8);
    assert_holds(&rig.text(own(&rig, "log")), &[r#""cwd":"/srv/work""#]);
}

#[test]
fn a_wrong_name_or_entry_is_explained() {
    let rig = stage::rig();
    assert_fails(&rig.run(&["harness", "probe", "codx"]), 2, &["did you mean `codex`"]);
    rig.settings(json!({"harnesses": {"mine": {"args": []}}}));
    assert_fails(&rig.run(&["harness", "list"]), 2, &["`harnesses.mine` has no `command`"]);
    rig.settings(json!({"harnesses": {"mine": {"comand": "x"}}}));
    assert_fails(&rig.run(&["harness", "list"]), 2, &["harnesses.mine", "comand"]);
}
