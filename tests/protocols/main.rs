//! RPC mode and the ACP agent, end to end.

mod acp_editor;
mod acp_sessions;
mod acp_turns;
mod editor;
mod extensions;
mod rpc_commands;
mod rpc_dialogs;
mod rpc_runs;
mod streams;

testkit::stage!();

use serde_json::{Value, json};
use testkit::{Driver, Reply, Request, Rig, until};

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn rpc(rig: &Rig) -> Driver {
    Driver::start(rig.command(&["--mode", "rpc"]))
}

trait Rpc {
    fn command(&mut self, kind: &str, fields: Value) -> Value;
    fn data(&mut self, kind: &str, fields: Value) -> Value;
    fn event(&mut self, kind: &str) -> Value;
    fn says(&mut self, message: &str);
}

impl Rpc for Driver {
    #[track_caller]
    fn command(&mut self, kind: &str, mut fields: Value) -> Value {
        fields["type"] = kind.into();
        let id = self.post(fields);
        self.response(id)
    }

    #[track_caller]
    fn data(&mut self, kind: &str, fields: Value) -> Value {
        let mut response = self.command(kind, fields);
        assert!(response["success"] == true && response["command"] == kind, "{response}");
        response["data"].take()
    }

    #[track_caller]
    fn event(&mut self, kind: &str) -> Value {
        self.expect(|event| event["type"] == kind)
    }

    #[track_caller]
    fn says(&mut self, message: &str) {
        self.data("prompt", json!({"message": message}));
        self.event("agent_settled");
    }
}

/// These replies, and from then on an answer.
fn plays(rig: &Rig, replies: impl IntoIterator<Item = Reply>) {
    rig.server.says(replies.into_iter().chain([Reply::text("done")]));
}

/// A command that marks its start with the file `name`, and ends once there is a file `name.go`.
fn held(name: &str) -> Reply {
    stage::bash(&format!("echo $$ > {name}.new; mv {name}.new {name}; until [ -e {name}.go ]; do sleep 0.02; done"))
}

fn started(rig: &Rig, name: &str) {
    until(|| rig.has(name));
}

fn write_outside(rig: &Rig) -> Reply {
    Reply::call("write", json!({"path": rig.home.join("made"), "content": "x"}))
}

/// The root starts one worker. With the profile `web` it needs the user's leave; with none it is held as `worker`.
fn delegate(rig: &Rig, profile: Option<&str>) {
    rig.put_own("profiles/orchestration/web.json", json!({"toolNames": ["fetch"]}).to_string());
    rig.settings(json!({"defaultTools": ["read", "bash", "delegate"]}));
    let mut order = json!({"action": "start", "instructions": "JOB"});
    profile.inspect(|profile| order["profile"] = json!(profile));
    rig.server.script(move |request: &Request| {
        match (request.system.contains("You are a worker"), request.results().len()) {
            (true, 0) if request.tools.contains(&"bash".into()) => held("worker"),
            (true, _) => Reply::text("claim"),
            (false, 0) => Reply::call("delegate", order.clone()),
            (false, _) if request.user_texts().len() == 1 => Reply::text("waiting"),
            (false, _) => Reply::text("all over"),
        }
    });
}
