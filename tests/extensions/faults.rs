//! Extensions that throw, crash or hang. The session goes on, and no call gets past a gate that did not answer.

use rustix::process::Signal;

use crate::site::*;
use crate::stage::stop;

fn impatient() -> Rig {
    let rig = rig();
    rig.settings(json!({"extensionTimeoutSeconds": 5}));
    rig
}

#[test]
fn one_that_cannot_load_costs_only_itself() {
    let rig = impatient();
    rig.put_own("extensions/a-syntax.ts", "export default (");
    rig.extend("b-exits", "process.exit(3);");
    rig.extend("c-waits", "return new Promise(() => {});");
    rig.extend("d-named", r#"pi.registerTool({ name: "no spaces", parameters: Type.Object({}) });"#);
    rig.put_own("extensions/e-program/extension.json", r#"{"command": ["sh", "-c", "echo no config >&2; exit 4"]}"#);
    rig.extend("f-sound", r#"pi.registerCommand("hi", { handler: (_, ctx) => ctx.ui.notify("still here") });"#);
    let told = [
        "a-syntax.ts was not",
        "a-syntax.ts:1",
        "cannot end the process",
        "did not finish loading",
        "`no spaces`",
        "no config",
        "still here",
    ];
    assert_holds(&rig.prompts(&["/hi", "go"]).err, &told);
}

#[test]
fn one_that_kills_the_host_while_loading_does_not_take_a_gate_with_it() {
    let rig = rig();
    rig.extend("fatal", "process.kill(process.pid, 'SIGKILL');");
    rig.extend("gate", r#"pi.on("tool_call", () => ({ block: "any truthy value" }));"#);
    assert_eq!(rig.results(&[], [write("made", "x")]), ["Blocked: no reason was given"]);
    assert_holds(&rig.prompts(&["go"]).err, &["fatal.ts was not loaded"]);
}

#[test]
fn a_gate_that_throws_waits_spins_or_dies_blocks_the_call() {
    for (gate, reason) in [
        ("throw new Error('oops')", "oops"),
        ("return new Promise(() => {})", "no answer within 5 s"),
        ("for (;;);", "no answer within 5 s"),
        ("process.kill(process.pid, 'SIGKILL')", "it ended"),
    ] {
        let rig = impatient();
        rig.extend("gate", &format!(r#"pi.on("tool_call", () => {{ {gate} }});"#));
        let results = rig.results(&[], [write("first", "x"), write("second", "x")]);
        assert_holds(&results[0], &["Blocked", reason]);
        assert!(results[1].starts_with("Blocked") && !rig.has("first") && !rig.has("second"), "{gate}");
    }
}

#[test]
fn other_failures_are_reported_and_passed_over() {
    let rig = rig();
    let body = r#"pi.on("agent_start", () => { setTimeout(() => { throw new Error("later") }); throw new Error("now") });
        pi.registerCommand("bad", { handler: () => { throw new Error("no good") } });
        const tool = (name, execute) => pi.registerTool({ name, parameters: Type.Object({}), execute });
        tool("long", () => said("x".repeat(1e6)));
        tool("picture", () => ({ content: [{ type: "image", data: "bm9uZQ==", mimeType: "image/png" }] }));
        tool("crash", () => process.kill(process.pid, "SIGKILL"));"#;
    rig.extend("shaky", body);
    assert_holds(&rig.prompts(&["go"]).err, &["shaky.ts failed in agent_start: now", "later"]);
    assert_fails(&rig.run(&["-p", "/bad"]), 1, &["/bad failed: no good"]);
    let calls = ["long", "picture", "crash"].map(|name| Reply::call(name, json!({})));
    let results = rig.results(&[], calls.into_iter().chain([bash("echo alive")]));
    assert!(results[0].len() < 60_000);
    assert_holds(&results[1..].join("\n"), &["cannot be read", "tool failed: it ended", "alive"]);
}

#[test]
fn a_stuck_host_goes_with_pi_however_pi_goes() {
    for signal in [Signal::INT, Signal::KILL] {
        let rig = rig();
        rig.extend("stuck", r#"pi.on("tool_call", () => { fs.writeFileSync("pid", `${process.pid}\n`); for (;;); });"#);
        rig.server.says([write("made", "x")]);
        let pi = rig.spawn(&["-p", "go"]);
        until(|| rig.text("pid").ends_with('\n'));
        stop(pi, signal);
        until(|| !is_alive(rig.text("pid").trim()));
        assert!(!rig.has("made"));
    }
}

#[test]
fn a_killed_pi_leaves_neither_a_scripts_child_nor_a_stuck_program() {
    let rig = rig();
    let body = r#"pi.on("tool_call", () => pi.exec("sh", ["-c", "echo $$ > child; exec sleep 60"]));"#;
    rig.extend("parent", body);
    let stuck = r#"read line; echo $$ > ~/stuck; echo '{"id": 1, "result": {}}'; exec sleep 60"#;
    rig.put_own("extensions/stuck/extension.json", json!({"command": ["sh", "-c", stuck]}).to_string());
    rig.server.says([write("made", "x")]);
    let pi = rig.spawn(&["-p", "go"]);
    until(|| rig.text("child").ends_with('\n'));
    let pids = [rig.text("child"), rig.text(rig.home.join("stuck"))];
    assert!(pids.iter().all(|pid| is_alive(pid.trim())));
    stop(pi, Signal::KILL);
    until(|| !pids.iter().any(|pid| is_alive(pid.trim())));
}

#[test]
fn escape_stops_a_command_that_hangs() {
    let rig = rig();
    rig.extend(
        "slow",
        r#"pi.registerCommand("slow", { handler: (_, ctx) => new Promise(() => ctx.ui.notify("begun")) });"#,
    );
    rig.server.says([Reply::text("still works")]);
    let mut screen = rig.launch();
    screen.submit("/slow");
    screen.shows("begun");
    screen.write(ESC);
    screen.hides("escape stops");
    screen.gets("go", "still works");
}
