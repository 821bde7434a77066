//! What the protocols cost: one prompt through each, and many idle sessions.

use pirs_testkit::{Driver, Reply, Rig};
use serde_json::{Value, json};

use crate::timing::{descriptors, megabytes, report, typical};
use crate::workers::with_usual_limit;

/// From starting the process to its end.
pub(crate) fn one_prompt(rig: &Rig) {
    rig.server.script(|_| Reply::text("done"));
    report("One prompt with `-p`, for comparison", typical(|| _ = rig.run(&["-p", "go"]).ok()));
    let rpc = || {
        let mut pi = Driver::start(rig.command(&["--mode", "rpc"]));
        pi.send(json!({"type": "prompt", "message": "go"}));
        pi.expect(|event| event["type"] == "message_end" && event["message"]["stopReason"] == "stop");
        pi.expect(|event| event["type"] == "agent_settled");
    };
    report("One prompt through RPC", typical(rpc));
    let acp = || {
        let mut pi = agent(rig);
        let session = session(&mut pi, rig);
        prompt(&mut pi, &session);
    };
    report("One prompt through ACP", typical(acp));
}

pub(crate) fn idle_sessions(rig: &Rig, count: usize) {
    rig.server.script(|_| Reply::text("done"));
    let mut pi = agent(rig);
    let measure = |pid: u32, state: &str| {
        let peak = megabytes(pid, "VmHWM").map_or("unknown".into(), |peak| format!("{peak:.1} MB"));
        let open = descriptors(pid).map_or("unknown".into(), |count| count.to_string());
        println!("| Peak memory and descriptors with {count} idle ACP sessions, {state} | {peak}, {open} |");
    };
    let sessions: Vec<_> = (0..count).map(|_| session(&mut pi, rig)).collect();
    measure(pi.pid(), "all new");
    sessions.iter().for_each(|session| prompt(&mut pi, session));
    measure(pi.pid(), "each after a prompt");
}

fn agent(rig: &Rig) -> Driver {
    let mut pi = with_usual_limit(|| Driver::start(rig.command(&["acp"])));
    pi.ask("initialize", json!({"protocolVersion": 1}));
    pi
}

pub(crate) fn session(pi: &mut Driver, rig: &Rig) -> Value {
    pi.ask("session/new", json!({"cwd": rig.repo, "mcpServers": []}))["result"]["sessionId"].take()
}

pub(crate) fn prompt(pi: &mut Driver, session: &Value) {
    let response = pi.ask("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]}));
    assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
}
