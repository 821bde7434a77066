//! `pi doctor` names each fault with its fix, and has no other effect. Its check of the sandbox is tested with the sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use testkit::{Endpoint, Reply, Rig};

use crate::stage::*;

const SECRET: &str = "sk-doctor-0123456789";

#[track_caller]
fn report(rig: &Rig, code: i32) -> String {
    let run = rig.run(&["doctor", "--approve"]);
    assert!(run.code == code && !run.out.contains(SECRET) && !run.out.contains(Rig::KEY), "{run:?}");
    assert_eq!(run.err, "");
    let entries: Vec<_> = run.out.replace("\n    ", " ").lines().map(String::from).collect();
    for entry in entries.iter().filter(|entry| entry.starts_with("error") || entry.starts_with("warning")) {
        assert_holds(entry, &["fix: "]);
    }
    run.out
}

fn provider_at(url: &str, key: &str) -> Value {
    json!({"api": "openai-completions", "baseUrl": format!("{url}/v1"), "apiKey": key, "models": [{"id": "m"}]})
}

/// In a folder where a model cannot write, which is then all of PATH.
fn with_program(rig: &mut Rig, name: &str, version: &str) {
    let program = rig.put(rig.home.join("bin").join(name), format!("#!/bin/sh\necho '{version}'\n"));
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    rig.env("PATH", rig.home.join("bin"));
}

#[test]
fn a_sound_setup_passes_and_no_model_is_asked() {
    let mut rig = rig();
    rig.env("GROQ_API_KEY", SECRET);
    let before = files_under(&rig.agent_dir);
    let keys = ["ok       key: test, from models.json", "ok       key: groq, from GROQ_API_KEY"];
    let server = format!("ok       server: test at {} answers", rig.server.url());
    let printed = report(&rig, 0);
    assert_holds(&printed, &keys);
    assert_holds(&printed, &[&server, "model: test/m", "mcp: no server", "git: ", "node: ", "store: none yet"]);
    assert!(!printed.contains("groq at") && rig.server.requests().is_empty(), "{printed}");
    assert_eq!(files_under(&rig.agent_dir), before);
}

#[test]
fn each_key_that_cannot_be_used_is_named() {
    let rig = rig();
    let file = rig.put_own("auth.json", json!({"groq": {"key": "$UNSET"}, "xai": {"key": "!exit 3"}}).to_string());
    fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    rig.settings(json!({"defaultProvider": "anthropic", "defaultModel": null}));
    let faults = ["UNSET is not set", "`pi auth login groq`", "its command failed", "chmod 600"];
    let printed = report(&rig, 1);
    assert_holds(&printed, &faults);
    assert_holds(&printed, &["error    model: there is no key for Anthropic", "fix: set ANTHROPIC_API_KEY"]);
}

#[test]
fn what_a_run_would_stumble_over_is_named() {
    let mut rig = rig();
    rig.env("ANTHROPIC_API_KEY", SECRET);
    rig.env("HTTPS_PROXY", "socks://127.0.0.1:1");
    rig.settings(json!({
        "defaultProvider": "anthropic", "defaultModel": null, "shellPath": "/nope", "packages": ["npm:absent", "./gone"],
        "fallbackModels": ["test/m", "dodo", "openai/gpt"], "modelRouter": {"cheapModel": "moa"},
    }));
    let printed = report(&rig, 1);
    assert_holds(&printed, &["HTTPS_PROXY is not an http", "error    shell: there is no program /nope"]);
    assert_holds(&printed, &["fallbackModels: no model matches `dodo`", "modelRouter: no model matches `moa`"]);
    assert_holds(&printed, &["fallbackModels: there is no key for OpenAI"]);
    assert_holds(&printed, &["npm:absent is not installed", "gone does not exist"]);
    rig.env("NO_PROXY", "anthropic.com");
    rig.settings(json!({"shellPath": "sh"}));
    assert_holds(&report(&rig, 0), &["ok       shell: /"]);
}

#[test]
fn a_key_that_only_upstream_uses_is_named_until_a_provider_takes_it() {
    let mut rig = rig();
    rig.env("NVIDIA_API_KEY", SECRET);
    rig.env("ANTHROPIC_OAUTH_TOKEN", SECRET);
    assert_holds(&report(&rig, 0), &["does not use NVIDIA_API_KEY", "\"$NVIDIA_API_KEY\"", "a Claude plan's login"]);
    rig.provider("nvidia", provider_at(&rig.server.url(), "$NVIDIA_API_KEY"));
    assert!(!rig.run(&["doctor"]).out.contains("does not use NVIDIA_API_KEY"));
}

#[test]
fn servers_that_refuse_fail_or_are_ill_defined_are_told_apart() {
    let rig = rig();
    let refusing = Endpoint::start(|_| (401, format!("{SECRET} is wrong").into()));
    let failing = Endpoint::start(|_| (503, Vec::new()));
    rig.provider("strict", provider_at(&refusing.url(), SECRET));
    rig.provider("loading", provider_at(&format!("{}/{SECRET}", failing.url()), "none"));
    rig.provider("plain", provider_at(&failing.url().replace("http:", "nonsense:"), "none"));
    rig.provider("ollama", json!({"baseUrl": failing.url().replace("//", "//me:hunter2@")}));
    let printed = report(&rig, 1);
    assert_holds(&printed, &["wants another key", "`pi auth login strict`", "answers 503", "needs a `baseUrl`"]);
    assert_holds(&printed, &["ollama has no models", &format!("start its server at {}", failing.url())]);
    assert!(!printed.contains("hunter2"), "{printed}");
    let [asked] = &refusing.received()[..] else { panic!("it was not asked once") };
    assert_eq!((asked.method(), asked.target()), ("GET", "/v1/models"));
    assert_eq!(asked.header("authorization"), Some(&*format!("Bearer {SECRET}")));
}

