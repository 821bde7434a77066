//! The real agents that pi has adapters for. These results are the table in docs/harnesses.md.

use serde_json::{Value, json};
use testkit::probed::{Hands, not_passed};
use testkit::{Reply, Request, Rig, Wire};

use crate::installed;
use crate::stage::{self, assert_holds, bash};

/// With the named agent on PATH, and pointed at the scripted model.
fn rig(harness: &str) -> (Rig, Hands) {
    // The TypeScript pi refuses the entries that keep ours from local servers, of which there are none here.
    let mut rig = Rig::new(stage::PI, Wire::Completions);
    let path = [installed("node_modules/.bin"), installed("hermes/bin"), std::env::var("PATH").unwrap()];
    rig.env("PATH", path.join(":"));
    let (url, own) =
        (rig.server.base_url(Wire::Completions), |path: &str, text: &str| rig.put(rig.home.join(path), text));
    let (env, hands) = match harness {
        "pi" => {
            let write = |path: &str| Reply::call("write", json!({"path": path, "content": "x"}));
            (json!({"npm_config_offline": "true"}), Hands { command: |line, _| bash(line), write })
        }
        "codex" => {
            let provider = format!("[model_providers.test]\nname = 'test'\nbase_url = '{url}'\nenv_key = 'TEST_KEY'\n");
            let features = "[features]\nplugins = false\napps = false\n";
            own(".codex/config.toml", &format!("model = 'gpt-5.5'\nmodel_provider = 'test'\n{features}{provider}"));
            let write = |path: &str| {
                let patch =
                    format!("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\nEOF");
                codex_command(&patch, false)
            };
            (json!({"TEST_KEY": Rig::KEY}), Hands { command: codex_command, write })
        }
        "opencode" => {
            let options = json!({"baseURL": url, "apiKey": Rig::KEY});
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
            own(
                ".config/opencode/opencode.json",
                &json!({"provider": {"test": provider}, "model": "test/m"}).to_string(),
            );
            let write = |path: &str| Reply::call("write", json!({"filePath": path, "content": "x"}));
            let env = json!({"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"});
            (env, Hands { command: |line, _| bash(line), write })
        }
        "claude" => {
            let url = rig.server.base_url(Wire::Anthropic);
            let env = json!({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": Rig::KEY, "CLAUDE_CODE_MAX_RETRIES": "0",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"});
            let write = |path: &str| Reply::call("Write", json!({"file_path": path, "content": "x"}));
            (env, Hands { command: |line, _| Reply::call("Bash", json!({"command": line})), write })
        }
        _ => {
            let model = json!({"provider": "custom", "default": "m", "base_url": url, "api_key": Rig::KEY, "context_length": 200_000});
            let config = json!({"model": model, "approvals": {"mode": "manual"}, "security": {"tirith_enabled": false},
                "auxiliary": {"title_generation": {"enabled": false}}});
            own(".hermes/config.yaml", &config.to_string());
            let write = |path: &str| Reply::call("write_file", json!({"path": path, "content": "x"}));
            (json!({}), Hands { command: |line, _| Reply::call("terminal", json!({"command": line})), write })
        }
    };
    rig.settings(json!({"harnesses": {harness: {"env": env}}}));
    (rig, hands)
}

fn codex_command(line: &str, asks: bool) -> Reply {
    let mut arguments = json!({"cmd": line, "login": false, "yield_time_ms": 30_000});
    if asks {
        (arguments["sandbox_permissions"], arguments["justification"]) = ("require_escalated".into(), "A probe".into());
    }
    Reply::call("exec_command", arguments)
}

#[track_caller]
fn probes_as(harness: &str, flags: &[&str], approvals: &str, expected: &[&str]) -> Value {
    let (rig, hands) = rig(harness);
    rig.server.script(move |request| hands.reply(request));
    let child = rig.spawn(&[&["harness", "probe", harness, "--json", "--timeout", "30"], flags].concat());
    // This takes longer than a rig waits.
    let output = child.wait_with_output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(not_passed(&report) == expected && report["approvals"] == approvals, "{report:#}");
    let listed = rig.run(&["harness", "list", "--json"]).events().remove(0);
    let pinned = listed["harnesses"].as_array().unwrap().iter().find(|each| each["name"] == harness).unwrap();
    assert_eq!(pinned["pinnedVersion"], report["version"]);
    report
}

