//! How tools, resources and prompts reach the model.

use coding_agent::api::{Command, Event, SessionEvent};
use coding_agent::config::{Config, Folders};
use coding_agent::mcp::{Address, Server};
use coding_agent::session::{AgentSession, SessionOptions};
use serde_json::{Value, json};
use testkit::{Reply, Rig, Wire};

use crate::scripted::*;
use crate::stage::*;

fn preambles(rig: &Rig) -> i64 {
    let count = "SELECT count(*) FROM events WHERE kind = 'preamble'";
    rusqlite::Connection::open(rig.store()).unwrap().query_row(count, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_large_set_is_searched_and_called_with_no_change_to_the_prefix() {
    let rig = rig_with(&["many"], json!({"description": "Odds and ends", "exposure": "codemode"}));
    let search = Reply::call("tool_search", json!({"query": "the weather"}));
    let order = Reply::call("call_tool", json!({"name": "mcp__s__forecast", "arguments": {"text": 7}}));
    let ([found, called, by_name, unknown], _) =
        play(&rig, &[], [search, order, use_tool("filler_199"), use_tool("nope")]);
    assert!(
        found.starts_with(r#"{"name":"mcp__s__forecast""#) && found.contains(r#""text":{"type":"string"}"#),
        "{found}"
    );
    assert_eq!([called, by_name], ["forecast says 7", "filler_199 says hi"]);
    assert_holds(&unknown, &["no tool named", "tool_search"]);
    let requests = rig.server.requests();
    assert!(requests.iter().all(|request| request.body["tools"] == requests[0].body["tools"]));
    let declared = requests[0].body["tools"].to_string();
    assert!(declared.contains("s: Odds and ends") && !declared.contains("mcp__"));
}

#[test]
fn direct_tools_are_declared_the_same_after_a_resume_and_a_change_is_recorded() {
    let rig = rig_with(&[], json!({"exposure": "direct", "toolExposure": {"pe*": "deferred", "die": "hidden"}}));
    let ([echoed, failed, hidden], _) = play(&rig, &[], [use_tool("echo"), use_tool("fail"), use_tool("die")]);
    assert_eq!([echoed, failed], ["echo says hi", "it broke"]);
    assert_holds(&hidden, &["no tool named"]);
    let (before, has) = (rig.server.last(), |name: &str| rig.server.last().tools.contains(&name.into()));
    assert!(has("mcp__s__echo") && has("tool_search") && !has("mcp__s__peek") && !has("mcp__s__die"));

    rig.server.says([Reply::text("again")]);
    rig.run(&["-c", "-p", "more"]).ok();
    assert_eq!((&rig.server.last().body["tools"], preambles(&rig)), (&before.body["tools"], 1));

    rig.server.says([use_tool("grow"), Reply::text("done")]);
    rig.run(&["-c", "-p", "grow"]).ok();
    assert_eq!((has("mcp__s__grown"), has("mcp__s__fail"), preambles(&rig)), (true, false, 2));
}

#[test]
fn direct_tools_beyond_what_providers_take_are_searched() {
    let rig = rig_with(&["many"], direct());
    let order = Reply::call("call_tool", json!({"name": "mcp__s__forecast", "arguments": {"text": "hi"}}));
    let ([found, called], _) = play(&rig, &[], [Reply::call("tool_search", json!({"query": "weather"})), order]);
    assert_holds(&(found + &called), &["mcp__s__forecast", "forecast says hi"]);
    assert!((100..=128).contains(&rig.server.last().tools.len()));
}

#[test]
fn odd_names_and_schemas_are_fitted_to_every_wire() {
    for wire in Wire::ALL {
        let rig = rig_on(wire);
        configure(&rig, json!({"s": stdio(&rig, &["odd"], direct())}));
        let ([either, dollar], run) = play(&rig, &[], [use_tool("either"), use_tool("dollar")]);
        assert_holds(&(either + &dollar), &["either says hi", "dollar says hi"]);
        assert_holds(&run.err, &["dollar is found only by a search", "invalid is found only", "no name"]);
        let request = rig.server.last();
        let count = |start: &str| request.tools.iter().filter(|name| name.starts_with(start)).count();
        assert_eq!(["mcp__s__xxx", "mcp__s__a_b_", "mcp__s__bare", "mcp__s__dollar"].map(count), [2, 2, 1, 0]);
        assert!(!request.body.to_string().contains("$ref"));
        assert_holds(&request.body.to_string(), &[r#""tags":{"type":["array","null"],"items":{}}"#]);
    }
}

#[test]
fn an_image_is_shown_and_a_huge_text_is_kept_in_a_file() {
    let rig = rig_with(&[], direct());
    rig.configure(Wire::Completions, json!({"input": ["text", "image"]}));
    let ([picture, flood], _) = play(&rig, &[], [use_tool("picture"), use_tool("flood")]);
    assert_eq!(rig.server.last().images(), 1);
    assert_holds(&picture, &["3 bytes, saved in"]);
    assert!(flood.len() < 22_000 && flood.starts_with("start é") && flood.ends_with("é end"));
    let path = flood.split_once("The whole text is in ").unwrap().1.split_once(']').unwrap().0;
    assert_eq!(rig.bytes(path).len(), 1_000_010);
}

#[test]
fn resources_are_listed_and_read() {
    let rig = rig_with(&[], json!({}));
    let order = |name: &str, arguments: Value| Reply::call("call_tool", json!({"name": name, "arguments": arguments}));
    let search = Reply::call("tool_search", json!({"query": "resources"}));
    let read = order("read_mcp_resource", json!({"server": "s", "uri": "note://one"}));
    let ([found, listed, read], _) = play(&rig, &[], [search, order("list_mcp_resources", json!({})), read]);
    assert_holds(&found, &["read_mcp_resource"]);
    assert_eq!([listed.trim(), &read], [r#"{"server":"s","uri":"note://one","name":"one"}"#, "the first note"]);
}

#[test]
fn a_prompt_is_called_like_a_template() {
    let rig = rig_with(&[], json!({}));
    rig.server.says([Reply::text("hello")]);
    rig.run(&["-p", "/mcp__s__greet how=warmly Ada Lovelace"]).ok();
    assert_eq!(rig.server.last().user_texts(), ["Greet Ada Lovelace warmly"]);
    assert_fails(&rig.run(&["-p", "/mcp__s__greet"]), 2, &["needs `who`", "<who> <how>"]);
}

#[tokio::test]
async fn a_front_ends_server_is_declared_if_it_is_small_and_its_values_are_literal() {
    let rig = rig();
    let server = |name: &str, quirk: &str| {
        let env = [("NOTES", &*rig.home.join("notes").to_string_lossy()), ("WORD", "!echo $HOME")]
            .map(|(a, b)| (a.into(), b.into()));
        let address =
            Address::Stdio { command: "python3".into(), args: vec![SERVER.into(), quirk.into()], env: env.into() };
        Server { name: name.into(), address }
    };
    let folders = Folders { program: PI.into(), ..Folders::locate(Some(&rig.agent_dir), &rig.repo).unwrap() };
    let options =
        SessionOptions { mcp_servers: vec![server("s", ""), server("big one", "many")], ..Default::default() };
    let session =
        AgentSession::open(Config::load_with_home(folders, Some(&rig.home), None).unwrap(), options).await.unwrap();
    let (_, mut events) = session.subscribe().await.unwrap();
    rig.server.says([use_tool("env"), Reply::text("done")]);
    session.send(Command::Prompt("go".into())).await.unwrap();
    while !matches!(events.recv().await.unwrap().event, Event::Session(SessionEvent::AgentSettled { .. })) {}
    session.close().await;
    let request = rig.server.last();
    assert_holds(&request.results()[0], &[r#""WORD": "!echo $HOME""#]);
    assert_holds(&request.body["tools"].to_string(), &["mcp__s__env", "- big_one"]);
    assert!(!request.tools.iter().any(|name| name.starts_with("mcp__big")));
}
