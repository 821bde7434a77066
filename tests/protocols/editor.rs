//! The client's side of ACP.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Driver, Rig};

pub(crate) struct Editor(Driver);

impl Editor {
    pub(crate) fn new(rig: &Rig) -> Self {
        Self::with(rig.command(&["acp"]), json!({}))
    }

    pub(crate) fn with(command: Command, capabilities: Value) -> Self {
        let mut pi = Driver::start(command);
        let response = pi.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}));
        assert_eq!(response["result"]["protocolVersion"], 1);
        Self(pi)
    }

    #[track_caller]
    pub(crate) fn session(&mut self, cwd: &Path) -> String {
        let response = self.ask("session/new", json!({"cwd": cwd, "mcpServers": []}));
        response["result"]["sessionId"].as_str().unwrap_or_else(|| panic!("{response}")).into()
    }

    pub(crate) fn attach(&mut self, method: &str, session: &str, cwd: &Path) -> Value {
        self.ask(method, json!({"sessionId": session, "cwd": cwd, "mcpServers": []}))
    }

    pub(crate) fn prompt(&mut self, session: &str, text: &str) -> u64 {
        self.begin("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
    }

    #[track_caller]
    pub(crate) fn turn(&mut self, session: &str, text: &str) -> Value {
        let id = self.prompt(session, text);
        self.response(id)
    }

    #[track_caller]
    pub(crate) fn stop_reason(&mut self, id: u64) -> Value {
        self.response(id)["result"]["stopReason"].take()
    }

    pub(crate) fn cancel(&mut self, session: &str) {
        self.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}));
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str) -> Value {
        self.expect(|line| line["method"] == method)
    }

    pub(crate) fn reply(&mut self, request: &Value, result: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    pub(crate) fn choose(&mut self, request: &Value, kind: &str) {
        let option = request["params"]["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
        self.reply(request, json!({"outcome": {"outcome": "selected", "optionId": option.unwrap()["optionId"]}}));
    }

    pub(crate) fn updates(&self, session: &str, kind: &str) -> Vec<&Value> {
        let own = self.seen.iter().filter(|line| line["params"]["sessionId"] == session);
        own.map(|line| &line["params"]["update"]).filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub(crate) fn text(&self, session: &str, kind: &str) -> String {
        self.updates(session, kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }
}

impl Deref for Editor {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        &self.0
    }
}

impl DerefMut for Editor {
    fn deref_mut(&mut self) -> &mut Driver {
        &mut self.0
    }
}
