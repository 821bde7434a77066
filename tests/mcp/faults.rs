//! Servers that are slow, dead, sloppy or hard to end.

use rustix::process::Signal;
use serde_json::json;
use testkit::{Driver, Reply, Rig, until};

use crate::scripted::*;
use crate::stage::*;

fn is_running(rig: &Rig) -> bool {
    heard(rig, "start").iter().any(|start| is_alive(&start["pid"].to_string()))
}

#[test]
fn a_broken_server_costs_only_its_own_tools() {
    let rig = rig();
    let servers = json!({
        "s": stdio(&rig, &[], direct()),
        "mute": stdio(&rig, &["mute"], direct()),
        "absent": {"command": "no-such-program", "exposure": "direct"},
        "dead": {"command": "sh", "args": ["-c", "echo no licence >&2; exit 7"], "exposure": "direct"},
        "unset": {"command": "true", "env": {"A": "${NOT_SET}"}},
        "old": {"type": "sse", "url": "http://127.0.0.1/sse"},
        "wrong": {"command": ["a"]},
    });
    configure(&rig, servers);
    let ([echoed], run) = play(&rig, &[], [use_tool("echo")]);
    assert_eq!(echoed, "echo says hi");
    let causes = ["cannot run no-such-program", "no licence", "status 7", "NOT_SET is not set", "SSE", "`command`"];
    assert_holds(&run.err, &causes);
    assert!(!is_running(&rig));
}

#[test]
fn a_search_tells_of_the_servers_that_it_cannot_use_and_finds_the_rest() {
    let rig = rig();
    let web = Web::start(&rig, &[]);
    let moved = json!({"url": format!("{}/mcp/", web.origin)});
    configure(
        &rig,
        json!({"s": stdio(&rig, &["restless"], json!({})), "endless": stdio(&rig, &["endless"], json!({})), "moved": moved}),
    );
    let ([found], _) = play(&rig, &[], [Reply::call("tool_search", json!({"query": "echo"}))]);
    assert_holds(
        &found,
        &["mcp__s__echo", "endless: its list of tools is over the limit", "moved: its `url` redirects"],
    );
}

#[test]
fn small_differences_in_replies_are_accepted_on_both_transports() {
    let rig = rig();
    let web = Web::start(&rig, &["sloppy"]);
    for entry in [stdio(&rig, &["sloppy"], json!({})), stdio(&rig, &["stateless"], json!({})), web.entry(json!({}))] {
        configure(&rig, json!({"s": entry}));
        assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    }
    assert_eq!(heard(&rig, "DELETE")[0]["session"], "one");
}

#[test]
fn a_server_that_died_is_started_again_by_the_next_call() {
    let rig = rig_with(&[], direct());
    let ([died, echoed], _) = play(&rig, &[], [use_tool("die"), use_tool("echo")]);
    assert_holds(&died, &["MCP server s", "closed the connection"]);
    assert_eq!((echoed.as_str(), heard(&rig, "start").len(), heard(&rig, "tools/call").len()), ("echo says hi", 2, 2));
}

#[test]
fn a_silent_call_times_out_and_one_that_reports_progress_does_not() {
    let rig = rig_with(&[], json!({"timeout": 2}));
    let ([hung, crawled], _) = play(&rig, &[], [use_tool("hang"), use_tool("crawl")]);
    assert_holds(&hung, &["did not answer within 2 s"]);
    assert_eq!(crawled, "crawl says hi");
    assert_eq!(heard(&rig, "notifications/cancelled")[0]["params"]["requestId"], heard(&rig, "tools/call")[0]["id"]);
}

#[test]
fn no_server_outlives_pi_however_it_ends() {
    for signal in [Signal::INT, Signal::KILL] {
        let rig = rig_with(&["stubborn"], direct());
        rig.server.says([use_tool("hang")]);
        let child = rig.spawn(&["-p", "go"]);
        until(|| !heard(&rig, "tools/call").is_empty());
        stop(child, signal);
        until(|| !is_running(&rig));
        assert_eq!(heard(&rig, "notifications/cancelled").len(), usize::from(signal == Signal::INT));
    }
}

