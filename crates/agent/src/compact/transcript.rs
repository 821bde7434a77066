//! A conversation as plain text, for a summariser that cannot be shown the real thing.

use std::borrow::Cow;

use ai::{Block, Content, Message};

const WORDS_BYTES: usize = 8000;
const RESULT_BYTES: usize = 1500;
const CALL_BYTES: usize = 600;

/// The text itself, or its start and end within about `limit` bytes.
pub fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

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
