//! Decides how to shrink a conversation. Pure: it only says what should be recorded.

use ai::{BYTES_PER_TOKEN, Content, Message};

use crate::compact::excerpt;
use crate::tree::{EntryKind, Visible};

/// A smaller result is not worth a stub.
const MIN_PRUNED_TOKENS: u64 = 400;

/// A window's shares, in tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    pub window: u64,
    /// A request over this is shrunk first. The rest of the window is for the reply.
    pub threshold: u64,
    /// What the threshold leaves for messages, after the system prompt and the tools.
    pub room: u64,
    /// The latest messages, which stay as they are.
    pub recent: u64,
    /// For a model's summary, and as much again for what code carries over.
    pub summary: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Shrink {
    /// Entries' ids, and the text that replaces each one's content.
    pub edits: Vec<(String, String)>,
    /// The number of messages, from the start, that a summary replaces. Never between a call and its result.
    pub cut: Option<usize>,
}

impl Limits {
    /// `reserve` and `recent` are the owner's wishes, which a small window scales down.
    pub fn new(window: u64, preamble: u64, reserve: u64, recent: u64) -> Self {
        let threshold = window - reserve.min(window / 4);
        let room = threshold.saturating_sub(preamble);
        Self { window, threshold, room, recent: recent.min(room / 4), summary: (room / 8).clamp(300, 4000) }
    }

    /// Shrinking goes well under the threshold, because each time it costs the cached prefix.
    fn goal(&self) -> u64 {
        self.room * 3 / 5
    }
}

/// Prunes old results if that is enough, and otherwise cuts. `insist` cuts even what seems to fit, as the user or
/// an overflow demands. `way_back` tells the model how to get an entry's content again.
pub fn shrink(context: &[Visible], limits: &Limits, insist: bool, way_back: impl Fn(&str) -> String) -> Shrink {
    let mut sizes: Vec<u64> = context.iter().map(|each| each.message.estimated_tokens()).collect();
    let is_result = |at: &usize| matches!(*context[*at].message, Message::ToolResult(_));
    let can_open = |at: &usize| match &*context[*at].message {
        Message::User(_) => true,
        Message::Assistant(reply) => reply.is_complete(),
        _ => false,
    };
    let last_step = (0..context.len()).rfind(can_open).unwrap_or(0);

    // The model has not read the latest results yet, so it gets as much of each as fits.
    let mut edits = Vec::new();
    let mut fresh: Vec<_> = (last_step..context.len()).filter(is_result).collect();
    fresh.sort_by_key(|at| sizes[*at]);
    let mut allowance = limits.room * 2 / 5;
    for (left, at) in (1..=fresh.len() as u64).rev().zip(fresh) {
        let share = (allowance / left).max(MIN_PRUNED_TOKENS / 4);
        if sizes[at] > share.max(MIN_PRUNED_TOKENS) {
            let (id, text) = (&context[at].entry.id, Content::joined(context[at].message.input()));
            let kept = excerpt(&text, (share * BYTES_PER_TOKEN) as usize);
            edits.push((id.clone(), format!("{kept}\n[Cut to fit the context window. {}]", way_back(id))));
            sizes[at] = share;
        }
        allowance = allowance.saturating_sub(sizes[at]);
    }

    let total: u64 = sizes.iter().sum();
    let recent = if insist { limits.recent.min(total / 4) } else { limits.recent };
    let tail_sizes = sizes.iter().rev().scan(0, |sum, size| Some(*sum + size).inspect(|next| *sum = *next));
    let first_recent = (context.len() - tail_sizes.take_while(|sum| *sum <= recent).count()).min(last_step);
    let old: Vec<_> = (0..first_recent).filter(|at| is_result(at) && sizes[*at] >= MIN_PRUNED_TOKENS).collect();
    let stubs = old
        .iter()
        .map(|at| &context[*at].entry.id)
        .map(|id| (id.clone(), format!("[Pruned to save room. {}]", way_back(id))));
    let freed: u64 = old.iter().map(|at| sizes[*at] - MIN_PRUNED_TOKENS / 8).sum();

    let mut cut = (first_recent..context.len()).find(can_open).unwrap_or(last_step);
    let is_prompt = |at: usize| context.get(at).is_some_and(|each| matches!(*each.message, Message::User(_)));
    if sizes[cut..].iter().sum::<u64>() > limits.goal() && !is_prompt(cut) {
        cut = context.len();
    }
    let is_new = |each: &Visible| !matches!(each.entry.kind, EntryKind::Compaction(_));
    let is_enough = !insist && total - freed <= limits.goal() && !(old.is_empty() && edits.is_empty());
    if is_enough || !context[..cut].iter().any(is_new) {
        // Cutting the latest results may have been enough by itself.
        edits.extend(stubs.filter(|_| total > limits.goal() || edits.is_empty()).collect::<Vec<_>>());
        return Shrink { edits, cut: None };
    }
    Shrink { edits, cut: Some(cut) }
}
