//! Separates reasoning from the answer where a local server sends both as content: `<think>…</think>answer`.

use crate::reply::{BlockKind, Reply};

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
/// How much blank text may come before the opening tag.
const MAX_LEAD_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct InlineThinking {
    state: State,
    /// Text that may turn out to be the start of a tag.
    held: String,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    /// The tag counts only at the very start; later it is the model's own text.
    #[default]
    Start,
    Thinking,
    /// Skips the blank lines after the closing tag.
    Closed,
    Answer,
}

impl InlineThinking {
    pub(super) fn push(&mut self, piece: &str, reply: &mut Reply) {
        if self.state == State::Answer {
            return emit(BlockKind::Text, piece, reply);
        }
        let joined = std::mem::take(&mut self.held) + piece;
        let mut text = joined.as_str();
        if self.state == State::Start {
            let start = text.trim_start();
            match start.strip_prefix(OPEN) {
                _ if text.len() - start.len() > MAX_LEAD_BYTES => self.state = State::Answer,
                Some(rest) => (self.state, text) = (State::Thinking, rest),
                None if OPEN.starts_with(start) => return self.held = joined,
                None => self.state = State::Answer,
            }
        }
        if self.state == State::Thinking {
            let Some((thought, rest)) = text.split_once(CLOSE) else {
                let (thought, tail) =
                    text.split_at(text.rfind('<').filter(|at| CLOSE.starts_with(&text[*at..])).unwrap_or(text.len()));
                self.held = tail.into();
                return emit(BlockKind::Thinking, thought, reply);
            };
            emit(BlockKind::Thinking, thought, reply);
            (self.state, text) = (State::Closed, rest);
        }
        if self.state == State::Closed {
            text = text.trim_start_matches(['\r', '\n']);
            self.state = if text.is_empty() { State::Closed } else { State::Answer };
        }
        emit(BlockKind::Text, text, reply);
    }

    pub(super) fn flush(&mut self, reply: &mut Reply) {
        emit(if self.state == State::Thinking { BlockKind::Thinking } else { BlockKind::Text }, &self.held, reply);
    }
}

fn emit(kind: BlockKind, text: &str, reply: &mut Reply) {
    if !text.is_empty() {
        let at = reply.current(kind);
        reply.append(at, text);
    }
}
