//! How refusals are classed, worded and retried.

use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use testkit::{Reply, Rig, Run, Wire};

use crate::setup::{on_every_wire, provide, reroute, rig};

fn delays(run: &Run) -> Vec<Value> {
    run.events()
        .iter()
        .filter(|event| event["type"] == "auto_retry_start")
        .map(|event| event["delayMs"].clone())
        .collect()
}

#[test]
fn each_class_has_its_sentence_its_next_step_and_its_retries() {
    on_every_wire(|_, rig| {
        let quota = r#"{"error":{"message":"Spent","code":"insufficient_quota"}}"#;
        for (reply, requests, sentence, step) in [
            (
                Reply::error(401, "Bad key"),
                1,
                "refused the key in models.json (401: Bad key)",
                "run `pi auth login test`",
            ),
            (Reply::body(429, quota), 1, "reports that the quota is used up (429: Spent)", "add credit"),
            (Reply::error(429, "Too many tokens"), 4, "is limiting requests (429: Too many tokens)", "wait"),
            (Reply::error(400, "prompt is too long"), 1, "cannot fit the conversation", "shorten the prompt"),
            (Reply::error(529, "Over\nloaded"), 4, "failed to answer (529: Over loaded)", "try again"),
            (
                Reply::body(502, "<html>\n<title>Bad Gateway</title>\n</html>"),
                4,
                "failed to answer (502: Bad Gateway)",
                "try",
            ),
            (Reply::body(400, ""), 1, "refused the request (400)", "check the id"),
            (Reply::body(200, "<html><title>Log in</title>"), 1, "did not answer with an event stream", "check the id"),
        ] {
            let before = rig.server.requests().len();
            rig.server.says([reply]);
            let run = rig.run(&["-p", "go"]);
            let lines: Vec<_> = run.err.lines().collect();
            assert_eq!((run.code, &*run.out, lines.len()), (1, "", 2), "{run:?}");
            assert!(lines[0].starts_with(&format!("error: test {sentence}")), "{run:?}");
            assert!(lines[1].starts_with(&format!("hint: {step}")), "{run:?}");
            assert_eq!(rig.server.requests().len() - before, requests, "{sentence}");
        }
    });
}

#[test]
fn an_echoed_key_is_masked_unless_it_is_a_placeholder() {
    for (key, shown) in [("abcdefghijk", "abcdefghijk"), ("abcdefghijkl", "[masked]")] {
        let mut rig = rig(Wire::Anthropic);
        provide(&rig, "anthropic", json!({"baseUrl": rig.server.base_url(Wire::Anthropic)}));
        rig.env("ANTHROPIC_API_KEY", key);
        rig.server.says([Reply::error(401, &format!("bad key {key}"))]);
        let run = rig.run(&["--mode", "json", "--provider", "anthropic", "go"]);
        let sentence = format!("Anthropic refused the key in ANTHROPIC_API_KEY (401: bad key {shown})");
        assert!(run.code == 1 && run.err.contains(&sentence) && run.out.contains(&sentence), "{run:?}");
        assert_eq!((run.out + &run.err).contains(key), key == shown);
    }
}

#[test]
fn a_long_error_is_cut_between_characters_and_after_masking() {
    let rig = rig(Wire::Responses);
    reroute(&rig, "openai/gpt-6.2-sol", Wire::Responses);
    rig.server.says([Reply::error(400, &format!("{}{}{}", "한".repeat(390), Rig::KEY, "🎉".repeat(9000)))]);
    let run = rig.run(&["-p", "--provider", "openai", "go"]);
    assert!(run.err.contains("한[masked]🎉🎉…)"), "{run:?}");
}

#[test]
fn a_retry_waits_as_long_as_it_is_asked_to_or_else_backs_off() {
    let rig = rig(Wire::Completions);
    let throttled = |name, value| Reply::error(429, "later").header(name, value);
    let done = Reply::text("done");
    rig.server.says([
        throttled("retry-after", "soon"),
        throttled("retry-after", "0.05"),
        throttled("retry-after-ms", "70"),
        done,
    ]);
    assert_eq!(delays(&rig.run(&["--mode", "json", "go"]).ok()), [1, 50, 70]);
}

#[test]
fn a_long_wait_is_shown_and_can_be_interrupted() {
    let rig = rig(Wire::Completions);
    rig.server.says([Reply::error(429, "later").header("retry-after", "3600")]);
    let mut child = rig.command(&["-p", "go"]).spawn().unwrap();
    let mut note = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut note).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!((Run::wait(child).code, rig.server.requests().len()), (130, 1));
    assert!(note.contains("retry 1 of 3 in 3600 s"), "{note}");
}

#[test]
fn a_wait_beyond_the_users_limit_ends_the_run() {
    let rig = rig(Wire::Completions);
    rig.settings(json!({"retry": {"provider": {"maxRetryDelayMs": 1000}}}));
    rig.server.says([Reply::error(429, "later").header("retry-after", "2")]);
    let run = rig.run(&["--mode", "json", "go"]);
    assert_eq!((run.code, delays(&run).len()), (1, 0));
}
