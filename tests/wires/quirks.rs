//! The services that speak Chat Completions, each in its own way.

use serde_json::{Value, json};
use testkit::{Reply, Request, Rig, Wire};

use crate::setup::{events, only, provide, read_call, reroute, rig};

const WIRE: Wire = Wire::Completions;

/// The request that follows `first`, in session `s1`.
fn second_request(model: &str, level: &str, first: Reply) -> Request {
    let rig = rig(WIRE);
    reroute(&rig, model, WIRE);
    rig.server.says([first, Reply::text("done")]);
    rig.run(&["-p", "--model", model, "--thinking", level, "--session-id", "s1", "go"]).ok();
    rig.server.last()
}

/// Streams these deltas, then calls `read`.
fn call_after(deltas: &[Value]) -> Reply {
    let call = json!({"tool_calls": [{"index": 0, "id": "abcdefghi", "function": {"name": "read", "arguments": r#"{"path":"a.txt"}"#}}]});
    let mut chunks: Vec<_> = deltas.iter().chain([&call]).map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"finish_reason": "tool_calls"}]}));
    events(&chunks)
}

#[test]
fn each_service_is_sent_its_own_fields_and_no_others() {
    let (on, off) = (json!({"type": "enabled"}), json!({"type": "disabled"}));
    let template = |on| json!({"enable_thinking": on, "preserve_thinking": true});
    let (old, new) = (Some("max_tokens"), Some("max_completion_tokens"));
    for (model, level, limit, fields) in [
        ("unknown/m", "low", new, json!({"reasoning_effort": "low"})),
        ("openrouter/moonshotai/kimi-k2.7-code", "high", new, json!({"reasoning": {"effort": "high"}})),
        ("openrouter/deepseek/deepseek-v4-pro", "off", new, json!({"reasoning": {"effort": "none"}})),
        ("deepseek/deepseek-v4-pro", "medium", old, json!({"thinking": on, "reasoning_effort": "high"})),
        ("deepseek/deepseek-v4-pro", "off", old, json!({"thinking": off})),
        ("groq/openai/gpt-oss-120b", "max", None, json!({"reasoning_effort": "high"})),
        ("cerebras/gpt-oss-120b", "off", None, json!({"reasoning_effort": "low"})),
        ("mistral/mistral-medium-latest", "off", old, json!({"reasoning_effort": "none", "prompt_cache_key": "s1"})),
        (
            "zai/glm-5.3",
            "off",
            old,
            json!({"thinking": {"type": "enabled", "clear_thinking": false}, "reasoning_effort": "low", "tool_stream": true}),
        ),
        ("moonshotai/kimi-k2.7-code", "high", old, json!({"thinking": on})),
        ("moonshotai/kimi-k3", "max", old, json!({"reasoning_effort": "max"})),
        ("llama.cpp/m", "low", new, json!({"chat_template_kwargs": template(true), "thinking_budget_tokens": 2048})),
        ("vllm/m", "off", new, json!({"chat_template_kwargs": template(false)})),
        ("ollama/m", "high", old, json!({"reasoning_effort": "high"})),
        ("lmstudio/m", "high", old, json!({"reasoning_effort": "high"})),
    ] {
        let mut body = second_request(model, level, read_call().thinking("hm")).body;
        let sent = body.as_object_mut().unwrap();
        assert_eq!(sent.remove("stream_options").is_some(), !model.starts_with("mistral"), "{model}");
        for name in ["model", "messages", "stream", "tools"].into_iter().chain(limit) {
            assert!(sent.remove(name).is_some(), "{model} lacks {name}");
        }
        assert_eq!(body, fields, "{model} {level}");
    }
}

