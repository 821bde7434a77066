//! Turns stored messages, however torn or foreign, into turns that any provider accepts.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::failure::FailureKind;
use crate::message::{AssistantMessage, Block, Content, Image, Message, ToolResult};
use crate::model::{Api, Model};
use crate::repair::names::{self, CallIds};

const INTERRUPTED: &str = "Interrupted before a result was recorded. The call may have run in part or not at all, \
                           and it was not run again.";
const BLANK_RESULT: &str = "(no output)";
const BLANK_MESSAGE: &str = "(empty message)";
const IMAGE_UNSUPPORTED: &str = "[An image is left out here: this model does not take images.]";
const IMAGE_OF_ODD_TYPE: &str = "[An image is left out here: it is not a PNG, JPEG, GIF or WebP.]";
const IMAGE_REJECTED: &str = "[An image is left out here: the provider refused it.]";

/// All that one role says at a time. Every call is answered by the `Results` that follow it, and no text is blank
/// unless it is signed.
#[derive(Debug)]
pub(crate) enum RoleTurn<'a> {
    User(Vec<Part<'a>>),
    Assistant(Vec<Piece<'a>>),
    Results(Vec<CallResult<'a>>),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Part<'a> {
    Text(&'a str),
    Image(&'a Image),
}

/// Thinking and signatures are present only for the model that made them.
#[derive(Debug)]
pub(crate) enum Piece<'a> {
    Text {
        text: &'a str,
        signature: Option<&'a str>,
    },
    Thinking {
        text: &'a str,
        signature: Option<&'a str>,
        redacted: bool,
    },
    Call {
        id: String,
        name: Cow<'a, str>,
        arguments: &'a Map<String, Value>,
        namespace: Option<&'a str>,
        signature: Option<&'a str>,
    },
}

#[derive(Debug)]
pub(crate) struct CallResult<'a> {
    pub id: String,
    pub name: Cow<'a, str>,
    pub text: String,
    pub images: Vec<&'a Image>,
    pub is_error: bool,
}

/// Where in a history the provider last refused reasoning, and an image. What came before stays out from then on.
/// The stored failure is the record, so the same holds after a resume.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Refusals {
    pub reasoning: usize,
    pub images: usize,
}

impl Refusals {
    pub(crate) fn note(&mut self, model: &Model, position: usize, message: &Message) {
        let Some(reply) = message.as_assistant().filter(|reply| is_own(model, reply)) else { return };
        match reply.error_kind {
            Some(FailureKind::StaleReasoning) => self.reasoning = position,
            Some(FailureKind::RejectedImage) => self.images = position,
            _ => {}
        }
    }

    /// Whether recording a refusal of this kind would change the next request.
    pub(crate) fn can_remedy(&self, kind: FailureKind, model: &Model, messages: &[Arc<Message>]) -> bool {
        match kind {
            FailureKind::StaleReasoning => (messages[self.reasoning..].iter())
                .filter_map(|message| message.as_assistant().filter(|reply| is_own(model, reply) && is_sendable(reply)))
                .any(|reply| reply.content.iter().any(is_signed)),
            _ => {
                let mut parts = messages[self.images..].iter().flat_map(|message| message.input());
                model.takes_images() && parts.any(|part| matches!(part, Content::Image(_)))
            }
        }
    }
}

/// A history is repaired in exchanges: a reply and all that follows it, up to the next reply. Later messages
/// cannot change an exchange that is over.
pub(crate) fn opens_exchange(message: &Message) -> bool {
    message.as_assistant().is_some_and(is_sendable)
}

pub(crate) struct Repairer<'a> {
    pub model: &'a Model,
    pub refusals: Refusals,
    pub ids: &'a mut CallIds,
}

impl Repairer<'_> {
    /// `start` is the exchange's position in the history.
    pub(crate) fn exchange<'m>(&mut self, start: usize, messages: &'m [Arc<Message>]) -> Vec<RoleTurn<'m>> {
        let positioned = || (start..).zip(messages.iter().map(|message| &**message));
        let mut turns = Vec::new();
        if let Some(reply) = messages.first().and_then(|first| first.as_assistant()).filter(|reply| is_sendable(reply))
        {
            let pieces = self.pieces(start, reply);
            let results = positioned().filter_map(|(position, message)| match message {
                Message::ToolResult(result) => Some((position, result)),
                _ => None,
            });
            let answers = self.answers(reply, &pieces, results.collect());
            turns.push(RoleTurn::Assistant(pieces));
            turns.extend((!answers.is_empty()).then_some(RoleTurn::Results(answers)));
        }
        for (position, message) in positioned() {
            if matches!(message, Message::User(_) | Message::Custom(_)) {
                let parts = self.parts(position, message.input());
                let parts = if parts.is_empty() { vec![Part::Text(BLANK_MESSAGE)] } else { parts };
                // A hidden opening note shares the prompt's turn, since some chat templates refuse two user turns.
                let follows_note = position == 1 && matches!(&*messages[0], Message::Custom(note) if !note.display);
                match turns.last_mut() {
                    Some(RoleTurn::User(note)) if follows_note => note.extend(parts),
                    _ => turns.push(RoleTurn::User(parts)),
                }
            }
        }
        turns
    }

    fn pieces<'m>(&mut self, position: usize, reply: &'m AssistantMessage) -> Vec<Piece<'m>> {
        let is_own = is_own(self.model, reply);
        let replay = is_own && position >= self.refusals.reasoning;
        let kept = |signature: &'m Option<String>| signature.as_deref().filter(|_| replay);
        let pieces = reply.content.iter().filter_map(|block| match block {
            Block::Text { text, signature } => (!text.trim().is_empty() || kept(signature).is_some())
                .then(|| Piece::Text { text, signature: kept(signature) }),
            Block::Thinking { text, signature, redacted } => {
                replay.then(|| Piece::Thinking { text, signature: kept(signature), redacted: *redacted })
            }
            Block::ToolCall(call) => {
                // Responses gives a call two ids, stored as `call|item`. The second ties it to its reasoning.
                let (id, signature) = match call.id.split_once('|').filter(|_| reply.api == Api::Responses.name()) {
                    Some((id, item)) => (id, replay.then_some(item)),
                    None => (call.id.as_str(), kept(&call.signature)),
                };
                let (id, name) = (self.ids.claim(self.model, id, is_own), names::tool_name(self.model, &call.name));
                let namespace = call.namespace.as_deref().filter(|_| is_own);
                Some(Piece::Call { id, name, arguments: &call.arguments, namespace, signature })
            }
        });
        pieces.collect()
    }

    fn answers<'m>(
        &self,
        reply: &AssistantMessage,
        pieces: &[Piece<'m>],
        mut results: Vec<(usize, &'m ToolResult)>,
    ) -> Vec<CallResult<'m>> {
        let sent = pieces.iter().filter_map(|piece| match piece {
            Piece::Call { id, name, .. } => Some((id.clone(), name.clone())),
            _ => None,
        });
        let answers = reply.tool_calls().zip(sent).map(|(call, (id, name))| {
            let Some(found) = results.iter().position(|(_, result)| result.tool_call_id == call.id) else {
                return CallResult { id, name, text: INTERRUPTED.into(), images: Vec::new(), is_error: true };
            };
            let (position, result) = results.remove(found);
            let (mut texts, mut images) = (Vec::new(), Vec::new());
            for part in self.parts(position, &result.content) {
                match part {
                    Part::Text(text) => texts.push(text),
                    Part::Image(image) => images.push(image),
                }
            }
            let text = if texts.is_empty() { BLANK_RESULT.into() } else { texts.join("\n") };
            CallResult { id, name, text, images, is_error: result.is_error }
        });
        answers.collect()
    }

    fn parts<'m>(&self, position: usize, content: &'m [Content]) -> Vec<Part<'m>> {
        let parts = content.iter().filter_map(|part| match part {
            Content::Text { text } => (!text.trim().is_empty()).then_some(Part::Text(text)),
            Content::Image(_) if !self.model.takes_images() => Some(Part::Text(IMAGE_UNSUPPORTED)),
            Content::Image(image) if !image.is_of_usual_type() => Some(Part::Text(IMAGE_OF_ODD_TYPE)),
            Content::Image(_) if position < self.refusals.images => Some(Part::Text(IMAGE_REJECTED)),
            Content::Image(image) => Some(Part::Image(image)),
        });
        parts.collect()
    }
}

/// What a history that does not begin with the user is given as its first turn.
pub(crate) fn opening_turn() -> RoleTurn<'static> {
    RoleTurn::User(vec![Part::Text(BLANK_MESSAGE)])
}

fn is_own(model: &Model, reply: &AssistantMessage) -> bool {
    reply.model == model.id && reply.provider == model.provider && reply.api == model.api.name()
}

fn is_sendable(reply: &AssistantMessage) -> bool {
    reply.is_complete()
        && reply.content.iter().any(|block| match block {
            Block::Text { text, .. } => !text.trim().is_empty(),
            Block::Thinking { .. } => false,
            Block::ToolCall(_) => true,
        })
}

fn is_signed(block: &Block) -> bool {
    match block {
        Block::Text { signature, .. } | Block::Thinking { signature, .. } => signature.is_some(),
        Block::ToolCall(call) => call.signature.is_some(),
    }
}
