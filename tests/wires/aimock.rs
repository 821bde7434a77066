//! The decoders against `@copilotkit/aimock`, a mock provider that others wrote.

use std::path::Path;
use std::process::{Child, Command};
use std::{env, fs};

use serde_json::json;
use testkit::{Rig, Wire, until};

use crate::setup::{on_every_wire, provide, rig};

struct Mock(Child);

impl Mock {
    /// Also returns its origin.
    fn start(rig: &Rig) -> (Self, String) {
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/aimock/node_modules/.bin/llmock");
        assert!(program.exists(), "{} is missing: run scripts/test, which installs it", program.display());
        let call = json!({"name": "read", "arguments": {"path": "a.txt"}});
        let fixtures = json!({"fixtures": [
            {"match": {"hasToolResult": true}, "response": {"content": "It says alpha 你好."}},
            {"match": {"userMessage": "go"}, "response": {"reasoning": "I should read it.", "toolCalls": [call]}},
        ]});
        let (fixtures, log) = (rig.put("fixtures.json", fixtures.to_string()), rig.put("mock.log", ""));
        let mut command = Command::new(program);
        command.args(["--host", "127.0.0.1", "--port", "0", "--strict", "--fixtures"]).arg(fixtures);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap()).stdout(fs::File::create(&log).unwrap());
        let mock = Self(command.spawn().expect("start llmock"));
        let origin =
            || Some(fs::read_to_string(&log).ok()?.split_once("listening on ")?.1.split_once('\n')?.0.to_owned());
        until(|| origin().is_some());
        (mock, origin().unwrap())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn reasoning_a_call_and_an_answer_come_through_on_every_wire() {
    let home = rig(Wire::Completions);
    let (_mock, origin) = Mock::start(&home);
    on_every_wire(|wire, rig| {
        let base_url = rig.server.base_url(wire).replace(&rig.server.url(), &origin);
        let models = json!([{"id": "mock", "reasoning": true}]);
        provide(&rig, "test", json!({"api": wire.api(), "baseUrl": base_url, "apiKey": Rig::KEY, "models": models}));
        let events = rig.run(&["--mode", "json", "--model", "test/mock", "go"]).ok().events();
        let ends: Vec<_> = events.iter().filter(|event| event["type"] == "message_end").collect();
        let [_, asked, result, answer] = ends[..] else { panic!("{ends:#?}") };
        assert_eq!(asked["message"]["content"][0]["thinking"], "I should read it.");
        assert!(result["message"]["content"][0]["text"].as_str().unwrap().contains("alpha"));
        // On Responses an empty reasoning item comes first.
        assert_eq!(answer["message"]["content"].as_array().unwrap().last().unwrap()["text"], "It says alpha 你好.");
    });
}

#[test]
fn a_call_and_an_answer_come_through_on_bedrock() {
    let rig = rig(Wire::Completions);
    let (_mock, origin) = Mock::start(&rig);
    provide(&rig, "amazon-bedrock", json!({"baseUrl": origin, "apiKey": Rig::KEY}));
    let events = rig.run(&["--mode", "json", "--provider", "amazon-bedrock", "go"]).ok().events();
    let ends: Vec<_> = events.iter().filter(|event| event["type"] == "message_end").collect();
    let [_, asked, result, answer] = ends[..] else { panic!("{ends:#?}") };
    assert_eq!(asked["message"]["content"][0]["thinking"], "I should read it.");
    assert!(result["message"]["content"][0]["text"].as_str().unwrap().contains("alpha"));
    assert_eq!(answer["message"]["content"][0]["text"], "It says alpha 你好.");
}
