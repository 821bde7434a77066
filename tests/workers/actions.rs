//! Each action of `delegate`, and the ways in which a worker ends.

use crate::cast::*;

fn follow_up(task: &str, text: &str) -> Reply {
    act("follow_up", json!({"taskId": task, "instructions": text}))
}

#[test]
fn a_typed_claim_and_a_plain_one_both_complete_unverified_and_are_told_once() {
    let rig = rig();
    let finish = Reply::call("finish", json!({"summary": "typed-claim", "status": "done", "findings": ["a-finding"]}));
    rig.cast([job("TYPED"), job("PLAIN")], move |request| match heard(request).as_str() {
        "TYPED" => finish.clone(),
        _ => says("plain-claim"),
    });
    assert_eq!(rig.go(&[]).ok().out, "idle\n");
    assert_eq!(rig.column("verdict"), "unverified unverified");
    assert_eq!(rig.of_workers().len(), 2);
    rig.go_on().ok();
    for words in ["> typed-claim\n> - a-finding", "> plain-claim"] {
        assert_eq!(rig.told().matches(words).count(), 1, "{}", rig.told());
    }
    assert_grows(&rig.of_root());
}

#[test]
fn a_worker_that_gives_up_or_dies_part_way_is_not_done() {
    let rig = rig();
    rig.cast([job("STUCK"), job("DIES"), job("CUT")], |request| match heard(request).as_str() {
        "STUCK" => Reply::call("finish", json!({"summary": "no-access", "status": "blocked"})),
        "CUT" => says("half an ans").truncated(),
        _ if request.results().is_empty() => says("Starting.").and_call("bash", json!({"command": "true"})),
        _ => Reply::error(402, "pay-first"),
    });
    rig.go(&[]).ok();
    assert_eq!(rig.column("status"), "blocked failed failed");
    assert_holds(&rig.told(), &["no-access", "pay-first", "cut off", "`transcript` shows"]);
}

#[test]
fn bad_calls_are_refused_with_their_cause_and_make_nothing() {
    let rig = rig();
    let (calls, causes): (Vec<_>, Vec<_>) = [
        (act("launch", json!({})), "launch"),
        (act("start", json!({})), "`instructions` has 0 bytes"),
        (job(&"x".repeat(70_000)).chunk(99_999), "70000 bytes"),
        (start("JOB", json!({"dependsOn": ["t1"]})), "no task or worker `t1`"),
        (start("JOB", json!({"budget": {"maxTokens": 1}})), "`budget` is the user's"),
        (start("JOB", json!({"model": "no-such-model"})), "no-such-model"),
        (start("JOB", json!({"thinkingLevel": "hard"})), "hard"),
        (start("JOB", json!({"forkTurns": "-1"})), "none, all or a number"),
        (start("JOB", json!({"profileId": "explor"})), "explore"),
        (start("JOB", json!({"path": "."  , "worktree": true})), "either `path` or `worktree`"),
        (act("result", json!({})), "give `taskId`"),
        (on("wait", "t0"), "`t0`"),
        (on("cancel", "w9"), "`w9`"),
    ]
    .into_iter()
    .unzip();
    rig.cast(calls, |_| says("claim"));
    rig.go(&[]).ok();
    assert_eq!(rig.answers().len(), causes.len());
    rig.answers().iter().zip(causes).for_each(|(answer, cause)| assert_holds(answer, &[cause]));
    assert_eq!((rig.column("id"), rig.of_workers().len()), (String::new(), 0));
}

#[test]
fn blank_fields_and_other_harnesses_names_are_understood() {
    let rig = rig();
    let blanks =
        json!({"dependsOn": "", "model": "", "path": null, "toolNames": "", "taskId": "mine", "prompt": "JOB"});
    rig.cast([act("start", blanks), act("wait", json!({"agent_id": "w1"})), act("list", json!({}))], |_| says("claim"));
    rig.go(&[]).ok();
    assert_eq!(parsed(&rig.answers()[2])["tasks"][0]["status"], "completed");
    assert!(rig.of_workers()[0].tools.contains(&"bash".into()));
}

#[test]
fn waits_take_the_place_of_the_bulletin_and_tell_it_once() {
    let rig = rig();
    let both = act("wait", json!({})).and_call("delegate", json!({"action": "wait", "taskId": "t1"}));
    rig.cast([job("JOB"), both, on("wait", "t1")], |_| says("the-report"));
    rig.go(&[]).ok();
    assert_eq!(rig.answers().concat().matches("the-report").count(), 1);
    assert_eq!((rig.told().as_str(), rig.of_root().len()), ("ROOT", 4));
}

