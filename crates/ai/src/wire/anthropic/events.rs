//! The stream of Anthropic Messages.

use serde::Deserialize;
use serde_json::Value;

use crate::http::Problem;
use crate::message::StopReason;
use crate::reply::{BlockKind, Reply};
use crate::wire::{EventReader, billed, parse, text_of};

#[derive(Default)]
pub(super) struct Stream {
    /// Each open block's index on the wire, and in the reply.
    open: Vec<(Option<u64>, usize)>,
    /// Held back until `message_stop`, without which the reply is not whole.
    stop: Option<StopReason>,
}

/// Only what arrives once per token is typed; the rest stays open to whatever a server sends.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: Value,
    index: Option<u64>,
    delta: Option<Change>,
    content_block: Value,
    message: Value,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    r#type: Option<ChangeType>,
    text: Option<String>,
    thinking: Option<String>,
    partial_json: Option<String>,
    signature: Option<String>,
    stop_reason: Option<String>,
    stop_details: Value,
}

#[derive(PartialEq, Deserialize)]
enum ChangeType {
    #[serde(rename = "text_delta", alias = "thinking_delta", alias = "signature_delta", alias = "input_json_delta")]
    Known,
    #[serde(other)]
    Unknown,
}

impl EventReader for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem> {
        if data == "[DONE]" {
            return Ok(());
        }
        let event: Event = match parse(data) {
            // An event from a later version may use our field names for other things.
            Err(_) if is_unknown(&parse(data)?) => return Ok(()),
            event => event?,
        };
        let change = event.delta.unwrap_or_default();
        let slot = self.open.iter().rposition(|(index, _)| *index == event.index);
        match (text_of(&event.r#type), slot) {
            _ if !event.error.is_null() => return Err(Problem::from_event(&event.error)),
            ("error", _) => return Err(Problem::from_event(&parse(data)?)),
            ("message_start", _) => update_usage(&event.message["usage"], reply),
            ("content_block_start", _) => {
                self.open.extend(open(&event.content_block, reply).map(|at| (event.index, at)))
            }
            ("content_block_delta", Some(slot)) if change.r#type != Some(ChangeType::Unknown) => {
                let at = self.open[slot].1;
                reply.append(at, &change.text.or(change.thinking).or(change.partial_json).unwrap_or_default());
                if let Some(piece) = change.signature {
                    reply.progress += piece.len();
                    reply.drafts[at].signature.get_or_insert_default().push_str(&piece);
                }
            }
            ("content_block_stop", Some(slot)) => reply.close(self.open.remove(slot).1),
            ("message_delta", _) => {
                update_usage(&event.usage, reply);
                if let Some(reason) = change.stop_reason {
                    reply.progress += 1;
                    self.stop = Some(stop_reason(&reason, &change.stop_details)?);
                }
            }
            ("message_stop", _) => {
                reply.stop = self.stop;
                reply.finish();
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_unknown(event: &Value) -> bool {
    !matches!(text_of(&event["type"]).rsplit_once('_'), Some(("message" | "content_block", "start" | "delta" | "stop")))
}

fn open(block: &Value, reply: &mut Reply) -> Option<usize> {
    let (at, content, signature) = match text_of(&block["type"]) {
        "text" => (reply.open(BlockKind::Text), &block["text"], &Value::Null),
        "thinking" => (reply.open(BlockKind::Thinking), &block["thinking"], &block["signature"]),
        "redacted_thinking" => (reply.open(BlockKind::Thinking), &Value::Null, &block["data"]),
        "tool_use" => (reply.open_call(text_of(&block["id"]), text_of(&block["name"])), &block["input"], &Value::Null),
        _ => return None,
    };
    match content {
        Value::String(text) => reply.append(at, text),
        // Some compatible servers send a call whole.
        Value::Object(input) if !input.is_empty() => reply.append(at, &content.to_string()),
        _ => {}
    }
    reply.drafts[at].signature = signature.as_str().filter(|signature| !signature.is_empty()).map(Into::into);
    reply.drafts[at].redacted = block["type"] == "redacted_thinking";
    Some(at)
}

/// Counts are cumulative, and an event may leave some out.
fn update_usage(counts: &Value, reply: &mut Reply) {
    let usage = &mut reply.usage;
    for (field, name) in [
        (&mut usage.input, "input_tokens"),
        (&mut usage.output, "output_tokens"),
        (&mut usage.cache_read, "cache_read_input_tokens"),
        (&mut usage.cache_write, "cache_creation_input_tokens"),
    ] {
        *field = counts[name].as_u64().unwrap_or(*field);
    }
    usage.cost.total = billed(counts).unwrap_or(usage.cost.total);
}

fn stop_reason(reason: &str, details: &Value) -> Result<StopReason, Problem> {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Ok(StopReason::Length),
        "refusal" => Err(Problem::declined(text_of(&details["explanation"]))),
        "sensitive" => Err(Problem::declined(reason)),
        "pause_turn" | "schema_enforcement_failed" => Err(Problem::transient("did not finish its reply", reason)),
        _ => Ok(StopReason::Stop),
    }
}
