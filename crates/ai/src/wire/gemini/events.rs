//! The stream of Gemini. Calls arrive whole, and no event marks the end: the server closes after a finish reason.

use serde::Deserialize;
use serde_json::Value;

use crate::failure::FailureKind;
use crate::http::Problem;
use crate::message::StopReason;
use crate::reply::{BlockKind, Reply};
use crate::usage::Usage;
use crate::wire::{EventReader, count, parse, text_of};

pub(super) struct Stream;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    candidates: Option<Vec<Candidate>>,
    usage_metadata: Value,
    prompt_feedback: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Candidate {
    content: Option<Content>,
    finish_reason: Option<String>,
    finish_message: Value,
}

#[derive(Deserialize)]
struct Content {
    parts: Option<Vec<Part>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    function_call: Value,
}

impl EventReader for Stream {
    fn event(&mut self, data: &str, reply: &mut Reply) -> Result<(), Problem> {
        if data == "[DONE]" {
            self.end(reply);
            return Ok(());
        }
        let event: Event = parse(data)?;
        if !event.error.is_null() {
            return Err(Problem::from_event(&event.error));
        }
        if let counts @ Value::Object(_) = &event.usage_metadata {
            let output = count(&counts["candidatesTokenCount"]).saturating_add(count(&counts["thoughtsTokenCount"]));
            let cached = count(&counts["cachedContentTokenCount"]);
            reply.usage = Usage::from_inclusive(count(&counts["promptTokenCount"]), cached, 0, output);
        }
        let feedback = &event.prompt_feedback;
        if let Some(reason) = feedback["blockReason"].as_str().filter(|reason| !reason.ends_with("_UNSPECIFIED")) {
            return Err(Problem::declined(explained(reason, &feedback["blockReasonMessage"])));
        }
        let candidate = event.candidates.into_iter().flatten().next().unwrap_or_default();
        for part in candidate.content.and_then(|content| content.parts).into_iter().flatten() {
            add(part, reply);
            reply.check_limits()?;
        }
        reply.stop = match candidate.finish_reason.as_deref() {
            None | Some("" | "FINISH_REASON_UNSPECIFIED") => reply.stop,
            Some("STOP" | "FUNCTION_CALL") => Some(StopReason::Stop),
            Some("MAX_TOKENS" | "CONTINUATION") => Some(StopReason::Length),
            Some(reason) => return Err(problem(reason, &candidate.finish_message)),
        };
        Ok(())
    }

    fn end(&mut self, reply: &mut Reply) {
        if reply.stop.is_some() {
            reply.finish();
        }
    }
}

fn problem(reason: &str, message: &Value) -> Problem {
    let detail = explained(reason, message);
    match reason {
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => {
            Problem::transient("garbled its reply", detail)
        }
        "MISSING_THOUGHT_SIGNATURE" => Problem::new(FailureKind::StaleReasoning, "missed a signature", detail),
        _ => Problem::declined(detail),
    }
}

fn explained(reason: &str, message: &Value) -> String {
    message.as_str().map_or_else(|| reason.into(), |message| format!("{reason}: {message}"))
}

fn add(part: Part, reply: &mut Reply) {
    let (call, signature) = (&part.function_call, part.thought_signature);
    let text = part.text.unwrap_or_default();
    let kind = if part.thought == Some(true) { BlockKind::Thinking } else { BlockKind::Text };
    let at = if call.is_object() {
        let at = reply.open_call(text_of(&call["id"]), text_of(&call["name"]));
        reply.append(at, &call["args"].to_string());
        at
    } else if text.is_empty() && signature.is_none() {
        return;
    } else if signature.is_some()
        && (text.is_empty() || reply.drafts.last().is_some_and(|last| last.signature.is_some()))
    {
        // Each signature needs a part of its own to go back on.
        reply.open(kind)
    } else {
        reply.current(kind)
    };
    reply.append(at, &text);
    if let Some(signature) = signature {
        reply.progress += signature.len();
        reply.drafts[at].signature = Some(signature);
    }
}
