//! A request that the server accepted, readable in the same way whatever its wire.

use serde_json::Value;

use crate::Wire;
use crate::http::Head;

#[derive(Clone, Debug)]
pub struct Request {
    pub wire: Wire,
    /// The request target: a path and query, or a whole URL when the server was used as a proxy.
    pub target: String,
    pub model: String,
    pub body: Value,
    /// The body as it was sent.
    pub raw: Vec<u8>,
    /// The system prompt's blocks, joined by newlines.
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub(crate) head: Head,
    pub(crate) said: Said,
}

/// The conversation's contents, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Said {
    pub(crate) user: Vec<String>,
    pub(crate) assistant: Vec<String>,
    pub(crate) results: Vec<String>,
    pub(crate) images: usize,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.header(name)
    }

    /// One entry for each block of user text.
    pub fn user_texts(&self) -> Vec<String> {
        self.said.user.clone()
    }

    /// One entry for each block of assistant text; reasoning is left out.
    pub fn assistant_texts(&self) -> Vec<String> {
        self.said.assistant.clone()
    }

    /// One entry for each tool result, with its text blocks joined by newlines.
    pub fn results(&self) -> Vec<String> {
        self.said.results.clone()
    }

    /// How many images the user messages and tool results hold.
    pub fn images(&self) -> usize {
        self.said.images
    }

    /// The wire's own list of messages without cache markers, which may move while a history only grows.
    pub fn history(&self) -> Vec<Value> {
        let mut history = self.body[self.wire.history_field()].as_array().cloned().unwrap_or_default();
        history.iter_mut().for_each(remove_cache_markers);
        history
    }
}

fn remove_cache_markers(value: &mut Value) {
    let Some(object) = value.as_object_mut() else { return };
    object.shift_remove("cache_control");
    if let Some(Value::Array(blocks)) = object.get_mut("content") {
        blocks.iter_mut().for_each(remove_cache_markers);
    }
}
