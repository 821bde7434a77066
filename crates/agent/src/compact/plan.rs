//! Decides how to shrink a conversation. Pure: it only says what should be recorded.

use ai::{BYTES_PER_TOKEN, Content, Message};

use crate::excerpt;
use crate::tree::{EntryKind, Visible};

/// A smaller result is not worth a stub.
const MIN_PRUNED_TOKENS: u64 = 400;
const STUB_TOKENS: u64 = 50;

/// A window's shares, in tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct WindowShares {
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

impl WindowShares {
    /// `reserve` and `recent` are the user's wishes, which a small window scales down.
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
pub fn shrink(context: &[Visible], limits: &WindowShares, insist: bool, way_back: impl Fn(&str) -> String) -> Shrink {
    let mut sizes: Vec<u64> = context.iter().map(|each| each.message.estimated_tokens()).collect();
    let last_step = context.iter().rposition(opens_step).unwrap_or(0);
    let mut edits = shorten_unread(&context[last_step..], &mut sizes[last_step..], limits, &way_back);

    let total: u64 = sizes.iter().sum();
    let recent = if insist { limits.recent.min(total / 4) } else { limits.recent };
    let first_recent = start_of_tail(&sizes, recent).min(last_step);
    let old: Vec<_> =
        (0..first_recent).filter(|at| is_result(&context[*at]) && sizes[*at] >= MIN_PRUNED_TOKENS).collect();
    let freed: u64 = old.iter().map(|at| sizes[*at] - STUB_TOKENS).sum();
    let pruning_suffices = !insist && total - freed <= limits.goal() && !(old.is_empty() && edits.is_empty());

    let mut cut = (first_recent..context.len()).find(|at| opens_step(&context[*at])).unwrap_or(last_step);
    let is_prompt = context.get(cut).is_some_and(|each| matches!(*each.message, Message::User(_)));
    if sizes[cut..].iter().sum::<u64>() > limits.goal() && !is_prompt {
        cut = context.len();
    }
    let has_news = context[..cut].iter().any(|each| !matches!(each.entry.kind, EntryKind::Compaction(_)));
    if has_news && !pruning_suffices {
        return Shrink { edits, cut: Some(cut) };
    }
    // Shortening the unread results may have been enough by itself.
    if total > limits.goal() || edits.is_empty() {
        let ids = old.iter().map(|at| &context[*at].entry.id);
        edits.extend(ids.map(|id| (id.clone(), format!("[Pruned to save room. {}]", way_back(id)))));
    }
    Shrink { edits, cut: None }
}

/// The model has not read the last step's results yet, so it gets as much of each as fits. Corrects `sizes`.
fn shorten_unread(
    step: &[Visible],
    sizes: &mut [u64],
    limits: &WindowShares,
    way_back: impl Fn(&str) -> String,
) -> Vec<(String, String)> {
    let mut unread: Vec<_> = (0..step.len()).filter(|at| is_result(&step[*at])).collect();
    // What a small result leaves of its share goes to the larger ones.
    unread.sort_by_key(|at| sizes[*at]);
    let (mut edits, mut allowance) = (Vec::new(), limits.room * 2 / 5);
    for (left, at) in (1..=unread.len() as u64).rev().zip(unread) {
        let share = (allowance / left).max(MIN_PRUNED_TOKENS / 4);
        if sizes[at] > share.max(MIN_PRUNED_TOKENS) {
            let (id, text) = (&step[at].entry.id, Content::joined(step[at].message.input()));
            let kept = excerpt(&text, (share * BYTES_PER_TOKEN) as usize);
            edits.push((id.clone(), format!("{kept}\n[Cut to fit the context window. {}]", way_back(id))));
            sizes[at] = share;
        }
        allowance = allowance.saturating_sub(sizes[at]);
    }
    edits
}

/// Where the longest tail begins that has no more than `tokens`.
fn start_of_tail(sizes: &[u64], tokens: u64) -> usize {
    let mut sum = 0;
    let too_early = sizes.iter().rposition(|size| {
        sum += size;
        sum > tokens
    });
    too_early.map_or(0, |at| at + 1)
}

/// Whether what is kept may begin with this message.
fn opens_step(each: &Visible) -> bool {
    match &*each.message {
        Message::User(_) => true,
        Message::Assistant(reply) => reply.is_complete(),
        _ => false,
    }
}

fn is_result(each: &Visible) -> bool {
    matches!(*each.message, Message::ToolResult(_))
}
