//! The turns that a worker may be born with: the user's words and the finished answers, and nothing else.

use agent::excerpt;
use agent::tree::{EntryKind, Visible};
use ai::{AssistantMessage, Block, Content, Message, StopReason, UserMessage};
use xxhash_rust::xxh3::xxh3_128;

use super::rules::Birth;

const MAX_TURNS: usize = 32;
const MAX_BYTES: usize = 50 << 10;
const MAX_CHECKPOINT_BYTES: usize = 8 << 10;

/// `wanted` is the `forkTurns` of a start.
pub(super) fn count(wanted: &str) -> Result<usize, String> {
    match wanted.trim() {
        "none" => Ok(0),
        "all" => Ok(MAX_TURNS),
        count => count.parse().map_err(|_| format!("forkTurns is none, all or a number, not {:?}", excerpt(count, 80))),
    }
}

pub(super) fn select(context: &[Visible], count: usize) -> Result<Birth, String> {
    let mut room = MAX_BYTES;
    let fits = |turn: &Vec<Message>| room.checked_sub(turn.iter().map(size).sum()).map(|left| room = left).is_some();
    let mut kept: Vec<_> = turns(context).into_iter().rev().take(count.min(MAX_TURNS)).take_while(fits).collect();
    if kept.is_empty() {
        return Err(format!("no whole turn of this conversation is at hand that fits in {} KiB", MAX_BYTES >> 10));
    }
    kept.reverse();
    let turns = kept.concat();
    let digest = format!("{:032x}", xxh3_128(&serde_json::to_vec(&turns).map_err(|error| error.to_string())?));
    Ok(Birth { digest, turns: turns.into() })
}

fn turns(context: &[Visible]) -> Vec<Vec<Message>> {
    let (mut turns, mut checkpoint) = (Vec::<Vec<Message>>::new(), String::new());
    for Visible { entry, message } in context {
        match (&entry.kind, &**message) {
            (EntryKind::Compaction(compaction), _) => {
                checkpoint =
                    format!("<summary>\n{}\n</summary>\n\n", excerpt(&compaction.summary, MAX_CHECKPOINT_BYTES));
            }
            (_, Message::User(said)) => {
                let text = std::mem::take(&mut checkpoint) + &Content::joined(&said.content);
                turns.push(vec![Message::User(UserMessage { content: vec![Content::text(text)], ..said.clone() })]);
            }
            (_, Message::Assistant(reply)) if is_answer(reply) => {
                let content = vec![Block::Text { text: reply.text(), signature: None }];
                let answer = AssistantMessage { content, usage: Default::default(), ..reply.clone() };
                if let Some(turn) = turns.last_mut() {
                    turn.push(Message::Assistant(answer));
                }
            }
            _ => {}
        }
    }
    turns
}

fn is_answer(reply: &AssistantMessage) -> bool {
    reply.stop_reason == StopReason::Stop && reply.tool_calls().next().is_none() && !reply.text().is_empty()
}

fn size(message: &Message) -> usize {
    message.as_assistant().map_or_else(|| Content::joined(message.input()).len(), |reply| reply.text().len())
}
