//! A setting that is well formed either works, or is named at the start.

use serde_json::{Value, json};
use testkit::{Reply, Rig};

use crate::stage::*;

fn notices(rig: &Rig, flags: &[&str]) -> String {
    rig.server.says([Reply::text("done")]);
    rig.run(&[flags, &["-p", "go"]].concat()).ok().err
}

fn profile(resources: Value) -> Value {
    json!({"activeResourceProfile": "p", "resourceProfiles": {"p": {"resources": resources}}})
}

fn hook(event: &str, tool: &str) -> Value {
    json!({"hooks": {event: [{"command": "false", "tools": [tool]}]}})
}

fn furnished() -> Rig {
    let rig = rig();
    rig.put_own("skills/deploy/SKILL.md", "---\ndescription: d\n---\nSteps.");
    rig.put_own("themes/harbour.json", "{}");
    rig.put_own("kit/prompts/tidy-up.md", "Tidy.");
    rig.put_own("mcp.json", json!({"mcpServers": {"docs": {"command": "true", "enabled": false}}}).to_string());
    rig
}

#[test]
fn what_has_no_effect_is_named() {
    let rig = furnished();
    for (settings, parts) in [
        (profile(json!({"tools": {"allow": ["raed"]}})), &["`raed` in the profile", "`read`?"][..]),
        (profile(json!({"tools": {"allow": ["*"], "block": ["Bash"]}})), &["`Bash` in the profile", "`bash`?"]),
        (profile(json!({"tools": {"allow": ["web_*"]}})), &["`web_*` in the profile"]),
        (profile(json!({"tools": {"allow": ["mcp__wiki__*"]}})), &["`mcp__wiki__*`", "no MCP server"]),
        (profile(json!({"skills": {"allow": ["tidy"]}})), &["`tidy`", "none of the skills"]),
        (profile(json!({"skills": {"allow": ["*"], "block": ["depoly"]}})), &["`depoly`", "`deploy`?"]),
        (profile(json!({"agents": {"allow": ["AGENT.md"]}})), &["`AGENT.md`", "`AGENTS.md`?"]),
        (profile(json!({"agents": {"allow": ["*"], "block": ["CLAUD.md"]}})), &["`CLAUD.md`", "`CLAUDE.md`?"]),
        (json!({"workerDelegation": {"orchestrationProfile": "explor"}}), &["orchestrationProfile", "`explore`?"]),
        (json!({"defaultTools": ["raed", "wirte"]}), &["`raed` in defaultTools", "`wirte`"]),
        (hook("tool_call", "Edit"), &["`Edit` in hooks", "`edit`?"]),
        (hook("tool_call", "mcp__dosc__find"), &["`mcp__docs__*`?"]),
        (hook("agent_settled", "edit"), &["`tools` has no effect"]),
        (json!({"shellTimeoutSeconds": 0}), &["shellTimeoutSeconds is 0"]),
        (json!({"skills": ["-skills/depoly"]}), &["depoly is named in the settings"]),
        (json!({"skills": ["!depoly"]}), &["`!depoly` in the settings", "`!deploy`?"]),
        (json!({"skills": ["!./skill/deploy"]}), &["`!skills/deploy`?"]),
        (json!({"themes": ["!harbor.json"]}), &["`!harbour.json`?"]),
        (json!({"themes": ["![a"]}), &["is not valid"]),
        (json!({"packages": [{"source": "kit", "prompts": ["!tidy_up"]}]}), &["`!tidy-up`?"]),
        (profile(json!({"themes": {"allow": ["harbor"]}})), &["`harbor`", "none of the themes", "`harbour`?"]),
        (json!({"themes": ["gone"]}), &["gone is named in the settings"]),
        (json!({"modelThinkingLevels": {"m": "high"}}), &["`m` in modelThinkingLevels", "provider/id"]),
        (json!({"compaction": {"modelOverrides": {"test/n": {}}}}), &["`test/n` in compaction.modelOverrides"]),
        (json!({"compaction": {"modelOverrides": {"test/m": {"enabled": false}}}}), &["test/m.enabled"]),
        (json!({"packages": [{"source": "skills", "skill": []}]}), &["packages.skill (did you mean skills?)"]),
        (json!({"sandbox.mode": "off"}), &["put mode inside \"sandbox\""]),
        (json!({"sandbox": {"mode": "off", "deny": ["a"]}}), &["sandbox.deny keeps nothing"]),
        (json!({"sandbox": {"mode": "read-only", "writable": ["a"]}}), &["sandbox.writable has no effect"]),
        (json!({"sandbox": {"deny": ["$HOME/a"], "readable": ["~/b/*"]}}), &["`$HOME/a`", "`~/b/*`"]),
    ] {
        rig.settings(settings);
        assert_holds(&notices(&rig, &[]), parts);
    }
    rig.settings(json!({"enabledModels": ["test/*", "nobody/*"], "modelThinkingLevels": {"tset/m": "high"}}));
    assert_holds(&notices(&rig, &["-xt", "web_*"]), &["`web_*` in the flags"]);
    let report = rig.run(&["doctor"]).out;
    assert!(report.contains("`nobody/*` in enabledModels") && !report.contains("test/*"), "{report}");
    assert_holds(&report, &["`tset/m`", "`test`?"]);
}

