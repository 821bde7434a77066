//! The owner's part in changing what the model sees: pruning, compaction and branches.

use std::collections::HashSet;
use std::sync::Arc;

use agent::tree::{Entry, EntryKind, Replacement, Visible};
use ai::{Content, Message};

use crate::api::{CompactionReason, CompactionResult, SessionEvent};
use crate::error::Error;
use crate::session::compaction::{CompactionController, Purpose, Summarised};
use crate::session::context::{Decision, Size};
use crate::session::owner::Owner;
use crate::session::rewind::is_prompt;
use crate::session::turn::{self, Fit, Work};
use crate::tools::recall;

impl Owner {
    /// During a run, it happens before the next request, or once the run is over.
    pub(super) fn compact(&mut self, focus: Option<String>) {
        self.context.demand(focus);
        if !self.turns.is_running() {
            self.turns.start(self.history(), Work::Shrink);
        }
    }

    pub(super) fn fit(&mut self, size: Size) -> Result<Fit, Error> {
        self.review_serving()?;
        let can_recall = self.bench.grant.tools().iter().any(|tool| tool == recall::NAME);
        let review =
            self.context.review(size, &self.journal.tree, &self.choice.model, &self.shared.config.settings, can_recall);
        let Some(Decision { demand, shrink, limits }) = review else { return Ok(Fit::AsItIs) };
        if demand.reason == CompactionReason::Manual && shrink == Default::default() {
            self.publish(SessionEvent::Notice { message: "there is nothing to compact yet".into() });
        }
        self.journal.transact(|journal| {
            for (target_id, text) in shrink.edits {
                journal.stage(EntryKind::ContextEdit {
                    target_id,
                    replacement: Some(Replacement { content: vec![Content::text(text)] }),
                });
            }
        })?;
        let Some(cut) = shrink.cut else { return Ok(Fit::Pruned) };
        self.compacting = Some(demand.reason);
        self.publish(SessionEvent::CompactionStart { reason: demand.reason });
        let purpose = Purpose::Compaction { reason: demand.reason, tokens_before: size.total };
        let context = self.journal.tree.context();
        let prompts = prompt_ids(self.journal.tree.path());
        Ok(Fit::Summarise(Box::new(CompactionController {
            purpose,
            context,
            cut,
            prompts,
            focus: demand.focus,
            limits,
        })))
    }

    /// Records a summary, if there is one, and returns the history that results.
    pub(super) fn shrunk(&mut self, summarised: Option<Box<Summarised>>) -> Result<Vec<Arc<Message>>, Error> {
        let mut stored = None;
        if let Some(Summarised { purpose, mut entry, shortfall }) = summarised.map(|boxed| *boxed) {
            if let EntryKind::Compaction(compaction) = &mut entry {
                compaction.summary += &self.open_work();
            }
            if let Some(reason) = shortfall {
                self.publish(SessionEvent::Notice {
                    message: format!("kept a checkpoint without the model's summary: {reason}"),
                });
            }
            stored = Some(self.journal.transact(|journal| {
                if let Purpose::Branch { to, .. } = &purpose {
                    journal.tree.branch_from(to.as_deref());
                }
                journal.stage(entry)
            })?);
            if let Purpose::Branch { .. } = purpose {
                self.moved();
            } else {
                self.record_seen_files();
            }
        }
        self.refresh_runtime();
        self.journal.save_if_stored()?;
        let history = self.history();
        let size = turn::size(&self.runtime.preamble, &history);
        if let (Some(reason), Some(EntryKind::Compaction(compaction))) =
            (self.compacting.take(), stored.as_ref().map(|entry| &entry.kind))
        {
            let result = Some(CompactionResult { compaction: compaction.clone(), estimated_tokens_after: size.total });
            self.publish(SessionEvent::CompactionEnd {
                reason,
                result,
                aborted: false,
                will_retry: reason == CompactionReason::Overflow,
            });
        }
        let limits = self.context.limits(&self.choice.model, &self.shared.config.settings);
        if self.context.settle(size, &limits) {
            let Size { total, preamble } = size;
            let message = format!(
                "compacting frees too little: about {total} of {} tokens are still taken, {preamble} of them by instructions and \
                 tools; shorten those or the prompt, or pick a model with a larger window",
                limits.window
            );
            self.publish(SessionEvent::Notice { message });
        }
        Ok(history)
    }

    /// For a run that ended in the middle of one.
    pub(super) fn abandon_compaction(&mut self) {
        if let Some(reason) = self.compacting.take() {
            self.publish(SessionEvent::CompactionEnd { reason, result: None, aborted: true, will_retry: false });
        }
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
            journal.stage(EntryKind::Custom { custom_type: "branch".into(), data: serde_json::json!({"from": from}) });
        })?;
        self.moved();
        Ok(())
    }

    pub(super) fn label(&mut self, target_id: String, label: Option<String>) -> Result<(), Error> {
        self.require_entry(&target_id)?;
        self.journal.transact(|journal| _ = journal.stage(EntryKind::Label { target_id, label }))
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

/// Oldest first.
fn prompt_ids<'a>(newest_first: impl Iterator<Item = &'a Arc<Entry>>) -> Vec<String> {
    let mut ids: Vec<_> = newest_first.filter(|entry| is_prompt(entry)).map(|entry| entry.id.clone()).collect();
    ids.reverse();
    ids
}
