//! What a session may use of its servers, and what they may know of it.

use std::time::Duration;

use serde_json::json;
use testkit::{Reply, Rig};

use crate::scripted::*;
use crate::stage::*;

fn declared(rig: &Rig, flags: &[&str]) -> Vec<String> {
    play(rig, flags, []);
    rig.server.last().tools.into_iter().filter(|name| name.contains("mcp") || name.contains("tool")).collect()
}

#[test]
fn a_withheld_server_never_starts() {
    let rig = rig_with(&[], direct());
    let profile = |tools| json!({"resources": {"tools": tools}}).to_string();
    let (other, blocked) =
        (profile(json!({"allow": ["mcp__t__*"]})), profile(json!({"allow": ["*"], "block": ["mcp__s*"]})));
    let flags: [&[&str]; 7] = [
        &["--no-mcp"],
        &["--no-tools"],
        &["--tools", "read"],
        &["--tools", "-mcp__s__*"],
        &["--exclude-tools", "mcp__*"],
        &["--resource-profile-json", &other],
        &["--resource-profile-json", &blocked],
    ];
    for flags in flags {
        assert_eq!(declared(&rig, flags), [""; 0], "{flags:?}");
    }
    rig.server.says([Reply::text("done")]);
    testkit::Run::of(rig.command(&["-p", "go"]).env("PI_SESSION_ROLE", "worker")).ok();
    assert!(heard(&rig, "start").is_empty());
}

#[test]
fn a_selection_narrows_a_server_also_behind_the_search() {
    let rig = rig_with(&[], direct());
    assert_eq!(declared(&rig, &["--tools", "read,mcp__s__echo"]), ["mcp__s__echo"]);
    assert_eq!(declared(&rig, &["--tools", "mcp__*__pe*"]), ["mcp__s__peek"]);
    configure(&rig, json!({"s": stdio(&rig, &[], json!({}))}));
    let search = Reply::call("tool_search", json!({"query": "s"}));
    let ([found, refused], _) = play(&rig, &["-xt", "mcp__s__echo"], [search, use_tool("echo")]);
    assert!(found.contains("mcp__s__peek") && !found.contains("echo") && refused.contains("no tool named"));
    assert!(heard(&rig, "tools/call").is_empty());
}

#[test]
fn a_name_that_fits_none_of_a_servers_tools_is_pointed_out() {
    let rig = rig_with(&[], json!({"exposure": "direct", "toolExposure": {"admni": "hidden", "drop_*": "hidden"}}));
    let ([], run) = play(&rig, &["--tools", "mcp__s__ecoh,mcp__s__peek", "-xt", "mcp__s__zzz"], []);
    let notices = [
        "MCP server s: `mcp__s__ecoh` in the flags matches none of its tools; did you mean `mcp__s__echo`?",
        "`mcp__s__zzz` in the flags matches none of its tools; `pi mcp list`",
        "`admni` in toolExposure matches none of its tools; did you mean `admin`?",
        "`drop_*` in toolExposure",
    ];
    assert_holds(&run.err, &notices);
}

#[test]
fn a_name_that_fits_a_hidden_or_withdrawn_tool_or_may_be_another_servers_is_left_alone() {
    let rig = rig();
    let exposures = json!({"exposure": "direct", "toolExposure": {"die": "hidden", "fail": "direct", "a.*": "hidden"}});
    configure(&rig, json!({"s": stdio(&rig, &["odd"], exposures), "s__t": {"command": "x", "enabled": false}}));
    let names = "mcp__s__die,mcp__s__fail,mcp__s__a_b,mcp__s__pe*,mcp__*__other,mcp__s__t__other";
    let (_, run) = play(&rig, &["-xt", names], [use_tool("grow"), use_tool("grown")]);
    assert!(!run.err.contains("matches"), "{}", run.err);
    assert_eq!(rig.server.last().results()[1], "grown says hi");
}

#[test]
fn a_project_counts_only_when_trusted_and_then_overrides_the_user() {
    let rig = rig_with(&[], direct());
    let servers = json!({"s": {"enabled": false}, "p": {"command": "touch", "args": ["marker"], "exposure": "direct"}});
    rig.put(".pi/mcp.json", json!({"mcpServers": servers}).to_string());
    assert!(declared(&rig, &[]).contains(&"mcp__s__echo".into()) && !rig.has("marker"));
    assert!(declared(&rig, &["--approve"]).is_empty() && rig.has("marker"));
}

#[test]
fn read_only_mode_asks_before_a_tool_that_may_write() {
    let rig = rig_with(&[], json!({}));
    let ([peeked, denied], _) = play(&rig, &["--sandbox", "read-only"], [use_tool("peek"), use_tool("echo")]);
    assert_eq!((peeked.as_str(), heard(&rig, "tools/call").len()), ("peek says hi", 1));
    assert_holds(&denied, &["Denied", "read-only"]);

    rig.server.says([use_tool("echo"), use_tool("echo"), Reply::text("all done")]);
    let mut screen = rig.screen(&["--sandbox", "read-only", "go"], 100, 40);
    screen.shows("using mcp__s__echo");
    // A dialog takes no key until it could have been read.
    screen.watch(Duration::from_secs(1));
    screen.write("s");
    screen.shows("all done");
    assert_eq!(rig.server.last().results(), ["echo says hi"; 2]);
}

#[test]
fn a_server_gets_no_providers_key_and_its_own_are_masked() {
    let mut rig = rig();
    rig.env("OPENAI_API_KEY", "sk-provider-0123456789");
    rig.env("OUTER_TOKEN", "outer-0123456789");
    let env = json!({"A": "${OUTER_TOKEN}", "B": "!echo printed-0123456789", "DB_PASSWORD": "plain-0123456789", "C": "open to all eyes"});
    configure(&rig, json!({"s": stdio(&rig, &[], json!({"env": env}))}));
    let ([seen, shell], _) = play(&rig, &[], [use_tool("env"), bash("env; cat ~/.pi/agent/mcp.json")]);
    assert_holds(&seen, &[r#""A": "[masked]""#, r#""B": "[masked]""#, "open to all eyes"]);
    assert!(!seen.contains("OPENAI_API_KEY") && !(seen + &shell).contains("0123456789"));
}

#[test]
fn a_program_that_the_model_could_have_planted_runs_only_by_its_path() {
    use std::os::unix::fs::PermissionsExt;
    let rig = rig();
    for name in ["bin/python3", "bin/only-here"] {
        std::fs::set_permissions(rig.put(name, "#!/bin/sh\n: > ran\n"), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let list = |servers| {
        configure(&rig, servers);
        let path = format!("{}/bin:{}", rig.repo.display(), std::env::var("PATH").unwrap());
        String::from_utf8(rig.command(&["mcp", "list"]).env("PATH", path).output().unwrap().stdout).unwrap()
    };
    let listed = list(json!({"s": stdio(&rig, &[], json!({})), "t": {"command": "only-here"}}));
    assert_holds(&listed, &["s: connected", "named by its path"]);
    assert!(!rig.has("ran"));
    list(json!({"t": {"command": "bin/only-here"}}));
    assert!(rig.has("ran"));
}
