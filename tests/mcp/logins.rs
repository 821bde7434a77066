//! Signing in to a server, against an authorisation server that checks each step.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use testkit::{Reply, Rig, Run};

use crate::scripted::*;
use crate::stage::*;

/// With a browser that approves at once.
fn guarded(quirks: &[&str], more: Value) -> (Rig, Web) {
    let mut rig = rig();
    let browser = rig.put(
        rig.home.join("browser"),
        "#!/usr/bin/env python3\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])",
    );
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    rig.env("BROWSER", browser);
    let web = Web::start(&rig, &[&["oauth"], quirks].concat());
    configure(&rig, json!({"s": web.entry(more)}));
    (rig, web)
}

fn change_login(rig: &Rig, change: impl FnOnce(&mut Value)) {
    let mut file: Value = serde_json::from_slice(&rig.bytes(rig.agent_dir.join("mcp-auth.json"))).unwrap();
    change(file.as_object_mut().unwrap().values_mut().next().unwrap());
    rig.put_own("mcp-auth.json", file.to_string());
}

fn revoke(rig: &Rig, web: &Web) {
    let script = format!("import urllib.request; urllib.request.urlopen('{}/revoke', b'')", web.origin);
    Run::of(rig.program("python3", &["-c", &script])).ok();
}

#[test]
fn a_login_is_made_used_refreshed_and_removed() {
    let (rig, web) = guarded(&[], json!({}));
    let listed = rig.run(&["mcp", "list"]);
    assert_eq!(listed.code, 1);
    assert_holds(&listed.out, &["s: needs a sign-in", "pi mcp login s"]);
    rig.run(&["mcp", "login", "s"]).ok();
    assert_eq!(rig.agent_dir.join("mcp-auth.json").metadata().unwrap().permissions().mode() & 0o077, 0);
    let ([echoed, shell], _) = play(&rig, &[], [use_tool("echo"), bash("cat ~/.pi/agent/mcp-auth.json")]);
    assert!(echoed == "echo says hi" && !shell.contains("access_token"), "{echoed} {shell}");

    revoke(&rig, &web);
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    change_login(&rig, |login| login["tokensExpireAt"] = 1.into());
    // A refresh token works once, so these have to share one refresh.
    [(); 4].map(|()| rig.spawn(&["mcp", "list"])).into_iter().for_each(|child| _ = Run::wait(child).ok());
    assert_eq!(heard(&rig, "refresh_token").len(), 2);

    revoke(&rig, &web);
    change_login(&rig, |login| login["tokens"]["refresh_token"] = "spent".into());
    assert_holds(&play(&rig, &[], [use_tool("echo")]).0[0], &["invalid_grant", "pi mcp login s"]);
    rig.run(&["mcp", "logout", "s"]).ok();
    assert!(!rig.text(rig.agent_dir.join("mcp-auth.json")).contains("token"));
}

#[test]
fn a_refresh_token_is_asked_for_where_it_has_a_scope() {
    let (rig, web) = guarded(&["openid"], json!({}));
    rig.run(&["mcp", "login", "s"]).ok();
    revoke(&rig, &web);
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
}

#[test]
fn a_client_registered_by_hand_signs_in_and_steps_up_from_the_screen() {
    let (rig, _web) = guarded(&[], json!({"oauth": {"clientId": "by-hand", "clientSecret": "!echo s3/+%41cret"}}));
    rig.run(&["mcp", "login", "s"]).ok();
    assert_holds(&play(&rig, &[], [use_tool("admin")]).0[0], &["a sign-in that allows admin"]);
    rig.server.says([use_tool("admin"), Reply::text("all done")]);
    let mut screen = rig.screen(&[], 100, 40);
    screen.shows("Ask anything");
    screen.submit("/mcp login s");
    screen.shows("Connected to s");
    screen.submit("go");
    screen.shows("all done");
    assert_eq!(rig.server.last().results(), ["admin says hi"]);
}

#[test]
fn no_code_is_spent_with_a_server_that_breaks_the_rules() {
    let cases = [
        ("greedy", "not itself"),
        ("impostor", "another issuer"),
        ("plain", "PKCE"),
        ("mixed-up", "was asked"),
        ("nameless", "was asked"),
    ];
    for (quirk, cause) in cases {
        let (rig, _web) = guarded(&[quirk], json!({}));
        assert_fails(&rig.run(&["mcp", "login", "s"]), 1, &[cause]);
        assert!(heard(&rig, "authorization_code").is_empty());
    }
}

