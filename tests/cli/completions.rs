//! What is generated from the definitions: completions, the manual page, and the settings' schema.

use coding_agent::config::Settings;
use serde_json::{Value, json};

use crate::stage::*;

#[test]
fn completions_and_the_manual_need_no_sound_settings() {
    let rig = rig();
    rig.put_own("settings.json", "{");
    let offered = |words: &str| {
        let line = format!("COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let call = r#"_pi pi "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        rig.sh(&format!("source <($PI completions bash); {line}; {call}")).ok().out
    };
    assert_eq!(offered("pi --no-sk"), "--no-skills\n");
    assert_eq!(offered("pi auth logo"), "logout\n");
    assert_eq!(offered("pi co"), "completions\n");
    assert_eq!(offered("pi --mode j"), "json\n");
    assert_eq!(offered("pi --sandbox r"), "read-only\n");
    assert_eq!(offered("pi --thinking m"), "minimal medium max\n");
    assert_eq!(offered("pi --tui-mode r"), "regular\n");
    assert_eq!(offered("pi mcp add --exposure d"), "deferred direct\n");
    assert_eq!([offered("pi auth r"), offered("pi mcp ref"), offered("pi update --sel")], ["\n"; 3]);
    assert_holds(
        &rig.run(&["completions", "zsh"]).ok().out,
        &["#compdef pi", "--allow-network[", "pi-command-$line[1]", ":PATTERN[ THINKING]:"],
    );
    assert_holds(&rig.run(&["completions", "fish"]).ok().out, &["complete -c pi", "-l allow-network"]);
    assert_fails(&rig.run(&["completions", "csh"]), 2, &["bash, zsh, fish"]);
    let page = rig.run(&["man"]).ok().out;
    assert_holds(&page, &[".TH pi 1", r"\-\-allow\-network", ".SS pi mcp add", r"\-\-bearer", "Exit status"]);
    assert_holds(&page, &[".SS pi sessions search", r"\-\-limit"]);
    assert_eq!(page.matches(r"\fB\-\-allow\-network\fR").count(), 1);
    assert!(!page.contains("pi auth refresh"));
}

#[test]
fn the_published_schema_is_current_and_agrees_with_the_binary() {
    let (rig, schema) = (rig(), Settings::schema());
    let fresh = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("settings.json");
    std::fs::write(&fresh, format!("{schema:#}\n")).unwrap();
    let published: Value = include_str!("../../docs/schemas/settings.json").parse().unwrap();
    assert!(published == schema, "copy {} to docs/schemas", fresh.display());
    for (settings, is_valid) in [
        (json!({"defaultThinkingLevel": "max", "steeringMode": "all", "httpIdleTimeoutMs": "disabled"}), true),
        (json!({"activeResourceProfile": [], "toolRepair": {"textProtocol": "tool-tag"}, "mine": 1}), true),
        (json!({"packages": ["./a", {"source": "./b", "skills": []}], "themes": ["t"]}), true),
        (json!({"defaultThinkingLevel": "hard"}), false),
        (json!({"sandbox": {"denny": []}}), false),
        (json!({"hooks": {"tool_call": [{}]}}), false),
        (json!({"skills": "one"}), false),
        (json!({"retry": {"provider": {"timeoutMs": -1}}}), false),
    ] {
        rig.settings(settings.clone());
        assert_eq!((jsonschema::is_valid(&schema, &settings), rig.run(&["list"]).code == 0), (is_valid, is_valid));
    }
}

#[test]
fn a_stray_key_is_named_in_every_section_that_the_schema_has() {
    let (rig, schema) = (rig(), Settings::schema());
    let section = |name: &String| {
        let definition = schema["properties"][name]["$ref"].as_str().and_then(|at| schema.pointer(&at[1..]));
        definition.is_some_and(|definition| definition["properties"].is_object())
    };
    let sections: Vec<_> = schema["properties"].as_object().unwrap().keys().filter(|name| section(name)).collect();
    assert!(sections.len() > 10);
    for name in sections {
        rig.settings(json!({name: {"stray": 1}}));
        assert_holds(&rig.run(&["-p", "/name x"]).err, &[&format!("{name}.stray")]);
    }
}
