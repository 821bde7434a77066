//! OpenRouter's own errors, reasoning and costs, on the wires that it serves.

use serde_json::{Value, json};
use testkit::{Driver, Reply, Rig, Wire};

use crate::setup::{assert_stops, events, provide, rig};

fn refusal(status: u16, message: &str, metadata: Value) -> Reply {
    Reply::body(status, &json!({"error": {"code": status, "message": message, "metadata": metadata}}).to_string())
}

fn chunk(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"finish_reason": reason}]})
}

/// The model's message, as a run of one reply ends with it.
fn answer(rig: &Rig, stream: &[Value]) -> Value {
    rig.server.says([events(stream)]);
    let events = rig.run(&["--mode", "json", "go"]).events();
    let is_answer = |event: &&Value| event["type"] == "message_end" && event["message"]["role"] == "assistant";
    events.iter().find(is_answer).unwrap()["message"].clone()
}

#[test]
fn credit_that_other_requests_hold_is_waited_for() {
    let rig = rig(Wire::Completions);
    let held = json!({"reason": "in_flight_budget_exhausted", "limit_source": "openrouter_in_flight_budget"});
    rig.server.says([refusal(402, "Later", held).header("retry-after", "0.05"), Reply::text("done")]);
    assert_eq!(rig.run(&["-p", "go"]).ok().out, "done\n");
    let spent = json!({"reason": "weight_exceeds_budget", "limit_source": "openrouter_credits"});
    rig.server.says([refusal(402, "Too dear", spent)]);
    assert_stops(&rig.run(&["-p", "go"]), &["quota is used up"]);
    assert_eq!(rig.server.requests().len(), 3);
}

#[test]
fn a_spending_limit_or_a_guardrail_is_not_blamed_on_the_key() {
    let rig = rig(Wire::Completions);
    for (message, words) in [
        ("Key limit exceeded (monthly limit)", "quota is used up"),
        ("Workspace monthly budget of $5.00 exceeded. Contact your org admin.", "quota is used up"),
        ("Budget limit exceeded (weekly limit). Contact your org admin.", "quota is used up"),
        ("Request blocked: prompt injection patterns detected", "declined to answer"),
    ] {
        rig.server.says([refusal(403, message, Value::Null)]);
        assert_stops(&rig.run(&["-p", "go"]), &[words, message]);
    }
}

#[test]
fn an_error_that_its_wire_has_no_name_for_is_classed_by_its_type() {
    for (kind, words) in [("payment_required", "quota is used up"), ("refusal", "declined to answer")] {
        let rig = rig(Wire::Anthropic);
        let error = json!({"type": "api_error", "message": "No", "error_type": kind});
        rig.server.says([events(&[json!({"type": "error", "error": error})])]);
        assert_stops(&rig.run(&["-p", "go"]), &[words]);
        assert_eq!(rig.server.requests().len(), 1);
    }
}

#[test]
fn reasoning_that_comes_only_as_details_is_shown_and_never_twice() {
    let text = |text| json!({"reasoning_details": [{"type": "reasoning.text", "text": text}]});
    let summary = json!({"reasoning_details": [{"type": "reasoning.summary", "summary": "m"}]});
    for deltas in [[text("h"), summary], [json!({"reasoning": "hm"}), text("hm")]] {
        let [first, second] = deltas.map(chunk);
        let stream = [first, second, chunk(json!({"content": "ok"})), finish("stop")];
        assert_eq!(answer(&rig(Wire::Completions), &stream)["content"][0]["thinking"], "hm");
    }
}

#[test]
fn claude_and_gemini_get_back_only_the_reasoning_that_is_signed() {
    let thought = |format, signature: Option<&str>| json!({"type": "reasoning.text", "format": format, "text": "hm", "signature": signature});
    let (signed, open) = (thought("anthropic-claude-v1", Some("sig")), thought("unknown", None));
    let sealed = json!({"type": "reasoning.encrypted", "format": "google-gemini-v1", "data": "x"});
    for (details, replayed) in [
        (json!([thought("anthropic-claude-v1", None)]), Value::Null),
        (json!([thought("google-gemini-v1", None), sealed]), json!([sealed])),
        (json!([signed]), json!([signed])),
        (json!([open]), json!([open])),
    ] {
        let rig = rig(Wire::Completions);
        let reasoning = chunk(json!({"reasoning": "hm", "reasoning_details": details}));
        rig.server.says([events(&[reasoning, chunk(json!({"content": "ok"})), finish("stop")]), Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        rig.run(&["-c", "-p", "again"]).ok();
        let message = &rig.server.last().body["messages"][2];
        assert_eq!((&message["reasoning_details"], &message["reasoning"]), (&replayed, &Value::Null));
        assert_eq!(message["content"], "ok");
    }
}

#[test]
fn the_cost_of_a_response_is_the_one_that_was_billed() {
    let item = json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "ok"}]});
    let response = json!({"output": [item], "usage": {"input_tokens": 9, "output_tokens": 1, "cost": 0.25}});
    let message = answer(&rig(Wire::Responses), &[json!({"type": "response.completed", "response": response})]);
    assert_eq!(message["usage"]["cost"]["total"], 0.25);
}

