//! Turns a stretch of conversation into the entry that stands in for it. It always yields one, model or no model.

use agent::compact::{Summariser, WindowShares};
use agent::tree::{Compaction, EntryKind, Preamble, Visible};
use ai::{BYTES_PER_TOKEN, Target};
use serde_json::json;

use crate::api::CompactionReason;
use crate::config::Tier;
use crate::routing::Aptitude;
use crate::session::checkpoint::Checkpoint;
use crate::session::turn::Shared;

/// A model that would need more pieces than this would lose the thread.
const MAX_CHEAP_PIECES: u64 = 6;

pub(super) struct CompactionController {
    pub purpose: Purpose,
    /// The first `cut` of these are summarised.
    pub context: Vec<Visible>,
    pub cut: usize,
    /// The entries of the prompts whose changes to files are listed, oldest first.
    pub prompts: Vec<String>,
    pub focus: Option<String>,
    pub limits: WindowShares,
}

#[derive(Debug, Clone)]
pub(super) enum Purpose {
    Compaction {
        reason: CompactionReason,
        tokens_before: u64,
    },
    /// The summary of a branch that is left for the entry `to`.
    Branch {
        from: Option<String>,
        to: Option<String>,
    },
}

pub(super) struct Summarised {
    pub purpose: Purpose,
    pub entry: EntryKind,
    /// Why the model's part is missing, if it is.
    pub shortfall: Option<String>,
}

impl CompactionController {
    pub(super) async fn run(self, shared: &Shared, target: &Target, preamble: &Preamble) -> Summarised {
        let Self { purpose, context, cut, prompts, focus, limits } = self;
        let budget_bytes = (limits.summary * BYTES_PER_TOKEN) as usize;
        let mut checkpoint = Checkpoint::of(&context, cut, budget_bytes);
        let changed = shared.snapshots.changed(&shared.session_id, &prompts).await;
        checkpoint.add_changed(changed.unwrap_or_default(), budget_bytes);
        let mut summariser = Summariser {
            transport: &shared.registry.transport,
            cache_key: &shared.session_id,
            retry: shared.config.settings.retry_policy(),
            focus: focus.as_deref(),
            usage: Default::default(),
            target,
            limits,
        };
        let messages: Vec<_> = context.iter().map(|each| each.message.clone()).collect();
        let first_new = context.iter().take_while(|each| matches!(each.entry.kind, EntryKind::Compaction(_))).count();
        let new = &messages[first_new.min(cut)..cut];
        let mut summary = None;
        if let Purpose::Compaction { reason, tokens_before } = purpose {
            let event = || {
                let preparation = json!({
                    "messagesToSummarize": new,
                    "turnPrefixMessages": [],
                    "previousSummary": checkpoint.notes,
                    "tokensBefore": tokens_before,
                    "firstKeptEntryId": context.get(cut).map(|kept| &kept.entry.id),
                });
                json!({"reason": reason, "customInstructions": focus, "preparation": preparation})
            };
            summary = shared.extensions.summarise(event).await.map(Ok);
        }
        let tokens = new.iter().map(|message| message.estimated_tokens()).sum();
        if summary.is_none()
            && let Some((target, limits)) = cheap_tier(shared, target, limits, tokens).await
        {
            let mut cheap = Summariser { target: &target, limits, ..summariser };
            summary = cheap.in_pieces(checkpoint.notes.clone(), new).await.ok().map(Ok);
            summariser.usage = cheap.usage;
        }
        if summary.is_none()
            && matches!(purpose, Purpose::Compaction { reason, .. } if reason != CompactionReason::Overflow)
        {
            summary = summariser.in_place(preamble, &messages).await;
        }
        let summary = match summary {
            Some(summary) => summary,
            None => summariser.in_pieces(checkpoint.notes.clone(), new).await,
        };
        let shortfall = summary.map(|notes| checkpoint.notes = notes).err();
        let usage = Some(summariser.usage);
        let entry = match &purpose {
            Purpose::Branch { from, .. } => {
                checkpoint.close_request();
                EntryKind::BranchSummary {
                    from_id: from.clone(),
                    summary: checkpoint.render(shortfall.is_none()),
                    usage,
                }
            }
            Purpose::Compaction { tokens_before, .. } => EntryKind::Compaction(Box::new(Compaction {
                summary: checkpoint.render(shortfall.is_none()),
                first_kept_entry_id: context.get(cut).map(|kept| kept.entry.id.clone()).unwrap_or_default(),
                tokens_before: *tokens_before,
                details: json!(checkpoint),
                usage,
            })),
        };
        Summarised { purpose, entry, shortfall }
    }
}

/// The cheap tier and the limits of its own window, unless it is at work anyway or `tokens` are too many for it.
async fn cheap_tier(
    shared: &Shared,
    at_work: &Target,
    limits: WindowShares,
    tokens: u64,
) -> Option<(Target, WindowShares)> {
    let mut choice = shared.registry.tier(&shared.router, Tier::Cheap, Aptitude::Summary).await?.ok()?;
    choice.model = shared.registry.load_model(&choice.model).await.unwrap_or(choice.model);
    let (reserve, recent) = shared.config.settings.compaction.tokens_for(&choice.model);
    let own = WindowShares::new(choice.model.context_window, 0, reserve, recent);
    if choice.model.to_string() == at_work.model.to_string() || tokens > MAX_CHEAP_PIECES * own.threshold {
        return None;
    }
    let target = shared.registry.target(&choice, &shared.config.settings).await.ok()?;
    Some((target, WindowShares { summary: own.summary.min(limits.summary), ..own }))
}
