//! What the specification's versions demand of a client, where few servers go.

use serde_json::json;

use crate::scripted::*;
use crate::stage::*;

#[test]
fn an_empty_or_repeated_cursor_leads_on_until_a_page_comes_again() {
    let listed = rig_with(&["blank"], json!({})).run(&["mcp", "list"]).ok();
    assert_holds(&listed.out, &["tools (11)", "prompts (1)"]);
}

#[test]
fn an_empty_cursor_that_is_then_refused_or_ignored_ends_the_list() {
    for quirk in ["full-stop", "shuffled"] {
        let rig = rig_with(&[quirk], json!({}));
        assert_holds(&rig.run(&["mcp", "list"]).ok().out, &["tools (11)"]);
        assert_eq!(rig.text(rig.home.join("notes")).matches("tools/list").count(), 2);
    }
}

#[test]
fn a_batch_is_read_and_its_ping_answered_on_both_transports() {
    for is_web in [false, true] {
        let rig = rig();
        let web = Web::start(&rig, &["batching"]);
        let entry = if is_web { web.entry(json!({})) } else { stdio(&rig, &["batching"], json!({})) };
        configure(&rig, json!({"s": entry}));
        // The second call lasts until the first one's ping has its answer.
        let ([echoed, _], _) = play(&rig, &[], [use_tool("echo"), use_tool("await_pong")]);
        assert_eq!(echoed, "echo says hi");
        assert_holds(&rig.text(rig.home.join("notes")), &[r#""id": "alive", "result": {}"#]);
    }
}

#[test]
fn progress_does_not_put_the_timeout_off_for_ever() {
    let rig = rig_with(&["tireless"], json!({"timeout": 2}));
    let ([crawled, _], _) = play(&rig, &[], [use_tool("crawl"), use_tool("echo")]);
    assert_holds(&crawled, &["did not answer within 20 s"]);
    assert_eq!(heard(&rig, "notifications/cancelled")[0]["params"]["requestId"], heard(&rig, "tools/call")[0]["id"]);
}

#[test]
fn a_session_that_the_server_has_forgotten_is_replaced() {
    let rig = rig();
    let web = Web::start(&rig, &["forgetful"]);
    configure(&rig, json!({"s": web.entry(json!({}))}));
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    assert_eq!((heard(&rig, "initialize").len(), &heard(&rig, "DELETE")[0]["session"]), (2, &json!("two")));
}

#[test]
fn a_server_without_sessions_gets_the_headers_that_mirror_each_request() {
    let rig = rig();
    let web = Web::start(&rig, &["stateless"]);
    configure(&rig, json!({"s": web.entry(json!({}))}));
    assert_eq!(play(&rig, &[], [use_tool("routed")]).0, ["routed says hi"]);
}

#[test]
fn a_server_that_refuses_the_version_is_greeted_in_one_that_it_names() {
    for is_web in [false, true] {
        let rig = rig();
        let web = Web::start(&rig, &["dated"]);
        let entry = if is_web { web.entry(json!({})) } else { stdio(&rig, &["dated"], json!({})) };
        configure(&rig, json!({"s": entry}));
        assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
        assert_eq!(heard(&rig, "initialize")[1]["params"]["protocolVersion"], "2024-11-05");
    }
}

#[test]
fn a_call_that_is_put_off_is_sent_again_with_its_state_but_not_for_ever() {
    for is_web in [false, true] {
        let (rig, quirks) = (rig(), ["stateless", "loaded"]);
        let web = Web::start(&rig, &quirks);
        let entry = if is_web { web.entry(json!({})) } else { stdio(&rig, &quirks, json!({})) };
        configure(&rig, json!({"s": entry}));
        let ([echoed, endless], _) = play(&rig, &[], [use_tool("echo"), use_tool("hang")]);
        assert_eq!(echoed, "echo says hi");
        assert_holds(&endless, &["put the request off 10 times"]);
        assert_eq!(heard(&rig, "tools/call").len(), 3 + 10);
    }
}

#[test]
fn an_address_of_the_older_transport_is_recognised() {
    let rig = rig();
    let web = Web::start(&rig, &[]);
    for path in ["events", "sse"] {
        configure(&rig, json!({"s": {"url": format!("{}/{path}", web.origin)}}));
        assert_holds(&rig.run(&["mcp", "list"]).out, &["older SSE transport", "/mcp"]);
    }
}
