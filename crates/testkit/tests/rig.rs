//! The rig, with `sh` in the place of the binary under test.

use pirs_testkit::{Rig, Wire};
use serde_json::json;

#[test]
fn the_child_sees_only_the_rig() {
    let mut rig = Rig::new("sh", Wire::Completions);
    rig.env("EXTRA", "given");
    let run = rig.run(&["-c", r#"echo "$HOME" "$TMPDIR" "$(pwd)" "$EXTRA" "${CARGO-unset}""#]).ok();
    assert_eq!(run.out, format!("{} {} {} given unset\n", rig.home.display(), rig.tmp.display(), rig.repo.display()));
    assert_eq!(rig.git(&["branch", "--show-current"]), "main");
}

#[test]
fn the_default_model_follows_the_configured_one_and_settings_stay() {
    let rig = Rig::new("cat", Wire::Completions);
    rig.settings(json!({"theme": "dark"}));
    rig.configure(Wire::Gemini, json!({"id": "gemini-3"}));
    let read = |name| rig.run(&[rig.agent_dir.join(name).to_str().unwrap()]).ok().events().remove(0);
    assert_eq!(read("settings.json"), json!({"defaultProvider": "test", "defaultModel": "gemini-3", "theme": "dark"}));
    let provider = &read("models.json")["providers"]["test"];
    assert_eq!(provider["baseUrl"], rig.server.url() + "/v1beta");
    assert_eq!(provider["models"], json!([{"id": "gemini-3", "contextWindow": 1_000_000}]));
}

#[test]
fn input_larger_than_a_pipe_may_be_echoed_or_ignored() {
    let rig = Rig::new("sh", Wire::Completions);
    let input = vec![b'x'; 1 << 20];
    assert_eq!(rig.run_with_stdin(&["-c", "cat"], &input).ok().out.len(), input.len());
    assert_eq!(rig.run_with_stdin(&["-c", "exit 2"], &input).code, 2);
}

#[test]
fn a_signal_is_reported_as_a_shell_would() {
    assert_eq!(Rig::new("sh", Wire::Completions).run(&["-c", "kill -TERM $$"]).code, 143);
}

#[test]
fn nothing_outlives_the_rig() {
    let rig = Rig::new("sh", Wire::Completions);
    let paths = [rig.put("a/b.txt", "text"), rig.home.clone(), rig.tmp.clone()];
    assert!(rig.has("a/b.txt") && rig.bytes("a/b.txt") == b"text");
    drop(rig);
    assert!(paths.iter().all(|path| !path.exists()));
}
