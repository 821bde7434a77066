//! The owner's part in the tree: reading all of it, copying it, and moving its leaf by a branch, an undo or a redo.

use std::collections::HashSet;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind, Visible};

use crate::api::{Rewound, SessionEvent, UndoScope};
use crate::archive;
use crate::error::Error;
use crate::session::compaction::{CompactionController, Purpose};
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;
use crate::session::rewind::{Rewind, prompt_ids, writing_task};
use crate::session::turn::Work;
use crate::tools::recall::PathRequest;

impl Owner {
    pub(super) fn recall(&mut self, reply: PathRequest) {
        _ = reply.send(self.journal.load_all().map(|()| self.journal.tree.path().cloned().collect()));
    }

    pub(super) fn entries(&mut self) -> Result<Vec<Arc<Entry>>, Error> {
        self.journal.load_all().map(|()| self.journal.tree.entries().into())
    }

    pub(super) fn fork(&mut self, up_to: Option<String>) -> Result<String, Error> {
        up_to.iter().try_for_each(|id| self.require_entry(id))?;
        self.journal.save_if_stored()?;
        let last = up_to.or_else(|| Some(self.journal.tree.leaf()?.id.clone()));
        archive::copy(&self.shared.config.folders, &self.shared.session_id, last.as_deref(), None)
    }

    pub(super) fn branch(&mut self, to: Option<String>, summarise: bool) -> Result<(), Error> {
        self.require_idle()?;
        to.iter().try_for_each(|id| self.require_entry(id))?;
        let tree = &self.journal.tree;
        let parent = |entry: &&Arc<Entry>| tree.get(entry.parent_id.as_ref()?);
        let kept: HashSet<_> =
            std::iter::successors(to.as_ref().and_then(|id| tree.get(id)), parent).map(|entry| &entry.id).collect();
        let left: Vec<Visible> = tree.context().into_iter().filter(|each| !kept.contains(&each.entry.id)).collect();
        let from = tree.leaf().map(|leaf| leaf.id.clone());
        if summarise && !left.is_empty() {
            let limits = self.context.limits(&self.choice.model, &self.shared.config.settings);
            let job = CompactionController {
                purpose: Purpose::Branch { from, to },
                cut: left.len(),
                prompts: prompt_ids(left.iter().rev().map(|each| &each.entry)),
                context: left,
                focus: None,
                limits,
            };
            self.turns.start(Vec::new(), Work::Summarise(Box::new(job)));
            return Ok(());
        }
        // The leaf is the last entry, so a move has to add one.
        self.journal.transact(|journal| {
            journal.tree.branch_from(to.as_deref());
            journal.stage(OwnEntry::BRANCH.with(serde_json::json!({"from": from})));
        })?;
        self.moved();
        Ok(())
    }

    pub(super) fn label(&mut self, target_id: String, label: Option<String>) -> Result<(), Error> {
        self.require_entry(&target_id)?;
        self.journal.transact(|journal| _ = journal.stage(EntryKind::Label { target_id, label }))
    }

    pub(super) async fn rewind(&mut self, undo: Option<UndoScope>, preview: bool) -> Result<Rewound, Error> {
        self.require_idle()?;
        if let Some(task) = self.crew.as_ref().and_then(|crew| writing_task(&crew.state)) {
            let message = format!("the worker on task {task} may be changing files");
            return Err(Error::usage(message, "wait for it, or interrupt or cancel it, and try again"));
        }
        let mut rewind = Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots };
        let rewound = match undo {
            Some(scope) => rewind.undo(scope, preview).await?,
            None => rewind.redo(preview).await?,
        };
        if !preview {
            self.moved();
        }
        Ok(rewound)
    }

    pub(in crate::session) fn aim_snapshots(&mut self) {
        Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots }.aim();
    }

    /// The leaf is somewhere else now. The model and tools in use go there too.
    pub(super) fn moved(&mut self) {
        self.aim_snapshots();
        self.record_choice();
        self.refresh_runtime();
        self.context.forget_floor();
        self.publish(SessionEvent::HistoryChanged);
    }

    pub(super) fn require_entry(&mut self, id: &str) -> Result<(), Error> {
        self.journal.load_all()?;
        let missing =
            || Error::usage(format!("this session has no entry `{id}`"), "take an id from the session's tree");
        self.journal.tree.get(id).map(drop).ok_or_else(missing)
    }
}
