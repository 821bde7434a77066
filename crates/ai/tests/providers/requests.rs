//! Requests against the strict server, with tools and histories that the binary would not produce.

use std::sync::Arc;
use std::time::Duration;

use pirs_ai::{AssistantMessage, Content, Context, Conversation, Message, ToolSpec, Transport, TransportOptions};
use serde_json::json;
use testkit::{Reply, Server, Wire};

use crate::decoding::{decode_events, target};

fn user(text: &str) -> Arc<Message> {
    Message::user(vec![Content::text(text)]).into()
}

async fn ask(server: &Server, wire: Wire, tools: &[ToolSpec], messages: &[Arc<Message>]) -> AssistantMessage {
    let context = Context { system: "Be brief.", tools, messages, cache_key: "key" };
    let mut response =
        Conversation::default().send(&Transport::default(), target(wire, &server.base_url(wire)), context);
    while response.next().await.is_some() {}
    response.finish().0
}

#[tokio::test]
async fn reserved_and_illegal_tool_names_are_mapped_and_mapped_back() {
    let (long, longer) = ("x".repeat(70), "x".repeat(71));
    let names = ["python", "web_search", "server.tool", "server/tool", "1st", &long, &longer, "read"];
    let tools = names.map(|name| ToolSpec {
        name: name.into(),
        description: "A tool".into(),
        parameters: json!({"type": "object"}),
    });
    for wire in Wire::ALL {
        let server = Server::start();
        server.script(|request| {
            request.tools.iter().fold(Reply::text(""), |reply, name| reply.and_call(name, json!({})))
        });
        let reply = ask(&server, wire, &tools, &[user("go")]).await;
        assert_eq!(reply.tool_calls().map(|call| &call.name).collect::<Vec<_>>(), names, "{wire:?}");

        ask(&server, wire, &tools, &[user("go"), Message::Assistant(reply).into()]).await;
        let request = server.last();
        let history = json!(request.history()).to_string();
        assert!(request.tools.iter().all(|name| history.contains(&format!("\"{name}\""))), "{history}");
        assert_eq!(request.tools[0] == "python", wire != Wire::Responses);
    }
}

#[tokio::test]
async fn a_torn_history_is_sendable_on_every_wire() {
    let reply = |stop: &str, content| {
        json!({"role": "assistant", "content": content, "api": "other", "provider": "other", "model": "other",
               "usage": {}, "stopReason": stop, "timestamp": 0})
    };
    let call = |id: &str| json!({"type": "toolCall", "id": id, "name": "read", "arguments": {}});
    let text = |text: &str| json!({"type": "text", "text": text});
    let result = |id: &str, words| {
        json!({"role": "toolResult", "toolCallId": id, "toolName": "read", "content": [text(words)],
               "isError": false, "timestamp": 0})
    };
    let history: Vec<Arc<Message>> = serde_json::from_value(json!([
        result("orphan", "lost"),
        reply("toolUse", json!([text(" "), call("a"), call("b"), call("")])),
        {"role": "user", "content": "", "timestamp": 0},
        result("b", "late"),
        result("b", "twice"),
        result("", "\r\n"),
        reply("aborted", json!([text("half"), call("c")])),
        result("c", "lost"),
        reply("stop", json!([{"type": "thinking", "thinking": "only", "thinkingSignature": "foreign"}])),
        {"role": "user", "content": "go on", "timestamp": 0},
    ]))
    .unwrap();
    for wire in Wire::ALL {
        let server = Server::start();
        assert_eq!(ask(&server, wire, &[], &history).await.text(), "done");
        let (request, results) = (server.last(), server.last().results());
        assert!(results[0].starts_with("Interrupted") && request.assistant_texts().is_empty());
        assert_eq!(results[1..], ["late", "(no output)"]);
    }
}

#[tokio::test]
async fn a_slow_reader_is_not_blamed_on_the_server() {
    let (server, wire, limit) = (Server::start(), Wire::Completions, Duration::from_millis(500));
    server.says([Reply::text("slowly").chunk(3).delay(Duration::from_millis(20))]);
    let transport = Transport::new(TransportOptions { idle_timeout: Some(limit), ..Default::default() });
    let context = Context { system: "", tools: &[], messages: &[user("go")], cache_key: "key" };
    let mut response = Conversation::default().send(&transport, target(wire, &server.base_url(wire)), context);
    response.next().await;
    tokio::time::sleep(limit * 2).await;
    while response.next().await.is_some() {}
    let (message, failure) = response.finish();
    assert_eq!((&*message.text(), failure), ("slowly", None));
}

#[tokio::test]
async fn a_signature_on_a_chat_call_goes_back_with_it() {
    let (server, wire) = (Server::start(), Wire::Completions);
    let extra = json!({"google": {"thought_signature": "c2lnbmVk"}});
    let call = json!({"id": "a", "function": {"name": "read", "arguments": "{}"}, "extra_content": extra});
    let reply =
        decode_events(wire, &[json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]})]);
    let foreign = AssistantMessage { model: "other".into(), ..reply.clone() };
    for (reply, sent) in [(reply, Some(&extra)), (foreign, None)] {
        ask(&server, wire, &[], &[user("go"), Message::Assistant(reply).into()]).await;
        assert_eq!(server.last().history()[2]["tool_calls"][0].get("extra_content"), sent);
    }
}

#[tokio::test]
async fn gemini_is_given_constants_as_enums() {
    let schema = |choice| json!({"type": "object", "properties": {"const": {"anyOf": [choice, {"const": true}]}}});
    let tool = ToolSpec { name: "pick".into(), description: "Picks".into(), parameters: schema(json!({"const": "a"})) };
    let server = Server::start();
    ask(&server, Wire::Gemini, &[tool], &[user("go")]).await;
    let declared = &server.last().body["tools"][0]["functionDeclarations"][0];
    assert_eq!(declared["parametersJsonSchema"], schema(json!({"enum": ["a"]})));
}
