//! All that upstream 1.11 takes either works, or is answered clearly and named in docs/switching.md.

use coding_agent::config::Settings;
use coding_agent::slash;
use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire};

use crate::stage::*;

const PAGE: &str = include_str!("../../docs/switching.md");

const FLAGS: &str = "--provider x, --model x, --model x --api-key x, --system-prompt x, --append-system-prompt x, \
    --mode rpc, --print, -p, --continue, -c, --resume, -r, --session x, --session-id x, --fork x, --session-dir x, \
    --agent-dir x, --no-session, --name x, -n x, --models x, --no-tools, -nt, --no-builtin-tools, -nbt, --tools x, \
    -t x, --exclude-tools x, -xt x, --thinking max, --extension x, -e x, --no-extensions, -ne, --no-mcp, --skill x, \
    --no-skills, -ns, --prompt-template x, --no-prompt-templates, -np, --theme x, --use-theme x, --no-themes, \
    --no-context-files, -nc, --export x, --list-models x, --verbose, --tui-mode regular, --approve, -a, --no-approve, \
    -na, --offline, --version, -v, -h, install x -l, remove x --local, uninstall x, list, update x, \
    update --extensions, update --extension x, update --all --force, auth login x --api-key, auth logout x, \
    auth check --provider x --model x --json, mcp remove x -l, mcp list --json, mcp login x, mcp logout x, \
    mcp add x -l --env a=b --cwd x --exposure direct --description x, mcp add x --url x --header a=b \
    --bearer-token-env-var x --oauth-client-id x --oauth-client-secret x --oauth-callback-port 1 --oauth-client-name x";

/// A command line, and the part of it that is lacking.
const REFUSED: [(&str, &str); 15] = [
    ("config", "pi config"),
    ("config -l", "pi config"),
    ("update", "update"),
    ("update self", "update"),
    ("update --self --force", "update"),
    ("update --models", "--models"),
    ("auth print-api-key --provider openai", "print-api-key"),
    ("auth print-bearer-token --min-expiry 30m", "print-bearer-token"),
    ("auth check --credentials", "--credentials"),
    ("auth check --no-refresh", "--no-refresh"),
    ("auth login openai --no-browser", "--no-browser"),
    ("mcp add x --url x --oauth-client-registration dcr", "--oauth-client-registration"),
    ("mcp login x --timeout 5", "--timeout"),
    ("mcp login x -l", "-l"),
    ("mcp logout x -l", "-l"),
];

const COMMANDS: &str = "settings model tree thinking scoped-models export import copy name session hotkeys fork clone \
    trust login logout new compact resume reload quit mcp";
const LACKING_COMMANDS: &str = "/share /bug /changelog /llama /debug /radius";

const SETTINGS: &str = "defaultProvider defaultModel defaultThinkingLevel modelThinkingLevels thinkingBudgets.minimal \
    thinkingBudgets.low thinkingBudgets.medium thinkingBudgets.high enabledModels hideThinkingBlock steeringMode \
    followUpMode externalEditor doubleEscapeAction treeFilterMode defaultProjectTrust defaultTools sessionDir \
    compaction.enabled compaction.reserveTokens compaction.keepRecentTokens compaction.modelOverrides \
    branchSummary.skipPrompt theme tuiMode images.blockImages httpProxy httpIdleTimeoutMs retry.enabled \
    retry.maxRetries retry.baseDelayMs retry.maxAgentDelayMs retry.provider.timeoutMs retry.provider.maxRetryDelayMs \
    shellPath shellCommandPrefix packages extensions skills prompts themes enableSkillCommands \
    autocompleteMaxVisible editorPaddingX fullscreenCopyOnSelect fullscreenExitOutput fullscreenWheelScrollLines \
    terminal.imageWidthCells terminal.images terminal.showImages terminal.showTerminalProgress terminal.trueColor";

/// Each with a value that asks for something.
const LACKING_SETTINGS: &str = r#"branchSummary.reserveTokens=1 cacheWarming="idle" codemode.mode="only"
    codemode.inlineBudget=9 enableAnalytics=true images.autoResize=false npmCommand=["bun"] retry.provider.maxRetries=2
    transport="websocket" websocketConnectTimeoutMs=1 websockets=true fullscreenScrollbar="always"
    markdown.codeBlockIndent="" markdown.mermaid="final" notices.cacheMisses=true notices.cacheWarming=true
    notices.compactionCosts=true notices.reasoningDrops=true outputPad=0 showCacheMissNotices=true
    showHardwareCursor=false terminal.hyperlinks=true"#;

const LACKING_VARIABLES: &str = "PI_CACHE_RETENTION PI_CODEMODE_MAX_WORKERS PI_EXPERIMENTAL PI_PACKAGE_DIR \
    PI_HYPERLINKS PI_PROGRAM_STATUS PI_TUI_ESC_TIMEOUT";

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// What a run says on stderr.
fn notices(rig: &Rig, flags: &[&str]) -> String {
    rig.server.says([Reply::text("done")]);
    rig.run(&[flags, &["-p", "go"]].concat()).ok().err
}

