//! Text holds the same calls however it is split, and a call that is written back into a history reads the same.

use ai::{Block, Delta, Dialect, Scanner, ToolCall, ToolSpec};
use serde_json::json;

use crate::{Target, bytes_of, rng_of, split_text};

pub(crate) const TARGET: Target = Target {
    name: "dialects",
    check,
    samples: || {
        let arguments = json!({"text": "\né \"</param>x```\n", "list": [1]});
        let calls = Dialect::ALL.map(|dialect| dialect.call("say", arguments.as_object().unwrap()));
        let replies = calls.map(|call| format!("<think>a</think> `b` {call}\n<tool_response>").into_bytes());
        [replies.into(), bytes_of(&["```json\n{\"name\":\"say\",\"args\":{}}\n```Observation: ```tool\n"])].concat()
    },
};

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let pieces = split_text(&text, &mut rng_of(input));
    for dialect in Dialect::ALL {
        let blocks = scan(dialect, vec![text.to_string()]);
        assert_eq!(scan(dialect, pieces.clone()), blocks, "{dialect}");
        let is_plain = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        for call in calls(blocks).filter(|call| call.name == "say" && call.arguments.keys().all(is_plain)) {
            let again = calls(scan(dialect, vec![dialect.call(&call.name, &call.arguments)]));
            assert_eq!(Vec::from_iter(again.map(|call| call.arguments)), [call.arguments], "{dialect}");
        }
    }
}

fn scan(dialect: Dialect, pieces: Vec<String>) -> Vec<Block> {
    // The calls' ids come from this.
    fastrand::seed(0);
    let parameters = json!({"properties": {"text": {"type": "string"}, "list": {"type": "array"}}});
    let tool = ToolSpec { name: "say".into(), description: String::new(), parameters };
    let mut scanner = Scanner::new(dialect, vec![tool], Vec::new());
    pieces.into_iter().for_each(|delta| scanner.hear(Delta::TextDelta { content_index: 0, delta }));
    scanner.end();
    scanner.blocks()
}

fn calls(blocks: Vec<Block>) -> impl Iterator<Item = ToolCall> {
    blocks.into_iter().filter_map(|block| match block {
        Block::ToolCall(call) if call.malformed.is_none() => Some(call),
        _ => None,
    })
}