#[test]
fn a_server_that_its_wrapper_left_behind_works_and_is_ended() {
    let rig = rig();
    let script = format!("trap '' TERM; exec 3<&0; setsid python3 {SERVER} stubborn <&3 &");
    configure(&rig, json!({"s": stdio(&rig, &[], json!({"command": "sh", "args": ["-c", script]}))}));
    assert_eq!(play(&rig, &[], [use_tool("echo")]).0, ["echo says hi"]);
    assert!(!is_running(&rig));
}

#[test]
fn the_screen_and_a_prompt_do_not_wait_for_a_server() {
    let rig = rig_with(&["mute"], json!({"timeout": 600}));
    rig.server.says([Reply::text("here already")]);
    let mut screen = rig.screen(&[], 100, 30);
    screen.shows("Ask anything");
    screen.submit("go");
    screen.shows("here already");
    screen.submit("/mcp");
    screen.shows("s: connecting");
}

#[test]
fn a_garbled_answer_is_not_waited_out() {
    let rig = rig();
    let web = Web::start(&rig, &["garbled"]);
    for entry in [stdio(&rig, &["garbled"], json!({})), web.entry(json!({}))] {
        configure(&rig, json!({"s": entry}));
        let ([cut, failed, empty, wide], _) = play(&rig, &[], ["echo", "fail", "peek", "env"].map(use_tool));
        assert_eq!(cut, "half \u{fffd}");
        assert_holds(&failed, &["just words"]);
        assert_holds(&empty, &["no result"]);
        assert_holds(&wide, &["wide code"]);
    }
}

#[test]
fn a_server_that_never_lists_its_prompts_keeps_its_tools() {
    let rig = rig_with(&["coy"], json!({}));
    let ([echoed], run) = play(&rig, &[], [use_tool("echo")]);
    assert_eq!(echoed, "echo says hi");
    assert_holds(&run.err, &["prompts are left out"]);
    assert_eq!(heard(&rig, "notifications/cancelled")[0]["params"]["requestId"], heard(&rig, "prompts/list")[0]["id"]);
}

#[test]
fn the_screen_completes_a_servers_prompt_and_can_give_up_on_it() {
    let rig = rig_with(&[], json!({"timeout": 600}));
    rig.server.says([Reply::text("greeted")]);
    let mut screen = rig.screen(&[], 100, 30);
    screen.shows("Ask anything");
    screen.write("/mcp__s__gr");
    screen.shows("mcp__s__greet");
    screen.submit("eet nobody");
    screen.until("the server is asked", |_| !heard(&rig, "prompts/get").is_empty());
    screen.write("\x1b");
    screen.until("the server is told", |_| !heard(&rig, "notifications/cancelled").is_empty());
    screen.submit("/mcp__s__greet Ada");
    screen.shows("greeted");
    assert_eq!(rig.server.last().user_texts(), ["Greet Ada plainly"]);
}

#[test]
fn an_editor_cancels_a_servers_prompt_and_sees_how_the_servers_stand() {
    let rig = rig_with(&[], json!({"timeout": 600}));
    let mut pi = Driver::start(rig.command(&["acp"]));
    let session = pi.ask("session/new", json!({"cwd": rig.repo, "mcpServers": []}))["result"]["sessionId"].take();
    let prompt = |text: &str| json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
    let turn = pi.begin("session/prompt", prompt("/mcp__s__greet nobody"));
    until(|| !heard(&rig, "prompts/get").is_empty());
    pi.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}}));
    assert_eq!(pi.response(turn)["result"]["stopReason"], "cancelled");
    assert_holds(&pi.ask("session/prompt", prompt("/mcp__s__none"))["error"].to_string(), &["no prompt"]);
    assert_eq!(pi.ask("session/prompt", prompt("/mcp"))["result"]["stopReason"], "end_turn");
    pi.expect(|line| line.to_string().contains("s: connected"));
}

#[test]
fn a_busy_server_is_asked_again_for_all_but_a_call() {
    let rig = rig();
    let web = Web::start(&rig, &["busy"]);
    configure(&rig, json!({"s": web.entry(direct())}));
    let ([refused], _) = play(&rig, &[], [use_tool("echo")]);
    assert_holds(&refused, &["HTTP 503"]);
    assert_eq!((heard(&rig, "initialize").len(), heard(&rig, "tools/call").len()), (2, 1));
}