#[test]
fn a_model_that_the_user_adds_gets_its_providers_quirks() {
    for (id, role, fields) in [
        ("xai", "system", json!({})),
        ("zai", "system", json!({"tool_stream": true})),
        ("openai", "developer", json!({"store": false, "reasoning_effort": "medium"})),
    ] {
        let rig = rig(WIRE);
        let models = json!([{"id": "new", "reasoning": true}]);
        provide(
            &rig,
            id,
            json!({"api": WIRE.api(), "baseUrl": rig.server.base_url(WIRE), "apiKey": "k", "models": models}),
        );
        rig.run(&["-p", "--model", &format!("{id}/new"), "go"]).ok();
        let body = rig.server.last().body;
        assert_eq!(only(&body, &["store", "reasoning_effort", "tool_stream"]), fields, "{id}");
        assert_eq!(body["messages"][0]["role"], role, "{id}");
    }
}

#[test]
fn reasoning_goes_back_in_the_form_it_came_in() {
    let part = |text| json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]});
    let detail = |text| json!({"type": "reasoning.text", "index": 0, "text": text});
    let sealed = |data| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    for (model, deltas, replayed) in [
        ("groq/openai/gpt-oss-120b", vec![json!({"reasoning": "hm"})], json!({"content": null, "reasoning": "hm"})),
        ("deepseek/deepseek-v4-pro", vec![], json!({"content": null, "reasoning_content": ""})),
        (
            "moonshotai/kimi-k3",
            vec![json!({"reasoning_content": "hm"})],
            json!({"content": null, "reasoning_content": "hm"}),
        ),
        ("mistral/mistral-medium-latest", vec![part("h"), part("m")], part("hm")),
        ("lmstudio/m", vec![json!({"content": "<think>hm</think>\nok"})], json!({"content": "ok"})),
        (
            "openrouter/moonshotai/kimi-k2.7-code",
            vec![
                json!({"reasoning": "h", "reasoning_details": [detail("h")]}),
                json!({"reasoning": "m", "reasoning_details": [detail("m"), sealed("x"), sealed("y")]}),
            ],
            json!({"content": null, "reasoning_details": [detail("hm"), sealed("x"), sealed("y")]}),
        ),
    ] {
        let message = &second_request(model, "high", call_after(&deltas)).body["messages"][2];
        assert_eq!(
            only(message, &["content", "reasoning", "reasoning_content", "reasoning_details"]),
            replayed,
            "{model}"
        );
    }
}

#[test]
fn a_session_is_routed_to_its_cache_by_the_services_header() {
    for (model, header) in
        [("openrouter/moonshotai/kimi-k2.7-code", "x-session-id"), ("mistral/mistral-medium-latest", "x-affinity")]
    {
        assert_eq!(second_request(model, "high", read_call()).header(header), Some("s1"));
    }
}

#[test]
fn claude_behind_openrouter_gets_cache_markers_on_parts() {
    let rig = rig(WIRE);
    let models = json!([{"id": "anthropic/new"}]);
    provide(&rig, "openrouter", json!({"baseUrl": rig.server.base_url(WIRE), "apiKey": Rig::KEY, "models": models}));
    rig.server.says([read_call(), Reply::text("done")]);
    rig.run(&["-p", "--model", "openrouter/anthropic/new", "go"]).ok();
    let messages = &rig.server.last().body["messages"];
    assert_eq!(
        [0, 1, 2, 3].map(|at| messages[at]["content"][0]["cache_control"].is_object()),
        [true, false, false, true]
    );
}

#[test]
fn the_strictest_services_accept_another_models_history() {
    for model in ["mistral/mistral-medium-latest", "deepseek/deepseek-v4-pro"] {
        let rig = rig(Wire::Anthropic);
        rig.server.says([read_call().thinking("hm"), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        reroute(&rig, model, WIRE);
        rig.run(&["-c", "-p", "--model", model, "again"]).ok();
        assert!(rig.server.last().results()[0].contains("alpha"));
    }
}

#[test]
fn a_bare_400_is_an_overflow_only_on_cerebras() {
    for (model, is_overflow) in [("cerebras/gpt-oss-120b", true), ("groq/openai/gpt-oss-120b", false)] {
        let rig = rig(WIRE);
        reroute(&rig, model, WIRE);
        rig.server.says([Reply::body(400, "")]);
        let run = rig.run(&["-p", "--model", model, "go"]);
        assert_eq!((run.code, run.err.contains("context window")), (1, is_overflow), "{}", run.err);
    }
}
