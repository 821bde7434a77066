//! What a `start` may choose, and what a worker inherits.

use crate::cast::*;

fn with_second_model(rig: &Rig) {
    let (url, models) = (rig.server.base_url(testkit::Wire::Anthropic), json!([{"id": "big", "reasoning": true}]));
    rig.provider("other", json!({"api": "anthropic-messages", "baseUrl": url, "apiKey": Rig::KEY, "models": models}));
}

#[test]
fn a_worker_may_have_another_model_and_level_but_then_none_of_the_conversation() {
    let rig = rig();
    with_second_model(&rig);
    let at = |level| start(level, json!({"model": "other/big", "thinkingLevel": level, "forkTurns": "none"}));
    rig.cast([start("JOB", json!({"model": "big", "forkTurns": "all"})), at("off"), at("high")], |_| says("claim"));
    rig.go(&[]).ok();
    assert_holds(&rig.answers()[0], &["not shown to another model"]);
    assert_eq!(rig.column("model"), "other/big other/big");
    for request in rig.of_workers() {
        let thinks = request.body["thinking"]["type"].as_str().is_some_and(|kind| kind != "disabled");
        assert_eq!(heard(&request), if thinks { "high" } else { "off" });
    }
}

#[test]
fn forked_turns_are_the_last_whole_ones_with_only_their_words() {
    let rig = rig();
    rig.server.says([
        says("answer-1"),
        says("aside").and_call("bash", json!({"command": "echo out"})),
        says("answer-2"),
    ]);
    rig.run(&["-p", "question-1", "question-2"]).ok();
    rig.cast([start("JOB", json!({"forkTurns": 2}))], |_| says("claim"));
    rig.go(&["-c"]).ok();
    let born = &rig.of_workers()[0];
    assert_eq!(heard(born), "question-2\nROOT\nJOB");
    assert_eq!((born.assistant_texts(), born.results()), (vec!["answer-2".into()], vec![]));

    rig.cast([start("JOB", json!({"forkTurns": "all"}))], |_| says("claim"));
    rig.run(&["-p", &"x".repeat(60_000)]).ok();
    assert_holds(&rig.answers()[0], &["fits in 50 KiB"]);
}

#[test]
fn tool_names_only_narrow_and_a_worker_is_a_leaf() {
    let rig = rig();
    let wanted = json!({"toolNames": ["read", "write", "delegate", "run_process", "finish"]});
    rig.cast([start("JOB", wanted)], once(job("DEEPER").and_call("write", json!({"path": "made", "content": ""}))));
    rig.go(&["-xt", "write"]).ok();
    assert_eq!(parsed(&rig.answers()[0])["withheldTools"], json!(["write", "delegate", "run_process"]));
    assert_eq!(rig.of_workers()[0].tools, ["read", "finish"]);
    assert!(rig.column("id") == "t1" && !rig.has("made"));
}

#[test]
fn a_path_is_the_only_folder_that_the_worker_writes() {
    let rig = rig();
    rig.put("part/kept", "");
    let calls = write("inside").and_call("write", json!({"path": "../outside", "content": ""}));
    rig.cast([start("JOB", json!({"path": "part"})), on("wait", "t1"), on("result", "t1")], {
        once(calls.and_call("bash", json!({"command": "touch ../by-shell"})))
    });
    rig.go(&[]).ok();
    assert!(rig.has("part/inside") && !rig.has("outside") && !rig.has("by-shell"));
    assert_eq!(parsed(&rig.answers()[2])["changedFiles"], json!(["inside"]));
}

#[test]
fn run_process_has_an_allow_list_no_shell_and_a_scoped_environment() {
    let mut rig = rig();
    rig.env("LISTED", "shown");
    rig.env("UNLISTED", "hidden");
    let policy = json!({"allowedExecutables": ["echo", "env"], "allowedEnvironmentVariables": ["LISTED"]});
    rig.profile("runner", json!({"toolNames": ["run_process", "python"], "executionPolicy": policy}));
    let calls = Reply::call("run_process", json!({"executable": "echo", "args": ["$(touch made); *"]}))
        .and_call("run_process", json!({"executable": "touch", "args": ["made"]}))
        .and_call("run_process", json!({"executable": "env"}))
        .and_call("python", json!({"code": "print(6 * 7)"}));
    rig.cast([start("JOB", json!({"profile": "runner"}))], once(calls));
    rig.go(&[]).ok();
    let results = rig.of_workers().last().unwrap().results();
    assert_holds(&results.concat(), &["$(touch made); *", "LISTED=shown", "42"]);
    assert!(!results[2].contains("hidden") && !rig.has("made"));
}

#[test]
fn no_key_comes_back_through_a_worker_or_a_check() {
    let rig = rig();
    rig.put("notes", Rig::KEY);
    rig.profile("checked", json!({"checks": ["cat notes; false"], "budget": {"maxAttempts": 2}}));
    let root = [start("JOB", json!({"profile": "checked"})), job("ECHO"), on("wait", "t1"), on("transcript", "t1")];
    let mut worker = once(bash("cat notes"));
    rig.cast(root, move |request| match heard(request).as_str() {
        "ECHO" => Reply::error(400, &format!("bad header {}", Rig::KEY)),
        _ => worker(request),
    });
    let run = rig.go(&["--mode", "json"]).ok();
    assert_eq!(rig.column("status"), "failed failed");
    let sent = rig.server.requests().into_iter().map(|request| request.body.to_string());
    for text in sent.chain([run.out, run.err, rig.board().to_string()]) {
        assert!(!text.contains(Rig::KEY), "{text}");
    }
}
