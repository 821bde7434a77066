//! Scripts a root and its workers on one server, and reads back what became of them.

use std::process::Child;

use serde_json::{Value, json};

use crate::{Reply, Request, Rig, Run};

/// `arguments` go with the action.
pub fn act(action: &str, mut arguments: Value) -> Reply {
    arguments["action"] = action.into();
    Reply::call("delegate", arguments)
}

pub fn on(action: &str, task: &str) -> Reply {
    act(action, json!({"taskId": task}))
}

pub fn start(instructions: &str, mut overrides: Value) -> Reply {
    overrides["instructions"] = instructions.into();
    act("start", overrides)
}

pub fn start_as(instructions: &str, profile: &str) -> Reply {
    start(instructions, json!({"profile": profile}))
}

pub fn job(instructions: &str) -> Reply {
    start(instructions, json!({}))
}

pub fn says(text: &str) -> Reply {
    Reply::text(text)
}

pub fn verdict(verdict: &str, summary: &str) -> Reply {
    Reply::call("finish", json!({"summary": summary, "verdict": verdict}))
}

/// A worker that makes one call, and then claims its task.
pub fn once(call: Reply) -> impl FnMut(&Request) -> Reply {
    move |request| if request.results().is_empty() { call.clone() } else { says("claim") }
}

pub fn is_root(request: &Request) -> bool {
    !request.system.contains("You are a worker")
}

pub fn is_verifier(request: &Request) -> bool {
    heard(request).starts_with("Verify: ")
}

pub fn asks_for_summary(request: &Request) -> bool {
    heard(request).contains("Write notes from which")
}

pub fn heard(request: &Request) -> String {
    request.user_texts().join("\n")
}

pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text:?} is not JSON"))
}

pub trait Cast {
    /// The root gives these replies in order, and then only says `idle`.
    fn cast(&self, root: impl IntoIterator<Item = Reply>, worker: impl FnMut(&Request) -> Reply + Send + 'static);
    fn go(&self, flags: &[&str]) -> Run;
    fn go_on(&self) -> Run;
    fn begin(&self) -> Child;
    fn profile(&self, name: &str, profile: Value);
    fn of_root(&self) -> Vec<Request>;
    fn of_workers(&self) -> Vec<Request>;
    /// The results of the root's calls.
    fn answers(&self) -> Vec<String>;
    /// The root's prompts and notices.
    fn told(&self) -> String;
    fn board(&self) -> Value;
    /// One field of each task, joined by spaces.
    fn column(&self, field: &str) -> String;
}

impl Cast for Rig {
    fn cast(&self, root: impl IntoIterator<Item = Reply>, mut worker: impl FnMut(&Request) -> Reply + Send + 'static) {
        let mut root = Vec::from_iter(root).into_iter();
        self.server.script(move |request| match request {
            _ if asks_for_summary(request) => says("notes"),
            _ if is_root(request) => root.next().unwrap_or_else(|| says("idle")),
            _ => worker(request),
        });
    }

    fn go(&self, flags: &[&str]) -> Run {
        self.run(&[flags, &["-p", "ROOT"]].concat())
    }

    fn go_on(&self) -> Run {
        self.run(&["-c", "-p", "go on"])
    }

    fn begin(&self) -> Child {
        self.spawn(&["-p", "ROOT"])
    }

    fn profile(&self, name: &str, profile: Value) {
        self.put_own(&format!("profiles/orchestration/{name}.json"), profile.to_string());
    }

    fn of_root(&self) -> Vec<Request> {
        self.server.requests().into_iter().filter(is_root).collect()
    }

    fn of_workers(&self) -> Vec<Request> {
        self.server.requests().into_iter().filter(|request| !is_root(request)).collect()
    }

    fn answers(&self) -> Vec<String> {
        self.of_root().last().unwrap().results()
    }

    fn told(&self) -> String {
        heard(self.of_root().last().unwrap())
    }

    fn board(&self) -> Value {
        let run = self.run(&["workers", "--json"]);
        if run.err.contains("has no session") { json!({"tasks": []}) } else { parsed(&run.ok().out) }
    }

    fn column(&self, field: &str) -> String {
        let cell = |task: &Value| task[field].as_str().map_or_else(|| task[field].to_string(), String::from);
        self.board()["tasks"].as_array().unwrap().iter().map(cell).collect::<Vec<_>>().join(" ")
    }
}
