//! Real counterparts against the scripted model. `scripts/peers` installs them, and runs this with only loopback.

mod acp;
mod harnesses;
mod mcp;
mod rpc;
mod shells;
mod unattended;

testkit::stage!();

use std::process::Command;

use serde_json::json;
use testkit::{Reply, Rig, Wire};

/// Where the peers and a copy of the scripts beside this file are.
fn installed(path: &str) -> String {
    format!("{}/{path}", std::env::var("PI_PEERS").expect("run this through scripts/peers"))
}

fn node(rig: &Rig, script: &str, args: &[&str]) -> Command {
    let mut command = rig.program("node", &[&installed(script)]);
    command.args(args);
    command
}

/// A model that acts on the last prompt: `edit` changes `notes`, `outside` writes where it needs leave, `wait` runs
/// until it is stopped, and `fail` is refused. Its answer repeats every prompt so far.
fn rig() -> Rig {
    let rig = stage::rig();
    rig.configure(Wire::Completions, json!({"reasoning": true, "input": ["text", "image"]}));
    rig.settings(json!({"quietStartup": true, "compaction": {"keepRecentTokens": 1}}));
    rig.put("notes", "one\n");
    rig.put_own("prompts/tidy.md", "Tidy up");
    let outside = rig.home.join("made");
    rig.server.script(move |request| {
        let prompts = request.user_texts();
        let is_fresh = request.history().last().is_some_and(|message| message["role"] == "user");
        match prompts.last().and_then(|prompt| prompt.lines().last()).filter(|_| is_fresh) {
            Some("edit") => {
                Reply::call("edit", json!({"path": "notes", "edits": [{"oldText": "one", "newText": "1"}]}))
                    .and_call("steps", json!({"steps": [{"text": "Edit", "status": "completed"}]}))
                    .thinking("hmm")
            }
            Some("outside") => Reply::call("write", json!({"path": outside, "content": "x"})),
            Some("wait") => stage::bash("echo waiting; sleep 600"),
            Some("fail") => Reply::error(401, "bad key"),
            _ => Reply::text(&format!("heard: {}", prompts.join(", "))),
        }
    });
    rig
}
