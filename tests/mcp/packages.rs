//! `pi install`, `remove` and `list` with the real git and npm, and what a session loads from a package.

use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Reply, Rig};

use crate::stage::*;

const REPOSITORY: &str = "git:forge.invalid/owner/kit";

/// Neither git nor npm can leave the rig.
fn offline() -> Rig {
    let mut rig = rig();
    rig.env("npm_config_offline", "true");
    rig.env("npm_config_update_notifier", "false");
    rig.env("GIT_ALLOW_PROTOCOL", "file");
    rig.git(&["config", "--global", &format!("url.{}/.insteadOf", rig.home.display()), "https://forge.invalid/owner/"]);
    rig
}

fn kit(rig: &Rig, word: &str) -> PathBuf {
    rig.put(
        rig.home.join("kit/skills/tidy/SKILL.md"),
        format!("---\nname: tidy\ndescription: Tidies {word}\n---\nTidy."),
    );
    rig.put(rig.home.join("kit/prompts/hello.md"), format!("Hello {word}"));
    rig.home.join("kit")
}

fn commit(rig: &Rig, tag: &str) {
    rig.sh(&format!("cd ~/kit && git init -q && git add -A && git commit -qm {tag} && git tag {tag}")).ok();
}

fn listed(rig: &Rig) -> Value {
    rig.text(rig.agent_dir.join("settings.json")).parse::<Value>().unwrap()["packages"].take()
}

/// What the model is sent for a template's name.
fn expansion(rig: &Rig, flags: &[&str], template: &str) -> String {
    rig.server.says([Reply::text("done")]);
    rig.run(&[flags, &["-p", template]].concat()).ok();
    rig.server.last().user_texts().pop().unwrap()
}