#[test]
fn the_flags_and_commands_that_work_are_known() {
    let rig = rig();
    // An unknown flag is refused before the help is reached.
    assert_fails(&rig.run(&["--nonesuch", "-x", "--help"]), 2, &["--nonesuch"]);
    let help = rig.run(&["--help"]).ok().out;
    for line in FLAGS.split(", ") {
        rig.run(&[words(line), vec!["--help"]].concat()).ok();
        // With extensions in mind, an unknown long flag is let through at first.
        let is_hidden = ["--verbose", "--offline"].contains(&line);
        assert!(!line.starts_with("--") || is_hidden || help.contains(words(line)[0]), "{line}");
    }
    for name in words(COMMANDS) {
        assert!(slash::parse(&format!("/{name}")).is_some(), "{name}");
    }
}

#[test]
fn a_lacking_command_is_answered_and_never_sent() {
    let rig = rig();
    for (line, part) in REFUSED {
        assert_fails(&rig.run(&words(line)), 2, &[part, " not ", "hint: "]);
        assert_holds(PAGE, &[part]);
    }
    assert_fails(&rig.run(&["-e", "npm:tools"]), 2, &["not supported", "pi install"]);
    assert_fails(&rig.run(&["--tools", "powershell", "go"]), 2, &["no tool named `powershell`"]);
    for command in words(LACKING_COMMANDS) {
        assert_fails(&rig.run(&["-p", command]), 2, &[&format!("{command} is not supported")]);
        assert!(slash::refuse_unknown(command, [].into_iter()).unwrap_err().message.contains("not supported"));
        assert_holds(PAGE, &[command]);
    }
    assert!(rig.server.requests().is_empty());
    rig.put_own("prompts/changelog.md", "Write the changelog");
    rig.server.says([Reply::text("done")]);
    rig.run(&["-p", "/changelog"]).ok();
    assert_eq!(rig.server.last().user_texts(), ["Write the changelog"]);
}

#[test]
fn each_setting_and_variable_is_read_or_named() {
    let (mut rig, schema) = (rig(), Settings::schema());
    for path in words(SETTINGS) {
        let described = path.split('.').fold(&schema, |section, key| {
            let section = section["$ref"].as_str().map_or(section, |at| schema.pointer(&at[1..]).unwrap());
            &section["properties"][key]
        });
        assert!(!described.is_null(), "{path}");
    }
    for (path, value) in words(LACKING_SETTINGS).iter().map(|pair| pair.split_once('=').unwrap()) {
        rig.settings(path.rsplit('.').fold(value.parse::<Value>().unwrap(), |inner, key| json!({key: inner})));
        rig.screen(&[], 120, 24).shows(&format!("not supported here: {path}"));
        assert_holds(PAGE, &[&format!("`{path}`")]);
    }
    rig.settings(json!({}));
    words(LACKING_VARIABLES).iter().for_each(|name| rig.env(name, "1"));
    let mut screen = rig.screen(&["--verbose", "-e", "builtin:codemode", "-e", "builtin:mcp"], 120, 24);
    for name in words(LACKING_VARIABLES).into_iter().chain(["--verbose", "builtin:codemode"]) {
        screen.shows(name);
        assert_holds(PAGE, &[name]);
    }
}

#[test]
fn one_notice_names_slips_and_leaves_the_harmless_alone() {
    let rig = rig();
    rig.settings(json!({
        "$schema": "x", "lastChangelogVersion": "1.11.0", "radiusIntroShown": true, "deviceId": "d", "trackingId": "t",
        "extensionChangelogVersions": {"a": "1"}, "collapseChangelog": true, "selfUpdateCommand": ["x"],
        "sessionShareDestination": "gist", "quietStartup": true, "transport": "sse", "enableAnalytics": false,
        "terminal": {"clearOnShrink": true}, "warnings": {"anthropicExtraUsage": false}, "//": "a comment",
        "outputPad": 0,
    }));
    assert_eq!(notices(&rig, &[]), "");
    rig.settings(json!({
        "cacheWarming": "idle", "defaultModle": "m", "modelRouter": {"cheapModle": "m"}, "zebra": {"a": 1},
        "compaction": {"modelOverrides": {"test/m.1": {"reserve": 1, "enabled": false}}},
    }));
    let all = notices(&rig, &[]);
    let slips = ["defaultModle (did you mean defaultModel?)", "modelRouter.cheapModle (did you mean cheapModel?)"];
    assert_holds(&all, &["cacheWarming", "zebra", "test/m.1.reserve", "test/m.1.enabled", slips[0], slips[1]]);
    assert_eq!(all.matches("ignored, ").count(), 1);
    std::fs::create_dir(rig.agent_dir.join("extensions")).unwrap();
    assert_eq!(notices(&rig, &[]), all.replace(", zebra", ""));
}

