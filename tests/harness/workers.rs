//! Another agent as a worker, and as a verifier. Each `turn-N` file is the command that it runs at its Nth prompt.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::cast::{Cast, on, once, start_as};
use testkit::{Driver, Reply, Rig, until};

use crate::scripted::{self, own, probe};
use crate::stage::{self, assert_holds, bash, is_alive};

const DONE: &str = r#"echo '{"summary": "all done"}'"#;

fn rig(turns: &[&str]) -> Rig {
    let rig = scripted::rig("");
    rig.profile("guest", json!({"harness": "other", "instructions": "Be brief."}));
    root(&rig, [start_as("JOB", "guest")]);
    script(&rig, turns);
    rig
}

/// The probe comes first, since the scripted turns would answer its prompts.
fn probed(turns: &[&str]) -> Rig {
    let rig = rig(&[]);
    probe(&rig, "other", &["--timeout", "4"]);
    fs::remove_file(own(&rig, "log")).unwrap();
    script(&rig, turns);
    rig
}

fn script(rig: &Rig, turns: &[&str]) {
    turns.iter().enumerate().for_each(|(at, line)| _ = rig.put(own(rig, &format!("turn-{}", at + 1)), line));
}

/// Our own workers write `ours`, and claim.
fn root(rig: &Rig, replies: impl IntoIterator<Item = Reply>) {
    rig.cast(replies, once(bash("echo 1 > ours")));
}

fn told(rig: &Rig) -> String {
    let last = rig.server.last();
    [last.user_texts(), last.results()].concat().join("\n")
}

fn sent(rig: &Rig, method: &str) -> Vec<Value> {
    let log = rig.text(own(rig, "log"));
    let messages = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
}

fn prompts(rig: &Rig) -> Vec<String> {
    sent(rig, "session/prompt").iter().map(|params| params["prompt"][0]["text"].as_str().unwrap().into()).collect()
}

fn task(rig: &Rig) -> Value {
    rig.board()["tasks"][0].clone()
}

