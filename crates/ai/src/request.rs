//! What a request is made from: whom to ask, and what they are shown.

use std::sync::Arc;

use crate::auth::Credentials;
use crate::message::{Block, Content, Message, ToolSpec};
use crate::model::{Model, ThinkingLevel};

/// On the low side for English and code, so that estimates err towards a full window.
const BYTES_PER_TOKEN: u64 = 3;
/// About what the largest image that we send costs.
const TOKENS_PER_IMAGE: u64 = 4000;
/// Kept for the answer when thinking shares the output limit, and the least output ever asked for.
pub(crate) const ANSWER_TOKENS: u64 = 1024;

/// The four facts that are resolved before any transport: model, credentials, thinking and tool protocol.
#[derive(Debug, Clone)]
pub struct Target {
    pub model: Arc<Model>,
    pub credentials: Credentials,
    /// Already clamped to what the model offers.
    pub thinking: ThinkingLevel,
    /// The same level in tokens, for wires that take a budget.
    pub thinking_budget: u64,
    pub tool_protocol: ToolProtocol,
}

/// How tools are offered to a model, and how its calls come back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolProtocol {
    /// The wire's own fields.
    Native,
}

#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Arc<Message>],
    /// Routes a conversation's requests to the same prompt cache.
    pub cache_key: &'a str,
}

impl Context<'_> {
    /// The provider's last count, plus an estimate of what came after it.
    pub fn estimated_tokens(&self) -> u64 {
        let mut tokens = 0;
        for message in self.messages.iter().rev() {
            match message.as_assistant() {
                Some(reply) if !reply.is_complete() => {}
                Some(reply) if reply.usage.prompt_tokens() > 0 => {
                    return reply.usage.total_tokens.saturating_add(tokens);
                }
                _ => tokens += estimate(message),
            }
        }
        let tools = serde_json::to_vec(self.tools).map_or(0, |json| json.len());
        tokens + (self.system.len() + tools) as u64 / BYTES_PER_TOKEN
    }

    /// Providers refuse a request whose prompt and output limit together exceed the window.
    pub(crate) fn output_limit(&self, model: &Model) -> u64 {
        let room = model.context_window.saturating_sub(self.estimated_tokens());
        model.max_tokens.min(room.saturating_sub(ANSWER_TOKENS).max(ANSWER_TOKENS))
    }
}

fn estimate(message: &Message) -> u64 {
    let of_text = |text: &str| text.len() as u64 / BYTES_PER_TOKEN;
    let input = message.input().iter().map(|part| match part {
        Content::Text { text } => of_text(text),
        Content::Image(_) => TOKENS_PER_IMAGE,
    });
    let output = message.as_assistant().into_iter().flat_map(|reply| &reply.content).map(|block| match block {
        Block::Text { text, .. } | Block::Thinking { text, .. } => of_text(text),
        Block::ToolCall(call) => of_text(&serde_json::to_string(&call.arguments).unwrap_or_default()),
    });
    input.chain(output).sum()
}
