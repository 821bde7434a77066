//! What a model sees from a leaf: the path, with its latest compaction and all of its edits applied.

use std::collections::HashMap;
use std::sync::Arc;

use ai::{Block, Content, Message, Usage};

use crate::tree::{Entry, EntryKind, Tree};

/// A message as a model sees it, and the entry that it comes from.
#[derive(Debug, Clone)]
pub struct Visible {
    pub entry: Arc<Entry>,
    pub message: Arc<Message>,
}

impl Tree {
    /// Oldest first.
    pub fn context(&self) -> Vec<Visible> {
        let (mut visible, mut edits) = (Vec::new(), HashMap::new());
        let mut compaction = None;
        for entry in self.path() {
            match &entry.kind {
                EntryKind::Compaction(found) => compaction = compaction.or(Some((entry, found))),
                EntryKind::ContextEdit { target_id, replacement } => _ = edits.entry(target_id).or_insert(replacement),
                _ => {}
            }
            let is_rewritten = compaction.is_some() || !edits.is_empty();
            let message = entry.kind.message().and_then(|message| match edits.get(&entry.id) {
                Some(replacement) => Some(with_content(&message, &replacement.as_ref()?.content)),
                None => Some(message),
            });
            let message = message.map(|message| if is_rewritten { without_usage(message) } else { message });
            visible.extend(message.map(|message| Visible { entry: entry.clone(), message }));
            if compaction.is_some_and(|(_, compaction)| compaction.first_kept_entry_id == entry.id) {
                break;
            }
        }
        visible.extend(compaction.map(|(entry, compaction)| {
            let text = format!(
                "The conversation so far was compacted to this:\n\n<summary>\n{}\n</summary>",
                compaction.summary
            );
            Visible { entry: entry.clone(), message: Message::custom("compaction", text).into() }
        }));
        visible.reverse();
        visible
    }
}

fn with_content(message: &Message, new: &[Content]) -> Arc<Message> {
    let mut message = message.clone();
    match &mut message {
        Message::User(ai::UserMessage { content, .. })
        | Message::Custom(ai::CustomMessage { content, .. })
        | Message::ToolResult(ai::ToolResult { content, .. }) => *content = new.into(),
        Message::Assistant(reply) => {
            reply.content = vec![Block::Text { text: Content::joined(new).into(), signature: None }]
        }
    }
    message.into()
}

/// A count of tokens from before a rewrite says nothing of the conversation after it.
fn without_usage(mut message: Arc<Message>) -> Arc<Message> {
    if message.as_assistant().is_some()
        && let Message::Assistant(reply) = Arc::make_mut(&mut message)
    {
        reply.usage = Usage::default();
    }
    message
}