#[test]
fn a_refusal_gives_its_reason_unless_it_is_from_another_issuer() {
    let cases: [(&[_], _); 3] = [
        (&["choosy"], "400: only https will do"),
        (&["declining"], "access_denied"),
        (&["declining", "mixed-up"], "was asked"),
    ];
    for (quirks, cause) in cases {
        let (rig, _web) = guarded(quirks, json!({}));
        assert_fails(&rig.run(&["mcp", "login", "s"]), 1, &[cause]);
    }
}

#[test]
fn a_query_helps_to_find_the_metadata_and_stays_out_of_the_resources_name() {
    for quirk in ["terse", "own"] {
        let (rig, web) = guarded(&[quirk], json!({}));
        configure(&rig, json!({"s": {"url": format!("{}/mcp?team=a#top", web.origin)}}));
        rig.run(&["mcp", "login", "s"]).ok();
        assert_eq!(heard(&rig, "authorization")[0]["resource"], format!("{}/mcp", web.origin));
    }
}

#[test]
fn a_sign_in_follows_the_challenge_of_a_server_that_guards_only_its_calls() {
    let (rig, _web) = guarded(&["lazy"], json!({}));
    assert_holds(&play(&rig, &[], [use_tool("echo")]).0[0], &["pi mcp login s"]);
    assert_holds(&rig.run(&["mcp", "logout", "s"]).ok().out, &["No login"]);
    play(&rig, &[], [use_tool("echo")]);
    rig.run(&["mcp", "login", "s"]).ok();
    assert_eq!(heard(&rig, "authorization")[0]["scope"], "call");
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
}

#[test]
fn a_stream_that_broke_off_is_resumed_with_a_new_token() {
    let (rig, _web) = guarded(&["abrupt"], json!({}));
    rig.run(&["mcp", "login", "s"]).ok();
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    assert_eq!((heard(&rig, "tools/call").len(), heard(&rig, "refresh_token").len()), (1, 1));
}

#[test]
fn a_client_registered_by_hand_is_not_shown_to_another_issuer() {
    let (rig, _web) = guarded(&["moving"], json!({"oauth": {"clientId": "by-hand", "clientSecret": "s3/+%41cret"}}));
    rig.run(&["mcp", "login", "s"]).ok();
    assert_fails(&rig.run(&["mcp", "login", "s"]), 1, &["/tenant", "/moved", "pi mcp logout s"]);
    assert_eq!(heard(&rig, "authorization").len(), 1);
}

#[test]
fn the_address_to_return_to_is_sent_as_it_was_written() {
    let address = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let (rig, _web) = guarded(&[], json!({"oauth": {"callbackUrl": address}}));
    rig.run(&["mcp", "login", "s"]).ok();
    assert_eq!(heard(&rig, "authorization")[0]["redirect_uri"], address);
}

#[test]
fn a_token_goes_only_to_its_own_address_and_a_header_takes_its_place() {
    let (mut rig, _web) = guarded(&[], json!({}));
    rig.run(&["mcp", "login", "s"]).ok();
    let other = Web::start(&rig, &[]);
    rig.env("DOCS", "from-the-environment");
    for more in [json!({}), json!({"headers": {"Authorization": "Bearer ${DOCS}"}})] {
        configure(&rig, json!({"s": other.entry(more)}));
        rig.run(&["mcp", "list"]).ok();
    }
    let sent: Vec<_> = heard(&rig, "initialize").iter().map(|note| note["authorization"].clone()).collect();
    assert_eq!(sent, [Value::Null, "Bearer from-the-environment".into()]);
}

#[test]
fn a_refused_registration_is_fitted_to_what_the_server_offers() {
    for quirk in ["confidential", "fleeting"] {
        let (rig, _web) = guarded(&[quirk], json!({}));
        rig.run(&["mcp", "login", "s"]).ok();
        assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    }
}

#[test]
fn a_token_that_needs_a_proof_is_refused_and_a_misnamed_one_is_used() {
    let (rig, _web) = guarded(&["bound"], json!({}));
    assert_fails(&rig.run(&["mcp", "login", "s"]), 1, &["DPoP", "bearer"]);
    let (rig, _web) = guarded(&["misnamed"], json!({}));
    rig.run(&["mcp", "login", "s"]).ok();
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
}
