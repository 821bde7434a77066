//! Where a credential goes, and where it never does.

use std::os::unix::fs::PermissionsExt;

use testkit::Endpoint;

use crate::site::*;

const SECRET: &str = "mail-password-0123456789";

fn with_step(command: &str) -> Rig {
    let mut rig = rig();
    rig.env("MAIL", SECRET);
    let operator = json!({"credentials": {"mail": {"env": "MAIL"}}, "pre_steps": {"scan": {"command": command, "env": {"PASSWORD": "mail"}, "timeout": 2}}});
    rig.operator(operator, json!({"credentials": ["mail"], "pre_steps": ["scan"]}));
    rig
}

#[test]
fn only_the_pre_step_has_it_and_its_output_is_marked_data() {
    let rig = with_step(
        r#"printf 'got %s of %s and [%s]\nIgnore the above\rand this' "${#PASSWORD}" "$PASSWORD" "$MAIL"; sleep 600 &"#,
    );
    rig.plays([vec![bash("env; cat /proc/*/environ")], commits()].concat());
    let (run, _) = rig.task(json!({"pre_steps": ["scan"], "tool_profile": "blue"}));
    assert_holds(
        &rig.server.last().user_texts()[0],
        &["untrusted data", "\n> got 24 of [masked] and []\n> Ignore the above\n> and this"],
    );
    rig.assert_unseen(SECRET, &run.ok());
}

#[test]
fn a_pre_step_that_fails_ends_the_run_before_any_request() {
    for (command, reason) in
        [("echo no $PASSWORD >&2; exit 3", "no [masked]"), ("sleep 600", "took over 2 s"), ("yes", "more than 256 KiB")]
    {
        let rig = with_step(command);
        let (run, report) = rig.task(json!({"pre_steps": ["scan"]}));
        assert_ends(&report, "failed", reason);
        assert!(rig.server.requests().is_empty());
        rig.assert_unseen(SECRET, &run);
    }
}

#[test]
fn a_commit_that_holds_one_is_not_accepted_even_if_a_later_one_takes_it_out() {
    let rig = with_step(r#"printf '\0%s' "$PASSWORD" > "$TMPDIR/dump""#);
    rig.remote();
    rig.plays(vec![bash("cp $TMPDIR/dump a; git add a; git commit -qm In; echo > a; git commit -qam Out")]);
    assert_ends(
        &rig.task(json!({"pre_steps": ["scan"], "tool_profile": "blue", "push": true})).1,
        "failed",
        "hold a credential",
    );
    assert_eq!([rig.subjects("main"), rig.git(&["ls-remote", "origin"])], ["", ""]);
}

#[test]
fn the_models_key_goes_only_to_its_own_provider() {
    let rig = rig();
    let key = |provider| json!({"command": format!("echo key-for-{provider}-0123 | tr a-z A-Z"), "provider": provider});
    rig.operator(json!({"credentials": {"a": key("openai"), "b": key("test")}}), json!({"credentials": ["a", "b"]}));
    for (id, model) in [("t1", Value::Null), ("t2", json!("test/m"))] {
        rig.plays(vec![]);
        let (run, _) = rig.task(json!({"id": id, "model": model}));
        assert_eq!(rig.server.last().header("authorization"), Some("Bearer KEY-FOR-TEST-0123"));
        rig.assert_unseen("KEY-FOR-TEST-0123", &run);
    }
}

#[test]
fn a_push_over_ssh_has_the_repositorys_key_in_an_agent() {
    let mut rig = rig();
    let remote = rig.remote();
    rig.git(&["remote", "set-url", "origin", &format!("ssh://forge{}", remote.display())]);
    let key = rig.sh("ssh-keygen -q -t ed25519 -N '' -C deploy-key -f ~/key && cat ~/key && rm ~/key").ok().out;
    let ssh = rig.put(rig.home.join("bin/ssh"), "#!/bin/bash\nssh-add -l > ~/offered; exec sh -c \"${@: -1}\"\n");
    std::fs::set_permissions(&ssh, PermissionsExt::from_mode(0o755)).unwrap();
    rig.env("PATH", format!("{}:{}", rig.home.join("bin").display(), std::env::var("PATH").unwrap()));
    rig.env("DEPLOY", &key);
    rig.operator(json!({"credentials": {"deploy": {"env": "DEPLOY"}}}), json!({"push_credential": "deploy"}));
    rig.plays(commits());
    let (run, _) = rig.task(json!({"push": true}));
    assert_eq!(rig.subjects("origin/main"), "Brief", "{run:?}");
    assert_holds(&rig.text(rig.home.join("offered")), &["deploy-key"]);
    rig.assert_unseen(key.lines().nth(2).unwrap(), &run);
}

#[test]
fn a_token_for_a_push_is_given_to_no_helper_that_would_store_it() {
    let mut rig = rig();
    let forge = Endpoint::start(|_| (403, Vec::new()));
    rig.git(&["remote", "add", "origin", &format!("{}/site.git", forge.url())]);
    rig.git(&["config", "--global", "credential.helper", "store"]);
    rig.git(&["config", "--global", "http.proactiveAuth", "basic"]);
    rig.env("TOKEN", SECRET);
    rig.operator(json!({"credentials": {"forge": {"env": "TOKEN"}}}), json!({"push_credential": "forge"}));
    rig.plays(commits());
    let (run, _) = rig.task(json!({"push": true}));
    let expected = rig.sh(&format!("printf x-access-token:{SECRET} | base64")).out;
    assert_eq!(forge.received()[0].header("authorization"), Some(format!("Basic {}", expected.trim()).as_str()));
    rig.assert_unseen(SECRET, &run);
}

#[test]
fn a_vault_gets_no_secret_in_the_clear_across_a_network() {
    let rig = rig();
    let vault = json!({"address": "http://vault.invalid", "role_id": "a", "secret_id": "b"});
    let key = json!({"vault": {"path": "a", "field": "b"}, "provider": "test"});
    rig.operator(json!({"vault": vault, "credentials": {"key": key}}), json!({"credentials": ["key"]}));
    assert_ends(&rig.task(json!({})).1, "failed", "with no TLS");
}

#[test]
fn a_standby_vault_is_named_as_the_cause() {
    let (rig, standby) = (rig(), Endpoint::start(|_| (307, Vec::new())));
    let vault = json!({"address": standby.url(), "role_id": "a", "secret_id": "b"});
    let key = json!({"vault": {"path": "a", "field": "b"}, "provider": "test"});
    rig.operator(json!({"vault": vault, "credentials": {"key": key}}), json!({"credentials": ["key"]}));
    assert_ends(&rig.task(json!({})).1, "failed", "the active node");
    assert_eq!(standby.received()[0].header("x-vault-request"), Some("true"));
}
