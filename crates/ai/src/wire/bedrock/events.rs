//! The stream of Bedrock's ConverseStream.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use crate::http::Problem;
use crate::message::StopReason;
use crate::reply::{BlockKind, Reply};
use crate::wire::{EventReader, count, parse, text_of};

#[derive(Default)]
pub(super) struct Stream {
    open: Vec<OpenBlock>,
}

struct OpenBlock {
    index: u64,
    /// Its place in the reply.
    at: usize,
    /// Encrypted reasoning. Each piece has its own padding, so they are joined as bytes.
    redacted: Vec<u8>,
}

impl EventReader for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem> {
        let Some((name, event)) = parse::<Map<String, Value>>(data)?.into_iter().next() else { return Ok(()) };
        let index = count(&event["contentBlockIndex"]);
        match name.as_str() {
            "contentBlockStart" => {
                if let Some(call) = event["start"].get("toolUse") {
                    let at = reply.open_call(text_of(&call["toolUseId"]), text_of(&call["name"]));
                    self.open.push(OpenBlock { index, at, redacted: Vec::new() });
                }
            }
            "contentBlockDelta" => self.add(index, &event["delta"], reply)?,
            "contentBlockStop" => self.close(Some(index), reply),
            "messageStop" => {
                self.close(None, reply);
                reply.stop = Some(stop_reason(text_of(&event["stopReason"]))?);
            }
            "metadata" => {
                let (usage, counts) = (&mut reply.usage, &event["usage"]);
                usage.input = count(&counts["inputTokens"]);
                usage.output = count(&counts["outputTokens"]);
                usage.cache_read = count(&counts["cacheReadInputTokens"]);
                usage.cache_write = count(&counts["cacheWriteInputTokens"]);
                self.end(reply);
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, reply: &mut Reply) {
        if reply.stop.is_some() {
            reply.finish();
        }
    }
}

impl Stream {
    fn add(&mut self, index: u64, delta: &Value, reply: &mut Reply) -> Result<(), Problem> {
        let reasoning = &delta["reasoningContent"];
        let (kind, piece) = match (delta["text"].as_str(), delta["toolUse"]["input"].as_str()) {
            (Some(text), _) => (BlockKind::Text, text),
            (_, Some(input)) => (BlockKind::Call, input),
            _ if reasoning.is_object() => (BlockKind::Thinking, text_of(&reasoning["text"])),
            _ => return Ok(()),
        };
        let slot = match self.open.iter().rposition(|block| block.index == index && reply.drafts[block.at].kind == kind)
        {
            Some(slot) => slot,
            None if kind == BlockKind::Call => {
                return Err(Problem::transient("sent arguments that belong to no call", ""));
            }
            // Only a call is announced.
            None => {
                self.open.push(OpenBlock { index, at: reply.open(kind), redacted: Vec::new() });
                self.open.len() - 1
            }
        };
        let block = &mut self.open[slot];
        reply.append(block.at, piece);
        if let Some(signature) = reasoning["signature"].as_str().filter(|signature| !signature.is_empty()) {
            reply.progress += signature.len();
            reply.drafts[block.at].signature.get_or_insert_default().push_str(signature);
        }
        if let Some(redacted) = reasoning["redactedContent"].as_str() {
            reply.progress += redacted.len();
            BASE64_STANDARD
                .decode_vec(redacted, &mut block.redacted)
                .map_err(|error| Problem::transient("sent reasoning that cannot be read", error.to_string()))?;
        }
        Ok(())
    }

    /// With no index, closes all.
    fn close(&mut self, index: Option<u64>, reply: &mut Reply) {
        for block in self.open.extract_if(.., |block| index.is_none_or(|index| block.index == index)) {
            if !block.redacted.is_empty() {
                reply.drafts[block.at].redacted = true;
                reply.drafts[block.at].signature = Some(BASE64_STANDARD.encode(block.redacted));
            }
            reply.close(block.at);
        }
    }
}

fn stop_reason(reason: &str) -> Result<StopReason, Problem> {
    match reason {
        "max_tokens" | "model_context_window_exceeded" => Ok(StopReason::Length),
        "guardrail_intervened" | "content_filtered" | "refusal" => Err(Problem::declined(reason)),
        "malformed_model_output" | "malformed_tool_use" => Err(Problem::transient("did not finish its reply", reason)),
        _ => Ok(StopReason::Stop),
    }
}
