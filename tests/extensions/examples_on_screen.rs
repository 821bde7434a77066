//! Upstream's example extensions that need a user, each made to do its job on the screen.

use crate::site::*;

fn seated(name: &str) -> (Rig, Screen) {
    let rig = example(name);
    rig.server.script(|_| Reply::text("the answer"));
    let screen = rig.launch();
    (rig, screen)
}

/// With a run that goes on until there is a file `go`.
fn at_work(name: &str) -> (Rig, Screen) {
    let rig = example(name);
    rig.server.says([bash("until [ -e go ]; do sleep 0.02; done"), Reply::text("the answer")]);
    let mut screen = rig.launch();
    screen.submit("go");
    (rig, screen)
}

fn titled(screen: &mut Screen, title: &str) {
    screen.until(title, |screen| screen.has_written(&format!("\x1b]0;{title}")));
}

#[test]
fn commands() {
    let (_rig, mut screen) = seated("commands.ts");
    screen.write("/commands e");
    screen.shows("→ extension");
    screen.write("\t");
    screen.shows("> /commands extension");
    screen.submit("");
    screen.answer("2 /commands - List", "2");
    screen.answer("View source path?", "y");
    screen.hides("View source path?");
    screen.shows("examples/extensions/commands.ts");
}

#[test]
fn confirm_destructive() {
    let (_rig, mut screen) = seated("confirm-destructive.ts");
    screen.gets("go", "the answer");
    screen.submit("/fork");
    screen.answer("Fork before a prompt", "\r");
    screen.answer("No, stay in current session", "2");
    screen.shows("Fork cancelled");
    screen.submit("/new");
    screen.answer("Clear session?", "y");
    screen.hides("the answer");
}

#[test]
fn custom_footer() {
    let (_rig, mut screen) = seated("custom-footer.ts");
    screen.gets("/footer", "↑0 ↓0");
    screen.gets("go", "the answer");
    screen.hides("↑0 ↓0");
    screen.shows("m (main)");
    screen.submit("/footer");
    screen.hides("m (main)");
}

#[test]
fn custom_header() {
    seated("custom-header.ts").1.shows("coding agent v");
}

#[test]
fn dirty_repo_guard() {
    let (rig, mut screen) = seated("dirty-repo-guard.ts");
    rig.put("unsaved", "");
    screen.gets("go", "the answer");
    screen.submit("/new");
    screen.answer("You have 1 uncommitted file(s)", "2");
    screen.shows("Commit your changes first");
    screen.shows("the answer");
}

#[test]
fn entry_renderer() {
    let (rig, mut screen) = seated("entry-renderer.ts");
    screen.gets("/status-card all green", "[status] all green");
    screen.gets("go", "the answer");
    assert_eq!(rig.heard(), "go");
}

/// The example's file has a fixed path, so its `fs` is given one of the rig's for it.
#[test]
fn file_trigger() {
    let mut rig = example("file-trigger.ts");
    let trigger = rig.put(rig.home.join("trigger"), "");
    let redirect = format!(
        r#"const fs = require("fs");
        for (const name of ["watch", "readFileSync", "writeFileSync"]) {{
            const real = fs[name];
            fs[name] = (path, ...rest) => real(path === "/tmp/agent-trigger.txt" ? {trigger:?} : path, ...rest);
        }}"#
    );
    rig.env("NODE_OPTIONS", format!("--require {}", rig.put("redirect.cjs", redirect).display()));
    rig.server.script(|_| Reply::text("the answer"));
    let mut screen = rig.launch();
    screen.shows("Watching");
    rig.put(trigger, "run the tests");
    screen.shows("the answer");
    assert_holds(&rig.heard(), &["External trigger: run the tests"]);
}

#[test]
fn hidden_thinking_label() {
    let rig = example("hidden-thinking-label.ts");
    rig.server.says([Reply::text("the answer").thinking("a thought")]);
    let mut screen = rig.launch();
    screen.gets("go", "Pondering... a thought");
    screen.gets("/thinking-label Hmm", "Hmm a thought");
}

#[test]
fn mac_system_theme() {
    let mut rig = example("mac-system-theme.ts");
    rig.script("osascript", "if [ -e night ]; then echo true; else echo false; fi");
    rig.env("COLORTERM", "truecolor");
    rig.put("night", "");
    let mut screen = rig.launch();
    screen.until("the dark theme's grey", |screen| screen.has_written("146;153;163"));
    std::fs::remove_file(rig.repo.join("night")).unwrap();
    screen.until("the light theme's grey", |screen| screen.has_written("99;106;115"));
}

