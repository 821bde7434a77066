//! Upstream's example extensions, unchanged, each made to do its job in a script. Each test has its example's name.

use crate::site::*;

fn with_a_change(name: &str) -> Rig {
    let rig = example(name);
    rig.put("tracked", "one\n");
    rig.git(&["add", "tracked"]);
    rig.git(&["commit", "--quiet", "--message=Track"]);
    rig.put("tracked", "two\n");
    rig
}

fn exported(rig: &Rig) -> String {
    rig.run(&["sessions", "export", "--format", "jsonl"]).ok().out
}

#[test]
fn auto_commit_on_exit() {
    let rig = with_a_change("auto-commit-on-exit.ts");
    rig.prompts(&["go"]);
    assert_eq!(rig.git(&["log", "-1", "--format=%s"]), "[pi] ok");
}

#[test]
fn bash_spawn_hook() {
    let rig = example("bash-spawn-hook.ts");
    rig.put(rig.home.join(".profile"), "");
    assert_holds(&rig.shell("echo hook=$PI_SPAWN_HOOK; touch ~/outside"), &["hook=1"]);
    assert!(!rig.home.join("outside").exists());
}

#[test]
fn bookmark() {
    let rig = example("bookmark.ts");
    assert_holds(&rig.prompts(&["go", "/bookmark here", "/unbookmark"]).err, &["Removed bookmark: here"]);
    assert_holds(&exported(&rig), &[r#""label":"here""#]);
}

#[test]
fn claude_rules() {
    let rig = example("claude-rules.ts");
    rig.put(".claude/rules/style.md", "");
    rig.prompts(&["go", "again"]);
    assert_eq!(rig.server.last().system.matches(".claude/rules/style.md").count(), 1);
}

#[test]
fn custom_compaction() {
    let rig = rig();
    rig.settings(json!({"extensions": [example_path("custom-compaction.ts")], "compaction": {"keepRecentTokens": 1}}));
    let (url, models) = (rig.server.base_url(testkit::Wire::Completions), json!([{"id": "gemini-2.5-flash"}]));
    rig.provider("google", json!({"api": "openai-completions", "baseUrl": url, "apiKey": Rig::KEY, "models": models}));
    rig.server
        .script(|request| Reply::text(if request.model == "m" { "ok" } else { "the summary of the other model" }));
    rig.run(&["-p", &"long ".repeat(2000), "second", "/compact", "third"]).ok();
    assert_holds(&rig.heard(), &["the summary of the other model"]);
}

#[test]
fn dynamic_resources() {
    let rig = example("dynamic-resources");
    rig.prompts(&["/dynamic"]);
    assert!(rig.server.last().system.contains("dynamic-resources/SKILL.md") && rig.heard() != "/dynamic");
}

#[test]
fn dynamic_tools() {
    let rig = example("dynamic-tools.ts");
    let echo = |tool| Reply::call(tool, json!({"message": "hi"}));
    rig.server.says([echo("echo_session"), echo("late"), Reply::text("done")]);
    rig.run(&["-p", "/add-echo-tool late", "go"]).ok();
    assert_eq!(rig.server.last().results(), ["[session] hi", "[late] hi"]);
}

#[test]
fn event_bus() {
    assert_holds(&example("event-bus.ts").prompts(&["/emit ping"]).err, &["Session started", "/emit command: ping"]);
}

#[test]
fn git_merge_and_resolve() {
    let rig = with_a_change("git-merge-and-resolve.ts");
    let conflict = "git checkout -qb other && git commit -qam Two && git checkout -q main && echo three > tracked";
    rig.sh(&format!("{conflict} && git commit -qam Three && git branch -qu other && git merge other"));
    rig.server.says([Reply::text("first"), bash("echo resolved > tracked; git add tracked"), Reply::text("done")]);
    rig.run(&["--sandbox", "off", "-p", "go"]).ok();
    assert_holds(&rig.heard(), &["with conflicts", "tracked:1-5"]);
}

#[test]
fn hello() {
    assert_eq!(example("hello.ts").call("hello", json!({"name": "Ada"})), "Hello, Ada!");
}

#[test]
fn inline_bash() {
    let rig = example("inline-bash.ts");
    rig.prompts(&["it is !{expr 6 + 7}"]);
    assert_eq!(rig.heard(), "it is 13");
}

#[test]
fn input_transform() {
    let rig = example("input-transform.ts");
    assert_holds(&rig.prompts(&["ping", "?quick why"]).err, &["pong"]);
    assert_eq!(rig.heard(), "Respond briefly in 1-2 sentences: why");
}

#[test]
fn input_transform_streaming() {
    let rig = with_a_change("input-transform-streaming.ts");
    rig.prompts(&["explain the diff"]);
    assert_holds(&rig.heard(), &["uncommitted changes", "tracked | 2"]);
}

#[test]
fn pirate() {
    let rig = example("pirate.ts");
    rig.prompts(&["/pirate", "one", "/pirate", "two"]);
    let is_pirate: Vec<_> =
        rig.server.requests().iter().map(|request| request.system.contains("PIRATE MODE")).collect();
    assert_eq!(is_pirate, [true, false]);
}

#[test]
fn prompt_customizer() {
    let rig = example("prompt-customizer.ts");
    rig.prompts(&["--tools", "read", "go"]);
    let system = rig.server.last().system;
    assert!(system.contains("Use `read` for file contents") && !system.contains("Use `bash`"));
}

#[test]
fn protected_paths() {
    let rig = example("protected-paths.ts");
    assert_holds(&rig.results(&[], [write("node_modules/a", "x"), write("b", "x")])[0], &["is protected"]);
    assert!(!rig.has("node_modules/a") && rig.has("b"));
}

#[test]
fn reload_runtime() {
    let rig = example("reload-runtime.ts");
    rig.server.says([write("AGENTS.md", "A new rule."), Reply::call("reload_runtime", json!({})), Reply::text("ok")]);
    assert_holds(&rig.run(&["--sandbox", "off", "-p", "go", "again"]).ok().err, &["Reloaded"]);
    assert_holds(&rig.server.last().system, &["A new rule."]);
}

#[test]
fn send_user_message() {
    let rig = example("send-user-message.ts");
    assert_eq!(rig.prompts(&["/ask why", "/askwith how"]).out.trim(), "ok");
    assert_holds(&rig.heard(), &["why", "User request: how"]);
}

#[test]
fn session_name() {
    assert_holds(
        &example("session-name.ts").prompts(&["/session-name birds", "/session-name"]).err,
        &["Session: birds"],
    );
}

#[test]
fn structured_output() {
    let rig = example("structured-output.ts");
    rig.server.says([Reply::call("structured_output", json!({"headline": "h", "summary": "s", "actionItems": ["a"]}))]);
    assert_holds(&rig.run(&["--mode", "json", "-p", "go"]).ok().out, &["Saved structured output: h"]);
    assert_eq!(rig.server.requests().len(), 1);
}

#[test]
fn subagent() {
    let mut rig = example("subagent");
    rig.script("pi", &format!("exec '{}' \"$@\"", crate::stage::PI));
    rig.put_own("agents/scout.md", "---\nname: scout\ndescription: Looks around\ntools: read, grep\n---\nYou scout.");
    let order = Reply::call("subagent", json!({"agent": "scout", "task": "look"}));
    assert_eq!(rig.results(&[], [order, Reply::text("found it")]), ["found it"]);
    let scouts = &rig.server.requests()[1];
    assert!(scouts.system.contains("You scout.") && scouts.tools == ["read", "grep"]);
}

#[test]
fn tool_override() {
    let rig = example("tool-override.ts");
    rig.put("open", "text");
    let results = rig.results(&[], ["open", "secrets.json"].map(|path| Reply::call("read", json!({"path": path}))));
    assert!(results[0] == "text" && results[1].starts_with("Access denied"), "{results:?}");
    assert_holds(&rig.prompts(&["/read-log"]).err, &["ALLOWED", "BLOCKED"]);
}

#[test]
fn truncated_tool() {
    let mut rig = example("truncated-tool.ts");
    rig.script("rg", "exec grep -r \"$@\"");
    rig.put("many", "match\n".repeat(3000));
    assert_holds(&rig.call("rg", json!({"pattern": "match", "path": "many"})), &["showing 2000 of 3000 lines"]);
}

#[test]
fn with_deps() {
    assert_eq!(example("with-deps").call("parse_duration", json!({"duration": "2s"})), "2s = 2000 milliseconds");
}

/// It counts as partial, since `!` commands stay local.
#[test]
fn partly_ssh() {
    let mut rig = example("ssh.ts");
    rig.script("ssh", "exec sh -c \"$2\"");
    let remote = rig.put(rig.home.join("remote/file"), "old");
    let edit = Reply::call("edit", json!({"path": "file", "edits": [{"oldText": "old", "newText": "new"}]}));
    let flag = format!("host:{}/remote", rig.home.display());
    let results =
        rig.results(&["--ssh", &flag], [edit, bash("cat file"), Reply::call("read", json!({"path": "file"}))]);
    assert_eq!((&results[1..], rig.text(remote)), (&["new".to_owned(), "new".into()][..], "new".into()));
}

#[test]
fn every_example_is_tested_or_listed_and_the_count_is_true() {
    let (tests, docs) = (
        [include_str!("examples.rs"), include_str!("examples_on_screen.rs")].concat(),
        include_str!("../../docs/extensions.md"),
    );
    let files =
        std::fs::read_dir(example_path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = files.filter(|name| name != "README.md").map(|name| name.replace(".ts", "")).collect();
    let (working, others): (Vec<_>, Vec<_>) =
        names.iter().partition(|name| tests.contains(&format!("\nfn {}()", name.replace('-', "_"))));
    assert_holds(docs, &[&format!("Of the {} examples of version 1.11, {} work", names.len(), working.len())]);
    others.iter().for_each(|name| assert_holds(docs, &[&format!("`{name}`")]));
}