#[test]
fn older_spellings_and_the_switch_for_mcp_count() {
    let rig = rig();
    rig.put_own("mine/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\nTidy.");
    rig.put_own("mcp.json", json!({"mcpServers": {"gone": {"command": "nonesuch", "exposure": "direct"}}}).to_string());
    rig.settings(json!({
        "queueMode": "all", "retry": {"maxDelayMs": 5}, "extensions": ["-builtin:mcp"],
        "skills": {"enableSkillCommands": false, "customDirectories": ["mine"]},
    }));
    assert_eq!(notices(&rig, &[]), "");
    assert_holds(&rig.server.last().system, &["Tidies up"]);
    let state = rig.run_with_stdin(&["--mode", "rpc"], b"{\"type\": \"get_state\"}\n");
    assert_holds(&state.out, &[r#""steeringMode":"all""#]);
}

#[test]
fn a_new_session_starts_with_a_model_in_scope() {
    let rig = rig();
    let (url, models) = (rig.server.base_url(Wire::Completions), json!([{"id": "deep", "reasoning": true}]));
    rig.provider("more", json!({"api": "openai-completions", "baseUrl": url, "apiKey": Rig::KEY, "models": models}));
    let asked = |flags: &[&str]| (notices(&rig, flags), rig.server.last().body);
    let (_, body) = asked(&["--models", "more/*:high"]);
    assert_eq!((&body["model"], &body["reasoning_effort"]), (&json!("deep"), &json!("high")));
    assert_eq!(asked(&["-c", "--models", "test/m"]).1["model"], "deep");
    assert_eq!(asked(&["--models", "More/De?p"]).1["model"], "deep");
    assert_eq!(asked(&["--models", "deep,test/m"]).1["model"], "m");
    assert_holds(&asked(&["--models", "nonesuch"]).0, &["no usable model matches nonesuch"]);
    for (id, pattern) in [("deep", "more/*"), ("m", "test/m")] {
        rig.put_own("settings.json", json!({"enabledModels": [pattern]}).to_string());
        assert_eq!(asked(&[]).1["model"], id);
    }
}

#[test]
fn a_skill_is_shown_as_it_was_typed() {
    let rig = rig();
    rig.put_own("skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\nSweep the floor.");
    rig.server.says([Reply::text("done")]);
    let mut screen = rig.screen(&["/skill:tidy the attic"], 100, 24);
    screen.shows("done");
    assert!(screen.text().contains("> /skill:tidy the attic") && !screen.text().contains("Sweep"));
    assert_holds(&rig.server.last().user_texts()[0], &["Sweep"]);
}

#[test]
fn themes_come_from_the_settings_and_the_flags() {
    let rig = rig();
    for path in ["themes/usual.json", "themes/unwanted.json", "more/listed.json", "given.json"] {
        rig.put_own(path, r#"{"colors": {}}"#);
    }
    rig.settings(json!({"themes": ["more", "-themes/unwanted.json"]}));
    let flags = ["--use-theme", "none", "--theme", "~/.pi/agent/given.json", "--no-themes"];
    rig.screen(&flags[..4], 100, 24).shows("light, given, listed, usual");
    let mut screen = rig.screen(&flags, 100, 24);
    screen.shows("light, given");
    assert!(!screen.text().contains("usual"));
    assert_fails(&rig.run(&["--theme", "dark"]), 2, &["--use-theme"]);
}

#[test]
fn the_tree_follows_its_settings() {
    let rig = rig();
    let open = |action: &str, title: &str| {
        let skip = json!({"skipPrompt": true});
        rig.settings(json!({"doubleEscapeAction": action, "treeFilterMode": "user-only", "branchSummary": skip}));
        let mut screen = rig.screen(&["-c"], 100, 24);
        screen.shows("done");
        screen.write("\x1b[27u\x1b[27u");
        screen.shows(title);
        screen
    };
    notices(&rig, &[]);
    drop(open("fork", "Fork before a prompt"));
    let mut screen = open("tree", "Tree, prompts 1/1");
    screen.write("\r");
    screen.hides("done");
    assert!(!screen.text().contains("Go there?"));
}

#[test]
fn a_flag_that_a_subcommand_has_no_use_for_is_never_passed_over() {
    let rig = rig();
    let listed = rig.run(&["--model", "m", "sessions", "list", "--allow-network", "--approve"]).ok();
    assert_holds(&listed.err, &["no use for --model, --allow-network\n"]);
    assert_eq!(rig.run(&["--offline", "mcp", "list", "--allow-network"]).ok().err, "");
    assert_fails(&rig.run(&["run", "--sandbox", "read-only", "task.json"]), 2, &["no use for --sandbox"]);
    assert_fails(&rig.run(&["--budget-usd", "1", "schedule", "run"]), 2, &["no use for --budget-usd"]);
    assert_holds(&rig.run(&["--name", "x", "acp"]).ok().err, &["no use for --name"]);

    assert_fails(&rig.run(&["-p", "undo"]), 2, &["put `--` before"]);
    rig.server.says([Reply::text("asked")]);
    assert_eq!(rig.run(&["-p", "--", "undo"]).ok().out, "asked\n");
}
