//! Settings, trust, tool selection and the text that goes into the system prompt.

use serde_json::json;
use testkit::{Request, Rig};

use crate::stage::*;

fn request(rig: &Rig, flags: &[&str]) -> Request {
    rig.run(&[flags, &["-p", "go"]].concat()).ok();
    rig.server.last()
}

/// The words of the system prompt that begin with `@`, in order.
fn marks(rig: &Rig, flags: &[&str]) -> String {
    request(rig, flags)
        .system
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('@'))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_broken_file_is_named_with_its_line_or_key_and_left_alone() {
    let nested = "[".repeat(100_000);
    for (file, content, reason) in [
        ("settings.json", "{\"a\": 1,\n oops", "line 2"),
        ("settings.json", "[]", "JSON object"),
        ("settings.json", &nested, "nesting depth"),
        ("settings.json", r#"{"retry": {"maxRetries": "many"}}"#, "`retry.maxRetries`"),
        ("settings.json", r#"{"retry": false}"#, "expected an object"),
        ("settings.json", r#"{"defaultThinkingLevel": "hard"}"#, "`defaultThinkingLevel`"),
        ("models.json", "{\n\n\"providers\": }", "line 3"),
        ("models.json", r#"{"providers": {"test": {"models": [{"id": "m"}]}}}"#, "no `api`"),
        ("models.json", r#"{"providers": {"test": {"headers": "Bearer sk-secret"}}}"#, "`providers.test.headers`"),
        ("auth.json", r#"{"test": "sk-secret"}"#, r#"expected {"type": "api_key""#),
    ] {
        let rig = rig();
        let path = rig.put_own(file, content);
        let run = rig.run(&["-p", "go"]);
        assert_fails(&run, 2, &[file, reason, "hint:"]);
        assert!(!run.err.contains("sk-secret") && rig.server.requests().is_empty(), "{run:?}");
        assert_eq!(rig.text(path), content);
    }
}

#[test]
fn settings_may_be_saved_as_editors_and_people_do_and_a_start_leaves_them_so() {
    let rig = rig();
    let text = "\u{feff}// mine\r\n{\"defaultModel\": \"test/m\", \"elsewhere\": 1, \"retry\": null, \"defaultTools\": [\"ls\",],}";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()] {
        let path = rig.put_own("settings.json", &bytes);
        assert_eq!(request(&rig, &[]).tools, ["ls"]);
        assert_eq!(rig.bytes(path), bytes);
    }
}

#[test]
fn a_whole_number_may_have_a_point() {
    let rig = rig();
    rig.put_own("settings.json", r#"{"defaultModel": "test/m", "retry": {"maxRetries": 2.0, "baseDelayMs": 1e3}}"#);
    assert_eq!(request(&rig, &[]).user_texts(), ["go"]);
}

#[test]
fn line_endings_change_nothing_that_the_model_reads() {
    let [plain, others @ ..] = ["\n", "\r\n", "\r"].map(|ending| {
        let rig = rig();
        for name in ["SYSTEM.md", "AGENTS.md", "prompts/t.md", "skills/s/SKILL.md"] {
            rig.put_own(name, "---\ndescription: d\n---\na\nb\n".replace('\n', ending));
        }
        rig.run(&["-p", "/t"]).ok();
        let request = rig.server.last();
        (request.system.matches("\na\nb").count(), request.system.contains(">d</skill>"), request.user_texts())
    });
    assert_eq!(plain, (2, true, vec!["a\nb".into()]));
    assert_eq!(others, [plain.clone(), plain]);
}

#[test]
fn a_file_in_another_encoding_is_named() {
    for bytes in [&b"// caf\xe9\n{}"[..], b"{\0}\0"] {
        for (name, code) in [("settings.json", 2), ("SYSTEM.md", 2), ("AGENTS.md", 0), ("prompts/t.md", 0)] {
            let rig = rig();
            rig.put_own(name, bytes);
            let run = rig.run(&["-p", "go"]);
            assert_holds(&run.err, &[&format!("{name} is not UTF-8 text")]);
            assert_eq!(run.code, code, "{name}");
        }
    }
}

#[test]
fn a_project_counts_only_once_it_is_trusted() {
    let rig = rig();
    rig.put(".pi/settings.json", r#"{"defaultTools": ["ls"], "defaultProjectTrust": "always"}"#);
    rig.put(".pi/SYSTEM.md", "@project");
    let [repo, parent] = [&rig.repo, rig.repo.parent().unwrap()].map(|path| path.to_str().unwrap());
    for (default, stored, flags, is_trusted) in [
        ("ask", json!({}), &[][..], false),
        ("ask", json!({}), &["--approve"], true),
        ("always", json!({}), &[], true),
        ("always", json!({}), &["-na"], false),
        ("never", json!({parent: true}), &[], true),
        ("always", json!({parent: true, repo: false}), &[], false),
    ] {
        rig.settings(json!({"defaultProjectTrust": default}));
        rig.put_own("trust.json", stored.to_string());
        let request = request(&rig, flags);
        assert_eq!(
            [request.tools == ["ls"], request.system.contains("@project")],
            [is_trusted; 2],
            "{default} {stored}"
        );
    }
    rig.settings(json!({}));
    rig.put_own("trust.json", "");
    assert_holds(&rig.run(&["-p", "go"]).ok().err, &["--approve"]);
}

#[test]
fn a_projects_settings_lie_over_the_users_key_by_key() {
    let rig = rig();
    rig.settings(json!({"retry": {"maxRetries": 5, "baseDelayMs": 1}, "defaultTools": ["read", "bash"]}));
    rig.put(".pi/settings.json", r#"{"retry": {"maxRetries": 1}, "defaultTools": ["+ls", "-bash"]}"#);
    rig.server.says([testkit::Reply::error(500, "down")]);
    let events = rig.run(&["-a", "--mode", "json", "go"]).events();
    let retry = events.iter().find(|event| event["type"] == "auto_retry_start").unwrap();
    assert!(retry["maxAttempts"] == 1 && retry["delayMs"].as_u64() < Some(10), "{retry}");
    assert_eq!(rig.server.last().tools, ["read", "ls"]);
    rig.put(".pi/settings.json", r#"{"shellPath": 1}"#);
    assert_fails(&rig.run(&["-a", "-p", "go"]), 2, &["repo/.pi/settings.json", "`shellPath`"]);
}

#[test]
fn flags_select_the_tools() {
    let rig = rig();
    for (flags, tools) in [
        (&[][..], "read bash edit write grep find fetch delegate steps memory"),
        (&["--tools", "ls, read"], "read ls"),
        (&["-t", "-bash,+ls"], "read edit write grep find ls fetch delegate steps memory"),
        (&["-xt", "bash,write", "--exclude-tools", "*d"], "edit grep fetch delegate steps memory"),
        (&["--tools", "read,bash", "-xt", "bash"], "read"),
        (&["--no-tools"], ""),
    ] {
        assert_eq!(request(&rig, flags).tools.join(" "), tools);
    }
    assert_fails(&rig.run(&["-xt", "Bash", "-p", "go"]), 2, &["no tool named `Bash`"]);
}

#[test]
fn a_tool_that_was_left_out_cannot_be_called() {
    let rig = rig();
    rig.server.says([bash("touch ran"), testkit::Reply::text("done")]);
    assert_holds(&request(&rig, &["-xt", "bash"]).results()[0], &["no tool named"]);
    assert!(!rig.has("ran"));
}

#[test]
fn instructions_run_from_the_most_general_to_the_nearest() {
    let rig = rig();
    rig.put_own("AGENTS.md", "@own");
    rig.put("../CLAUDE.md", "@parent");
    rig.put("AGENTS.md", "\u{feff}@here\r\n");
    rig.put("CLAUDE.md", "@shadowed");
    rig.put("below/AGENTS.md", "@below");
    assert_eq!(marks(&rig, &[]), "own parent here");
    rig.put("AGENTS.override.md", "@override");
    assert_eq!(marks(&rig, &[]), "own parent override");
    assert_eq!(marks(&rig, &["-nc"]), "");
}

#[test]
fn files_and_flags_replace_and_extend_the_system_prompt() {
    let rig = rig();
    for (path, text) in [("SYSTEM.md", "@own"), ("APPEND_SYSTEM.md", "@own+")] {
        rig.put_own(path, text);
    }
    for (path, text) in [(".pi/SYSTEM.md", "@project"), (".pi/APPEND_SYSTEM.md", "@project+"), ("f.md", "@file")] {
        rig.put(path, text);
    }
    rig.put("AGENTS.md", "@rules");
    for (flags, expected) in [
        (&[][..], "own own+ rules"),
        (&["-a"], "project project+ rules"),
        (&["--system-prompt", "f.md"], "file own+ rules"),
        (&["--append-system-prompt", "- @text", "--append-system-prompt", "f.md"], "own own+ text file rules"),
    ] {
        assert_eq!(marks(&rig, flags), expected);
    }
}

#[test]
fn the_agent_folder_comes_from_the_flag_then_the_environment() {
    let rig = rig();
    rig.sh("for name in flag env; do cp -r ~/.pi/agent ~/$name; echo @$name > ~/$name/SYSTEM.md; done").ok();
    for (variable, flags, start) in
        [("~/env", "--agent-dir ~/flag", "@flag"), ("~/env", "", "@env"), ("", "", "You are pi")]
    {
        rig.sh(&format!("PI_CODING_AGENT_DIR={variable} $PI {flags} -p go")).ok();
        assert!(rig.server.last().system.starts_with(start));
    }
}
