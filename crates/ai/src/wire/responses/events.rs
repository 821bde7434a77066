//! The stream of OpenAI Responses.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::Problem;
use crate::message::StopReason;
use crate::reply::{BlockKind, Reply};
use crate::usage::Usage;
use crate::wire::{EventReader, billed, count, filtered, list, parse, text_of};

#[derive(Default)]
pub(super) struct Stream {
    items: Vec<Item>,
    /// Some arguments could not be matched to a call, so only a call that arrives whole can be trusted.
    lost_arguments: bool,
}

struct Item {
    output_index: Option<u64>,
    id: String,
    kind: BlockKind,
    /// Its block in the reply.
    at: usize,
    is_done: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: Value,
    output_index: Option<u64>,
    item_id: Value,
    delta: Value,
    arguments: Value,
    item: Value,
    response: Value,
    error: Value,
}

impl EventReader for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event = parse(data)?;
        let (index, id) = (event.output_index, text_of(&event.item_id));
        let name = text_of(&event.r#type);
        // Several of these in a row stand between one item's last word and the next one's first.
        reply.progress += usize::from(name.ends_with(".added") || name.ends_with(".done"));
        let (kind, piece) = match name.strip_prefix("response.").unwrap_or(name) {
            _ if !event.error.is_null() => return Err(Problem::from_event(&event.error)),
            "error" => return Err(Problem::from_event(&parse(data)?)),
            // Azure gives the cause in an event of its own, after this one. With a stop, the wait for that is short.
            "failed" if event.response["error"].is_null() => {
                reply.stop = Some(StopReason::Error);
                return Ok(());
            }
            "failed" => return Err(Problem::from_event(&event.response["error"])),
            "completed" | "incomplete" => return self.complete(&event.response, name.ends_with("incomplete"), reply),
            "output_item.added" => {
                self.open(index, &event.item, reply);
                return Ok(());
            }
            "output_item.done" => return self.close(index, &event.item, reply),
            "function_call_arguments.done" => {
                match self.find(BlockKind::Call, index, id) {
                    Ok(Some(slot)) => reply.settle(self.items[slot].at, text_of(&event.arguments)),
                    _ => self.lost_arguments = true,
                }
                return Ok(());
            }
            "output_text.delta" | "refusal.delta" => (BlockKind::Text, text_of(&event.delta)),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => (BlockKind::Thinking, text_of(&event.delta)),
            "reasoning_summary_part.done" => (BlockKind::Thinking, "\n\n"),
            "function_call_arguments.delta" => (BlockKind::Call, text_of(&event.delta)),
            _ => return Ok(()),
        };
        let slot = match self.find(kind, index, id) {
            Ok(None) if kind == BlockKind::Text => self.open(index, &json!({"type": "message", "id": id}), reply),
            // A piece that cannot be matched to an item is only missed on screen: its item will arrive whole.
            found => found.ok().flatten(),
        };
        match slot {
            Some(slot) => reply.append(self.items[slot].at, piece),
            None => {
                reply.progress += piece.len();
                self.lost_arguments |= kind == BlockKind::Call;
            }
        }
        Ok(())
    }
}

impl Stream {
    /// The item that an event is about: by index, else by id, else the only one of its kind that is open.
    fn find(&self, kind: BlockKind, index: Option<u64>, id: &str) -> Result<Option<usize>, Problem> {
        let open = || self.items.iter().enumerate().filter(|(_, item)| item.kind == kind && !item.is_done);
        let named = open().rfind(|(_, item)| index.is_some() && item.output_index == index);
        if let Some((slot, _)) = named.or_else(|| open().find(|(_, item)| !id.is_empty() && item.id == id)) {
            return Ok(Some(slot));
        }
        let mut candidates = open().filter(|(_, item)| index.is_none() || item.output_index.is_none());
        match (candidates.next(), candidates.next()) {
            (Some(_), Some(_)) => Err(Problem::transient("sent output that could belong to several items", "")),
            (only, _) => Ok(only.map(|(slot, _)| slot)),
        }
    }

    fn open(&mut self, output_index: Option<u64>, item: &Value, reply: &mut Reply) -> Option<usize> {
        let (kind, id) = (kind_of(item)?, item_id(item));
        let at = match (kind, text_of(&item["call_id"]), text_of(&item["id"])) {
            (BlockKind::Call, "", only) | (BlockKind::Call, only, "") => reply.open_call(only, text_of(&item["name"])),
            (BlockKind::Call, call, id) => reply.open_call(&format!("{call}|{id}"), text_of(&item["name"])),
            _ => reply.open(kind),
        };
        self.items.push(Item { output_index, id: id.into(), kind, at, is_done: false });
        Some(self.items.len() - 1)
    }

