//! A session's entries. They never change, each names its parent, and the path to the leaf is the conversation.

mod context;
mod entry;
mod shell_note;

use std::collections::HashMap;
use std::sync::Arc;

use ai::Message;
use jiff::Timestamp;

pub use context::Visible;
pub use entry::{Compaction, Entry, EntryKind, Preamble, Replacement};
pub use shell_note::ShellNote;

#[derive(Debug, Default)]
pub struct Tree {
    entries: Vec<Arc<Entry>>,
    /// Each entry's parent, by position. A parent always comes earlier, so no path can loop.
    parents: Vec<Option<usize>>,
    positions: HashMap<String, usize>,
    leaf: Option<usize>,
}

/// A tree's size and leaf at some moment.
#[derive(Debug, Clone, Copy)]
pub struct Mark(usize, Option<usize>);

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
    pub fn append(&mut self, mut kind: EntryKind) -> Arc<Entry> {
        let mut ids = std::iter::repeat_with(|| format!("{:08x}", fastrand::u32(..)));
        let id = ids.find(|id| !self.positions.contains_key(id)).expect("the ids never run out");
        if let EntryKind::Compaction(compaction) = &mut kind
            && compaction.first_kept_entry_id.is_empty()
        {
            compaction.first_kept_entry_id = id.clone();
        }
        self.insert(Entry { kind, id, parent_id: self.leaf().map(|leaf| leaf.id.clone()), timestamp: now() })
    }

    /// Moves the leaf, so that the next entry starts a branch, or with `None` a new root. Returns whether it could.
    pub fn branch_from(&mut self, id: Option<&str>) -> bool {
        self.leaf = match id.map(|id| self.positions.get(id)) {
            Some(None) => return false,
            position => position.flatten().copied(),
        };
        true
    }

    pub fn mark(&self) -> Mark {
        Mark(self.entries.len(), self.leaf)
    }

    /// Forgets what was added since the mark, which must never have been stored or shown.
    pub fn rewind(&mut self, Mark(length, leaf): Mark) {
        self.entries.drain(length..).for_each(|entry| _ = self.positions.remove(&entry.id));
        self.parents.truncate(length);
        self.leaf = leaf;
    }

    /// Of every branch, in the order in which they were added.
    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub fn get(&self, id: &str) -> Option<&Arc<Entry>> {
        self.positions.get(id).map(|position| &self.entries[*position])
    }

    pub fn leaf(&self) -> Option<&Arc<Entry>> {
        self.path().next()
    }

    /// From the leaf back to the root.
    pub fn path(&self) -> impl Iterator<Item = &Arc<Entry>> {
        std::iter::successors(self.leaf, |position| self.parents[*position]).map(|position| &self.entries[position])
    }

    /// The same. Where the path breaks off because older entries were left in the store, all that come before follow.
    pub fn ancestry(&self) -> impl Iterator<Item = &EntryKind> {
        let next = |position: &usize| {
            let is_cut_off = self.entries[*position].parent_id.is_some();
            self.parents[*position].or_else(|| position.checked_sub(1).filter(|_| is_cut_off))
        };
        std::iter::successors(self.leaf, next).map(|position| &self.entries[position].kind)
    }

    /// The first thing that `pick` finds on the way back from the leaf.
    pub fn latest<'a, T>(&'a self, pick: impl FnMut(&'a EntryKind) -> Option<T>) -> Option<T> {
        self.ancestry().find_map(pick)
    }

    /// The path, back to the first entry that the latest compaction kept.
    fn since_compaction(&self) -> impl Iterator<Item = &Arc<Entry>> {
        let (mut first_kept, mut is_past) = (None, false);
        self.path().take_while(move |entry| {
            if let EntryKind::Compaction(compaction) = &entry.kind {
                first_kept = first_kept.or(Some(&compaction.first_kept_entry_id));
            }
            !std::mem::replace(&mut is_past, first_kept == Some(&entry.id))
        })
    }

    /// The conversation as it happened since then, oldest first. It is the same however much of the past is loaded.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        let mut messages: Vec<_> = self.since_compaction().filter_map(|entry| entry.kind.message()).collect();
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
        assert!(tree.branch_from(Some(&root.id)) && !tree.branch_from(Some("unknown")));
        say(&mut tree, "second");
        assert_eq!(seen(&tree), ["root", "second"]);
        tree.branch_from(Some(&first.id));
        assert_eq!(seen(&tree), ["root", "first"]);
    }
}
