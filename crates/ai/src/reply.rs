//! A reply under construction. Decoders fill it in, and it notes each change as a [`Delta`].

use serde::Serialize;

use crate::failure::FailureKind;
use crate::http::Problem;
use crate::message::{Block, StopReason, ToolCall};
use crate::repair::arguments;
use crate::usage::Usage;

/// Many times the largest output limit of any model.
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_BLOCKS: usize = 4096;

/// A change to the block at `content_index`, in upstream's shape.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Delta {
    TextStart { content_index: usize },
    TextDelta { content_index: usize, delta: String },
    TextEnd { content_index: usize, content: String },
    ThinkingStart { content_index: usize },
    ThinkingDelta { content_index: usize, delta: String },
    ThinkingEnd { content_index: usize, content: String },
    ToolcallStart { content_index: usize, id: String, tool_name: String },
    ToolcallDelta { content_index: usize, delta: String },
    ToolcallEnd { content_index: usize, tool_call: Block },
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum BlockKind {
    #[default]
    Text,
    Thinking,
    Call,
}

#[derive(Debug, Default)]
pub(crate) struct DraftBlock {
    pub kind: BlockKind,
    /// For a call, its arguments so far. They are parsed only at the end, which keeps a long call linear.
    pub text: String,
    pub signature: Option<String>,
    pub redacted: bool,
    pub id: String,
    pub name: String,
    pub namespace: Option<String>,
    /// Why a call that was written as text cannot be read.
    pub fault: Option<String>,
    closed: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub drafts: Vec<DraftBlock>,
    pub usage: Usage,
    /// Once this is set, the reply is whole even if the stream goes no further.
    pub stop: Option<StopReason>,
    /// The terminal event has arrived.
    pub done: bool,
    /// Grows whenever the model adds or finishes something. Keep-alives leave it as it is.
    pub progress: usize,
    /// Pairs of a tool's name on the wire and its real one.
    pub aliases: Vec<(String, String)>,
    /// The most output tokens that the request asked for.
    pub output_limit: Option<u64>,
    /// What has changed since they were last taken.
    pub deltas: Vec<Delta>,
}

impl Reply {
    pub(crate) fn open(&mut self, kind: BlockKind) -> usize {
        let content_index = self.drafts.len();
        let start = match kind {
            BlockKind::Text => Delta::TextStart { content_index },
            BlockKind::Thinking => Delta::ThinkingStart { content_index },
            BlockKind::Call => return self.open_call("", ""),
        };
        self.add(DraftBlock { kind, ..DraftBlock::default() }, start)
    }

    pub(crate) fn open_call(&mut self, id: &str, name: &str) -> usize {
        let id = self.unique_id(id);
        let tool_name = self.real_name(name).into();
        let start = Delta::ToolcallStart { content_index: self.drafts.len(), id: id.clone(), tool_name };
        self.add(DraftBlock { kind: BlockKind::Call, id, name: name.into(), ..DraftBlock::default() }, start)
    }

    /// The last block if it is of this kind and still open, else a new one. For wires that mark no boundaries.
    pub(crate) fn current(&mut self, kind: BlockKind) -> usize {
        match self.drafts.last() {
            Some(last) if last.kind == kind && !last.closed => return self.drafts.len() - 1,
            Some(last) if last.kind != BlockKind::Call => self.close(self.drafts.len() - 1),
            _ => {}
        }
        self.open(kind)
    }

    /// Pieces that arrive together leave as one delta.
    pub(crate) fn append(&mut self, index: usize, piece: &str) {
        if piece.is_empty() {
            return;
        }
        self.progress += piece.len();
        self.drafts[index].text.push_str(piece);
        if let Some(
            Delta::TextDelta { content_index, delta }
            | Delta::ThinkingDelta { content_index, delta }
            | Delta::ToolcallDelta { content_index, delta },
        ) = self.deltas.last_mut()
            && *content_index == index
        {
            return delta.push_str(piece);
        }
        let (content_index, delta) = (index, piece.into());
        self.deltas.push(match self.drafts[index].kind {
            BlockKind::Text => Delta::TextDelta { content_index, delta },
            BlockKind::Thinking => Delta::ThinkingDelta { content_index, delta },
            BlockKind::Call => Delta::ToolcallDelta { content_index, delta },
        });
    }

    /// Replaces what was streamed with the provider's final word on it.
    pub(crate) fn settle(&mut self, index: usize, whole: &str) {
        match whole.strip_prefix(&self.drafts[index].text) {
            Some(missing) => self.append(index, missing),
            None if whole.is_empty() => {}
            None => self.drafts[index].text = whole.into(),
        }
    }

    pub(crate) fn close(&mut self, content_index: usize) {
        if std::mem::replace(&mut self.drafts[content_index].closed, true) {
            return;
        }
        self.progress += 1;
        let draft = &self.drafts[content_index];
        self.deltas.push(match draft.kind {
            BlockKind::Text => Delta::TextEnd { content_index, content: draft.text.clone() },
            BlockKind::Thinking => Delta::ThinkingEnd { content_index, content: draft.text.clone() },
            BlockKind::Call => Delta::ToolcallEnd { content_index, tool_call: self.block(draft) },
        });
    }

    pub(crate) fn close_all(&mut self) {
        (0..self.drafts.len()).for_each(|index| self.close(index));
    }

    pub(crate) fn finish(&mut self) {
        self.close_all();
        self.done = true;
    }

    /// Due after each event, and after each call of an event that lists many: a call is compared with all before it.
    pub(crate) fn check_limits(&self) -> Result<(), Problem> {
        if self.progress > MAX_REPLY_BYTES || self.drafts.len() > MAX_BLOCKS {
            let limit = format!("the limit is {} MiB in {MAX_BLOCKS} blocks", MAX_REPLY_BYTES >> 20);
            return Err(Problem::new(FailureKind::Refused, "sent a reply that is too large", limit));
        }
        Ok(())
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        self.drafts.iter().map(|draft| self.block(draft)).collect()
    }

    /// The id itself, unless it is missing or taken. Results are matched to calls by it.
    pub(crate) fn unique_id(&self, id: &str) -> String {
        if !id.is_empty() && self.drafts.iter().all(|draft| draft.id != id) {
            return id.into();
        }
        format!("call_{}", std::iter::repeat_with(fastrand::alphanumeric).take(16).collect::<String>())
    }

    fn add(&mut self, draft: DraftBlock, start: Delta) -> usize {
        self.progress += 1;
        self.drafts.push(draft);
        self.deltas.push(start);
        self.drafts.len() - 1
    }

    fn block(&self, draft: &DraftBlock) -> Block {
        let signature = draft.signature.clone();
        match draft.kind {
            BlockKind::Text => Block::Text { text: draft.text.clone(), signature },
            BlockKind::Thinking => Block::Thinking { text: draft.text.clone(), signature, redacted: draft.redacted },
            BlockKind::Call => {
                let parsed = draft.fault.clone().map_or_else(|| arguments::parse(&draft.text), Err);
                let malformed = parsed.as_ref().err().cloned();
                let (id, name) = (draft.id.clone(), self.real_name(&draft.name).into());
                let (arguments, namespace) = (parsed.unwrap_or_default(), draft.namespace.clone());
                Block::ToolCall(ToolCall { id, name, arguments, namespace, signature, malformed })
            }
        }
    }

    fn real_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.iter().find(|(alias, _)| alias == name).map_or(name, |(_, real)| real)
    }
}