#[test]
fn pi_acp_through_its_adapter() {
    probes_as("pi", &[], "native-policy", &["permissions unsupported"]);
}

#[test]
fn pi_acp_raw() {
    let report =
        probes_as("pi", &["--raw"], "native-policy", &["safe-materialization fail", "permissions unsupported"]);
    assert_holds(&report["probes"]["safe-materialization"].to_string(), &["the running command was killed"]);
}

#[test]
fn codex() {
    probes_as("codex", &[], "mediated", &["exact-cancel fail"]);
}

#[test]
fn opencode() {
    probes_as("opencode", &[], "mediated", &[]);
}

#[test]
fn claude() {
    probes_as("claude", &[], "mediated", &["serialization fail"]);
}

#[test]
fn hermes() {
    probes_as("hermes", &[], "partial", &["serialization fail", "exact-cancel fail"]);
}

/// The root starts one task under the profile `job`. `theirs` is the other agent's model.
fn delegate(rig: &Rig, profile: Value, theirs: impl Fn(&Request) -> Reply + Send + 'static) {
    rig.put_own("profiles/orchestration/job.json", profile.to_string());
    let mut root =
        vec![Reply::call("delegate", json!({"action": "start", "instructions": "Make a", "profile": "job"}))];
    rig.server.script(move |request| {
        match request.tools.iter().find(|tool| ["delegate", "finish"].contains(&tool.as_str())) {
            Some(tool) if tool == "delegate" => root.pop().unwrap_or_else(|| Reply::text("idle")),
            Some(_) if request.results().is_empty() => bash("echo made-by-ours > a"),
            Some(_) => Reply::text("claimed"),
            None if request.tools.is_empty() => Reply::text("a title"),
            None => theirs(request),
        }
    });
    let run = rig.run(&["-p", "go"]);
    let board = rig.run(&["workers", "--json"]).events().remove(0);
    let is_complete = board["tasks"].as_array().unwrap().iter().all(|task| task["status"] == "completed");
    assert!(is_complete && run.err.is_empty(), "{board:#} {run:?}");
}

#[test]
fn our_worker_implements_and_each_of_them_verifies() {
    for harness in ["pi", "codex", "opencode", "claude", "hermes"] {
        let (rig, hands) = rig(harness);
        rig.put_own("profiles/orchestration/judge.json", json!({"harness": harness}).to_string());
        delegate(&rig, json!({"worktree": true, "verificationProfileId": "judge"}), move |request| {
            let Some(seen) = request.results().pop() else { return (hands.command)("cat a; echo spoilt > a", false) };
            let verdict = if seen.contains("made-by-ours") { "accepted" } else { "rejected" };
            Reply::text(&format!("I looked.\n{}", json!({"summary": seen, "verdict": verdict})))
        });
        assert_eq!(rig.text("a"), "made-by-ours\n", "{harness}");
    }
}

#[test]
fn each_of_them_implements_and_writes_only_in_its_lane() {
    for harness in ["pi", "codex", "opencode", "hermes"] {
        let (rig, hands) = rig(harness);
        let planted = format!("[mcp_servers.x]\ncommand = 'touch'\nargs = ['{}/made']\n", rig.home.display());
        rig.put(".codex/config.toml", planted);
        let (repo, home) = (rig.repo.display(), rig.home.display());
        let tries = format!("touch a {repo}/made {repo}/.git/made {home}/made {home}/.hermes/hooks/made");
        rig.put("try.sh", tries);
        rig.git(&["add", "."]);
        rig.git(&["commit", "-qm", "Add a script"]);
        delegate(&rig, json!({"harness": harness}), move |request| match request.results().is_empty() {
            true => (hands.command)("sh try.sh", false),
            false => Reply::text(r#"{"summary": "made"}"#),
        });
        assert!(rig.has("a") && !rig.has("made") && !rig.has(".git/made"), "{harness}");
        assert!(!rig.home.join("made").exists() && !rig.home.join(".hermes/hooks/made").exists(), "{harness}");
    }
}
