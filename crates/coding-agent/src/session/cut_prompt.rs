//! Tells from a reply's token count whether the server dropped part of the prompt without saying so.

use ai::{Block, Content, Message};

/// A smaller count is a placeholder, or leaves out what was cached.
const MIN_WINDOW: u64 = 1000;
/// Prose and code have three or four, not counting white space.
const MAX_CHARACTERS_PER_TOKEN: u64 = 5;
/// Windows are set in multiples of this, and a cut prompt fills one to within a few tokens.
const WINDOW_STEP: u64 = 1024;
const SLACK: u64 = 8;

/// Whether `taken` tokens are too few for `prompt`, whose preamble has about `preamble`.
pub(super) fn is_cut(taken: u64, preamble: u64, prompt: &[&Message]) -> bool {
    let is_reply = |message: &&Message| message.as_assistant().is_some_and(|reply| reply.is_complete());
    let last_reply = prompt.iter().rposition(is_reply).unwrap_or(0);
    let (old, new) = prompt.split_at(last_reply);
    let (least_old, least_new) = (preamble / 2 + least_tokens(old), least_tokens(new));
    let fills_a_window = taken.saturating_add(SLACK) % WINDOW_STEP <= 2 * SLACK;
    // Some servers count only what their cache lacked, which is at least what is new and seldom much more.
    let could_be_uncached = (least_new..=new.iter().map(|message| message.estimated_tokens()).sum()).contains(&taken);
    match fills_a_window {
        _ if taken < MIN_WINDOW => false,
        true => taken < least_old + least_new && !could_be_uncached,
        false => taken * 2 < least_new,
    }
}

/// Images and reasoning count for nothing here, since servers differ in what they make of them.
fn least_tokens(messages: &[&Message]) -> u64 {
    let visible = |text: &str| text.chars().filter(|character| !character.is_whitespace()).count() as u64;
    let input = messages.iter().flat_map(|message| message.input()).map(|part| match part {
        Content::Text { text } => visible(text),
        Content::Image(_) => 0,
    });
    let replies = messages.iter().filter_map(|message| message.as_assistant()).filter(|reply| reply.is_complete());
    let output = replies.flat_map(|reply| &reply.content).map(|block| match block {
        Block::Text { text, .. } => visible(text),
        Block::ToolCall(call) => call.arguments.values().filter_map(|value| value.as_str()).map(visible).sum(),
        Block::Thinking { .. } => 0,
    });
    input.chain(output).sum::<u64>() / MAX_CHARACTERS_PER_TOKEN
}
