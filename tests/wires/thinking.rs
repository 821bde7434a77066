//! What each thinking level becomes in a request, for real models of the catalog.

use serde_json::{Value, json};
use testkit::{Request, Wire};

use crate::setup::{on_every_wire, only, reroute, rig};

fn request(wire: Wire, model: &str, level: &str) -> Request {
    let rig = rig(wire);
    reroute(&rig, model, wire);
    rig.run(&["-p", "--model", model, "--thinking", level, "go"]).ok();
    rig.server.last()
}

#[test]
fn anthropic_takes_a_budget_or_an_effort_by_generation() {
    let budget = |tokens| json!({"thinking": {"type": "enabled", "budget_tokens": tokens}});
    let adaptive = |effort| json!({"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}});
    let bound = |effort| {
        let mut fields = adaptive(effort);
        fields["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        fields
    };
    let (interleaved, binding) =
        (Some("interleaved-thinking-2025-05-14"), Some("thinking-binding-controls-2026-08-01"));
    for (model, level, fields, beta) in [
        ("claude-haiku-4-5", "off", json!({"thinking": {"type": "disabled"}}), None),
        ("claude-haiku-4-5", "minimal", budget(1024), interleaved),
        ("claude-haiku-4-5", "medium", budget(8192), interleaved),
        ("claude-haiku-4-5", "max", budget(16_384), interleaved),
        ("claude-opus-4-6", "minimal", adaptive("low"), None),
        ("claude-opus-4-6", "xhigh", adaptive("max"), None),
        ("claude-haiku-5-5", "off", json!({"thinking": {"type": "disabled"}}), None),
        ("claude-opus-5-5", "off", bound("low"), binding),
        ("claude-opus-5-5", "xhigh", bound("xhigh"), binding),
    ] {
        let request = request(Wire::Anthropic, &format!("anthropic/{model}"), level);
        assert_eq!(only(&request.body, &["thinking", "output_config", "temperature"]), fields, "{model} {level}");
        assert_eq!(request.header("anthropic-beta"), beta, "{model} {level}");
    }
}

#[test]
fn a_budget_leaves_room_for_the_answer() {
    for (max_tokens, thinking) in
        [(4096, json!({"type": "enabled", "budget_tokens": 3072})), (1024, json!({"type": "disabled"}))]
    {
        let rig = rig(Wire::Anthropic);
        rig.configure(Wire::Anthropic, json!({"reasoning": true, "maxTokens": max_tokens}));
        rig.run(&["-p", "--thinking", "high", "go"]).ok();
        assert_eq!(rig.server.last().body["thinking"], thinking);
    }
}

#[test]
fn responses_takes_the_nearest_effort_that_the_model_has() {
    let effort = |effort| json!({"effort": effort, "summary": "auto"});
    for (model, level, reasoning) in [
        ("openai/gpt-5.1", "off", json!({"effort": "none"})),
        ("openai/gpt-5.1", "max", effort("high")),
        ("openai/gpt-6.2-sol", "off", effort("low")),
        ("openai/gpt-6.2-sol", "max", effort("max")),
        ("xai/grok-4.7", "max", effort("xhigh")),
    ] {
        assert_eq!(request(Wire::Responses, model, level).body["reasoning"], reasoning, "{model} {level}");
    }
}

#[test]
fn gemini_takes_a_budget_or_a_level_by_generation() {
    for (model, level, config) in [
        ("gemini-2.5-flash", "off", json!({"includeThoughts": false, "thinkingBudget": 0})),
        ("gemini-2.5-flash", "low", json!({"includeThoughts": true, "thinkingBudget": 2048})),
        ("gemini-2.5-pro", "off", json!({"includeThoughts": false, "thinkingBudget": 128})),
        ("gemini-3.5-flash", "off", json!({"includeThoughts": true, "thinkingLevel": "MINIMAL"})),
        ("gemini-4-argon", "max", json!({"includeThoughts": true, "thinkingLevel": "HIGH"})),
    ] {
        let request = request(Wire::Gemini, &format!("google/{model}"), level);
        assert_eq!(request.body["generationConfig"]["thinkingConfig"], config, "{model} {level}");
    }
}

#[test]
fn a_budget_is_raised_to_the_least_that_a_lite_gemini_takes() {
    let rig = rig(Wire::Gemini);
    rig.configure(Wire::Gemini, json!({"id": "gemini-2.5-flash-lite", "reasoning": true}));
    rig.settings(json!({"thinkingBudgets": {"minimal": 100}}));
    for (level, budget) in [("minimal", 512), ("off", 0)] {
        rig.run(&["-p", "--thinking", level, "go"]).ok();
        assert_eq!(rig.server.last().body["generationConfig"]["thinkingConfig"]["thinkingBudget"], budget);
    }
}

#[test]
fn a_model_that_does_not_reason_is_sent_no_thinking_field() {
    on_every_wire(|wire, rig| {
        rig.configure(wire, json!({}));
        rig.run(&["-p", "--thinking", "high", "go"]).ok();
        let body = rig.server.last().body;
        assert_eq!(only(&body, &["thinking", "reasoning", "reasoning_effort", "include"]), json!({}));
        assert_eq!(body["generationConfig"]["thinkingConfig"], Value::Null);
    });
}
