//! Keys and themes that the user has set.

use crate::*;

#[test]
fn hints_name_the_keys_as_they_are_bound() {
    let rig = rig();
    rig.put(rig.agent_dir.join("keybindings.json"), r#"{"app.tools.expand": "alt+o"}"#);
    rig.server.says([bash("seq 10"), Reply::text("counted")]);
    launch(&rig, &["count"]).shows("5 earlier lines (alt+o)");
}

#[test]
fn a_theme_that_is_missing_is_reported() {
    let rig = rig();
    let path = rig.agent_dir.join("settings.json");
    let mut settings: serde_json::Value = serde_json::from_slice(&rig.bytes(&path)).unwrap();
    settings["theme"] = "mauve".into();
    rig.put(&path, settings.to_string());
    launch(&rig, &[]).shows("mauve");
}
