//! The stream of Chat Completions.

use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;

use crate::http::Problem;
use crate::message::StopReason;
use crate::reply::{BlockKind, Reply};
use crate::usage::Usage;
use crate::wire::chat::calls::{Calls, Fragment};
use crate::wire::chat::inline_thinking::InlineThinking;
use crate::wire::chat::{REASONING_FIELDS, REASONING_PART};
use crate::wire::{EventReader, billed, count, filtered, list, parse, text_of};

/// The formats of OpenRouter's reasoning whose models refuse a text that has no signature.
const SIGNED_FORMATS: [&str; 2] = ["anthropic-claude-v1", "google-gemini-v1"];

#[derive(Default)]
pub(super) struct Stream {
    expects_finish_reason: bool,
    calls: Calls,
    inline: InlineThinking,
    /// OpenRouter's structured reasoning, which goes back as it came.
    details: Vec<Value>,
    /// Reasoning has come as plain text, which the details only repeat.
    has_plain_reasoning: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Rare,
    error: Rare,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Change>,
    finish_reason: Option<String>,
    native_finish_reason: Rare,
    content_filter_results: Rare,
    usage: Rare,
    error: Rare,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    content: Value,
    refusal: Rare,
    reasoning_content: Rare,
    reasoning: Rare,
    reasoning_text: Rare,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Fragment>>,
}

/// A field that most events lack. Boxed, since moving a dozen empty values costs as much as parsing the event.
#[derive(Default, Deserialize)]
struct Rare(Option<Box<Value>>);

impl Deref for Rare {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.as_deref().unwrap_or(&Value::Null)
    }
}

impl EventReader for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem> {
        if data == "[DONE]" {
            self.end(reply);
            // A gateway also says this when the provider behind it drops out.
            return if reply.done {
                Ok(())
            } else {
                Err(Problem::transient("ended the stream with no finish reason", ""))
            };
        }
        let chunk: Chunk = parse(data)?;
        let choice = chunk.choices.into_iter().flatten().next().unwrap_or_default();
        if let Some(counts) = [&chunk.usage, &choice.usage].into_iter().find(|counts| counts.is_object()) {
            reply.usage = usage(counts);
        }
        if let Some(error) = [&chunk.error, &choice.error].into_iter().find(|error| !error.is_null()) {
            return Err(Problem::from_event(error));
        }
        if let Some(change) = choice.delta {
            self.apply(change, reply)?;
        }
        // OpenRouter passes Gemini's garbled replies on as finished.
        let native_reason = text_of(&choice.native_finish_reason);
        if native_reason.to_uppercase().starts_with("MALFORMED") && !has_answer(reply) {
            return Err(Problem::transient("garbled its reply", native_reason));
        }
        reply.stop = match choice.finish_reason.as_deref() {
            None | Some("") => reply.stop,
            Some("length" | "model_length") => Some(StopReason::Length),
            Some("content_filter") => return Err(filtered([&*choice.content_filter_results])),
            Some(reason @ "sensitive") => return Err(Problem::declined(reason)),
            Some(reason @ ("error" | "network_error" | "abort" | "insufficient_system_resource")) => {
                return Err(Problem::transient("broke off its reply", reason));
            }
            Some(_) => Some(StopReason::Stop),
        };
        Ok(())
    }

    fn end(&mut self, reply: &mut Reply) {
        if reply.stop.is_none() && self.expects_finish_reason {
            return;
        }
        self.inline.flush(reply);
        if !self.details.is_empty() {
            let first = reply.drafts.iter().position(|draft| draft.kind == BlockKind::Thinking);
            let at = first.unwrap_or_else(|| reply.open(BlockKind::Thinking));
            let kept: Vec<_> = self.details.drain(..).filter(|detail| !lacks_signature(detail)).collect();
            reply.drafts[at].signature = (!kept.is_empty()).then(|| Value::from(kept).to_string());
        }
        reply.finish();
    }
}

impl Stream {
    pub(super) fn new(expects_finish_reason: bool) -> Self {
        Self { expects_finish_reason, ..Self::default() }
    }

    fn apply(&mut self, change: Change, reply: &mut Reply) -> Result<(), Problem> {
        // Some servers fill several of these with the same words.
        let thoughts =
            [&change.reasoning_content, &change.reasoning, &change.reasoning_text].map(|field| text_of(field));
        if let Some((field, thought)) = REASONING_FIELDS.into_iter().zip(thoughts).find(|(_, text)| !text.is_empty()) {
            self.has_plain_reasoning = true;
            think(field, thought, reply);
        }
        for detail in change.reasoning_details.into_iter().flatten() {
            reply.progress += detail.to_string().len();
            let thought = detail["text"].as_str().unwrap_or(text_of(&detail["summary"]));
            if !self.has_plain_reasoning && !thought.is_empty() {
                let at = reply.current(BlockKind::Thinking);
                reply.append(at, thought);
            }
            self.add_detail(detail);
        }
        self.inline.push(text_of(&change.content), reply);
        self.inline.push(text_of(&change.refusal), reply);
        for part in list(&change.content) {
            match text_of(&part["type"]) {
                "text" => self.inline.push(text_of(&part["text"]), reply),
                "thinking" => {
                    list(&part["thinking"]).iter().for_each(|each| think(REASONING_PART, text_of(&each["text"]), reply))
                }
                _ => {}
            }
        }
        change.tool_calls.into_iter().flatten().try_for_each(|fragment| self.calls.add(fragment, reply))
    }

    /// Pieces of one text or summary are joined; encrypted entries stay apart.
    fn add_detail(&mut self, detail: Value) {
        let field = match text_of(&detail["type"]) {
            "reasoning.text" => "text",
            "reasoning.summary" => "summary",
            _ => return self.details.push(detail),
        };
        let continues = |last: &&mut Value| last["type"] == detail["type"] && last["index"] == detail["index"];
        let Some(last) = self.details.last_mut().filter(continues) else { return self.details.push(detail) };
        for (name, value) in detail.as_object().into_iter().flatten() {
            match &mut last[name] {
                Value::String(joined) if name == field => joined.push_str(text_of(value)),
                known if value != "" && !value.is_null() => *known = value.clone(),
                _ => {}
            }
        }
    }
}

fn lacks_signature(detail: &Value) -> bool {
    detail["type"] == "reasoning.text"
        && SIGNED_FORMATS.contains(&text_of(&detail["format"]))
        && text_of(&detail["signature"]).is_empty()
}

fn has_answer(reply: &Reply) -> bool {
    reply
        .drafts
        .iter()
        .any(|draft| draft.kind == BlockKind::Call || draft.kind == BlockKind::Text && !draft.text.trim().is_empty())
}

fn think(field: &str, thought: &str, reply: &mut Reply) {
    let at = reply.current(BlockKind::Thinking);
    reply.drafts[at].signature.get_or_insert_with(|| field.into());
    reply.append(at, thought);
}

fn usage(counts: &Value) -> Usage {
    let (prompt, details) = (count(&counts["prompt_tokens"]), &counts["prompt_tokens_details"]);
    let cached = [&details["cached_tokens"], &counts["prompt_cache_hit_tokens"], &counts["cached_tokens"]].map(count);
    // xAI counts reasoning in the total but not in the completion.
    let output = count(&counts["completion_tokens"]).max(count(&counts["total_tokens"]).saturating_sub(prompt));
    let cached = cached.into_iter().max().unwrap_or(0);
    let mut usage = Usage::from_inclusive(prompt, cached, count(&details["cache_write_tokens"]), output);
    usage.cost.total = billed(counts).unwrap_or(0.0);
    usage
}