#[test]
fn a_server_is_asked_with_its_key_in_the_header_that_it_wants() {
    let rig = rig();
    let gateway =
        Endpoint::start(|request| (if request.header("api-key") == Some(SECRET) { 200 } else { 401 }, vec![]));
    let mut provider = provider_at(&gateway.url(), SECRET);
    provider["compat"] = json!({"keyHeader": "api-key"});
    rig.provider("gateway", provider);
    assert_holds(&rig.run(&["doctor"]).out, &[&format!("gateway at {} answers", gateway.url())]);
}

/// The network is the test's own, with nothing in it but loopback and a listener at each local server's usual port.
#[test]
fn only_a_local_server_that_is_named_is_contacted() {
    const LISTEN: &str = "
import select, socket, subprocess, os
subprocess.run(['ip', 'link', 'set', 'lo', 'up'], check=True)
listeners = [socket.create_server(('127.0.0.1', port)) for port in (11434, 8080, 1234, 8000)]
subprocess.run([os.environ['PI'], 'doctor', '--sandbox', 'off'])
print('contacted:', [each.getsockname()[1] for each in select.select(listeners, [], [], 0)[0]])
";
    let rig = rig();
    let examine = || testkit::Run::of(rig.program("unshare", &["-rn", "python3", "-c", LISTEN])).ok().out;
    rig.put_own("models.json", "{}");
    rig.put_own("settings.json", "{}");
    assert_holds(&examine(), &["warning  model: no provider has a key", "fix: set ANTHROPIC_API_KEY", "contacted: []"]);
    rig.put_own("settings.json", r#"{"defaultModel": "no-such-model"}"#);
    rig.provider("down", provider_at("http://127.0.0.1:9000", "none"));
    assert_holds(&examine(), &["no model matches", "down at http://127.0.0.1:9000 cannot be reached", "contacted: []"]);
    rig.put_own("settings.json", r#"{"defaultProvider": "vllm"}"#);
    assert_holds(&examine(), &["vllm has no models", "contacted: [8000]"]);
}

#[test]
fn mcp_entries_are_checked_without_being_started() {
    let rig = rig();
    let servers = json!({
        "good": {"command": "touch", "args": ["started"]},
        "absent": {"command": "no-such-program"},
        "joined": {"command": format!("server --token {SECRET}")},
        "keyless": {"url": rig.server.url(), "headers": {"Authorization": "Bearer ${UNSET}"}},
        "old": {"type": "sse", "url": rig.server.url()},
        "off": {"command": "switched-off", "enabled": false},
    });
    rig.put_own("mcp.json", json!({"mcpServers": servers}).to_string());
    let printed = report(&rig, 1);
    assert_holds(&printed, &["ok       mcp: good", "`no-such-program`", "as `args`", "UNSET is not set", "SSE"]);
    assert!(!rig.has("started") && !printed.contains("switched-off"), "{printed}");
}

#[test]
fn broken_files_do_not_stop_the_other_checks() {
    let rig = rig();
    rig.put(".pi/settings.json", r#"{"sandbox": {"mode": 3}}"#);
    assert_holds(&report(&rig, 1), &["sandbox.mode", "without this project's settings", "model: test/m", "store: "]);

    for name in ["settings.json", "mcp.json", "keybindings.json"] {
        rig.put_own(name, "{\n  oops");
    }
    let printed = report(&rig, 1);
    assert_eq!(printed.matches("is not valid JSON at line 2").count(), 3, "{printed}");
    assert_holds(&printed, &["without any settings", "ok       key: test", "ok       sandbox: workspace"]);

    rig.put_own("auth.json", json!({"groq": SECRET}).to_string());
    assert_holds(&report(&rig, 1), &["error    models: ", "auth.json", "ok       store: "]);
}

#[test]
fn old_programs_are_errors_only_when_something_needs_them() {
    let mut rig = rig();
    with_program(&mut rig, "node", "v20.11.1");
    assert_holds(&report(&rig, 0), &["warning  git: there is no `git`", "warning  node: ", "20.11, which is too old"]);
    with_program(&mut rig, "git", "git version 2.30.2");
    rig.put_own("extensions/mine.ts", "export default () => {};");
    assert_holds(&report(&rig, 1), &["install git 2.38", "error    node: ", "mine.ts cannot load", "PI_NODE"]);
    with_program(&mut rig, "git", "git version 2.39.5 (Apple Git-154)");
    with_program(&mut rig, "node", "v22.15.0");
    assert_holds(&report(&rig, 0), &["ok       git: 2.39", "ok       node: 22.15"]);
}

#[test]
fn a_damaged_store_is_reported_and_left_as_it_is() {
    let rig = rig();
    rig.server.says([Reply::text("hello")]);
    rig.run(&["-p", "hi"]).ok();
    assert_holds(&report(&rig, 0), &["sessions.db is sound"]);

    rusqlite::Connection::open(rig.store()).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let mut bytes = rig.bytes(rig.store());
    bytes[4096..8192].fill(0xff);
    rig.put(rig.store(), &bytes);
    assert_holds(&report(&rig, 1), &["error    store: cannot use the session store", "move the file away"]);
    assert!(rig.bytes(rig.store()) == bytes);
}
