//! Each JSON block is loaded as the file or the messages that its page says it is.

use coding_agent::config::profile::Profile;
use coding_agent::config::{Config, Folders};
use coding_agent::mcp;
use serde_json::{Value, json};
use testkit::{Driver, Reply, Rig};
use tui::keys::Keymap;
use tui::theme::{Appearance, Theme};

use crate::pages::Page;
use crate::stage::*;
use crate::{commands, root};

type Loader = fn(&Rig, &str);

/// A page, a key that the block's first object has, and what loads the block.
const KINDS: &[(&str, &str, Loader)] = &[
    ("acp.md", "agent_servers", editor_settings),
    ("extension-protocol.md", "command", extension),
    ("extensions.md", "hooks", settings),
    ("harnesses.md", "harnesses", settings),
    ("keys.md", "app.suspend", keybindings),
    ("mcp.md", "mcpServers", mcp_servers),
    ("operating.md", "repos", operator_settings),
    ("packages.md", "packages", settings),
    ("packages.md", "pi", package),
    ("providers.md", "amazon-bedrock", stored_keys),
    ("providers.md", "providers", models),
    ("resources.md", "resources", resource_profile),
    ("routing.md", "modelRouter", settings),
    ("rpc.md", "message", rpc_prompt),
    ("rpc.md", "method", rpc_dialog),
    ("themes.md", "colors", theme),
    ("unattended.md", "prompt", task),
    ("workers.md", "modelPolicy", orchestration_profile),
];

#[test]
fn every_block_loads() {
    let mut unused: Vec<_> = KINDS.iter().map(|(page, key, _)| (*page, *key)).collect();
    for page in Page::all() {
        for block in page.blocks(&["json", "jsonc"]) {
            // Shown if a loader fails.
            println!("{}: {block}", page.name());
            let first = &values(&block)[0];
            let kind = KINDS.iter().find(|(name, key, _)| *name == page.name() && first.get(key).is_some());
            let (name, key, load) = kind.expect("KINDS does not say what this block is");
            load(&rig(), &block);
            unused.retain(|kind| *kind != (*name, *key));
        }
    }
    assert_eq!(unused, []);
}

fn values(block: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(block).into_iter().map(Result::unwrap).collect()
}

fn config(rig: &Rig) -> Config {
    let folders = Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap();
    Config::load_with_home(folders, Some(&rig.home), None).unwrap()
}

fn settings(rig: &Rig, block: &str) {
    rig.put_own("settings.json", block);
    assert_eq!(config(rig).settings.ignored(true, || false).notice(), None);
}

fn editor_settings(rig: &Rig, block: &str) {
    let arguments = &values(block)[0]["agent_servers"]["pi"]["args"];
    let arguments: Vec<_> = arguments.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    assert_eq!(commands::refusal(rig, &arguments), None);
}

fn extension(rig: &Rig, block: &str) {
    rig.put_own("extensions/own/extension.json", block);
    rig.put_own("extensions/own/main.py", rig.bytes(root().join("examples/no-force-push/main.py")));
    assert_holds(&rig.shell("git push --force"), &["force"]);
    assert_eq!(rig.run(&["-p", "again"]).ok().err, "");
}

fn keybindings(rig: &Rig, block: &str) {
    rig.put_own("keybindings.json", block);
    let mut notices = Vec::new();
    assert_ne!(Keymap::load(&rig.agent_dir, &mut notices).unwrap().all(), Keymap::default().all());
    assert_eq!(notices, [""; 0]);
}

fn mcp_servers(rig: &Rig, block: &str) {
    rig.put_own("mcp.json", block);
    let mut faults = Vec::new();
    assert!(!mcp::file::load(&config(rig), &mut faults).unwrap().is_empty());
    assert_eq!(faults, [""; 0]);
}

fn operator_settings(rig: &Rig, block: &str) {
    rig.put_own("unattended.json", block.replace("/srv/handbook", rig.repo.to_str().unwrap()));
    rig.put(".kaizen/schedule.yml", &Page::read(root().join("docs/unattended.md")).blocks(&["yaml"])[0]);
    assert_holds(&rig.run(&["schedule", "check"]).ok().out, &["can run"]);
}

fn package(rig: &Rig, block: &str) {
    rig.put_own("tools/package.json", block);
    rig.put_own("tools/texts/greet.md", "Say hello.");
    rig.run(&["install", rig.agent_dir.join("tools").to_str().unwrap()]).ok();
    rig.server.says([Reply::text("hello")]);
    rig.run(&["-p", "--no-extensions", "/greet"]).ok();
    assert_holds(&String::from_utf8_lossy(&rig.server.last().raw), &["Say hello."]);
}

fn stored_keys(rig: &Rig, block: &str) {
    rig.put_own("auth.json", block);
    assert_holds(&rig.run(&["auth", "logout", "amazon-bedrock"]).ok().out, &["Removed"]);
}

fn models(rig: &Rig, block: &str) {
    for (name, entry) in values(block)[0]["providers"].as_object().unwrap() {
        rig.provider(name, entry.clone());
    }
    let listed = testkit::Run::of(rig.command(&["--list-models"]).env("VLLM_KEY", Rig::KEY)).ok();
    assert_holds(&listed.out, &["qwen3", "claude-opus-5-5"]);
    assert_eq!(listed.err, "");
}

fn resource_profile(rig: &Rig, block: &str) {
    assert!(Profile::load(&config(rig), &[], Some(block)).unwrap().unwrap().soul.is_some());
}

/// Whether the message has all that the example shows. The model is scripted, and a title only hinted at.
fn is_like(message: &Value, example: &Value) -> bool {
    example.as_object().unwrap().iter().all(|(key, value)| key == "title" || message[key] == *value)
}

fn rpc_prompt(rig: &Rig, block: &str) {
    rig.server.says([Reply::text("main.rs")]);
    let (mut pi, lines) = (Driver::start(rig.command(&["--mode", "rpc"])), values(block));
    pi.send(lines[0].clone());
    lines[1..].iter().for_each(|example| _ = pi.expect(|message| is_like(message, example)));
    pi.end().ok();
}

fn rpc_dialog(rig: &Rig, block: &str) {
    let made = rig.home.join("made");
    rig.server.says([Reply::call("write", json!({"path": made, "content": ""})), Reply::text("done")]);
    let (mut pi, lines) = (Driver::start(rig.command(&["--mode", "rpc"])), values(block));
    pi.send(json!({"type": "prompt", "message": "go"}));
    let dialog = pi.expect(|message| message["type"] == lines[0]["type"]);
    assert!(is_like(&dialog, &lines[0]), "{dialog}");
    pi.send(lines[1].clone());
    pi.expect(|message| message["type"] == "agent_settled");
    assert!(made.exists());
    pi.end().ok();
}

fn theme(rig: &Rig, block: &str) {
    rig.put_own("themes/own.json", block);
    Theme::load(&config(rig), &Default::default(), Some("own"), Appearance::detect(None, |_| None)).unwrap();
}

fn task(rig: &Rig, block: &str) {
    jsonschema::validate(&rig.run(&["run", "--schema"]).ok().out.parse().unwrap(), &values(block)[0]).unwrap();
}

/// It has loaded if only its model's key is missing.
fn orchestration_profile(rig: &Rig, block: &str) {
    rig.put_own("profiles/orchestration/own.json", block);
    let result = rig.call("delegate", json!({"action": "start", "profile": "own", "instructions": "Tidy up."}));
    assert_holds(&result, &["no key for Anthropic"]);
}
