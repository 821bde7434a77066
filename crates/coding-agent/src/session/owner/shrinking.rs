//! The owner's part in making the conversation fit: pruning and compaction.

use std::sync::Arc;

use agent::tree::{EntryKind, Replacement};
use ai::{Content, Message, Usage};

use crate::api::{CompactionReason, CompactionResult, SessionEvent};
use crate::error::Error;
use crate::session::compaction::{CompactionController, Purpose, Summarised};
use crate::session::context::{Decision, Size};
use crate::session::owner::Owner;
use crate::session::rewind::prompt_ids;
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
            self.notify("there is nothing to compact yet".into());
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
    pub(super) fn shrunk(&mut self, mut summarised: Option<Box<Summarised>>) -> Result<Vec<Arc<Message>>, Error> {
        if let Some(dropped) =
            summarised.take_if(|it| it.shortfall.is_some() && self.context.gives_up_without_summary())
        {
            if let Some(usage) = dropped.entry.usage().filter(|usage| *usage != Usage::default()) {
                self.journal.stage_usage("compaction", &self.choice.model, usage);
            }
            if let Some(reason) = self.compacting.take() {
                self.publish(SessionEvent::CompactionEnd { reason, result: None, aborted: false, will_retry: true });
            }
        }
        let mut stored = None;
        if let Some(Summarised { purpose, mut entry, shortfall }) = summarised.map(|boxed| *boxed) {
            if let EntryKind::Compaction(compaction) = &mut entry {
                compaction.summary += &self.open_work();
            }
            if let Some(reason) = shortfall {
                self.notify(format!("kept a checkpoint without the model's summary: {reason}"));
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
            self.notify(message);
        }
        Ok(history)
    }

    /// What a compaction carries over besides the conversation.
    fn open_work(&self) -> String {
        const MAX_TASKS: usize = 20;

        let steps = self.steps().iter().map(|step| format!("\n- {} {}", step.status.mark(), step.text)).collect();
        let state = self.crew.as_ref().map(|crew| &crew.state);
        let goal = state.and_then(|state| Some(state.task(state.open_goal()?)));
        let goal = goal.map(|goal| format!("\n{}", agent::excerpt(&goal.letters[0], 2000))).unwrap_or_default();
        let tasks = state.iter().flat_map(|state| state.open_tasks()).filter(|(_, task)| task.worker.is_some());
        let tasks = tasks.take(MAX_TASKS).map(|(id, task)| format!("\n- {id}: {}", task.title())).collect();
        let sections = [("The goal", goal), ("Your step list", steps), ("Tasks that workers have open", tasks)];
        sections
            .iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(title, body)| format!("\n\n## {title}{body}"))
            .collect()
    }

    /// For a run that ended in the middle of one.
    pub(super) fn abandon_compaction(&mut self) {
        if let Some(reason) = self.compacting.take() {
            self.publish(SessionEvent::CompactionEnd { reason, result: None, aborted: true, will_retry: false });
        }
    }

    pub(super) fn record_seen_files(&mut self) {
        if let Some(entry) = self.bench.seen.entry() {
            self.journal.stage(entry);
        }
    }
}
