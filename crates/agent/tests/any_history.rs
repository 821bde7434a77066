//! Any tree, cut, compacted and interrupted anywhere, makes a request that every wire accepts.

use std::sync::Arc;

use ai::{Context, Conversation, Message, Model, Target, ThinkingLevel, ToolProtocol, Transport};
use fastrand::Rng;
use pirs_agent::compact::{WindowShares, shrink};
use pirs_agent::tree::{Compaction, EntryKind, Replacement, Tree};
use serde_json::{Value, json};
use testkit::{Server, Wire};

const TREES: u64 = 60;
const IDS: [&str; 6] = [
    "a",
    "a",
    "call_1|fc_1",
    "",
    "functions.read:0",
    "toolu_0123456789012345678901234567890123456789012345678901234567890123456789",
];

fn text(rng: &mut Rng) -> Value {
    json!({"type": "text", "text": rng.choice(["", " \r\n", "words ", "你好 "]).unwrap().repeat(rng.choice([1, 1, 400]).unwrap())})
}

fn content(rng: &mut Rng) -> Value {
    let image = json!({"type": "image", "data": "AAAA", "mimeType": "image/png"});
    (0..rng.usize(..3)).map(|_| if rng.u8(..8) == 0 { image.clone() } else { text(rng) }).collect()
}

fn say(tree: &mut Tree, message: Value) {
    tree.append(EntryKind::Message { message: serde_json::from_value(message).unwrap() });
}

/// A reply, and any number of its results in any order.
fn step(tree: &mut Tree, rng: &mut Rng) {
    let mut ids: Vec<_> = (0..rng.usize(..4)).map(|_| rng.choice(IDS).unwrap()).collect();
    let mut blocks: Vec<_> = (0..rng.usize(..2)).map(|_| text(rng)).collect();
    // The server knows only the signatures and ids that it could have issued, so others come from another model.
    let signature = rng.bool().then_some("foreign");
    blocks.insert(
        rng.usize(..=blocks.len()),
        json!({"type": "thinking", "thinking": "hm", "thinkingSignature": signature}),
    );
    blocks.extend(ids.iter().map(
        |id| json!({"type": "toolCall", "id": id, "name": rng.choice(["read", "python", "a.b", ""]), "arguments": {}}),
    ));
    let (api, model) = (
        rng.choice(Wire::ALL).unwrap().api(),
        if signature.is_some() || IDS[4..].iter().any(|id| ids.contains(id)) { "other" } else { "m" },
    );
    let stop = rng.choice(["stop", "toolUse", "toolUse", "length", "error", "aborted"]);
    say(
        tree,
        json!({"role": "assistant", "content": blocks, "api": api, "provider": "test", "model": model, "stopReason": stop}),
    );
    rng.shuffle(&mut ids);
    for id in ids.iter().chain(&["stray"]).take(rng.usize(..5)) {
        say(
            tree,
            json!({"role": "toolResult", "toolCallId": id, "toolName": "read", "content": content(rng), "isError": rng.bool()}),
        );
    }
}

fn compact_at(tree: &mut Tree, first_kept_entry_id: String) {
    let compaction = Compaction {
        summary: "notes".into(),
        first_kept_entry_id,
        tokens_before: 0,
        usage: None,
        details: Value::Null,
    };
    tree.append(EntryKind::Compaction(compaction.into()));
}

fn grow(tree: &mut Tree, rng: &mut Rng) {
    let any_entry = rng.choice(tree.entries()).map(|entry| entry.id.clone());
    match rng.u8(..12) {
        0 => _ = tree.branch_from(any_entry.as_deref()),
        1 => compact_at(tree, any_entry.unwrap_or_default()),
        2 => _ = tree.append(EntryKind::ContextEdit { target_id: any_entry.unwrap_or_default(), replacement: None }),
        3 => {
            let context = tree.context();
            let plan =
                shrink(&context, &WindowShares::new(rng.u64(500..9000), 300, 16_384, 20_000), rng.bool(), |_| {
                    String::new()
                });
            for (target_id, text) in plan.edits {
                tree.append(EntryKind::ContextEdit {
                    target_id,
                    replacement: Some(Replacement { content: vec![ai::Content::text(text)] }),
                });
            }
            if let Some(cut) = plan.cut {
                assert!(
                    !context.get(cut).is_some_and(|kept| matches!(*kept.message, Message::ToolResult(_))),
                    "parted from its call"
                );
                compact_at(tree, context.get(cut).map(|kept| kept.entry.id.clone()).unwrap_or_default());
            }
        }
        4 | 5 => say(tree, json!({"role": "user", "content": content(rng)})),
        _ => step(tree, rng),
    }
}

fn target(server: &Server, wire: Wire) -> Target {
    let model = json!({"provider": "test", "id": "m", "api": wire.api(), "baseUrl": server.base_url(wire), "input": ["text", "image"]});
    Target {
        model: serde_json::from_value::<Arc<Model>>(Model::with_compat(model)).unwrap(),
        credentials: Default::default(),
        thinking: ThinkingLevel::Off,
        thinking_budget: 0,
        tool_protocol: ToolProtocol::Native,
    }
}

#[tokio::test]
async fn every_wire_accepts_it_and_a_warm_encoder_agrees_with_a_new_one() {
    let (server, transport) = (Server::start(), Transport::default());
    for seed in 0..TREES {
        let (mut rng, mut tree) = (Rng::with_seed(seed), Tree::default());
        let mut warm = Wire::ALL.map(|wire| (target(&server, wire), Conversation::default()));
        for _ in 0..3 {
            (0..rng.usize(..10)).for_each(|_| grow(&mut tree, &mut rng));
            say(&mut tree, json!({"role": "user", "content": "go on"}));
            let messages: Vec<_> = tree.context().into_iter().map(|each| each.message).collect();
            let context = Context { system: "Be brief.", tools: &[], messages: &messages, cache_key: "key" };
            for (target, warm) in &mut warm {
                let mut bodies = Vec::new();
                for conversation in [warm, &mut Conversation::default()] {
                    let mut response = conversation.send(&transport, target.clone(), context);
                    while response.next().await.is_some() {}
                    assert_eq!(response.finish().1, None, "seed {seed}");
                    bodies.push(server.last().raw);
                }
                assert!(bodies[0] == bodies[1], "seed {seed}");
            }
        }
    }
}
