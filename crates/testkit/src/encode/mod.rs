//! Turns a scripted reply into the bytes that a provider would send.

mod anthropic;
mod completions;
mod gemini;
mod responses;

use serde_json::Value;

use crate::Wire;
use crate::http::Response;
use crate::issued::Issued;
use crate::reply::Content;

/// `serial` makes the reply's ids and signatures unique; the signatures are recorded in `issued`.
pub(crate) fn response(content: &Content, wire: Wire, model: &str, serial: u32, issued: &mut Issued) -> Response {
    match content {
        Content::Turn(turn) => Response::events(match wire {
            Wire::Completions => completions::stream(turn, model, serial),
            Wire::Responses => responses::stream(turn, model, serial, issued),
            Wire::Anthropic => anthropic::stream(turn, model, serial, issued),
            Wire::Gemini => gemini::stream(turn, model, serial, issued),
        }),
        Content::Error { status, message } => error(wire, *status, message),
        Content::Body { status, text } => Response::json(*status, text),
        Content::Raw(writes) => {
            issued.add_raw(&writes.concat());
            Response::events(writes.clone())
        }
    }
}

pub(crate) fn error(wire: Wire, status: u16, message: &str) -> Response {
    let body = match wire {
        Wire::Completions | Wire::Responses => completions::error(status, message),
        Wire::Anthropic => anthropic::error(status, message),
        Wire::Gemini => gemini::error(status, message),
    };
    Response::json(status, body)
}

fn data_event(data: &Value) -> Vec<u8> {
    format!("data: {data}\n\n").into_bytes()
}

/// An event that repeats its `type` as the SSE event name.
fn named_event(data: &Value) -> Vec<u8> {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().expect("every event has a type")).into_bytes()
}

fn pieces(text: &str, chars: usize) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(chars).map(String::from_iter).collect()
}