#[test]
fn tasks_results_and_transcripts_come_in_pages() {
    let rig = rig();
    let order = |n| json!({"action": "start", "instructions": format!("JOB-{n}"), "toolNames": ["read"]});
    let starts = (2..=41).fold(job("LONG"), |reply, n| reply.and_call("delegate", order(n)));
    let report = "é".repeat(10_000);
    let long = says(&report).chunk(9999);
    rig.cast([starts], move |request| if heard(request) == "LONG" { long.clone() } else { says("claim") });
    rig.go(&[]).ok();
    assert!(rig.told().contains("(shortened)") && !rig.told().contains(&report));

    let page = |action, mut arguments: Value| {
        arguments["taskId"] = "t1".into();
        rig.cast([act(action, arguments)], |_| says("claim"));
        rig.go_on().ok();
        parsed(rig.answers().last().unwrap())
    };
    let pages = |action, mut arguments: Value| {
        let first = page(action, arguments.clone());
        arguments["cursor"] = first["nextCursor"].clone();
        let second = page(action, arguments);
        assert!(second["nextCursor"].is_null(), "{second}");
        [first, second]
    };
    assert_eq!(pages("tasks", json!({})).map(|page| page["tasks"].as_array().unwrap().len()), [40, 1]);
    assert_eq!(pages("result", json!({})).map(|page| page["report"].as_str().unwrap().to_owned()).concat(), report);
    let [first, second] = pages("transcript", json!({"maxMessages": 1}));
    assert_eq!(first["messages"], json!([{"role": "user", "text": "LONG"}]));
    assert_eq!((&second["messages"], &second["omittedMessages"]), (&json!([]), &json!(1)));
    assert_eq!(page("transcript", json!({"cursor": 1_000_000}))["messages"], json!([]));
}

#[test]
fn a_follow_up_continues_the_transcript_until_the_worker_is_retired() {
    let rig = rig();
    let wider = act("follow_up", json!({"taskId": "w1", "instructions": "WIDER", "toolNames": ["write"]}));
    let first = [job("FIRST"), on("wait", "t1"), wider, follow_up("w1", "SECOND"), on("wait", "w1")];
    rig.cast(first.into_iter().chain([on("retire", "w1"), follow_up("w1", "THIRD"), on("transcript", "w1")]), |_| {
        says("claim")
    });
    rig.go(&[]).ok();
    let answers = rig.answers();
    assert_holds(&answers[2], &["keeps the terms"]);
    assert_holds(&answers[6], &["w1 is retired"]);
    assert_holds(&answers[7], &["FIRST", "SECOND"]);
    assert_eq!((rig.column("agentId"), rig.column("status")), ("w1 w1".into(), "completed completed".into()));
    assert_grows(&rig.of_workers());
}

#[test]
fn a_follow_up_steers_a_worker_at_work() {
    let rig = rig();
    let root = [job("JOB"), bash("until [ -e began ]; do sleep 0.01; done"), follow_up("t1", "STEER"), write("go")];
    rig.cast(root, once(bash("touch began; until [ -e go ]; do sleep 0.01; done")));
    rig.go(&[]).ok();
    assert_eq!(rig.of_workers().last().unwrap().user_texts(), ["JOB", "STEER"]);
    assert_eq!(rig.column("status"), "completed");
}

#[test]
fn an_interrupted_worker_resumes_without_repeating_its_command() {
    let rig = rig();
    let began = bash("until [ -s count ]; do sleep 0.01; done");
    let root = [job("JOB"), began, on("retire", "w1"), on("interrupt", "t1"), on("wait", "t1"), on("resume", "t1")];
    rig.cast(root, once(bash("echo x >> count; sleep 100")));
    rig.go(&[]).ok();
    assert_holds(&rig.answers()[2], &["is still open"]);
    assert_eq!(parsed(&rig.answers()[4])["status"], "interrupted");
    assert_eq!((rig.text("count"), rig.column("status")), ("x\n".into(), "completed".into()));
    assert_grows(&rig.of_workers());
}

#[test]
fn a_stalled_worker_holds_up_no_other_and_cancelling_it_takes_its_dependants() {
    let rig = rig();
    let (after, briefly) = (start("AFTER", json!({"dependsOn": ["t1"]})), json!({"taskId": "t1", "timeoutMs": 1}));
    let root = [job("STALL"), after, job("QUICK"), on("wait", "t3"), act("wait", briefly), on("cancel", "t1")];
    rig.cast(root, |request| if heard(request) == "STALL" { stall() } else { says("quick-claim") });
    rig.go(&[]).ok();
    assert_holds(&rig.answers()[3], &["quick-claim"]);
    assert_eq!(parsed(&rig.answers()[4])["timedOut"], true);
    assert_eq!(rig.column("status"), "cancelled cancelled completed");
}

#[test]
fn a_dependant_waits_until_its_failed_dependency_is_resumed_and_gets_its_report() {
    let rig = rig();
    rig.cast([job("FIRST"), start("SECOND", json!({"dependsOn": "t1"}))], |_| Reply::error(402, "pay"));
    rig.go(&[]).ok();
    assert_eq!((rig.column("status"), rig.of_workers().len()), ("failed blocked".into(), 1));

    rig.cast([on("resume", "t1")], |_| says("the-report"));
    rig.go_on().ok();
    assert_eq!(rig.column("status"), "completed completed");
    assert_holds(&heard(rig.of_workers().last().unwrap()), &["SECOND", "> the-report"]);
}
