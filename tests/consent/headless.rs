//! With nobody to answer: the denial, the flag that it names, and the settings that do the same.

use serde_json::{Value, json};
use testkit::{Reply, Rig};

use crate::site::Site;
use crate::stage::{assert_fails, assert_holds, bash, rig};
use crate::user::{bash_with, fetch, read, result, unattended};

fn write(path: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": "x"}))
}

/// A call of each kind that needs consent, the flag that gives it, what it then returns, and the same as a setting.
fn requests(rig: &Rig) -> Vec<(Reply, &'static str, &'static str, Value)> {
    for path in [".env", "-it's.env", "../home/.aws/config"] {
        rig.put(path, "content-42");
    }
    let off = json!({"mode": "off"});
    let reset = "git status && git reset --hard";
    vec![
        (read(".env"), "--allow-read .env", "content-42", json!({"readable": [".env"]})),
        (read("-it's.env"), "--allow-read", "content-42", json!({"readable": ["."]})),
        (read("~/.aws/config"), "--allow-read /", "content-42", json!({"readable": ["~/.aws"]})),
        (write("~/new folder/file"), "--allow-write '/", "Created", json!({"writable": ["~/new folder"]})),
        (write(".git/hooks/a"), "--allow-write .git/hooks/a", "Created", json!({"writable": [".git/hooks"]})),
        (write(".pi/a"), "--allow-write .pi/a", "Created", json!({"writable": [".pi/a"]})),
        (fetch("http://a.invalid/"), "--allow-host a.invalid", "content-42", json!({"hosts": ["a.invalid"]})),
        (bash_with("network", "expr 6 + 36"), "--allow-network", "42", json!({"network": true})),
        (bash_with("full", "expr 6 + 36"), "--allow-command 'expr 6 + 36'", "42", json!({"commands": ["expr *"]})),
        (bash_with("full", "n=42; echo $n"), "--sandbox off", "42", off.clone()),
        (bash(reset), "--allow-command 'git reset *'", "HEAD is now", json!({"commands": ["git reset --hard"]})),
        (bash_with("network", reset), "--allow-network --allow-command", "HEAD is now", json!({"commands": ["git *"]})),
        (bash("git reset --hard >log; cat log"), "--sandbox off", "HEAD is now", json!({"commands": ["git reset *"]})),
        (bash_with("network", "A=1 git reset --hard"), "--sandbox off", "HEAD is now", off),
    ]
}

#[test]
fn the_flag_that_a_denial_names_allows_the_call() {
    let rig = rig();
    let _site = Site::start(&rig, "content-42");
    for (call, expected, success, _) in requests(&rig) {
        let (denial, stderr) = unattended(&rig, call.clone(), &[]);
        let flag = stderr.split('`').nth(1).unwrap_or_default();
        assert!(denial.starts_with("Denied") && flag.starts_with(expected), "{expected}: {denial}\n{stderr}");
        rig.server.says([call, Reply::text("done")]);
        assert_eq!(rig.sh(&format!("$PI {flag} -p go")).ok().err, "", "{flag}");
        assert_holds(&result(&rig), &[success]);
    }
}

#[test]
fn a_setting_allows_the_same_but_a_project_must_be_trusted_for_it() {
    let (own, cloned) = (rig(), rig());
    let (site, _other_site) = (Site::start(&own, "content-42"), Site::start(&cloned, "content-42"));
    requests(&cloned);
    for (call, _, success, sandbox) in requests(&own) {
        own.settings(json!({"httpProxy": site.url, "sandbox": sandbox}));
        assert_holds(&unattended(&own, call.clone(), &[]).0, &[success]);
        cloned.put(".pi/settings.json", json!({"sandbox": sandbox}).to_string());
        assert!(unattended(&cloned, call.clone(), &[]).0.starts_with("Denied"), "{sandbox}");
        assert_holds(&unattended(&cloned, call, &["--approve"]).0, &[success]);
    }
}

#[test]
fn json_mode_carries_the_notice_once_and_no_request() {
    let rig = rig();
    rig.put(".env", "x");
    rig.server.says([read(".env"), read(".env"), Reply::text("done")]);
    let mut events = rig.run(&["--mode", "json", "go"]).ok().events();
    events.retain(|event| event["type"] == "notice" || event["type"] == "approval_requested");
    let message = "denied: the model asked to read .env; `--allow-read .env` would allow it";
    assert_eq!(events, [json!({"type": "notice", "message": message})]);
}

#[test]
fn a_rule_or_host_that_could_never_match_stops_the_start() {
    let rig = rig();
    for (flag, value) in [
        ("--allow-command", "git push*"),
        ("--allow-command", "git 'push"),
        ("--allow-command", "git add . && git push"),
        ("--allow-command", ""),
        ("--allow-host", "a.invalid,b.invalid"),
        ("--allow-host", "*a.invalid"),
        ("--allow-host", ""),
    ] {
        assert_fails(&rig.run(&[flag, value, "-p", "go"]), 2, &[&format!("`{value}` is not a")]);
    }
}
