//! Watches each request's size, and says when and how the conversation has to shrink.

use agent::compact::{self, Shrink, WindowShares};
use agent::tree::Tree;
use ai::{FailureKind, Model, Usage};

use crate::api::CompactionReason;
use crate::config::Settings;
use crate::session::cut_prompt;

/// An overflow of a request smaller than this says nothing about the window.
const MIN_WINDOW: u64 = 4096;

/// A request's size in tokens, as estimated just before it would be sent.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Size {
    pub total: u64,
    pub preamble: u64,
}

#[derive(Default)]
pub(super) struct ContextPipeline {
    last: Size,
    /// What the server has shown that it takes at most, whatever the model's entry says.
    learned_window: Option<u64>,
    /// Overrules `compaction.enabled`.
    pub compacts: Option<bool>,
    has_told_of_cut: bool,
    /// The size of the request that overflowed, until one gets through.
    overflowed_at: Option<u64>,
    /// It was over the account's allowance, and so may have fitted the window.
    is_over_allowance: bool,
    /// Shrinking got no lower than this, so it is not tried again until there is more to work on.
    floor: u64,
    demand: Option<Demand>,
}

#[derive(Debug, Clone)]
pub(super) struct Demand {
    pub reason: CompactionReason,
    pub focus: Option<String>,
}

pub(super) struct Decision {
    pub demand: Demand,
    pub shrink: Shrink,
    pub limits: WindowShares,
}

impl ContextPipeline {
    pub(super) fn is_automatic(&self, settings: &Settings) -> bool {
        self.compacts.unwrap_or(settings.compaction.is_enabled())
    }

    pub(super) fn window(&self, model: &Model) -> u64 {
        model.context_window.min(self.learned_window.unwrap_or(u64::MAX))
    }

    pub(super) fn limits(&self, model: &Model, settings: &Settings) -> WindowShares {
        let (reserve, recent) = settings.compaction.tokens_for(model);
        WindowShares::new(self.window(model), self.last.preamble, reserve, recent)
    }

    /// `None` if the request can go as it is.
    pub(super) fn review(
        &mut self,
        size: Size,
        tree: &Tree,
        model: &Model,
        settings: &Settings,
        can_recall: bool,
    ) -> Option<Decision> {
        self.last = size;
        let limits = self.limits(model, settings);
        let is_full = size.total > limits.threshold && size.total > self.floor + limits.threshold / 8;
        let by_size = (is_full && self.is_automatic(settings))
            .then_some(Demand { reason: CompactionReason::Threshold, focus: None });
        let demand = self.demand.take().or(by_size)?;
        let shrink = plan(tree, &limits, demand.reason != CompactionReason::Threshold, can_recall);
        Some(Decision { demand, shrink, limits })
    }

    /// Takes the size after shrinking. Returns whether the request is still too large, and the user has yet to be told.
    pub(super) fn settle(&mut self, size: Size, limits: &WindowShares) -> bool {
        let is_still_full = size.total > limits.threshold;
        let is_news = is_still_full && self.floor == 0;
        (self.last, self.floor) = (size, if is_still_full { size.total } else { 0 });
        is_news
    }

    pub(super) fn demand(&mut self, focus: Option<String>) {
        self.demand = Some(Demand { reason: CompactionReason::Manual, focus });
    }

    pub(super) fn has_demand(&self) -> bool {
        self.demand.is_some()
    }

    /// Learns from an overflow, and returns whether a smaller request will follow.
    pub(super) fn overflowed(&mut self, kind: FailureKind, tree: &Tree, model: &Model, settings: &Settings) -> bool {
        self.is_over_allowance = kind == FailureKind::OverAllowance;
        let size = self.last.total;
        // Another round is worth it only if the last one made real headway.
        if !self.is_automatic(settings) || self.overflowed_at.replace(size).is_some_and(|before| size > before * 3 / 4)
        {
            return false;
        }
        if size > MIN_WINDOW {
            self.learned_window = Some(size * 9 / 10);
        }
        let can_shrink = plan(tree, &self.limits(model, settings), true, false) != Shrink::default();
        self.demand = can_shrink.then_some(Demand { reason: CompactionReason::Overflow, focus: None });
        can_shrink
    }

    /// Returns whether the history must stay whole, now that no summary can be had. An allowance that refuses the
    /// summary's small requests too is not met by shrinking, and may be lifted.
    pub(super) fn gives_up_without_summary(&mut self) -> bool {
        if self.is_over_allowance {
            self.learned_window = None;
        }
        self.is_over_allowance
    }

    /// Learns from the reply that ends `tree`. Returns a warning the first time that the server has cut a prompt.
    pub(super) fn answered(&mut self, usage: &Usage, tree: &Tree, model: &Model) -> Option<String> {
        self.forget_overflow();
        let taken = usage.prompt_tokens();
        // Most counts are near the estimate, and for those the history is not read.
        if taken > self.last.total * 2 / 3 {
            return None;
        }
        let context = tree.context();
        let prompt: Vec<_> = context.split_last()?.1.iter().map(|each| &*each.message).collect();
        if !cut_prompt::is_cut(taken, self.last.preamble, &prompt) {
            return None;
        }
        self.learned_window = Some(taken);
        (!std::mem::replace(&mut self.has_told_of_cut, true)).then(|| {
            format!(
                "the server of {model} took only {taken} tokens of a longer prompt and dropped the rest, so this reply \
                 may be wrong. The session now keeps within {taken}. To raise that, restart the server with a larger \
                 window: OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp, Context Length in LM Studio"
            )
        })
    }

    /// Takes up a cut that the user was warned of before. Returns whether it is news.
    pub(super) fn recall_cut(&mut self, taken: u64) -> bool {
        self.learned_window.get_or_insert(taken);
        !std::mem::replace(&mut self.has_told_of_cut, true)
    }

    pub(super) fn withdraw_demand(&mut self) {
        self.demand = None;
    }

    pub(super) fn forget_floor(&mut self) {
        self.floor = 0;
    }

    /// For a change of model.
    pub(super) fn forget_window(&mut self) {
        (self.learned_window, self.overflowed_at, self.floor, self.has_told_of_cut) = (None, None, 0, false);
    }

    /// A request got through, or the run is over.
    pub(super) fn forget_overflow(&mut self) {
        (self.overflowed_at, self.is_over_allowance) = (None, false);
        self.demand.take_if(|demand| demand.reason == CompactionReason::Overflow);
    }
}

fn plan(tree: &Tree, limits: &WindowShares, insist: bool, can_recall: bool) -> Shrink {
    let way_back = |id: &str| match can_recall {
        true => format!("To read it in full, call recall with id \"{id}\"."),
        false => "Repeat the call, for a smaller part, if you need it.".into(),
    };
    compact::shrink(&tree.context(), limits, insist, way_back)
}
