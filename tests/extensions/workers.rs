//! Delegating is no way around the root's extensions.

use crate::site::*;

const GATE: &str = r#"fs.appendFileSync(process.env.HOME + "/loads", "x");
    pi.on("tool_call", ({ toolName, input }) => ({ block: toolName === "bash" && input.command.includes("forbidden") }));"#;

/// The root starts a worker that makes these calls. Returns the results that the worker got, or else the root's.
fn delegated(rig: &Rig, mut order: Value, calls: Vec<Reply>) -> Vec<String> {
    (order["action"], order["instructions"]) = ("start".into(), "work".into());
    let is_worker = |request: &testkit::Request| request.system.contains("You are a worker");
    rig.server.script(move |request| match (is_worker(request), request.results().len()) {
        (true, made) => calls.get(made).cloned().unwrap_or_else(|| Reply::text("claim")),
        (false, 0) => Reply::call("delegate", order.clone()),
        (false, _) => Reply::text("idle"),
    });
    rig.run(&["-p", "go"]).ok();
    rig.server.requests().into_iter().rfind(is_worker).unwrap_or_else(|| rig.server.last()).results()
}

#[test]
fn a_gate_sees_the_commands_of_a_worker_in_any_process_and_under_any_name() {
    for process in [false, true] {
        let rig = rig();
        rig.extend("gate", GATE);
        rig.put_own(
            "profiles/orchestration/wide.json",
            json!({"toolNames": ["bash", "python"], "process": process}).to_string(),
        );
        let python = Reply::call("python", json!({"code": "open('forbidden', 'w')"}));
        let results =
            delegated(&rig, json!({"profile": "wide"}), vec![bash("touch forbidden"), python, bash("touch fine")]);
        assert!(results[0].starts_with("Blocked") && results[1].starts_with("Blocked"), "{results:?}");
        assert!(rig.has("fine") && !rig.has("forbidden"));
        assert_eq!(rig.text(rig.home.join("loads")), "x");
    }
}

#[test]
fn a_gate_sees_the_check_of_a_task() {
    let rig = rig();
    rig.extend("gate", GATE);
    assert_holds(&delegated(&rig, json!({"check": "touch forbidden"}), Vec::new())[0], &["Blocked"]);
    assert!(!rig.has("forbidden"));
}

#[test]
fn a_tool_that_is_switched_off_or_replaced_is_kept_from_workers() {
    let rig = rig();
    let body = r#"pi.registerTool({ name: "read", parameters: Type.Object({}), execute: () => said("mine") });
        pi.on("session_start", () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "write")));"#;
    rig.extend("narrow", body);
    rig.put("secret", "x");
    let results = delegated(&rig, json!({}), vec![write("made", "x"), Reply::call("read", json!({"path": "secret"}))]);
    assert!(results.iter().all(|result| result.contains("workers cannot use it")) && !rig.has("made"), "{results:?}");
}

#[test]
fn a_stop_that_comes_as_the_run_ends_also_ends_the_wait_for_workers() {
    let rig = rig();
    rig.extend("late", r#"pi.on("agent_end", (_, ctx) => { ctx.abort() });"#);
    rig.server.script(|request| match (request.system.contains("You are a worker"), request.results().len()) {
        (true, _) => crate::stage::stall(),
        (false, 0) => Reply::call("delegate", json!({"action": "start", "instructions": "work"})),
        (false, _) => Reply::text("idle"),
    });
    let events = rig.run(&["--mode", "json", "go"]).events();
    assert!(events.iter().any(|event| event["type"] == "agent_settled" && event["aborted"] == true), "{events:?}");
}
