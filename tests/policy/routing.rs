//! Which model gets each request.

use rustix::process::Signal;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Run, Wire, until};

use crate::stage::*;

fn routed(wire: Wire, overrides: Value) -> Rig {
    let rig = rig_on(wire);
    let priced = |id: &str, input: f64| {
        let cost = json!({"input": input, "output": input * 5.0, "cacheRead": input / 10.0});
        json!({"id": id, "contextWindow": 1_000_000, "cost": cost})
    };
    let tiny = json!({"id": "tiny", "contextWindow": 16_000});
    let models = [priced("m", 2.0), priced("low", 1.0), priced("mid", 3.0), priced("top", 5.0), tiny];
    let base_url = rig.server.base_url(wire);
    rig.provider("test", json!({"api": wire.api(), "baseUrl": base_url, "apiKey": Rig::KEY, "models": models}));
    let mut router = json!({"cheapModel": "test/low", "mediumModel": "test/mid", "expensiveModel": "test/top"});
    ai::json::merge(&mut router, overrides);
    rig.settings(json!({"modelRouter": router, "retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 1}}));
    rig.server.script(|_| Reply::text("answered"));
    rig
}

fn tiers() -> Rig {
    routed(Wire::Completions, json!({}))
}

fn models(rig: &Rig) -> String {
    rig.server.requests().into_iter().map(|request| request.model).collect::<Vec<_>>().join(" ")
}

fn recorded(rig: &Rig, model: &str) -> Value {
    let report = rig.run(&["models", "fitness", model, "--recorded", "--json"]).ok().out;
    serde_json::from_str::<Value>(&report).unwrap()[0].take()
}

/// Each start's tier, and its end's outcome.
fn legs(run: &Run) -> String {
    let part = |event: Value| match event["type"].as_str()? {
        "routing_start" => Some(format!("[{}", event["tier"].as_str()?)),
        "routing_end" => Some(format!(" {}]", event["outcome"].as_str()?)),
        _ => None,
    };
    run.events().into_iter().filter_map(part).collect()
}

#[test]
fn each_prompt_gets_its_tier_and_says_why() {
    let rig = tiers();
    let run = rig.run(&["-p", "Where is main?", "Implement retries", "go on", "Publish it", "What is next?"]).ok();
    assert_eq!(models(&rig), "low mid mid top low");
    assert_holds(&run.err, &["cheap tier, test/low: it is a question", "it says \"publish\""]);
}

#[test]
fn a_profile_names_tiers_and_a_setting_turns_them_off() {
    let rig = routed(Wire::Completions, json!({"enabled": false}));
    rig.run(&["-p", "Where?"]).ok();
    rig.run(&["--resource-profile-json", r#"{"modelRouter": {"cheapModel": "tiny"}}"#, "-p", "Where?"]).ok();
    assert_eq!(models(&rig), "m tiny");
}

#[test]
fn a_cheap_model_may_look_but_its_change_is_left_to_another() {
    for wire in [Wire::Completions, Wire::Anthropic] {
        let rig = routed(wire, json!({}));
        let append = || bash("echo once >> log");
        let both = append().and_call("write", json!({"path": "cheap", "content": "x"}));
        rig.server.says([bash("ls"), both, append(), Reply::text("done")]);
        let run = rig.run(&["--mode", "json", "What is missing?"]).ok();
        assert_eq!((models(&rig), legs(&run)), ("low low top top".into(), "[cheap escalated][expensive done]".into()));
        assert_eq!((rig.text("log"), rig.has("cheap")), ("once\n".into(), false));
        assert_eq!(recorded(&rig, "low")["tools"], json!({"bash": {"passed": 1, "tried": 1}}));
    }
}

#[test]
fn a_cheap_model_with_nobody_above_it_does_the_work() {
    let rig = rig();
    rig.settings(json!({"modelRouter": {"cheapModel": "test/m"}}));
    rig.server.says([bash("touch made"), Reply::text("done")]);
    rig.run(&["-p", "What is missing?"]).ok();
    assert!(rig.has("made"));
}

#[test]
fn failing_calls_and_failing_requests_move_the_run_up() {
    let rig = tiers();
    rig.server.script(|request| match request.model.as_str() {
        "low" => Reply::call("read", json!({"path": "absent"})),
        "mid" => Reply::error(404, "no such model"),
        _ => Reply::text("done"),
    });
    rig.run(&["-p", "Where?"]).ok();
    assert_holds(&rig.run(&["-p", "Fix it"]).ok().err, &["the medium tier cannot be used", "no such model"]);
    assert_eq!(models(&rig), "low low low top mid top");
}

#[test]
fn a_tier_that_is_unknown_unfit_or_too_small_is_passed_over() {
    let rig = routed(Wire::Completions, json!({"cheapModel": "test/absent"}));
    assert_holds(&rig.run(&["-p", "Where?"]).ok().err, &["the cheap tier cannot be used", "absent"]);
    assert_eq!(models(&rig), "mid");

    let rig = routed(Wire::Completions, json!({"cheapModel": "test/tiny"}));
    rig.put("big", "word ".repeat(20_000));
    rig.run(&["-p", "@big", "What is this?"]).ok();
    assert_eq!(models(&rig), "mid");

    let rig = tiers();
    rig.run(&["models", "fitness", "test/low"]);
    assert_holds(&rig.run(&["-p", "Where?", "And who?"]).ok().err, &["failed at tool calls"]);
    rig.run(&["-c", "-p", "/compact"]).ok();
    assert!(models(&rig).ends_with("low mid mid m"), "{}", models(&rig));
}

#[test]
fn a_large_cached_context_is_not_moved_down() {
    let rig = tiers();
    rig.server.script(|_| Reply::text("answered").usage(200_000, 0, 10));
    rig.run(&["-p", "Publish it"]).ok();
    assert_holds(&rig.run(&["-c", "-p", "Where?"]).ok().err, &["prompt cache"]);
    assert_eq!(models(&rig), "top top");
}

#[test]
fn a_named_model_wins_until_the_choice_is_handed_back() {
    let rig = tiers();
    rig.run(&["--model", "test/m", "-p", "Where?"]).ok();
    rig.run(&["-c", "-p", "Where?", "/model auto", "Where?"]).ok();
    rig.run(&["-c", "-p", "Fix it", "/model top"]).ok();
    rig.run(&["-c", "-p", "Where?"]).ok();
    rig.run(&["-c", "--model", "auto", "-p", "Where?"]).ok();
    assert_eq!(models(&rig), "m m low mid top low");
}

#[test]
fn a_start_has_its_end_after_a_failure_or_a_signal() {
    let rig = tiers();
    rig.server.script(|_| Reply::error(400, "refused"));
    let run = rig.run(&["--mode", "json", "Where?"]);
    assert_eq!((run.code, legs(&run).as_str()), (1, "[cheap escalated][medium escalated][expensive failed]"));

    let rig = tiers();
    rig.server.says([stall()]);
    let child = rig.spawn(&["--mode", "json", "Where?"]);
    until(|| !rig.server.requests().is_empty());
    assert_eq!(legs(&stop(child, Signal::INT)), "[cheap aborted]");
}

#[test]
fn the_cheap_tier_summarises_and_the_model_at_work_stands_in_for_it() {
    let rig = tiers();
    rig.run(&["-p", "Fix a", "Fix b", "/compact"]).ok();
    rig.server.script(|request| if request.model == "low" { Reply::error(400, "no") } else { Reply::text("notes") });
    rig.run(&["-c", "-p", "Fix c", "/compact"]).ok();
    assert_eq!(models(&rig), "mid mid low mid low mid");
}

#[test]
fn the_screen_gets_a_title_and_goes_on_routing_after_a_reopening() {
    let rig = tiers();
    rig.server.script(|request| Reply::text(if request.tools.is_empty() { "\"A short title\"" } else { "answered" }));
    let mut screen = rig.screen(&["Fix it"], 100, 30);
    screen.shows("routed to the medium tier");
    screen.until("a title", |_| rig.run(&["sessions", "list"]).ok().out.contains("A short title"));
    let id = rig.run(&["sessions", "list", "--json"]).ok().events()[0][0]["id"].take();
    let entries = rig.run(&["sessions", "export", id.as_str().unwrap()]).ok().events();
    let paid: Vec<_> = entries.iter().filter(|entry| entry["type"] == "usage").collect();
    assert!(paid.len() == 1 && paid[0]["model"] == "low" && paid[0]["usage"]["output"] != 0, "{paid:?}");
    screen.submit("/sandbox read-only");
    screen.shows("Sandbox: read-only");
    screen.submit("Where?");
    screen.shows("routed to the cheap tier");
    screen.until("three requests", |_| models(&rig) == "mid low low");
}

#[test]
fn each_tier_gets_its_own_rules_and_keeps_them_for_the_session() {
    let rig = tiers();
    rig.put("a", "x");
    let slip = Reply::call("read", json!({"file_path": "a"}));
    rig.server.says([slip.clone(), slip.clone(), slip, Reply::text("done")]);
    let taught = |args: &[&str]| {
        let before = rig.server.requests().len();
        rig.run(args).ok();
        let taught = rig.server.requests().split_off(before).into_iter().filter(|it| it.system.contains("Spell arg"));
        taught.map(|request| request.model).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(taught(&["-p", "Where?", "Fix it", "Where?"]), "");
    assert_eq!(taught(&["-c", "-p", "Where?"]), "");
    assert_eq!(taught(&["-p", "Where?", "Fix it", "Where?"]), "low low");
    assert_eq!(taught(&["--model", "low", "-p", "Where?", "/model top", "Where?"]), "low");
}

#[test]
fn with_retries_switched_off_a_failed_tier_is_left_at_once() {
    let rig = tiers();
    rig.server
        .script(|request| if request.model == "mid" { Reply::error(503, "busy") } else { Reply::text("answered") });
    let mut pi = testkit::Driver::start(rig.command(&["--mode", "rpc"]));
    pi.send(json!({"type": "set_auto_retry", "enabled": false}));
    pi.send(json!({"type": "prompt", "message": "Implement retries"}));
    pi.expect(|event| event["type"] == "agent_settled");
    assert_eq!(models(&rig), "mid top");
}
