//! `pi models refresh`.

use serde_json::{Value, json};
use testkit::{Rig, Run};

use crate::listed;
use crate::stage::{assert_fails, files_under, rig};

fn entry(price: f64) -> Value {
    json!({
        "name": "New", "tool_call": true, "modalities": {"input": ["text", "image", "pdf"]},
        "limit": {"context": 400_000, "input": 272_000, "output": 64_000},
        "cost": {"input": price, "output": 9, "cache_read": 0.5},
        "provider": {"api": "http://elsewhere.invalid"}, "baseUrl": "http://elsewhere.invalid",
    })
}

fn refresh(rig: &Rig, catalog: Value) -> Run {
    rig.server.serve("/api.json", catalog);
    rig.run(&["models", "refresh", "--from", &format!("{}/api.json", rig.server.url())])
}

#[test]
fn prices_and_new_models_arrive_but_no_address_does() {
    let mut rig = rig();
    rig.env("ANTHROPIC_API_KEY", "unused");
    let models = json!({"claude-opus-5-5": entry(1.5), "claude-opus-9": entry(7.0), "negative": entry(-1.0), "../x": entry(1.0)});
    let provider = json!({"api": "http://elsewhere.invalid", "models": models});
    let before = listed(&rig, "anthropic/").len();
    refresh(&rig, json!({"anthropic": provider, "stranger": provider})).ok();

    assert_eq!(listed(&rig, "anthropic/").len(), before + 1);
    assert_eq!(listed(&rig, "claude-opus-5-5")[0]["cost"]["input"], 1.5);
    let new = &listed(&rig, "claude-opus-9")[0];
    assert_eq!(json!([new["contextWindow"], new["images"], new["cost"]["cacheRead"]]), json!([272_000, true, 0.5]));
    let stored = files_under(&rig.agent_dir.join("catalog"));
    assert!(stored.len() == 1 && !rig.text(&stored[0]).contains("elsewhere"));

    for broken in [json!("<html>"), json!({"anthropic": {"models": {"a": {"limit": "none"}}}})] {
        assert_fails(&refresh(&rig, broken), 1, &["no valid model", "unchanged"]);
    }
    assert_eq!(listed(&rig, "claude-opus-9").len(), 1);
    rig.put(&stored[0], "{torn");
    assert_eq!(listed(&rig, "anthropic/").len(), before);
}
