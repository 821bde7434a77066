//! Where keys come from, and `pi auth`.

use std::os::unix::fs::{PermissionsExt, symlink};

use coding_agent::config::jsonc;
use serde_json::{Value, json};
use testkit::{Rig, Run, Wire};

use crate::stage::*;

fn login(rig: &Rig, provider: &str, key: &str) -> Run {
    rig.run_with_stdin(&["auth", "login", provider], key.as_bytes())
}

fn key_sent(rig: &Rig, flags: &[&str]) -> String {
    rig.run(&[flags, &["-p", "go"]].concat()).ok();
    rig.server.last().header("authorization").unwrap().replace("Bearer ", "")
}

#[test]
fn the_flag_beats_auth_json_which_beats_models_json_which_beats_the_environment() {
    let mut rig = rig();
    let (url, groq) = (rig.server.base_url(Wire::Completions), ["--provider", "groq"]);
    rig.provider("groq", json!({"baseUrl": url}));
    assert_fails(&rig.run(&["--provider", "groq", "-p", "go"]), 2, &["GROQ_API_KEY", "pi auth login groq"]);
    rig.env("GROQ_API_KEY", "!from-$env");
    assert_eq!(key_sent(&rig, &groq), "!from-$env");
    rig.provider("groq", json!({"baseUrl": url, "apiKey": "from-models"}));
    assert_eq!(key_sent(&rig, &groq), "from-models");
    login(&rig, "groq", "from-auth\r\n").ok();
    assert_eq!(key_sent(&rig, &groq), "from-auth");
    assert_eq!(key_sent(&rig, &["--provider", "groq", "--api-key", "from-$flag"]), "from-$flag");
    rig.run(&["auth", "logout", "groq"]).ok();
    assert_eq!(key_sent(&rig, &groq), "from-models");
}

#[test]
fn a_key_on_the_command_line_is_not_sent_to_a_provider_that_nobody_named() {
    let rig = rig();
    assert_fails(&rig.run(&["--api-key", "for-someone", "-p", "go"]), 2, &["--model", "--provider"]);
    assert!(rig.server.requests().is_empty());
}

#[test]
fn a_stored_key_may_be_a_variable_or_a_command() {
    let mut rig = rig();
    rig.env("MY_KEY", "value");
    for (stored, sent) in [("$MY_KEY", "value"), ("a-${MY_KEY}", "a-value"), ("!echo printed", "printed")] {
        login(&rig, "test", stored).ok();
        assert_eq!(key_sent(&rig, &[]), sent);
    }
    for (stored, reason) in [("$UNSET", "UNSET is not set"), ("!exit 3", "command failed")] {
        login(&rig, "test", stored).ok();
        assert_fails(&rig.run(&["-p", "go"]), 2, &["auth.json", reason]);
    }
}

#[test]
fn check_follows_login_and_logout() {
    let rig = rig();
    let check = |provider| Some(rig.run(&["auth", "check", provider])).map(|run| (run.code, run.out)).unwrap();
    assert_eq!(check("nobody"), (2, "invalid\n".into()));
    assert_fails(&login(&rig, "nobody", "key"), 2, &["no provider named `nobody`"]);
    assert_fails(&login(&rig, "openai", "\n"), 2, &["no key"]);
    assert_eq!(check("openai"), (1, "not_ready\n".into()));
    login(&rig, "OpenAI", "key").ok();
    assert_eq!(check("openai"), (0, "ready\n".into()));
    assert_eq!(rig.agent_dir.join("auth.json").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_holds(&rig.run(&["auth", "logout", "OpenAI"]).ok().out, &["Removed"]);
    assert_holds(&rig.run(&["auth", "logout", "openai"]).ok().out, &["No key"]);
    assert_eq!(check("openai"), (1, "not_ready\n".into()));
}

#[test]
fn twenty_logins_at_once_all_land() {
    let rig = rig();
    (0..20).for_each(|number| rig.provider(&format!("p{number}"), json!({})));
    rig.sh("for n in {0..19}; do echo key | $PI auth login p$n & done; wait").ok();
    let stored: Value = rig.text(rig.agent_dir.join("auth.json")).parse().unwrap();
    assert_eq!(stored.as_object().unwrap().len(), 20);
}

#[test]
fn a_save_changes_only_its_key_and_keeps_a_link() {
    let rig = rig();
    let before = "{\n  // mine\n  \"key\": \"$TEST_KEY\",\n  \"theme\": \"dark\", /* for now */\n}\n";
    let (real, link) = (rig.put("dotfiles/settings.json", before), rig.repo.join("link.json"));
    symlink(&real, &link).unwrap();
    jsonc::save(&link, "theme", Some(&json!("light"))).unwrap();
    assert_eq!(rig.text(real), before.replace("dark", "light"));
    assert!(link.is_symlink());
}

#[test]
fn a_save_keeps_edits_made_meanwhile_and_never_overwrites_a_broken_file() {
    let rig = rig();
    let path = rig.repo.join("settings.json");
    jsonc::save(&path, "a", Some(&json!(1))).unwrap();
    rig.put(&path, rig.text(&path).replace('{', "{\"byHand\": true,"));
    jsonc::save(&path, "b", Some(&json!(2))).unwrap();
    assert_eq!(jsonc::read::<Value>(&path).unwrap(), json!({"byHand": true, "a": 1, "b": 2}));
    rig.put(&path, "{\"a\":1,");
    assert_holds(&jsonc::save(&path, "b", Some(&json!(2))).unwrap_err().message, &["settings.json", "line 1"]);
    assert_eq!(rig.text(path), "{\"a\":1,");
}

#[test]
fn login_and_logout_take_effect_on_a_repeated_key() {
    let rig = rig();
    let repeated = r#"{"test": {"key": "older"}, "test": {"key": "old"}}"#;
    rig.put_own("auth.json", repeated);
    login(&rig, "test", "new").ok();
    assert_eq!(key_sent(&rig, &[]), "new");
    rig.put_own("auth.json", repeated);
    rig.run(&["auth", "logout", "test"]).ok();
    assert_eq!(key_sent(&rig, &[]), Rig::KEY);
}
