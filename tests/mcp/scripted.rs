//! Puts the scripted MCP server into a rig.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use testkit::{Reply, Rig, Run};

pub(crate) const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/mcp/server.py");

/// It ends when it is dropped.
pub(crate) struct Web {
    pub origin: String,
    child: Child,
}

impl Web {
    pub(crate) fn start(rig: &Rig, quirks: &[&str]) -> Self {
        let mut command = rig.program("python3", &[&[SERVER, "http"], quirks].concat());
        command.env("NOTES", rig.home.join("notes")).stdin(Stdio::piped()).stderr(Stdio::inherit());
        let mut child = command.spawn().unwrap();
        Self { origin: BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), child }
    }

    pub(crate) fn entry(&self, more: Value) -> Value {
        merged(json!({"url": format!("{}/mcp", self.origin)}), more)
    }
}

impl Drop for Web {
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

pub(crate) fn stdio(rig: &Rig, quirks: &[&str], more: Value) -> Value {
    let args = [&[SERVER], quirks].concat();
    merged(json!({"command": "python3", "args": args, "env": {"NOTES": rig.home.join("notes")}}), more)
}

pub(crate) fn direct() -> Value {
    json!({"exposure": "direct"})
}

pub(crate) fn configure(rig: &Rig, servers: Value) {
    rig.put_own("mcp.json", json!({"mcpServers": servers}).to_string());
}

/// A rig with one server, named `s`.
pub(crate) fn rig_with(quirks: &[&str], more: Value) -> Rig {
    let rig = crate::stage::rig();
    configure(&rig, json!({"s": stdio(&rig, quirks, more)}));
    rig
}

/// What servers have heard or done under this name.
pub(crate) fn heard(rig: &Rig, method: &str) -> Vec<Value> {
    let notes = rig.text(rig.home.join("notes"));
    notes.lines().flat_map(serde_json::from_str::<Value>).filter(|note| note["method"] == method).collect()
}

pub(crate) fn use_tool(name: &str) -> Reply {
    Reply::call(&format!("mcp__s__{name}"), json!({"text": "hi"}))
}

/// Plays each reply in a turn of its own, and returns the results.
#[track_caller]
pub(crate) fn play<const N: usize>(rig: &Rig, flags: &[&str], replies: [Reply; N]) -> ([String; N], Run) {
    rig.server.says(replies.into_iter().chain([Reply::text("done")]));
    let run = rig.run(&[flags, &["-p", "go"]].concat()).ok();
    (rig.server.last().results().try_into().unwrap(), run)
}

fn merged(mut base: Value, more: Value) -> Value {
    ai::json::merge(&mut base, more);
    base
}
