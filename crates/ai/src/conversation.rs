//! Turns a growing history into requests, encoding each exchange once.

use std::sync::Arc;

use serde_json::Value;

use crate::dialect::{Dialect, Scanner};
use crate::failure::FailureKind;
use crate::http::{self, Transport};
use crate::message::{Message, ToolSpec};
use crate::model::Model;
use crate::repair::history::{self, Piece, Refusals, Repairer, RoleTurn};
use crate::repair::names::{self, CallIds};
use crate::request::{Context, Target};
use crate::response::Response;
use crate::wire::{self, Decoder, Envelope, Request};

/// OpenAI's limit on `prompt_cache_key`.
const MAX_CACHE_KEY_BYTES: usize = 64;

/// Only a cache: a new one makes the same requests, byte for byte.
#[derive(Debug, Default)]
pub struct Conversation {
    model: Option<Arc<Model>>,
    dialect: Option<Dialect>,
    refusals: Refusals,
    /// The exchanges that are over, and their JSON: each item followed by a comma.
    settled: Vec<Arc<Message>>,
    json: Vec<u8>,
    ids: CallIds,
}

impl Conversation {
    /// Prepares a request. It leaves when the response is first awaited.
    pub fn send(&mut self, transport: &Transport, target: Target, context: Context) -> Response {
        let model = target.model.clone();
        let dialect = target.tool_protocol.dialect();
        if dialect != self.dialect {
            *self = Self { dialect, ..Self::default() };
        }
        let on_wire = |tool: &ToolSpec| ToolSpec { name: names::tool_name(&model, &tool.name).into(), ..tool.clone() };
        let tools: Vec<_> = context.tools.iter().map(on_wire).collect();
        let taught = dialect.filter(|_| !tools.is_empty());
        let system = taught.map(|dialect| dialect.system_prompt(context.system.trim(), &tools));
        let output_limit = context.output_limit(&model);
        let envelope = wire::of(model.api).envelope(&Request {
            target: &target,
            system: system.as_deref().unwrap_or(context.system.trim()),
            tools: if dialect.is_some() { &[] } else { &tools },
            has_tool_history: dialect.is_none()
                && context.messages.iter().any(|message| matches!(**message, Message::ToolResult(_))),
            cache_key: &context.cache_key[..context.cache_key.floor_char_boundary(MAX_CACHE_KEY_BYTES)],
            output_limit,
        });
        let body = self.body(&model, &envelope, context.messages);
        tracing::debug!(%model, bytes = body.len(), messages = context.messages.len(), "request");
        let request = http::request(transport, &target, &envelope, body);

        let mut response = Response::new(Decoder::new(target), request);
        let aliases = tools.iter().zip(context.tools).map(|(alias, tool)| (alias.name.clone(), tool.name.clone()));
        response.decoder.reply.aliases = aliases.collect();
        if let Some(dialect) = taught {
            let scanner = Scanner::new(dialect, tools, response.decoder.reply.aliases.clone());
            response.read_calls_from_text(scanner, context.estimated_tokens());
        }
        response.decoder.reply.output_limit = Some(output_limit);
        response.remedies = vec![FailureKind::StaleReasoning, FailureKind::RejectedImage];
        response.remedies.retain(|kind| self.refusals.can_remedy(*kind, &model, context.messages));
        response
    }

    fn body(&mut self, model: &Arc<Model>, envelope: &Envelope, messages: &[Arc<Message>]) -> Vec<u8> {
        self.forget_if_rewritten(model, messages);
        let mut exchanges = messages[self.settled.len()..].chunk_by(|_, next| !history::opens_exchange(next));
        let last = exchanges.next_back().unwrap_or_default();
        for exchange in exchanges {
            let (items, _) = self.encode(model, exchange);
            write_items(&items, &mut self.json);
            self.settled.extend_from_slice(exchange);
        }
        // The last exchange can still grow, and carries the cache marker, so it is encoded afresh next time.
        let (mut items, ids) = self.encode(model, last);
        ids.iter().for_each(|id| self.ids.release(id));
        if let Some(item) = items.last_mut() {
            wire::of(model.api).mark_cache(model, item);
        }

        // A size that repeats lets the allocator reuse its block, where an exact one would be mapped anew each time.
        let mut body = Vec::with_capacity((self.json.len() + (64 << 10)).next_power_of_two());
        write_items([&envelope.fields], &mut body);
        body.truncate(body.len() - "},".len());
        body.extend_from_slice(format!(",\"{}\":[", envelope.history_field).as_bytes());
        write_items(&envelope.lead, &mut body);
        body.extend_from_slice(&self.json);
        write_items(&items, &mut body);
        body.pop_if(|last| *last == b',');
        body.extend_from_slice(b"]}");
        body
    }

    fn forget_if_rewritten(&mut self, model: &Arc<Model>, messages: &[Arc<Message>]) {
        let extends = self.model.as_ref().is_some_and(|known| known == model)
            && messages.get(self.settled.len()).is_some_and(|next| history::opens_exchange(next))
            && self.settled.iter().zip(messages).all(|(known, given)| Arc::ptr_eq(known, given));
        let (mut refusals, unread) = if extends { (self.refusals, self.settled.len()) } else { Default::default() };
        for (position, message) in messages.iter().enumerate().skip(unread) {
            refusals.note(model, position, message);
        }
        if !extends || refusals != self.refusals {
            *self = Self { model: Some(model.clone()), dialect: self.dialect, refusals, ..Self::default() };
        }
    }

    /// The items of the exchange that follows the settled ones, and the call ids that they claimed.
    fn encode(&mut self, model: &Model, exchange: &[Arc<Message>]) -> (Vec<Value>, Vec<String>) {
        let mut repairer = Repairer { model, refusals: self.refusals, ids: &mut self.ids };
        let mut turns = repairer.exchange(self.settled.len(), exchange);
        if self.json.is_empty() && !matches!(turns.first(), Some(RoleTurn::User(_))) {
            turns.insert(0, history::opening_turn());
        }
        let on_wire = |turns: &[RoleTurn]| wire::of(model.api).items(model, turns);
        let items = self.dialect.map_or_else(|| on_wire(&turns), |dialect| dialect.replay(&turns, on_wire));
        let pieces =
            turns.into_iter().flat_map(|turn| if let RoleTurn::Assistant(pieces) = turn { pieces } else { Vec::new() });
        let ids = pieces.filter_map(|piece| if let Piece::Call { id, .. } = piece { Some(id) } else { None });
        (items, ids.collect())
    }
}

fn write_items<'a>(items: impl IntoIterator<Item = &'a Value>, json: &mut Vec<u8>) {
    for item in items {
        serde_json::to_writer(&mut *json, item).expect("a value can always be written to memory");
        json.push(b',');
    }
}
