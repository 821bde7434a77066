//! A conversation as plain text, for a summariser that cannot be shown the real thing.

use crate::excerpt;

use ai::{Block, Content, Message};

const WORDS_BYTES: usize = 8000;
const RESULT_BYTES: usize = 1500;
const CALL_BYTES: usize = 600;

pub(super) fn render(message: &Message) -> String {
    let input = |limit| excerpt(&Content::joined(message.input()), limit).into_owned();
    match message {
        Message::User(_) => format!("[user]\n{}\n", input(WORDS_BYTES)),
        Message::Custom(_) => format!("[note]\n{}\n", input(WORDS_BYTES)),
        Message::ToolResult(result) => {
            format!(
                "[{} {}]\n{}\n",
                result.tool_name,
                if result.is_error { "failed" } else { "returned" },
                input(RESULT_BYTES)
            )
        }
        Message::Assistant(reply) if !reply.is_complete() => String::new(),
        Message::Assistant(reply) => {
            let blocks = reply.content.iter().filter_map(|block| match block {
                Block::Text { text, .. } => Some(format!("[agent]\n{}\n", excerpt(text, WORDS_BYTES))),
                Block::ToolCall(call) => {
                    let arguments = serde_json::json!(call.arguments).to_string();
                    Some(format!("[agent calls {}]\n{}\n", call.name, excerpt(&arguments, CALL_BYTES)))
                }
                Block::Thinking { .. } => None,
            });
            blocks.collect()
        }
    }
}
