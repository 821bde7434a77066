//! What pi finds out about a model, and what it does with that: rules, repeats, probes and fitness.

use ai::Dialect;
use serde_json::{Value, json};
use testkit::{Reply, Request, Rig, Run, Wire};

use crate::history::assert_each_extends_the_last;
use crate::setup::{read_call, rig};
use crate::text_calls::written;

const STATE: &str = "state/host-state.json";

fn recorded(rig: &Rig) -> Value {
    serde_json::from_str::<Value>(&rig.run(&["models", "fitness", "--recorded", "--json"]).ok().out).unwrap()[0].take()
}

/// Reads once in each run, however many run at a time.
fn reader() -> Rig {
    let rig = rig(Wire::Anthropic);
    rig.server.script(|request| if request.results().is_empty() { read_call() } else { Reply::text("done") });
    rig
}

/// Passes the trials of calls and summaries, but only in `dialect`, and cannot edit.
fn examinee(dialect: Option<Dialect>) -> impl FnMut(&Request) -> Reply {
    move |request| {
        let prompt = request.user_texts().concat();
        let word = prompt.find("item_").map_or("", |at| &prompt[at..at + 10]);
        let (name, arguments) = match &prompt[..4] {
            "Read" => ("read", json!({"path": format!("{word}.txt")})),
            "Use " => ("echo", json!({"text": word})),
            "The " => ("edit", json!({"path": "app.toml", "edits": [{"oldText": word, "newText": "other"}]})),
            _ => return Reply::text(&format!("Fix {word}.")),
        };
        match dialect {
            None => Reply::call(name, arguments),
            Some(_) if !request.tools.is_empty() => Reply::error(400, "this model does not support tools"),
            Some(dialect) => Reply::text(&written(dialect, name, arguments)),
        }
    }
}

#[test]
fn repeated_repairs_become_a_rule_for_later_sessions_only_and_it_expires() {
    let rig = rig(Wire::Anthropic);
    let slip = Reply::call("read", json!({"file_path": "a.txt"}));
    rig.server.says([slip.clone(), slip.clone(), slip, Reply::text("done")]);
    rig.run(&["-p", "one", "two"]).ok();
    rig.run(&["-c", "-p", "three"]).ok();
    assert_each_extends_the_last(&rig.server.requests());
    let rule = "Spell argument names";
    assert_eq!(rig.server.last().results().iter().filter(|result| result.contains(rule)).count(), 1);

    let is_taught = |args: &[&str]| rig.run(args).ok().code == 0 && rig.server.last().system.contains(rule);
    assert!(is_taught(&["-p", "new"]));
    let mut state: Value = serde_json::from_slice(&rig.bytes(rig.agent_dir.join(STATE))).unwrap();
    state["hosts"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|it| it["test/m"]["repairs"]["key"]["last"] = 1.into());
    rig.put(rig.agent_dir.join(STATE), state.to_string());
    assert!(is_taught(&["-c", "-p", "resumed"]) && !is_taught(&["-p", "newer"]));
}

#[test]
fn a_repeated_failure_is_warned_of_and_then_stopped() {
    let rig = rig(Wire::Anthropic);
    rig.server.says([Reply::call("read", json!({"path": "absent"})).and_call("bash", json!({"command": "true"}))]);
    let run = rig.run(&["-p", "go"]);
    assert!(
        run.code == 1 && run.err.contains("repeated one failing `read`") && run.err.contains("hint:"),
        "{}",
        run.err
    );
    assert!(rig.server.last().results().iter().any(|result| result.contains("Do not repeat")));
    assert!(rig.server.requests().len() <= 7);
}

#[test]
fn a_rerun_after_a_change_or_with_other_output_is_no_repeat() {
    let rig = rig(Wire::Anthropic);
    let bash = |command: &str| Reply::call("bash", json!({"command": command}));
    let fixes =
        (0..7).flat_map(|n| [Reply::call("write", json!({"path": "f", "content": n.to_string()})), bash("false")]);
    let polls = (0..7).map(|_| bash("echo x >> log; cat log; false"));
    rig.server.says(fixes.chain(polls).chain([Reply::text("done")]));
    rig.run(&["-p", "go"]).ok();
    assert!(!rig.server.last().results().concat().contains("Do not repeat"));
}

#[test]
fn runs_at_the_same_time_lose_no_count_and_keep_other_hosts() {
    let rig = reader();
    let other = json!({"version": 1, "hosts": {"elsewhere": {"test/m": {"verdict": "tool-tag"}}}});
    let path = rig.put(rig.agent_dir.join(STATE), other.to_string());
    let children: Vec<_> = (0..6).map(|_| rig.command(&["-p", "go"]).spawn().unwrap()).collect();
    children.into_iter().for_each(|child| _ = Run::wait(child).ok());
    assert_eq!(recorded(&rig)["tools"], json!({"read": {"passed": 6, "tried": 6}}));
    let state: Value = serde_json::from_slice(&rig.bytes(path)).unwrap();
    assert_eq!(state["hosts"]["elsewhere"], other["hosts"]["elsewhere"]);
}