#[test]
fn a_local_package_is_loaded_in_place_through_the_profile() {
    let rig = offline();
    let folder = kit(&rig, "here");
    rig.put(folder.join("themes/dusk.json"), r#"{"colors": {}}"#);
    rig.run(&["install", "../home/kit"]).ok();
    rig.run(&["install", "~/kit/"]).ok();
    assert_eq!(listed(&rig), json!(["../../kit"]));
    assert_eq!(expansion(&rig, &[], "/hello"), "Hello here");
    assert_holds(&rig.server.last().system, &["Tidies here"]);
    let profile = json!({"resources": {"tools": {"allow": ["*"]}}}).to_string();
    assert_eq!(expansion(&rig, &["--resource-profile-json", &profile], "/hello"), "/hello");
    assert!(!rig.server.last().system.contains("Tidies"));
    rig.screen(&["--use-theme", "dawn"], 100, 30).shows("dusk");
    assert_holds(&rig.run(&["list"]).ok().out, &["../../kit", "user"]);
    rig.run(&["remove", "../../kit"]).ok();
    assert!(listed(&rig) == json!([]) && folder.exists());
}

#[test]
fn a_manifest_declares_and_the_settings_narrow() {
    let rig = offline();
    let folder = kit(&rig, "here");
    ["a", "b", "c", "old"].iter().for_each(|name| _ = rig.put(folder.join(format!("texts/deep/{name}.md")), *name));
    rig.put(folder.join("package.json"), json!({"pi": {"prompts": ["./texts/**/*.md", "!old.md"]}}).to_string());
    let loaded = |entry: Value| {
        rig.settings(json!({"packages": [entry]}));
        ["/a", "/b", "/c", "/old", "/hello"].map(|name| expansion(&rig, &[], name)).join(" ")
    };
    assert_eq!(loaded(json!(folder)), "a b c /old /hello");
    let patterns = ["texts/deep/[ab].md", "-texts/deep/b.md", "+texts/deep/c.md", "+prompts/hello.md"];
    assert_eq!(loaded(json!({"source": folder, "prompts": patterns})), "a /b c /old /hello");
    assert_eq!(loaded(json!({"source": folder, "prompts": []})), "/a /b /c /old /hello");
}

#[test]
fn a_repository_is_pinned_replaced_whole_and_removed() {
    let rig = offline();
    for version in ["v1", "v2"] {
        kit(&rig, version);
        commit(&rig, version);
    }
    rig.run(&["install", &format!("{REPOSITORY}@v1")]).ok();
    assert_fails(&rig.run(&["install", &format!("{REPOSITORY}@v9")]), 1, &["nothing was changed"]);
    assert_eq!(
        (listed(&rig), expansion(&rig, &[], "/hello")),
        (json!([format!("{REPOSITORY}@v1")]), "Hello v1".into())
    );
    let skill = rig.agent_dir.join("git/forge.invalid/owner/kit/skills/tidy/SKILL.md");
    assert_holds(&rig.call("read", json!({"path": skill})), &["Tidy."]);
    rig.run(&["install", "https://forge.invalid/owner/kit"]).ok();
    assert_eq!((listed(&rig).as_array().unwrap().len(), expansion(&rig, &[], "/hello")), (1, "Hello v2".into()));
    rig.run(&["uninstall", REPOSITORY]).ok();
    assert!(!rig.has(rig.agent_dir.join("git/forge.invalid")) && files_under(&rig.agent_dir.join("tmp")).is_empty());
}

#[test]
fn an_update_fetches_what_is_missing_or_has_moved_on() {
    let rig = offline();
    rig.settings(json!({"packages": [REPOSITORY, "./local"]}));
    for (version, wanted) in [("v1", "--extensions"), ("v2", "https://forge.invalid/owner/kit")] {
        kit(&rig, version);
        commit(&rig, version);
        assert_eq!(rig.run(&["update", wanted]).ok().out, format!("Updated {REPOSITORY}.\n"));
        assert_eq!(expansion(&rig, &[], "/hello"), format!("Hello {version}"));
    }
    assert_fails(&rig.run(&["update", "npm:other"]), 2, &["pi list"]);
    assert_eq!(listed(&rig), json!([REPOSITORY, "./local"]));
}

#[test]
fn an_npm_package_is_installed_and_a_failure_changes_nothing() {
    let rig = offline();
    let pack = |version: &str, scripts: Value| {
        let manifest = json!({"name": "@me/kit", "version": version, "scripts": scripts});
        rig.put(kit(&rig, version).join("package.json"), manifest.to_string());
        rig.sh(&format!("cd && tar czf {version}.tgz kit")).ok();
        format!("npm:@me/kit@file:{}/{version}.tgz", rig.home.display())
    };
    let good = pack("1.0.0", json!({}));
    rig.run(&["install", &good]).ok();
    assert_fails(&rig.run(&["install", &pack("2.0.0", json!({"postinstall": "exit 1"}))]), 1, &["npm failed"]);
    assert_eq!((listed(&rig), expansion(&rig, &[], "/hello")), (json!([good]), "Hello 1.0.0".into()));
    rig.run(&["remove", "npm:@me/kit"]).ok();
    assert!(listed(&rig) == json!([]) && !rig.has(rig.agent_dir.join("npm/node_modules/@me/kit")));
}

#[test]
fn a_source_cannot_pass_for_an_option_or_leave_its_folder() {
    let rig = offline();
    let npm = ["npm:--global", "npm:", "npm:../up", "npm:@a/..", "npm:a --global", "npm:é"];
    let git =
        ["git:--upload-pack=x/a/b", "git:h/a/b@--orphan", "git:h/../../b", "ssh://-oProxy=x/a/b", "git:ext::sh/a/b"];
    for source in npm.into_iter().chain(git).chain(["git:git@-x:a/b", "file:///a/b", "git:h/a"]) {
        assert_fails(&rig.run(&["install", source]), 2, &["is not the source of a package"]);
    }
    assert_fails(&rig.run(&["install", "left-pad"]), 2, &["npm:"]);
    assert_eq!(listed(&rig), Value::Null);
}

#[test]
fn a_projects_package_needs_trust_and_is_never_installed_unasked() {
    let rig = offline();
    kit(&rig, "project");
    commit(&rig, "v1");
    rig.put(".pi/settings.json", format!("{{\"packages\": [\n// ours\n\"{REPOSITORY}\"\n]}}"));
    rig.server.says([Reply::text("done")]);
    assert_holds(&rig.run(&["-a", "-p", "go"]).ok().err, &[&format!("pi install -l {REPOSITORY}")]);
    assert_fails(&rig.run(&["install", "-l", REPOSITORY]), 2, &["--approve"]);
    assert!(!rig.has(".pi/git"));
    rig.run(&["install", "-l", REPOSITORY, "--approve"]).ok();
    rig.run(&["install", "-l", "-a", "."]).ok();
    assert_holds(&rig.text(".pi/settings.json"), &["// ours", "\"../\""]);
    assert_eq!([expansion(&rig, &[], "/hello"), expansion(&rig, &["-a"], "/hello")], ["/hello", "Hello project"]);
    assert_eq!(rig.git(&["status", "--porcelain", "-uall"]), "?? .pi/settings.json");
}