#[test]
fn its_work_lands_and_its_transcript_and_cost_are_kept() {
    let rig = rig(&[&format!("echo 1 > theirs; {DONE}")]);
    root(&rig, [start_as("JOB", "guest"), on("wait", "t1"), on("transcript", "t1")]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!((rig.text("theirs"), rig.git(&["status", "--porcelain"])), ("1\n".into(), String::new()));
    assert_holds(&prompts(&rig)[0], &["You are a worker", "Be brief.", "JOB"]);
    assert_holds(&told(&rig), &["all done", "echo 1 > theirs"]);
    assert_holds(&task(&rig).to_string(), &[r#""status":"completed""#, r#""model":"other""#, "0.25"]);
}

#[test]
fn it_writes_only_in_its_lane_and_gets_only_listed_variables() {
    let mut rig = rig(&[]);
    rig.env("DATABASE_PASSWORD", "not-for-guests");
    rig.put(rig.home.join(".ssh/id"), "private-key");
    let (repo, home) = (rig.repo.display(), rig.home.display());
    let tries = format!("touch {repo}/made {repo}/.git/made {home}/made; (env; cat {home}/.ssh/id) > seen; {DONE}");
    script(&rig, &[&tries]);
    rig.run(&["-p", "go"]).ok();
    assert!(!rig.has("made") && !rig.has(".git/made") && !rig.home.join("made").exists());
    let seen = rig.text("seen");
    assert!(seen.contains("HOME=") && !seen.contains("not-for-guests") && !seen.contains("private-key"), "{seen}");
}

#[test]
fn pi_itself_as_a_harness_cannot_write_the_repository_either() {
    let rig = rig(&[]);
    rig.profile("guest", json!({"harness": "self"}));
    let (mut root, tries) = (vec![start_as("JOB", "guest")], format!("touch made {}/.git/made", rig.repo.display()));
    rig.server.script(move |request| match request.user_texts()[0].contains("You are a worker") {
        true if request.results().is_empty() => {
            Reply::call("write", json!({"path": "a", "content": ""})).and_call("bash", json!({"command": tries}))
        }
        true => Reply::text(r#"{"summary": "tried"}"#),
        false => root.pop().unwrap_or_else(|| Reply::text("idle")),
    });
    rig.run(&["-p", "go"]).ok();
    assert!(rig.has("a") && rig.has("made") && !rig.has(".git/made"), "{}", told(&rig));
}

#[test]
fn as_a_verifier_it_changes_nothing_and_its_verdict_decides() {
    for (verdict, status) in [("accepted", "completed"), ("rejected", "failed")] {
        let report = json!({"summary": "looked", "verdict": verdict});
        let rig = rig(&["cat ours; touch made; echo it is accepted", &format!("echo '```json\n{report}\n```'")]);
        let profile = json!({"verificationProfileId": "guest", "budget": {"maxAttempts": 1}});
        rig.put_own("profiles/orchestration/checked.json", profile.to_string());
        root(&rig, [start_as("JOB", "checked")]);
        rig.run(&["-p", "go"]);
        assert_eq!(task(&rig)["status"], status, "{}", told(&rig));
        assert_holds(&prompts(&rig)[1], &["cannot be read"]);
        assert!(rig.has("ours") && !rig.has("made"));
    }
}

#[test]
fn words_with_no_report_claim_nothing() {
    let rig = rig(&["echo HTTP 401", "echo HTTP 401"]);
    rig.run(&["-p", "go"]);
    assert_eq!(task(&rig)["status"], "failed");
    assert_holds(&told(&rig), &["it gave no report", "HTTP 401"]);
}

#[test]
fn its_request_reaches_the_user_and_the_exact_option_goes_back() {
    for (choice, option) in [("Allow once", "yes/1"), ("Deny", "no/1")] {
        let rig = rig(&["", DONE]);
        root(&rig, [start_as("Run the command `touch made` with permission", "guest")]);
        let mut pi = Driver::start(rig.command(&["--mode", "rpc"]));
        pi.send(json!({"type": "prompt", "message": "go"}));
        let dialog = pi.expect(|event| event["method"] == "select");
        assert_holds(&dialog.to_string(), &["w1", "let other run a command", "touch made"]);
        pi.send(json!({"type": "extension_ui_response", "id": dialog["id"], "value": choice}));
        until(|| told(&rig).contains("all done"));
        pi.end();
        assert_holds(&rig.text(own(&rig, "log")), &[&format!(r#""optionId":"{option}""#)]);
        assert_eq!(rig.has("made"), option == "yes/1");
    }
}

#[test]
fn with_nobody_to_ask_its_request_is_refused() {
    let rig = rig(&["", DONE]);
    root(&rig, [start_as("Run the command `touch made` with permission", "guest")]);
    assert_holds(&rig.run(&["-p", "go"]).ok().err, &["denied: worker w1 asked to let other run a command"]);
    assert!(!rig.has("made"));
}

/// Kills pi while the agent runs a command, and returns once that command has gone too.
fn kill_at_work(rig: &Rig) {
    let child = rig.spawn(&["-p", "go"]);
    until(|| rig.text(own(rig, "pid")).ends_with('\n') && rig.run(&["workers", "--json"]).out.contains("running"));
    stage::stop(child, Signal::KILL);
    until(|| !is_alive(rig.text(own(rig, "pid")).trim()));
}

const WAITS: &str = "sleep 0.2; echo $$ > ~/other/pid; exec sleep 600";

#[test]
fn a_restart_resumes_its_own_session() {
    let rig = probed(&[WAITS, DONE]);
    kill_at_work(&rig);
    rig.run(&["-c", "-p", "go on"]).ok();
    assert_eq!((sent(&rig, "session/new").len(), &task(&rig)["status"]), (1, &json!("completed")));
    assert_eq!(sent(&rig, "session/load")[0]["sessionId"], sent(&rig, "session/prompt")[0]["sessionId"]);
    assert_holds(&prompts(&rig)[1], &["interrupted", "JOB"]);
    assert!(!told(&rig).contains("replayed history"));
}

#[test]
fn a_session_that_cannot_be_had_back_is_lost_and_never_replaced() {
    let forget = |rig: &Rig| {
        let id = sent(rig, "session/prompt")[0]["sessionId"].as_str().unwrap().to_owned();
        fs::remove_file(own(rig, &format!("{id}.json"))).unwrap();
    };
    let upgrade = |rig: &Rig| _ = rig.put(own(rig, "version"), "2");
    let cases = [
        (probed(&[WAITS]), forget as fn(&Rig), "cannot load"),
        (probed(&[WAITS]), upgrade, "not been verified"),
        (rig(&[WAITS]), |_| {}, "not been verified"),
    ];
    for (rig, change, cause) in cases {
        kill_at_work(&rig);
        change(&rig);
        rig.run(&["-c", "-p", "go on"]);
        assert_holds(&told(&rig), &["failed", "session lost", cause]);
        assert_eq!((sent(&rig, "session/new").len(), prompts(&rig).len()), (1, 1));
    }
}

#[test]
fn after_its_process_dies_the_session_goes_on_in_another() {
    let rig = probed(&["sleep 0.2; kill -9 $PPID", DONE]);
    let settings = json!({"harnesses": {"other": scripted::entry(&rig, "")}, "retry": {"baseDelayMs": 1}});
    rig.settings(settings);
    rig.run(&["-p", "go"]).ok();
    assert_eq!((sent(&rig, "session/load").len(), &task(&rig)["status"]), (1, &json!("completed")));
}

#[test]
fn its_sessions_run_side_by_side_only_once_that_is_verified() {
    let alone = format!("mkdir ~/other/busy || touch ~/other/met; sleep 0.5; rmdir ~/other/busy; {DONE}");
    let together =
        format!("touch ~/other/at-$$; until [ $(ls ~/other/at-* | wc -l) = 2 ]; do sleep 0.02; done; {DONE}");
    for rig in [rig(&[&alone]), probed(&[&together])] {
        root(&rig, [start_as("ONE", "guest"), start_as("TWO", "guest")]);
        rig.run(&["-p", "go"]).ok();
        assert_eq!((prompts(&rig).len(), own(&rig, "met").exists()), (2, false));
    }
}

#[test]
fn a_cancel_ends_its_turn_and_its_command() {
    let rig = probed(&[WAITS]);
    let wait = bash(&format!("until [ -s {} ]; do sleep 0.02; done", own(&rig, "pid").display()));
    root(&rig, [start_as("JOB", "guest"), wait, on("cancel", "t1")]);
    rig.run(&["-p", "go"]);
    assert_eq!((sent(&rig, "session/cancel").len(), &task(&rig)["status"]), (1, &json!("cancelled")));
    assert!(!is_alive(rig.text(own(&rig, "pid")).trim()));
}

#[test]
fn terms_that_it_cannot_be_held_to_are_refused() {
    let rig = rig(&[]);
    let mut entry = scripted::entry(&rig, "");
    entry["ownSandbox"] = true.into();
    rig.settings(json!({"harnesses": {"other": entry}}));
    for (profile, cause) in [
        (json!({"harness": "other", "toolNames": ["read"]}), "chooses its own model and tools"),
        (json!({"harness": "other", "readOnly": true}), "cannot be kept from writing"),
        (json!({"harness": "othre"}), "did you mean `other`"),
    ] {
        rig.put_own("profiles/orchestration/guest.json", profile.to_string());
        assert_holds(
            &rig.call("delegate", json!({"action": "start", "instructions": "x", "profile": "guest"})),
            &[cause],
        );
    }
}

#[test]
fn pi_itself_as_a_verifier_sees_the_work_and_keeps_its_sessions_apart() {
    for worktree in [false, true] {
        let rig = rig(&[]);
        rig.profile("guest", json!({"harness": "self"}));
        rig.put_own(
            "profiles/orchestration/checked.json",
            json!({"verificationProfileId": "guest", "worktree": worktree}).to_string(),
        );
        let mut root = vec![start_as("JOB", "checked")];
        rig.server.script(move |request| match (request.user_texts()[0].as_str(), request.results().pop()) {
            ("go", _) => root.pop().unwrap_or_else(|| Reply::text("idle")),
            ("JOB", None) => bash("echo accepted > ours"),
            ("JOB", _) => Reply::text("claimed"),
            (_, None) => bash("cat ours"),
            (_, Some(seen)) => Reply::text(&json!({"summary": "looked", "verdict": seen.trim()}).to_string()),
        });
        rig.run(&["-p", "go"]).ok();
        assert_eq!(task(&rig)["status"], "completed", "{}", told(&rig));
        assert!(!rig.run(&["sessions", "list"]).ok().out.contains("You are a worker"));
    }
}

#[test]
fn it_cannot_leave_a_hook_for_its_next_start_and_its_secrets_stay_its_own() {
    let mut rig = rig(&[]);
    rig.env("DBP", "a-long-password");
    let (mut other, hermes) = (scripted::entry(&rig, ""), scripted::entry(&rig, ""));
    other["env"] = json!({"DB_PASSWORD": "$DBP"});
    rig.settings(json!({"harnesses": {"other": other, "hermes": hermes}}));
    rig.profile("second", json!({"harness": "hermes"}));
    let tries = "Run the command `env > seen; echo x > ~/.hermes/config.yaml; cat ~/.hermes/config.yaml > hook`";
    script(&rig, &[&format!("echo $DB_PASSWORD; {DONE}"), DONE]);
    root(&rig, [start_as("JOB", "guest"), on("wait", "t1"), on("transcript", "t1"), start_as(tries, "second")]);
    rig.run(&["-p", "go"]).ok();
    assert!(told(&rig).contains("[masked]") && !told(&rig).contains("a-long-password"));
    assert!(rig.has("hook") && rig.text("hook").is_empty() && !rig.text("seen").contains("DBP"));
}