#[test]
fn a_damaged_store_is_replaced_and_a_newer_one_is_left_alone() {
    let rig = reader();
    for (contents, is_kept) in [("{\"vers", false), ("{\"version\":1,\"hosts\":3}", false), ("{\"version\":2}", true)] {
        let path = rig.put(rig.agent_dir.join(STATE), contents);
        assert_eq!(rig.run(&["-p", "go"]).ok().err, "");
        assert_eq!(rig.bytes(path) == contents.as_bytes(), is_kept);
    }
}

#[test]
fn nothing_is_written_without_news_or_a_session_or_by_a_worker() {
    let mut rig = reader();
    rig.run(&["--no-session", "-p", "go"]).ok();
    rig.env("PI_SESSION_ROLE", "worker");
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.run(&["models", "probe"]).code, 2);
    rig.env("PI_SESSION_ROLE", "");
    rig.server.says([Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    assert!(!rig.has(rig.agent_dir.join(STATE)));
}

#[test]
fn a_probed_dialect_is_used_until_it_keeps_failing() {
    let rig = rig(Wire::Anthropic);
    rig.server.script(examinee(Some(Dialect::FencedJson)));
    let run = rig.run(&["models", "probe", "--json"]).ok();
    assert!(run.err.contains("spends tokens"));
    assert_eq!(run.events()[0]["verdict"], "fenced-json");

    rig.server.says([Reply::error(401, "no")]);
    assert_eq!(rig.run(&["models", "probe"]).code, 1);
    assert_eq!(recorded(&rig)["protocol"], "fenced-json");

    rig.server.says([Reply::text("```tool_call\nread a.txt\n```")]);
    let run = rig.run(&["-p", "go"]);
    assert!(run.code == 1 && run.err.contains("pi models probe test/m"), "{}", run.err);
    assert_eq!(recorded(&rig)["protocol"], "native");
}

#[test]
fn a_native_verdict_outranks_models_json_until_it_is_reset() {
    let rig = rig(Wire::Anthropic);
    rig.configure(Wire::Anthropic, json!({"textToolCallProtocol": "tool-call"}));
    rig.server.script(examinee(None));
    assert!(rig.run(&["models", "probe", "m"]).ok().out.contains("will use native calls"));
    assert_eq!(recorded(&rig)["protocol"], "native");
    rig.run(&["models", "probe", "--reset"]).ok();
    assert_eq!(recorded(&rig)["protocol"], "tool-call");

    rig.server.says([Reply::call("read", json!({"path": "a guess"}))]);
    assert_eq!(rig.run(&["models", "probe"]).code, 1);
    assert_eq!(recorded(&rig)["verdict"], "none");
}

#[test]
fn fitness_judges_what_the_model_did_and_is_kept() {
    let rig = rig(Wire::Anthropic);
    rig.call("read", json!({"path": "absent"}));
    rig.server.script(examinee(None));
    let table = rig.run(&["models", "fitness", "--trials", "2"]).ok().out;
    let cells: Vec<_> = table.lines().nth(1).unwrap().split("  ").map(str::trim).filter(|it| !it.is_empty()).collect();
    assert_eq!(cells[..5], ["test/m", "native", "pass 2/2", "fail 0/2", "pass 2/2"]);
    assert_eq!(cells[6], "read 0/1");
    assert!(recorded(&rig)["fitness"]["tokensPerSecond"].as_f64() > Some(0.0));
}

#[test]
fn a_worker_shares_the_verdict_is_stopped_when_stuck_and_records_nothing() {
    let (rig, dialect) = (rig(Wire::Anthropic), Dialect::ToolCall);
    rig.server.script(examinee(Some(dialect)));
    rig.run(&["models", "probe"]).ok();
    rig.server.script(move |request| match request.assistant_texts().len() {
        _ if request.system.contains("You are a worker") => {
            Reply::text(&written(dialect, "read", json!({"path": "x"})))
        }
        0 => Reply::text(&written(dialect, "delegate", json!({"action": "start", "instructions": "Look."}))),
        _ => Reply::text("done"),
    });
    rig.run(&["-p", "go"]);
    assert!(rig.server.last().user_texts().concat().contains("repeated one failing `read`"));
    assert_eq!(recorded(&rig)["tools"], json!({"delegate": {"passed": 1, "tried": 1}}));
}

#[test]
fn a_verdict_that_changes_a_sessions_requests_is_in_its_log() {
    let rig = rig(Wire::Anthropic);
    rig.run(&["-p", "one"]).ok();
    rig.server.script(examinee(Some(Dialect::ToolTag)));
    rig.run(&["models", "probe"]).ok();
    rig.server.says([Reply::text("done")]);
    rig.run(&["-c", "-p", "two", "three"]).ok();
    assert!(rig.server.last().tools.is_empty());
    rig.run(&["models", "probe", "--reset"]).ok();
    rig.run(&["-c", "-p", "four"]).ok();
    rig.run(&["sessions", "export", "-o", "log.jsonl"]).ok();
    let entries: Vec<Value> = rig.text("log.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let protocols: Vec<_> = entries.iter().filter_map(|entry| entry["data"]["toolProtocol"].as_str()).collect();
    assert_eq!(protocols, ["tool-tag", "native"]);
}

#[test]
fn asking_for_no_further_access_runs_the_command() {
    let rig = rig(Wire::Anthropic);
    for access in ["sandbox", "none", "Default", ""] {
        let result = rig.call("bash", json!({"command": "echo $((6 * 7))", "access": access}));
        assert!(result.starts_with("42"), "{result}");
    }
}
