//! A session's entries. They never change, each names its parent, and the path to the leaf is the conversation.

use std::collections::HashMap;
use std::sync::Arc;

use ai::{Message, ThinkingLevel, ToolSpec};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Serialises as a line of upstream's session files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub kind: EntryKind,
    pub id: String,
    pub parent_id: Option<String>,
    pub timestamp: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum EntryKind {
    Message {
        message: Arc<Message>,
    },
    ModelChange {
        provider: String,
        model_id: String,
    },
    ThinkingLevelChange {
        thinking_level: ThinkingLevel,
    },
    SessionInfo {
        name: Option<String>,
    },
    /// A record for the harness or an extension. Models never see it.
    Custom {
        custom_type: String,
        #[serde(default)]
        data: serde_json::Value,
    },
    /// What every request from here on begins with.
    Preamble(Arc<Preamble>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preamble {
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Default)]
pub struct Tree {
    entries: Vec<Arc<Entry>>,
    /// Each entry's parent, by position. A parent always comes earlier, so no path can loop.
    parents: Vec<Option<usize>>,
    positions: HashMap<String, usize>,
    leaf: Option<usize>,
}

impl Tree {
    /// Adds an entry that already has its place, and makes it the leaf.
    pub fn insert(&mut self, entry: Entry) -> Arc<Entry> {
        let entry = Arc::new(entry);
        self.parents.push(entry.parent_id.as_ref().and_then(|id| self.positions.get(id).copied()));
        self.positions.insert(entry.id.clone(), self.entries.len());
        self.leaf = Some(self.entries.len());
        self.entries.push(entry.clone());
        entry
    }

    /// Adds a child of the leaf, and makes it the leaf.
    pub fn append(&mut self, kind: EntryKind) -> Arc<Entry> {
        let mut ids = std::iter::repeat_with(|| format!("{:08x}", fastrand::u32(..)));
        let id = ids.find(|id| !self.positions.contains_key(id)).expect("the ids never run out");
        let parent_id = self.leaf.map(|leaf| self.entries[leaf].id.clone());
        self.insert(Entry { kind, id, parent_id, timestamp: now() })
    }

    /// Moves the leaf, so that the next entry starts a branch. Returns whether there is such an entry.
    pub fn branch_from(&mut self, id: &str) -> bool {
        self.positions.get(id).inspect(|position| self.leaf = Some(**position)).is_some()
    }

    /// From the leaf back to the root.
    pub fn ancestry(&self) -> impl Iterator<Item = &EntryKind> {
        std::iter::successors(self.leaf, |position| self.parents[*position])
            .map(|position| &self.entries[position].kind)
    }

    /// The first thing that `pick` finds on the way back from the leaf.
    pub fn latest<'a, T>(&'a self, pick: impl FnMut(&'a EntryKind) -> Option<T>) -> Option<T> {
        self.ancestry().find_map(pick)
    }

    /// The conversation that the leaf sees, oldest first.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        let messages = self.ancestry().filter_map(|kind| match kind {
            EntryKind::Message { message } => Some(message.clone()),
            _ => None,
        });
        let mut messages: Vec<_> = messages.collect();
        messages.reverse();
        messages
    }
}

/// To the millisecond, as upstream writes its timestamps.
pub fn now() -> Timestamp {
    Timestamp::from_millisecond(ai::now_ms() as i64).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use ai::Content;

    use super::*;

    fn say(tree: &mut Tree, text: &str) -> Arc<Entry> {
        tree.append(EntryKind::Message { message: Message::user(vec![Content::text(text)]).into() })
    }

    fn seen(tree: &Tree) -> Vec<String> {
        tree.messages().iter().map(|message| Content::joined(message.input()).into()).collect()
    }

    #[test]
    fn a_leaf_sees_only_its_own_branch() {
        let mut tree = Tree::default();
        let (root, first) = (say(&mut tree, "root"), say(&mut tree, "first"));
        assert!(tree.branch_from(&root.id) && !tree.branch_from("unknown"));
        say(&mut tree, "second");
        assert_eq!(seen(&tree), ["root", "second"]);
        tree.branch_from(&first.id);
        assert_eq!(seen(&tree), ["root", "first"]);
    }
}