    /// The finished item overrules what was streamed.
    fn close(&mut self, index: Option<u64>, item: &Value, reply: &mut Reply) -> Result<(), Problem> {
        let Some(kind) = kind_of(item) else { return Ok(()) };
        let Some(slot) = self.find(kind, index, item_id(item))?.or_else(|| self.open(index, item, reply)) else {
            return Ok(());
        };
        let at = self.items[slot].at;
        let texts = |field: &str| -> Vec<&str> {
            list(&item[field]).iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect()
        };
        match kind {
            BlockKind::Text => {
                reply.settle(at, &texts("content").concat());
                let mut origin = json!({"v": 1, "id": item["id"]});
                if item["phase"].is_string() {
                    origin["phase"] = item["phase"].clone();
                }
                reply.drafts[at].signature = Some(origin.to_string());
            }
            BlockKind::Thinking => {
                reply.settle(at, &[texts("summary"), texts("content")].concat().join("\n\n"));
                reply.drafts[at].signature = Some(item.to_string());
            }
            BlockKind::Call => {
                reply.settle(at, text_of(&item["arguments"]));
                reply.drafts[at].namespace = item["namespace"].as_str().map(Into::into);
                if let Some(name) = item["name"].as_str() {
                    reply.drafts[at].name = name.into();
                }
            }
        }
        reply.close(at);
        self.items[slot].id = item_id(item).into();
        self.items[slot].is_done = true;
        Ok(())
    }

    fn complete(&mut self, response: &Value, is_incomplete: bool, reply: &mut Reply) -> Result<(), Problem> {
        let (counts, cached) = (&response["usage"], &response["usage"]["input_tokens_details"]);
        reply.usage = Usage::from_inclusive(
            count(&counts["input_tokens"]),
            count(&cached["cached_tokens"]),
            count(&cached["cache_write_tokens"]),
            count(&counts["output_tokens"]),
        );
        reply.usage.cost.total = billed(counts).unwrap_or(0.0);
        let streamed: Vec<_> = self.items.iter().map(|item| Some(item.kind)).collect();
        let mut listed = HashSet::new();
        for item in list(&response["output"]) {
            reply.check_limits()?;
            match self.items.iter().find(|seen| seen.id == item_id(item)) {
                // Azure may give the encrypted reasoning only here.
                Some(seen) if seen.is_done && item["encrypted_content"].is_string() && listed.insert(seen.at) => {
                    let signature = &mut reply.drafts[seen.at].signature;
                    let had_it =
                        |json: &str| parse::<Value>(json).is_ok_and(|item| item["encrypted_content"].is_string());
                    if !signature.as_deref().is_some_and(had_it) {
                        *signature = Some(item.to_string());
                    }
                }
                Some(seen) if !seen.is_done => self.close(None, item, reply)?,
                // Not where its kind was streamed, since it may be the same item under another id.
                None if !streamed.contains(&kind_of(item)) => self.close(None, item, reply)?,
                _ => {}
            }
        }
        if self.lost_arguments && self.items.iter().any(|item| item.kind == BlockKind::Call && !item.is_done) {
            return Err(Problem::transient("sent arguments that could belong to several tool calls", ""));
        }
        reply.stop = Some(match text_of(&response["incomplete_details"]["reason"]) {
            "content_filter" => {
                return Err(filtered(
                    list(&response["content_filters"]).iter().map(|it| &it["content_filter_results"]),
                ));
            }
            _ if is_incomplete || response["status"] == "incomplete" => StopReason::Length,
            // llama.cpp calls a reply completed even when it ran into the limit.
            _ if reply.output_limit == Some(reply.usage.output) => StopReason::Length,
            _ => StopReason::Stop,
        });
        reply.finish();
        Ok(())
    }
}

fn kind_of(item: &Value) -> Option<BlockKind> {
    match text_of(&item["type"]) {
        "message" => Some(BlockKind::Text),
        "reasoning" => Some(BlockKind::Thinking),
        "function_call" => Some(BlockKind::Call),
        _ => None,
    }
}

fn item_id(item: &Value) -> &str {
    item["id"].as_str().unwrap_or(text_of(&item["call_id"]))
}
