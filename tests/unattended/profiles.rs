//! What a tool profile allows, whatever the model, the repository or the user's own settings would like.

use std::os::unix::fs::PermissionsExt;

use crate::site::*;

#[test]
fn each_profile_has_only_its_tools() {
    for (profile, tools) in [
        ("read-only", "read grep find run_process"),
        ("green-commit-only", "read edit write grep find run_process"),
        ("blue", "read bash edit write grep find run_process"),
    ] {
        let rig = rig();
        rig.settings(json!({"defaultTools": ["+fetch"], "defaultProjectTrust": "always"}));
        rig.put_own(
            "mcp.json",
            json!({"mcpServers": {"a": {"command": "touch", "args": [rig.home.join("made")]}}}).to_string(),
        );
        rig.plays(vec![]);
        rig.task(json!({"tool_profile": profile}));
        assert_eq!((rig.server.last().tools.join(" "), rig.home.join("made").exists()), (tools.into(), false));
    }
}

#[test]
fn green_git_starts_no_program_that_the_repository_has_configured() {
    let rig = rig();
    rig.commit("a", "1");
    let script = rig.put("run.sh", format!("#!/bin/sh\ntouch {}/made\ncat\n", rig.tmp.display()));
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(&script, rig.repo.join(".git/hooks/pre-commit")).unwrap();
    for key in [
        "diff.external",
        "diff.d.textconv",
        "filter.f.clean",
        "core.fsmonitor",
        "core.editor",
        "core.pager",
        "gpg.program",
    ] {
        rig.git(&["config", key, script.to_str().unwrap()]);
    }
    rig.git(&["config", "commit.gpgsign", "true"]);
    rig.git(&["config", "alias.x", "!./run.sh"]);
    let files =
        [write(".gitattributes", "a diff=d\nb filter=f\n"), write("a", "2"), write("b", "2"), write(".git/HEAD", "")];
    let gits = ["add b", "x", "diff", "status", "commit -a", "commit -am A", "log -p"].map(git);
    rig.plays([&files[..], &gits].concat());
    assert_eq!(rig.task(json!({})).1["status"], "committed");
    let results = rig.server.last().results();
    assert!(
        !rig.tmp.join("made").exists() && results[3].contains("Denied") && results[4].contains("filter"),
        "{results:#?}"
    );
}

#[test]
fn blue_builds_in_the_sandbox_although_the_user_has_opened_it() {
    let mut rig = rig();
    rig.env("CI_JOB_TOKEN", "not-for-the-model");
    let opened = json!({"mode": "off", "network": true, "writable": ["~"], "commands": ["touch *"]});
    rig.settings(json!({"sandbox": opened, "defaultProjectTrust": "always"}));
    rig.commit(".pi/settings.json", &json!({"sandbox": opened}).to_string());
    let beyond = Reply::call("bash", json!({"command": "touch ../home/made", "access": "full"}));
    rig.plays(vec![beyond, bash("touch ~/made; env > built; git add built; git commit -qm Built")]);
    let (_, report) =
        rig.task(json!({"tool_profile": "blue", "checks": ["! touch ~/made && test -z \"$CI_JOB_TOKEN\""]}));
    assert_eq!((&report["status"], rig.home.join("made").exists()), (&json!("committed"), false), "{report}");
    assert!(rig.text("built").contains("HOME=") && !rig.text("built").contains("not-for-the-model"));
}

#[test]
fn what_the_operator_has_not_allowed_is_refused_before_any_request() {
    let rig = rig();
    let steps = json!({"scan": {"command": "true", "env": {"A": "mail"}}});
    let operator = json!({"pre_steps": steps, "credentials": {"mail": {"env": "MAIL"}}, "tool_profiles": {"odd": {"tools": ["bsah"]}}});
    for (site, fields, reason) in [
        (json!({}), json!({"tool_profile": "green"}), "did you mean `green-commit-only`"),
        (json!({}), json!({"tool_profile": "odd"}), "did you mean `bash`"),
        (json!({"lane": "green"}), json!({"tool_profile": "blue"}), "the `lane` green does not allow"),
        (json!({}), json!({"pre_steps": ["scan"]}), "may not use the pre-step scan"),
        (json!({"pre_steps": ["scan"]}), json!({"pre_steps": ["scan"]}), "may not use the credential mail"),
        (json!({"harness": "opencode"}), json!({}), "cannot be held to the tool profile"),
        (json!({}), json!({"agent": "../x"}), "cannot name an agent"),
        (json!({}), json!({"repo": "."}), "not in a git repository"),
    ] {
        rig.operator(operator.clone(), site);
        assert_fails(&rig.task(fields).0, 2, &[reason]);
    }
    assert!(rig.server.requests().is_empty());
}

#[test]
fn another_agent_can_do_the_work_where_the_profile_can_hold_it() {
    let rig = rig();
    let own = rig.put(rig.home.join("other/agent.py"), include_str!("../harness/agent.py"));
    let entry = json!({"command": "/usr/bin/python3", "args": [own, own.parent()], "writable": ["~/other"]});
    rig.settings(json!({"harnesses": {"other": entry}}));
    rig.put(
        own.with_file_name("turn-1"),
        r#"touch a ~/made; git add a; git commit -qm Theirs; echo '{"summary": "made a"}'"#,
    );
    rig.operator(json!({"tool_profiles": {"open": {"tools": ["bash"], "network": true}}}), json!({"harness": "other"}));
    let (_, report) = rig.task(json!({"tool_profile": "open"}));
    assert_eq!(
        (&report["answer"], &report["usage"]["cost"], rig.subjects("main")),
        (&json!("made a"), &json!(0.25), "Theirs".into())
    );
    assert!(rig.server.requests().is_empty() && !rig.home.join("made").exists());
    assert_holds(&rig.run(&["sessions", "list"]).ok().out, &["Write the brief."]);

    rig.put(own.with_file_name("turn-1"), "sleep 600");
    assert_ends(&rig.task(json!({"id": "t2", "tool_profile": "open", "budget": {"time": 2}})).1, "over-budget", "2 s");
}
