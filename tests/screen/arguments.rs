//! The arguments of slash commands are completed.

use testkit::Wire;

use crate::*;

#[test]
fn a_completed_model_answers_the_next_prompt() {
    let rig = rig();
    let (wire, models) = (Wire::Completions, json!([{"id": "m"}, {"id": "walrus-large"}]));
    let provider =
        json!({"api": wire.api(), "baseUrl": rig.server.base_url(wire), "apiKey": Rig::KEY, "models": models});
    rig.put_own("models.json", json!({"providers": {"test": provider}}).to_string());
    rig.server.says([Reply::text("the answer")]);
    let mut screen = launch(&rig, &[]);
    screen.write("/model wlr");
    screen.shows("→ test/walrus-large");
    screen.submit("");
    screen.shows("> /model test/walrus-large");
    screen.submit("");
    screen.shows("Model: test/walrus-large");
    screen.submit("ask");
    screen.shows("the answer");
    assert_eq!(rig.server.last().body["model"], "walrus-large");
}

#[test]
fn each_command_lists_its_own_values() {
    let rig = rig();
    rig.put_own("auth.json", json!({"groq": {"type": "api_key", "key": "unused"}}).to_string());
    rig.put_own("mcp.json", json!({"mcpServers": {"notes": {"command": "false"}}}).to_string());
    rig.settings(json!({"modelRouter": {"cheapModel": "test/m"}}));
    let mut screen = launch(&rig, &[]);
    for (typed, value) in [
        ("/model au", "auto"),
        ("/thinking ", "off"),
        ("/login anth", "anthropic"),
        ("/logout ", "groq"),
        ("/mcp rec", "reconnect"),
        ("/mcp reconnect ", "notes"),
        ("/settings tui", "tuiMode"),
        ("/settings tuiMode r", "regular"),
        ("/settings theme li", "light"),
        ("/sandbox w", "workspace"),
        ("/profile ", "default"),
        ("/undo c", "conversation"),
        ("/diff ", "all"),
        ("/trust y", "yes"),
        ("/memory ro", "rollback"),
    ] {
        screen.write(&format!("\x15{typed}"));
        screen.shows(&format!("→ {value}"));
    }
    assert!(rig.server.requests().is_empty());
}
