//! What the scripted model answers, and how the answer is delivered.

use std::time::Duration;

use serde_json::Value;

use crate::issued::Issued;
use crate::{Wire, encode};

#[derive(Clone, Debug)]
pub struct Reply {
    pub(crate) content: Content,
    pub(crate) delivery: Delivery,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Turn(Turn),
    Error { status: u16, message: String },
    Body { status: u16, text: String },
    Raw(Vec<Vec<u8>>),
}

/// One assistant message, in the order it is streamed: reasoning, text, calls.
#[derive(Clone, Debug)]
pub(crate) struct Turn {
    pub(crate) thinking: Option<String>,
    pub(crate) redacted: bool,
    pub(crate) text: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) chunk: usize,
    pub(crate) truncated: bool,
    pub(crate) usage: Usage,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) arguments: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) input: u64,
    pub(crate) cached: u64,
    pub(crate) output: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Delivery {
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) wait: Duration,
    pub(crate) delay: Duration,
    pub(crate) cut_after: Option<usize>,
    pub(crate) hang: bool,
}

impl Reply {
    /// Unless told otherwise, a reply streams 16 characters a delta and reports 10 tokens in and 5 out.
    pub fn text(text: &str) -> Self {
        Self::new(Content::Turn(Turn {
            thinking: None,
            redacted: false,
            text: text.into(),
            calls: Vec::new(),
            chunk: 16,
            truncated: false,
            usage: Usage { input: 10, cached: 0, output: 5 },
        }))
    }

    pub fn call(name: &str, args: Value) -> Self {
        Self::text("").and_call(name, args)
    }

    /// A call whose arguments need not be JSON. Gemini has no argument text, so there they go as a JSON string.
    pub fn raw_call(name: &str, args_text: &str) -> Self {
        Self::text("").and_raw_call(name, args_text)
    }

    /// A failure in the wire's own error shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self::new(Content::Error { status, message: message.into() })
    }

    /// A response with exactly this body.
    pub fn body(status: u16, text: &str) -> Self {
        Self::new(Content::Body { status, text: text.into() })
    }

    /// An event stream of exactly these writes. Any signature in it may be replayed.
    pub fn raw(writes: Vec<Vec<u8>>) -> Self {
        Self::new(Content::Raw(writes))
    }

    pub fn and_call(self, name: &str, args: Value) -> Self {
        self.and_raw_call(name, &args.to_string())
    }

    pub fn and_raw_call(mut self, name: &str, args_text: &str) -> Self {
        self.turn().calls.push(Call { name: name.into(), arguments: args_text.into() });
        self
    }

    /// Reasons first, and signs the reasoning as the wire does.
    pub fn thinking(mut self, text: &str) -> Self {
        self.turn().thinking = Some(text.into());
        self
    }

    /// Adds a redacted thinking block, which only Anthropic has.
    pub fn redacted(mut self) -> Self {
        self.turn().redacted = true;
        self
    }

    /// Characters in each delta.
    pub fn chunk(mut self, chars: usize) -> Self {
        self.turn().chunk = chars;
        self
    }

    /// Stops at the output limit.
    pub fn truncated(mut self) -> Self {
        self.turn().truncated = true;
        self
    }

    /// Token counts, with `cached` outside `input`. Each wire reports them in its own convention.
    pub fn usage(mut self, input: u64, cached: u64, output: u64) -> Self {
        self.turn().usage = Usage { input, cached, output };
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.delivery.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Pauses before the first byte.
    pub fn wait(mut self, pause: Duration) -> Self {
        self.delivery.wait = pause;
        self
    }

    /// Pauses between writes.
    pub fn delay(mut self, pause: Duration) -> Self {
        self.delivery.delay = pause;
        self
    }

    /// Drops the connection after this many events; with [`Reply::hang`], stalls there instead.
    pub fn cut_after(mut self, events: usize) -> Self {
        self.delivery.cut_after = Some(events);
        self
    }

    /// Leaves the response unfinished and the socket open after the last write.
    pub fn hang(mut self) -> Self {
        self.delivery.hang = true;
        self
    }

    /// The writes that make up the response body, one event each. The same reply always gives the same bytes.
    pub fn encode(&self, wire: Wire) -> Vec<Vec<u8>> {
        let mut writes = encode::response(&self.content, wire, "m", 0, &mut Issued::default()).writes;
        writes.truncate(self.delivery.cut_after.unwrap_or(usize::MAX));
        writes
    }

    fn new(content: Content) -> Self {
        Self { content, delivery: Delivery::default() }
    }

    fn turn(&mut self) -> &mut Turn {
        match &mut self.content {
            Content::Turn(turn) => turn,
            other => panic!("only a text or call reply can be shaped this way, not {other:?}"),
        }
    }
}
