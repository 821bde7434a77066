//! Whatever follows a session file's header, the session opens, exports, and makes a request that a provider accepts.

use std::fs;

use agent::tree::Tree;
use ai::{Content, Context, Conversation, Message, Transport};
use coding_agent::archive::{Format, export};
use serde_json::{Value, json};
use testkit::{Server, Wire};

use crate::{Target, block_on, bytes_of, empty_project, model_at, rng_of};

const HEADER: &[u8] = b"{\"type\":\"session\",\"id\":\"s\"}\n";
const FIRST_FORMAT: &str = r#"{"type":"message","message":{"role":"user","content":"a"}}
{"type":"message","message":{"role":"hookMessage","customType":"a","content":"b","display":true}}
{"type":"message","message":{"role":"bashExecution","command":"ls","output":"a","exitCode":1}}
{"type":"message","message":{"role":"user","content":[{"type":"image","data":"AAAA","mimeType":"a/b"}]}}
{"type":"compaction","summary":"a","firstKeptEntryIndex":1,"tokensBefore":null}
{"type":"context_edit","targetId":"n0000001","replacement":{"content":"a"}}
{"type":"custom","customType":"approval","data":{}}
"#;

pub(crate) const TARGET: Target = Target {
    name: "import",
    check,
    samples: || {
        let lines = Vec::from_iter(include_str!("../../../fixtures/sessions/birds.jsonl").split_inclusive('\n'));
        lines[1..].chunks(6).map(|lines| lines.concat().into()).chain(bytes_of(&[FIRST_FORMAT])).collect()
    },
};

fn check(entries: &[u8]) {
    let (mut rng, (folder, config)) = (rng_of(entries), empty_project());
    fs::write(folder.path().join("s.jsonl"), [HEADER, entries].concat()).unwrap();
    let exported = |format| block_on(export(&config, Some("s.jsonl"), format)).unwrap().content;
    exported(rng.choice([Format::Markdown, Format::Html]).unwrap());
    let mut tree = Tree::default();
    for line in exported(Format::Jsonl).lines().skip(1) {
        let entry: Value = serde_json::from_str(line).unwrap();
        assert_ne!([&entry["type"], &entry["customType"]], [&json!("custom"), &json!("approval")]);
        assert!(tree.get(entry["id"].as_str().unwrap()).is_none(), "{entry} is repeated");
        assert!(entry["parentId"].as_str().is_none_or(|id| tree.get(id).is_some()), "{entry} has no parent");
        tree.insert(serde_json::from_value(entry).unwrap());
    }

    let mut messages = Vec::from_iter(tree.context().into_iter().map(|visible| visible.message));
    messages.push(Message::user(vec![Content::text("go on")]).into());
    let context = Context { system: "Be brief.", tools: &[], messages: &messages, cache_key: "key" };
    let (server, wire) = (Server::start(), rng.choice(Wire::ALL).unwrap());
    let target = model_at(wire.api(), &server.base_url(wire));
    block_on(async {
        let mut response = Conversation::default().send(&Transport::default(), target, context);
        while response.next().await.is_some() {}
        assert_eq!(response.finish().1, None, "{wire:?}");
    });
}
