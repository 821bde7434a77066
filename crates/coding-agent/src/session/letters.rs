//! What a worker has been told of its task, and how much of that its transcript holds.

use agent::tree::{EntryKind, Tree};
use serde::{Deserialize, Serialize};

use crate::session::journal::Journal;
use crate::session::own_entry::OwnEntry;
use crate::workers::rules::TaskId;

pub(super) struct Letters {
    all: Vec<String>,
    mark: Bookmark,
}

/// Saved together with the letters that it counts, so that each is in the transcript once, whenever pi is killed.
#[derive(Serialize, Deserialize)]
struct Bookmark {
    task: TaskId,
    read: usize,
}

impl Letters {
    /// `tree` is the worker's whole transcript.
    pub(super) fn new(task: TaskId, all: Vec<String>, tree: &Tree) -> Self {
        let mark = tree.latest(bookmark).filter(|mark| mark.task == task).unwrap_or(Bookmark { task, read: 0 });
        Self { all, mark }
    }

    pub(super) fn add(&mut self, letter: String) {
        self.all.push(letter);
    }

    pub(super) fn read(&self) -> usize {
        self.mark.read
    }

    pub(super) fn unread(&self) -> Option<String> {
        self.all.get(self.mark.read..).filter(|unread| !unread.is_empty()).map(|unread| unread.join("\n\n"))
    }

    /// A message with this text must be the next thing that is saved.
    pub(super) fn take(&mut self, journal: &mut Journal) -> Option<String> {
        let unread = self.unread()?;
        self.mark.read = self.all.len();
        journal.stage(OwnEntry::LETTERS.with(&self.mark));
        Some(unread)
    }

    pub(super) fn is_of_another_task(&self, kind: &EntryKind) -> bool {
        bookmark(kind).is_some_and(|mark| mark.task != self.mark.task)
    }
}

fn bookmark(kind: &EntryKind) -> Option<Bookmark> {
    OwnEntry::LETTERS.read(kind)
}
