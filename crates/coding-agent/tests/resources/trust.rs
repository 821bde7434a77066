//! What needs trust, and what a trusted project still cannot do.

use pirs_coding_agent::config::SandboxMode;

use crate::home::{Home, discovered, names};

#[test]
fn each_guarded_resource_asks_for_trust() {
    for path in [".pi/mcp.json", ".pi/extensions/a", ".pi/themes/a", ".pi/profiles/a", ".agents/skills/a"] {
        let home = Home::new();
        home.put(&format!("repo/{path}"), "");
        let config = home.config_in("repo", None).unwrap();
        assert!(!config.project_is_trusted && config.notices[0].contains("--approve"), "{path}");
    }
}

#[test]
fn the_home_folder_needs_no_trust() {
    let home = Home::new();
    home.skill(".agents/skills/shared");
    home.skill(".pi/skills/local");
    home.put("notes/today", "");
    for (cwd, expected) in [("", &["local", "shared"][..]), ("notes", &["shared"])] {
        let config = home.config_in(cwd, None).unwrap();
        assert_eq!(config.notices, [""; 0]);
        assert_eq!(names(&discovered(&config).0), expected);
    }
}

#[test]
fn a_project_adds_to_the_sandbox_s_lists_and_cannot_empty_them() {
    let home = Home::new();
    home.put(".pi/agent/settings.json", r#"{"sandbox": {"deny": ["a"], "keepEnv": ["A"], "hosts": ["h"]}}"#);
    home.put(
        "repo/.pi/settings.json",
        r#"{"sandbox": {"mode": "read-only", "deny": [], "keepEnv": ["B"], "hosts": null}}"#,
    );
    let sandbox = home.config().settings.sandbox;
    assert_eq!(sandbox.mode, Some(SandboxMode::ReadOnly));
    assert_eq!([sandbox.deny, sandbox.keep_env, sandbox.hosts].map(|list| list.join(" ")), ["a", "A B", "h"]);
    home.put("repo/.pi/settings.json", r#"{"sandbox": {"denny": []}}"#);
    assert!(home.config_in("repo", Some(true)).unwrap_err().message.contains("unknown field `denny`"));
}

#[test]
fn an_entry_may_start_at_home_and_a_link_can_only_refuse() {
    let home = Home::new();
    home.put("repo/.pi/SYSTEM.md", "");
    std::os::unix::fs::symlink(home.path("repo"), home.path("link")).unwrap();
    for (stored, is_trusted) in
        [(r#"{"~/repo/": true}"#, true), (r#"{"~/link": true}"#, false), (r#"{"~": true, "~/link": false}"#, false)]
    {
        home.put(".pi/agent/trust.json", stored);
        assert_eq!(home.config_in("repo", None).unwrap().project_is_trusted, is_trusted, "{stored}");
    }
}