const OPUS: &str = "anthropic/claude-opus-5.5";

fn with_opus() -> Rig {
    let rig = rig(Wire::Anthropic);
    let overrides = json!({OPUS: {"maxTokens": 4321, "headers": {"x-entry": "base"}}});
    let url = rig.server.base_url(Wire::Anthropic);
    provide(&rig, "openrouter", json!({"baseUrl": url, "apiKey": Rig::KEY, "modelOverrides": overrides}));
    rig
}

#[test]
fn a_routing_suffix_is_sent_with_the_entry_of_the_base_model() {
    let rig = with_opus();
    for (pattern, suffix, effort) in [
        ("openrouter/anthropic/claude-opus-5.5:nitro", ":nitro", "medium"),
        ("openrouter/anthropic/claude-opus-5.5:floor:low", ":floor", "low"),
        ("claude-opus-5.5:exacto:high", ":exacto", "high"),
    ] {
        rig.run(&["-p", "--model", pattern, "go"]).ok();
        let request = rig.server.last();
        assert_eq!(request.model, format!("{OPUS}{suffix}"));
        assert_eq!(request.body["output_config"]["effort"], effort);
        assert_eq!((&request.body["max_tokens"], request.header("x-entry")), (&json!(4321), Some("base")));
    }
    assert_eq!(rig.run(&["-p", "--models", &format!("openrouter/{OPUS}:nitro"), "go"]).ok().err, "");
    assert_eq!(rig.server.last().model, format!("{OPUS}:nitro"));
    for pattern in ["openrouter/anthropic/claude-opus-5.5:turbo", "openrouter/dodo:nitro", "test/m:nitro"] {
        let run = rig.run(&["-p", "--model", pattern, "go"]);
        assert!(run.code == 2 && run.err.contains("no model matches"), "{run:?}");
    }
}

#[test]
fn a_model_with_a_routing_suffix_is_offered_when_it_is_in_scope_or_in_use() {
    let (rig, routed) = (with_opus(), format!("openrouter/{OPUS}:nitro"));
    let mut screen = rig.screen(&["--model", OPUS, "--models", &routed], 120, 24);
    screen.shows("claude-opus");
    screen.write("/model ");
    screen.shows(&format!("→ {routed}"));
    let mut screen = rig.screen(&["--model", &routed], 120, 24);
    screen.shows(":nitro");
    screen.submit("/model");
    screen.shows("also the default");
    screen.submit("");
    screen.shows(&format!("Model: {routed}"));
}

#[test]
fn an_rpc_client_can_leave_a_model_with_a_routing_suffix_and_return_to_it() {
    let (rig, routed) = (with_opus(), format!("{OPUS}:nitro"));
    let mut pi = Driver::start(rig.command(&["--mode", "rpc", "--provider", "openrouter", "--model", &routed]));
    let mut ask = |command: Value| {
        pi.write(format!("{command}\n").as_bytes());
        pi.expect(|line| line["type"] == "response")["data"].clone()
    };
    let listed = ask(json!({"type": "get_available_models"}));
    assert!(listed["models"].as_array().unwrap().iter().any(|model| model["id"] == *routed));
    for id in [OPUS, &routed] {
        assert_eq!(ask(json!({"type": "set_model", "provider": "openrouter", "modelId": id}))["id"], id);
    }
}

#[test]
fn a_routing_suffix_holds_in_the_settings_and_after_a_resume() {
    let (rig, id) = (with_opus(), format!("{OPUS}:nitro"));
    let levels = json!({format!("openrouter/{id}"): "low"});
    rig.settings(json!({"defaultProvider": "openrouter", "defaultModel": id, "modelThinkingLevels": levels}));
    for flags in [&["-p", "go"][..], &["-c", "-p", "again"]] {
        assert_eq!(rig.run(flags).ok().err, "");
        let request = rig.server.last();
        assert_eq!((&request.model, &request.body["output_config"]["effort"]), (&id, &json!("low")));
        rig.settings(json!({"defaultProvider": "test", "defaultModel": "m", "modelThinkingLevels": levels}));
    }
}
