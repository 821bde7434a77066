//! Cuts a response body into events: server-sent ones, or the binary frames of AWS.

use aws_smithy_eventstream::frame::read_message_from;
use reqwest::header::HeaderMap;

use crate::failure::FailureKind;
use crate::http::Problem;
use crate::http::sse::{EventParser, MAX_EVENT_BYTES};
use crate::model::Api;

/// Two lengths and two checksums.
const MIN_FRAME_BYTES: usize = 16;

pub(crate) enum Framing {
    Text(EventParser),
    /// Holds a frame whose end has not arrived.
    Binary(Vec<u8>),
}

impl Framing {
    pub(crate) fn of(api: Api) -> Self {
        if api == Api::Bedrock { Self::Binary(Vec::new()) } else { Self::Text(EventParser::default()) }
    }

    /// Consumes `input` up to the end of the next event. A frame is returned as `{"its type": its payload}`.
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Result<Option<String>, Problem> {
        match self {
            Self::Text(parser) => parser.next(input),
            Self::Binary(partial) => next_frame(partial, input),
        }
    }

    pub(crate) fn finish(&mut self) -> Option<String> {
        if let Self::Text(parser) = self { parser.finish() } else { None }
    }
}

fn next_frame(partial: &mut Vec<u8>, input: &mut &[u8]) -> Result<Option<String>, Problem> {
    let mut fill = |partial: &mut Vec<u8>, length: usize| {
        let (piece, rest) = input.split_at(length.saturating_sub(partial.len()).min(input.len()));
        partial.extend_from_slice(piece);
        *input = rest;
    };
    fill(partial, size_of::<u32>());
    let Some(length) = partial.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) as usize) else { return Ok(None) };
    // Any text, such as a proxy's page, reads as a length above the limit.
    if !(MIN_FRAME_BYTES..=MAX_EVENT_BYTES).contains(&length) {
        return Err(Problem::new(FailureKind::Refused, "did not answer with an AWS event stream", ""));
    }
    fill(partial, length);
    if partial.len() < length {
        return Ok(None);
    }
    let frame = read_message_from(&std::mem::take(partial)[..])
        .map_err(|error| Problem::transient("sent an event that cannot be read", error.to_string()))?;
    let header = |name: &str| {
        let found = frame.headers().iter().find(|header| header.name().as_str() == name)?;
        Some(found.value().as_string().ok()?.as_str())
    };
    let payload = String::from_utf8_lossy(frame.payload());
    if let Some(name) = header(":exception-type").or(header(":error-code")) {
        let status = match name.to_lowercase().as_str() {
            "validationexception" => 400,
            "throttlingexception" => 429,
            _ => 500,
        };
        return Err(Problem::from_response(status, &HeaderMap::new(), header(":error-message").unwrap_or(&payload)));
    }
    let name = serde_json::Value::from(header(":event-type").unwrap_or_default());
    Ok(Some(format!("{{{name}:{}}}", if payload.is_empty() { "{}" } else { &payload })))
}
