//! What a request is made from: whom to ask, and what they are shown.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::auth::Credentials;
use crate::dialect::Dialect;
use crate::message::{Block, Content, Message, ToolSpec};
use crate::model::{Model, ThinkingLevel};

/// On the low side for English and code, so that estimates err towards a full window.
pub const BYTES_PER_TOKEN: u64 = 3;
/// About what the largest image that we send costs.
const TOKENS_PER_IMAGE: u64 = 4000;
/// For the role and the other marks around each message.
const TOKENS_PER_MESSAGE: u64 = 12;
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ToolProtocol {
    /// The wire's own fields.
    #[default]
    Native,
    /// The system prompt, and the text of messages.
    Text(Dialect),
}

impl ToolProtocol {
    pub fn dialect(self) -> Option<Dialect> {
        if let Self::Text(dialect) = self { Some(dialect) } else { None }
    }

    pub fn name(self) -> &'static str {
        self.dialect().map_or("native", Dialect::name)
    }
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
        let (mut estimated, mut counted) = (0, None);
        for message in self.messages.iter().rev() {
            if let Some(reply) =
                message.as_assistant().filter(|reply| reply.is_complete() && reply.usage.prompt_tokens() > 0)
            {
                counted = counted.or(Some(reply.usage.total_tokens.saturating_add(estimated)));
            }
            estimated += message.estimated_tokens();
        }
        estimated += self.preamble_tokens();
        // A count far below any tokeniser's is of a prompt that the server cut, or is no count at all.
        counted.filter(|counted| *counted > estimated / 2).unwrap_or(estimated)
    }

    /// An estimate for the system prompt and the tools.
    pub fn preamble_tokens(&self) -> u64 {
        let tools =
            self.tools.iter().map(|tool| tool.name.len() + tool.description.len() + json_bytes(&tool.parameters));
        (self.system.len() + tools.sum::<usize>()) as u64 / BYTES_PER_TOKEN
    }

    /// Providers refuse a request whose prompt and output limit together exceed the window.
    pub(crate) fn output_limit(&self, model: &Model) -> u64 {
        let room = model.context_window.saturating_sub(self.estimated_tokens());
        model.max_tokens.min(room.saturating_sub(ANSWER_TOKENS).max(ANSWER_TOKENS))
    }
}

impl Message {
    /// What it adds to a request. That is nothing for a reply that failed.
    pub fn estimated_tokens(&self) -> u64 {
        let input = self.input().iter().map(|part| match part {
            Content::Text { text } => text.len() as u64 / BYTES_PER_TOKEN,
            Content::Image(_) => TOKENS_PER_IMAGE,
        });
        let blocks = match self.as_assistant() {
            Some(reply) if !reply.is_complete() => return 0,
            reply => reply.into_iter().flat_map(|reply| &reply.content),
        };
        let output = blocks.map(|block| match block {
            Block::Text { text, .. } | Block::Thinking { text, .. } => text.len(),
            Block::ToolCall(call) => call.id.len() + call.name.len() + fields_bytes(&call.arguments),
        });
        TOKENS_PER_MESSAGE + input.sum::<u64>() + output.sum::<usize>() as u64 / BYTES_PER_TOKEN
    }
}

/// About the length of a value's JSON, found without writing it.
fn json_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| json_bytes(item) + 1).sum(),
        Value::Object(fields) => fields_bytes(fields),
        _ => 4,
    }
}

fn fields_bytes(fields: &Map<String, Value>) -> usize {
    fields.iter().map(|(key, value)| key.len() + 4 + json_bytes(value)).sum()
}