#[test]
fn message_renderer() {
    let (rig, mut screen) = seated("message-renderer.ts");
    screen.gets("/status warn low on disk", "[WARN] low on disk");
    screen.gets("go", "the answer");
    assert_holds(&rig.heard(), &["low on disk"]);
}

#[test]
fn model_status() {
    let rig = example("model-status.ts");
    let url = rig.server.base_url(testkit::Wire::Completions);
    rig.provider(
        "other",
        json!({"api": "openai-completions", "baseUrl": url, "apiKey": "k", "models": [{"id": "second"}]}),
    );
    rig.launch().gets("/model other/second", "🤖 second");
}

#[test]
fn notify() {
    for (kitty, written) in [(false, "\x1b]777;notify;Pi;Ready for input\x07"), (true, ":p=body;Ready for input\x1b\\")]
    {
        let mut rig = example("notify.ts");
        kitty.then(|| rig.env("KITTY_WINDOW_ID", "1"));
        rig.server.says([Reply::text("the answer")]);
        let mut screen = rig.launch();
        screen.submit("go");
        screen.until("the notice", |screen| screen.has_written(written));
    }
}

#[test]
fn permission_gate() {
    let rig = example("permission-gate.ts");
    rig.put("folder/file", "");
    assert_holds(&rig.shell("rm -rf folder"), &["no UI for confirmation"]);
    rig.server.says([
        bash("rm -r folder/absent folder"),
        bash("chmod 777 folder; touch allowed"),
        Reply::text("the answer"),
    ]);
    let mut screen = rig.launch();
    screen.submit("go");
    screen.answer("Dangerous command", "2");
    screen.shows("Blocked by user");
    screen.answer("Dangerous command", "1");
    screen.shows("the answer");
    assert!(rig.has("folder/file") && rig.has("allowed"));
}

#[test]
fn plan_mode() {
    let rig = example("plan-mode");
    let plan = Reply::text("Plan:\n1. Write the first file\n2. Check the result");
    rig.server.says([bash("touch early"), plan, write("made", "x"), Reply::text("Written [DONE:1]")]);
    let mut screen = rig.launch();
    screen.gets("/plan ", "⏸ plan");
    screen.submit("go");
    screen.answer("Execute the plan", "1");
    screen.shows("📋 1/2");
    let requests = rig.server.requests();
    assert!(
        !requests[0].tools.contains(&"write".into()) && requests[0].user_texts().join("").contains("PLAN MODE ACTIVE")
    );
    assert!(!rig.heard().contains("PLAN MODE ACTIVE") && !rig.has("early") && rig.has("made"));
}

#[test]
fn preset() {
    let rig = example("preset.ts");
    rig.put_own(
        "presets.json",
        r#"{"calm": {"provider": "test", "model": "m", "tools": ["read"], "instructions": "Stay calm."}}"#,
    );
    rig.prompts(&["--preset", "calm", "go"]);
    assert!(rig.server.last().tools == ["read"] && rig.server.last().system.contains("Stay calm."));
    let mut screen = rig.launch();
    screen.submit("/preset ");
    screen.answer("Select Preset", "1");
    screen.shows("preset:calm");
}

#[test]
fn qna() {
    let rig = example("qna.ts");
    rig.server.says([Reply::text("Which bird?"), Reply::text("Q: the extracted one")]);
    let mut screen = rig.launch();
    screen.gets("go", "Which bird?");
    screen.gets("/qna", "Questions loaded");
    screen.shows("Q: the extracted one");
    assert_eq!(rig.heard(), "Which bird?");
}

#[test]
fn rpc_demo() {
    let (_rig, mut screen) = seated("rpc-demo.ts");
    titled(&mut screen, "pi RPC Demo");
    screen.gets("go", "Turn 1 done");
    screen.submit("/rpc-input");
    screen.answer("Enter a value", "wren");
    screen.gets("", "You entered: wren");
    screen.submit("/rpc-editor");
    screen.answer("Line 3", "\n");
    screen.answer("Line 3", "\r");
    screen.shows("Editor submitted (4 lines)");
    screen.hides("escape stops");
    screen.gets("/rpc-prefill", "This text was set by the rpc-demo extension.");
}

#[test]
fn shutdown_command() {
    let rig = example("shutdown-command.ts");
    rig.server.says([Reply::call("finish_and_exit", json!({})), Reply::text("goodbye")]);
    let mut screen = rig.launch();
    screen.submit("go");
    assert!(screen.exit().success());
    assert_eq!(rig.server.requests().len(), 2);
}