#[test]
fn what_works_or_is_meant_for_other_projects_is_left_alone() {
    let rig = furnished();
    for settings in [
        profile(json!({"tools": {"allow": ["{read,grep}", "python", "mcp__docs__*"], "block": ["mcp__wiki__*"]}})),
        profile(json!({"skills": {"allow": ["deploy", "team-*"], "block": ["publish"]}})),
        profile(json!({"agents": {"allow": ["CLAUDE.md", "USER.md", "MEMORY.md", "/elsewhere/AGENTS.md"]}})),
        profile(json!({"themes": {"allow": ["harbour", "dark", "team-*"], "block": ["neon"]}})),
        json!({"skills": ["!deploy", "!draft-*", "!publish"], "themes": ["!harbour"]}),
        hook("tool_call", "read_mcp_resource"),
        json!({"defaultTools": ["+tool_search", "-f*"], "modelThinkingLevels": {"test/m": "high"}}),
        json!({"sandbox": {"readable": [".env"], "deny": ["*.key"]}}),
    ] {
        rig.settings(settings.clone());
        assert_eq!(notices(&rig, &[]), "", "{settings}");
    }
}

#[test]
fn what_is_in_the_wrong_place_is_named() {
    let rig = rig();
    rig.put(
        ".pi/settings.json",
        r#"{"httpProxy": "x", "defaultProjectTrust": "always", "sandbox": {"deny": [], "deny": []}}"#,
    );
    rig.put(".pi/models.json", "{}");
    let parts = [
        "cannot set httpProxy",
        "cannot set defaultProjectTrust",
        "`sandbox.deny` twice",
        ".pi/models.json is not read",
    ];
    assert_holds(&notices(&rig, &["-a"]), &parts);
    for (json, reason) in
        [(r#"{"modelRouter": {"cheapModle": "m"}}"#, "`cheapModel`?"), (r#"{"soul": "", "soul": ""}"#, "twice")]
    {
        assert_fails(&rig.run(&["--resource-profile-json", json, "-p", "go"]), 2, &[reason]);
    }
}

#[test]
fn a_profile_that_names_ls_gets_it() {
    let rig = rig();
    rig.settings(profile(json!({"tools": {"allow": ["read", "ls"]}})));
    notices(&rig, &[]);
    assert_eq!(rig.server.last().tools, ["read", "ls"]);
}

#[test]
fn patterns_work_in_hooks_denials_and_kept_variables() {
    let mut rig = rig();
    rig.settings(hook("tool_call", "wr*"));
    assert_holds(&rig.call("write", json!({"path": "a", "content": ""})), &["Blocked"]);

    rig.env("OPENAI_API_KEY", "sk-0123456789abcdef0123");
    rig.settings(json!({"sandbox": {"deny": ["/private.txt"], "keepEnv": ["OPENAI_*"]}}));
    rig.put("private.txt", "top");
    rig.put("below/private.txt", "nested");
    assert_holds(&rig.call("read", json!({"path": "private.txt"})), &["sandbox.deny"]);
    assert_eq!(rig.call("read", json!({"path": "below/private.txt"})), "nested");
    assert_holds(&rig.shell("echo ${OPENAI_API_KEY:+kept}"), &["kept"]);
}

#[test]
fn a_file_that_is_yet_to_be_written_and_a_skill_that_a_flag_leaves_out_are_not_named() {
    let (rig, mut settings) = (furnished(), profile(json!({"skills": {"allow": ["deploy"]}})));
    settings["sandbox"] = json!({"writable": ["~/out.txt"]});
    rig.settings(settings);
    assert_eq!(notices(&rig, &["--no-skills"]), "");
}
