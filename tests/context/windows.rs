//! What a model gets for the size of its window.

use testkit::stage::assert_holds;

use crate::*;

fn first_request(tokens: u64, flags: &[&str]) -> Request {
    let rig = rig_with_window(Wire::Completions, tokens);
    rig.run(&[flags, &["-p", "go"]].concat()).ok();
    rig.server.last()
}

fn has(request: &Request, tool: &str) -> bool {
    request.tools.iter().any(|name| name == tool)
}

#[test]
fn the_first_request_of_a_small_window_is_small_in_a_large_project_too() {
    let rig = rig_with_window(Wire::Completions, 8192);
    (0..300).for_each(|number| _ = rig.put(format!("src/module-{number}/lib.rs"), ""));
    rig.run(&["-p", "go"]).ok();
    let request = rig.server.last();
    assert!(request.raw.len() <= 2700, "{}", request.raw.len());
    assert!(["read", "edit", "write", "bash"].iter().all(|tool| has(&request, tool)));
    assert_holds(&request.user_texts().join("\n"), &["src/module-0/, ", "and more"]);
}

#[test]
fn tools_go_as_the_window_shrinks_unless_they_were_named() {
    let offered = |tokens, flags: &[&str]| {
        let request = first_request(tokens, flags);
        ["delegate", "steps", "fetch", "find"].map(|tool| has(&request, tool))
    };
    assert_eq!(offered(32_768, &[]), [true; 4]);
    assert_eq!(offered(16_384, &[]), [false, false, true, true]);
    assert_eq!(offered(8192, &[]), [false; 4]);
    assert_eq!(offered(8192, &["--tools", "+steps,+fetch"]), [false, true, true, false]);
    assert_eq!(offered(8192, &["--exclude-tools", "bash"]), [false, false, true, true]);
}

#[test]
fn the_files_are_named_once_without_the_ignored_and_the_denied() {
    let rig = rig_with_window(Wire::Completions, 8192);
    rig.settings(json!({"sandbox": {"deny": ["vault"]}}));
    for path in ["src/kept.rs", "built.o", "vault/plan.md", "two\nlines"] {
        rig.put(path, "");
    }
    rig.put(".gitignore", "*.o");
    rig.server.says([Reply::call("read", json!({"path": "plan.md"})), Reply::text("done"), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    let before = rig.server.last();
    let names = r#"Files in the working directory: .gitignore, "two\nlines", src/kept.rs"#;
    assert!(before.user_texts()[0].starts_with(names), "{:?}", before.user_texts());
    assert_eq!(before.body["messages"][1]["content"], format!("{names}\n\ngo"));
    assert_eq!(before.results(), [format!("plan.md does not exist. {names}")]);

    rig.put("later.rs", "");
    rig.run(&["-c", "-p", "again"]).ok();
    let after = rig.server.last();
    assert!(after.history().starts_with(&before.history()) && after.system == before.system);
    assert!(!after.user_texts().concat().contains("later.rs"));
}

#[test]
fn results_fit_the_window_and_say_how_to_go_on() {
    let rig = rig_with_window(Wire::Completions, 8192);
    rig.put("long", (1..5000).map(|number| format!("line {number}\n")).collect::<String>());
    for (call, parts) in [
        (Reply::call("read", json!({"path": "long", "offset": 7})), ["line 7\n", "Continue with offset="]),
        (Reply::call("grep", json!({"pattern": "line", "limit": 999})), ["long:1:", "Cut at 4 KB"]),
        (bash("cat long"), ["line 4999", "The whole output is in"]),
    ] {
        rig.server.says([call, Reply::text("done")]);
        rig.run(&["-p", "go"]).ok();
        let result = rig.server.last().results().remove(0);
        assert!((3000..4400).contains(&result.len()), "{result}");
        assert_holds(&result, &parts);
    }
}

#[test]
fn a_small_window_edits_with_one_flat_replacement() {
    let rig = rig_with_window(Wire::Completions, 8192);
    rig.put("f", "a b\n");
    rig.server.says([Reply::call("edit", json!({"path": "f", "oldText": "a", "newText": "c"})), Reply::text("done")]);
    rig.run(&["-p", "go"]).ok();
    assert_eq!(rig.text("f"), "c b\n");
}

#[test]
fn a_change_of_model_changes_the_preamble_and_keeps_instructions_whole() {
    let rig = Rig::new(PI, Wire::Completions);
    let path = rig.agent_dir.join("models.json");
    let mut file: Value = serde_json::from_slice(&rig.bytes(&path)).unwrap();
    file["providers"]["test"]["models"] = json!([{"id": "m"}, {"id": "tiny", "contextWindow": 8192}]);
    rig.put(path, file.to_string());
    rig.settings(json!({"fallbackModels": ["test/tiny"]}));
    let rules = "rule ".repeat(3500) + "end";
    rig.put("AGENTS.md", &rules);
    rig.server.script(|request| if request.model == "m" { Reply::error(402, "pay") } else { Reply::text("done") });
    let run = rig.run(&["-p", "go"]).ok();
    let (large, small) = (rig.server.requests().remove(0), rig.server.last());
    assert!(has(&large, "delegate") && !has(&small, "delegate") && small.system.contains(&rules));
    assert_holds(&run.err, &["of this model's 8192 tokens"]);
    assert_eq!(rig.run(&["sessions", "export"]).ok().out.matches("\"preamble\"").count(), 2);
}
