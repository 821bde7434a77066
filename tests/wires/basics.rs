//! What every wire does on a good day.

use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire};

use crate::setup::{on_every_wire, only, read_call, rig};

#[test]
fn a_prompt_goes_out_with_the_key_and_the_answer_comes_back() {
    on_every_wire(|wire, rig| {
        rig.server.says([Reply::text("café 你好 🎉").thinking("unsaid").chunk(1)]);
        assert_eq!(rig.run(&["-p", "--system-prompt", "Be brief.", "hello"]).ok().out, "café 你好 🎉\n");
        let request = rig.server.last();
        assert!(request.system.starts_with("Be brief.") && request.tools.contains(&"read".into()));
        assert_eq!(request.user_texts(), ["hello"]);
        let (header, scheme) = match wire {
            Wire::Anthropic => ("x-api-key", ""),
            Wire::Gemini => ("x-goog-api-key", ""),
            Wire::Completions | Wire::Responses => ("authorization", "Bearer "),
        };
        assert_eq!(request.header(header), Some(&*format!("{scheme}{}", Rig::KEY)));
    });
}

#[test]
fn parallel_calls_are_answered_in_order() {
    on_every_wire(|_, rig| {
        rig.put("b.txt", "beta\n");
        let reply = read_call().and_call("read", json!({"path": "b.txt"})).and_call("read", json!({"path": "c.txt"}));
        rig.server.says([reply.chunk(3), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        let results = rig.server.last().results();
        assert!(results[0].contains("alpha") && results[1].contains("beta") && results[2].contains("c.txt"));
    });
}

#[test]
fn usage_and_cost_mean_the_same_on_every_wire() {
    on_every_wire(|wire, rig| {
        rig.configure(wire, json!({"cost": {"input": 2, "output": 10, "cacheRead": 0.5}}));
        rig.server.says([Reply::text("done").thinking("hm").usage(250_000, 500_000, 100_000)]);
        let events = rig.run(&["--mode", "json", "go"]).ok().events();
        let end = events.iter().rfind(|event| event["type"] == "message_end").unwrap();
        let cost = json!({"input": 0.5, "output": 1.0, "cacheRead": 0.25, "cacheWrite": 0.0, "total": 1.75});
        assert_eq!(
            end["message"]["usage"],
            json!({"input": 250_000, "output": 100_000, "cacheRead": 500_000, "cacheWrite": 0,
                   "totalTokens": 850_000, "cost": cost})
        );
    });
}

#[test]
fn anthropic_cache_markers_sit_on_the_last_tool_the_system_prompt_and_the_newest_block() {
    let rig = rig(Wire::Anthropic);
    rig.server.says([read_call(), read_call(), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    let last = |list: &Value| list.as_array().unwrap().last().unwrap().clone();
    for request in rig.server.requests() {
        let body = &request.body;
        for blocks in [&body["tools"], &body["system"], &last(&body["messages"])["content"]] {
            assert_eq!(last(blocks)["cache_control"], json!({"type": "ephemeral"}));
        }
        assert_eq!(body.to_string().matches("cache_control").count(), 3);
    }
}

#[test]
fn responses_stores_nothing_and_keys_its_cache_by_the_session() {
    let rig = rig(Wire::Responses);
    rig.run(&["-p", "--session-id", &"s".repeat(100), "go"]).ok();
    assert_eq!(
        only(&rig.server.last().body, &["store", "include", "prompt_cache_key"]),
        json!({"store": false, "include": ["reasoning.encrypted_content"], "prompt_cache_key": "s".repeat(64)})
    );
}

#[test]
fn a_compatible_server_gets_one_leading_system_message() {
    for wire in [Wire::Completions, Wire::Responses] {
        let rig = rig(wire);
        rig.run(&["-p", "--append-system-prompt", "More.", "one"]).ok();
        rig.run(&["-c", "-p", "--system-prompt", "Another.", "two"]).ok();
        let roles: Vec<_> = rig.server.last().history().iter().map(|item| item["role"].clone()).collect();
        assert_eq!(roles, ["system", "user", "assistant", "user"], "{wire:?}");
    }
}

#[test]
fn a_gemini_model_may_be_named_as_google_lists_it() {
    let rig = rig(Wire::Gemini);
    let model = json!({"id": "models/listed"});
    rig.provider("own", json!({"api": "google-generative-ai", "baseUrl": rig.server.base_url(Wire::Gemini), "apiKey": Rig::KEY, "models": [model]}));
    rig.server.says([Reply::text("done")]);
    rig.run(&["-p", "--provider", "own", "--model", "models/listed", "go"]).ok();
    assert!(rig.server.last().target.starts_with("/v1beta/models/listed:"));
}
