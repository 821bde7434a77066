//! Which slots run.

use crate::site::*;

fn scheduled(manifest: &str) -> Rig {
    let rig = rig();
    rig.commit(".kaizen/schedule.yml", manifest);
    rig
}

/// Makes the last run an earlier slot's.
fn backdate(rig: &Rig) {
    let record = files_under(&rig.agent_dir).into_iter().find(|path| path.ends_with("agent-brief.json")).unwrap();
    let mut fields: Value = rig.text(&record).parse().unwrap();
    (fields["slot"], fields["report"]["id"]) = ("2020-01-01T00:00:00".into(), "brief@2020-01-01T00:00".into());
    rig.put(record, fields.to_string());
}

#[test]
fn a_slot_is_due_until_it_completes_and_then_the_next_one_is() {
    let rig = scheduled(&format!("{DAILY}  idle:\n    blueprint: tidy\n    cadence: hourly\n    enabled: false\n"));
    rig.put_own("blueprints/tidy.md", "Tidy up.");
    let due = || rig.run(&["schedule", "due", "--json"]).ok().events()[0]["due"].as_array().unwrap().len();
    assert_holds(&rig.run(&["schedule", "check"]).ok().out, &["brief can run", "idle can run"]);
    rig.server.script(|_| Reply::error(401, "bad key"));
    (0..5).for_each(|_| assert_fails(&rig.run(&["schedule", "run"]), 1, &[]));
    assert_eq!(due(), 1);

    rig.plays(commits());
    assert_holds(&rig.run(&["schedule", "run"]).ok().out, &["brief@", "committed"]);
    assert_eq!((due(), rig.run(&["schedule", "run"]).ok().out, rig.server.requests().len()), (0, String::new(), 9));
    backdate(&rig);
    assert_eq!(due(), 1);
}

#[test]
fn a_report_that_cannot_be_printed_is_a_failure() {
    for arguments in [&["schedule", "run"][..], &["schedule", "run", "--json"]] {
        let (rig, (reader, writer)) = (scheduled(DAILY), std::io::pipe().unwrap());
        drop(reader);
        rig.plays(commits());
        assert_fails(&Run::of(rig.command(arguments).stdout(writer)), 1, &["cannot write to stdout"]);
    }
}

#[test]
fn repeated_failures_stop_spending_until_the_next_slot() {
    let rig = scheduled(DAILY);
    rig.plays(vec![]);
    let runs: Vec<_> = (0..5).map(|_| rig.run(&["schedule", "run"])).collect();
    assert_fails(&runs[4], 1, &["given up after 3 failed attempts"]);
    assert_eq!(rig.server.requests().len(), 3);
    backdate(&rig);
    rig.run(&["schedule", "run"]);
    assert_eq!(rig.server.requests().len(), 4);
}

#[test]
fn overlapping_calls_run_a_slot_once() {
    let rig = scheduled(DAILY);
    rig.plays(commits());
    let children: Vec<_> = (0..6).map(|_| rig.spawn(&["schedule", "run"])).collect();
    children.into_iter().for_each(|child| _ = Run::wait(child).ok());
    assert_eq!((rig.server.requests().len(), rig.metrics().len()), (4, 1));
}

#[test]
fn check_names_each_agent_that_cannot_run_and_the_others_still_do() {
    for (lines, reason) in [
        ("prompt: x\ncadence: dayly", "did you mean `daily`"),
        ("prompt: x\ncadence: daily\ntimezone: Mars/Olympus", "no time zone"),
        ("prompt: x\ncadence: daily\nharness: 99", "`harness` is 99"),
        ("blueprint: missing\ncadence: daily", "no blueprint named"),
        ("blueprint: ../../a\ncadence: daily", "cannot name a blueprint"),
        ("cadence: daily", "a `prompt` or a `blueprint`"),
        ("prompt: x\ncadence: daily\ntool_profile: blue", "the `lane` green does not allow"),
        ("prompt: x\ncadence: daily\nlane: wide\ntool_profile: open", "the `lane` blue does not allow"),
        ("prompt: x\ncadence: daily\npush: true", "may not push"),
    ] {
        let rig = scheduled(&format!("{DAILY}  bad:\n    {}\n", lines.replace('\n', "\n    ")));
        rig.operator(json!({"lanes": {"wide": ["open"]}, "tool_profiles": {"open": {"network": true}}}), json!({}));
        assert_fails(&rig.run(&["schedule", "check"]), 2, &["agent bad", reason]);
        assert!(rig.server.requests().is_empty());
        rig.plays(commits());
        assert_eq!((rig.run(&["schedule", "run"]).code, rig.subjects("main")), (2, "Brief".into()));
    }
}

#[test]
fn the_operators_budget_caps_the_repositorys() {
    let rig = scheduled(&format!("{DAILY}    budget: 1000000\n"));
    rig.operator(json!({}), json!({"budget": 20}));
    rig.plays(commits());
    assert_holds(&rig.run(&["schedule", "run"]).out, &["over-budget", "20 tokens"]);
}