#[test]
fn status_line() {
    let (_rig, mut screen) = seated("status-line.ts");
    screen.shows("Ready");
    screen.gets("go", "✓ Turn 1 complete");
}

#[test]
fn summarize() {
    let rig = example("summarize.ts");
    let (url, models) =
        (rig.server.base_url(testkit::Wire::Completions), json!([{"id": "gpt-5.2", "api": "openai-completions"}]));
    rig.provider("openai", json!({"api": "openai-completions", "baseUrl": url, "apiKey": Rig::KEY, "models": models}));
    rig.server.script(|request| Reply::text(if request.model == "m" { "the answer" } else { "all about birds" }));
    let mut screen = rig.launch();
    screen.gets("go", "the answer");
    screen.gets("/summarize", "all about birds");
    assert_holds(&rig.heard(), &["the answer"]);
}

#[test]
fn system_prompt_header() {
    let (rig, mut screen) = seated("system-prompt-header.ts");
    screen.gets("go", "the answer");
    screen.shows(&format!("System: {} chars", rig.server.last().system.chars().count()));
}

#[test]
fn timed_confirm() {
    let (_rig, mut screen) = seated("timed-confirm.ts");
    screen.submit("/timed-select");
    screen.answer("Option B", "2");
    screen.shows("Selected: Option B");
    screen.hides("escape stops");
    screen.gets("/timed ", "Cancelled or timed out");
    screen.gets("/timed-signal", "Dialog timed out");
    screen.hides("Timed Confirmation");
}

#[test]
fn titlebar_spinner() {
    let (rig, mut screen) = at_work("titlebar-spinner.ts");
    titled(&mut screen, "⠙ π - repo");
    rig.put("go", "");
    screen.shows("the answer");
    titled(&mut screen, "π - repo");
}

#[test]
fn todo() {
    let rig = example("todo.ts");
    rig.call("todo", json!({"action": "add", "text": "feed the birds"}));
    let mut screen = rig.screen(&["-c"], 160, 50);
    screen.shows("ctx ");
    screen.gets("/todos", "○ #1 feed the birds");
    assert!(!screen.text().contains("to close"));
}

#[test]
fn tools() {
    let (rig, mut screen) = seated("tools.ts");
    screen.submit("/tools ");
    screen.answer("2 bash: enabled", "2");
    screen.answer("2 bash: disabled", ESC);
    screen.hides("escape stops");
    screen.hides("bash: disabled");
    screen.gets("go", "the answer");
    let tools = rig.server.last().tools;
    assert!(tools.contains(&"read".into()) && !tools.contains(&"bash".into()));
}

#[test]
fn trigger_compact() {
    let rig = rig();
    rig.settings(json!({"extensions": [example_path("trigger-compact.ts")], "compaction": {"keepRecentTokens": 1}}));
    rig.prompts(&[&"long ".repeat(2000), "second"]);
    let mut screen = rig.screen(&["-c"], 160, 50);
    screen.shows("ctx ");
    screen.gets("/trigger-compact keep the birds", "Compaction completed");
    assert_holds(&rig.heard(), &["keep the birds"]);
}

#[test]
fn widget_placement() {
    let (_rig, mut screen) = seated("widget-placement.ts");
    screen.shows("Below editor widget");
    let text = screen.text();
    let [above, editor, below] =
        ["Above editor widget", "? for keys", "Below editor widget"].map(|part| text.find(part).unwrap());
    assert!(above < editor && editor < below);
}

#[test]
fn working_indicator() {
    let (rig, mut screen) = at_work("working-indicator.ts");
    screen.shows("⠹ Running bash");
    screen.submit("/working-indicator dot");
    screen.shows("● Running bash");
    rig.put("go", "");
    screen.shows("the answer");
}

#[test]
fn working_message_test() {
    at_work("working-message-test.ts").1.shows("● Working... (custom)");
}

#[test]
fn those_that_need_upstreams_components_say_so_once_and_leave_the_session_usable() {
    for (name, command) in [("snake.ts", "/snake"), ("modal-editor.ts", "go"), ("minimal-mode.ts", "go")] {
        let (_rig, mut screen) = seated(name);
        screen.gets(command, " uses ");
        screen.gets("go on", "the answer");
        assert_eq!(screen.text().matches("examples/extensions").count(), 1, "{}", screen.text());
    }
}
