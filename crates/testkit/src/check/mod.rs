//! Reads a request as its provider would, and refuses what that provider refuses.

/// Refuses the request, for the reason given, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err(format!($($reason)+));
        }
    };
}

mod anthropic;
mod completions;
mod conversation;
mod gemini;
mod responses;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde_json::Value;

use crate::http::Head;
use crate::issued::Issued;
use crate::{Request, Wire};

/// The error is the reason for refusing.
type Verdict<T = ()> = Result<T, String>;

/// `issued` holds what each model has signed: no model accepts another's signatures.
pub(crate) fn accept(
    wire: Wire,
    head: Head,
    raw: Vec<u8>,
    issued: &HashMap<(Wire, String), Issued>,
) -> Verdict<Request> {
    let body: Value = serde_json::from_slice(&raw).map_err(|error| format!("the body is not JSON: {error}"))?;
    let model = if wire == Wire::Gemini {
        require!(head.target.contains("alt=sse"), "this server only streams: `alt=sse` is missing");
        gemini::model(head.path())?
    } else {
        require!(body["stream"] == true, "this server only streams: `stream` must be true");
        string(&body, "model")?
    }
    .to_owned();
    let history = filled(&body, wire.history_field())?;
    let nothing = Issued::default();
    let issued = issued.get(&(wire, model.clone())).unwrap_or(&nothing);
    let conversation = match wire {
        Wire::Completions => completions::read(&body, history, &model),
        Wire::Responses => responses::read(&body, history, issued),
        Wire::Anthropic => anthropic::read(&body, history, &head, issued),
        Wire::Gemini => gemini::read(&body, history, &model, issued),
    }?;
    conversation.all_answered()?;
    let (system, tools, said) = (conversation.system.join("\n"), conversation.tools, conversation.said);
    Ok(Request { wire, target: head.target.clone(), model, body, raw, system, tools, head, said })
}

fn string<'a>(object: &'a Value, field: &str) -> Verdict<&'a str> {
    object[field].as_str().ok_or_else(|| format!("`{field}` must be a string"))
}

/// An array with something in it.
fn filled<'a>(object: &'a Value, field: &str) -> Verdict<&'a [Value]> {
    match list(object, field)? {
        [] => Err(format!("`{field}` is missing or empty")),
        items => Ok(items),
    }
}

/// An array that may be left out.
fn list<'a>(object: &'a Value, field: &str) -> Verdict<&'a [Value]> {
    match &object[field] {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(format!("`{field}` must be an array")),
    }
}

/// Content that is either a string or a list of blocks, as blocks. `text_type` is the wire's name for a text block.
fn blocks(object: &Value, field: &str, text_type: &str) -> Verdict<Vec<Value>> {
    match &object[field] {
        Value::String(text) => Ok(vec![serde_json::json!({"type": text_type, "text": text})]),
        _ => filled(object, field).map(<[Value]>::to_vec),
    }
}

fn identifier(what: &str, text: &str, limit: usize) -> Verdict {
    let legal = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    require!(legal && !text.is_empty(), "{what} {text:?} must match [A-Za-z0-9_-]+");
    require!(text.len() <= limit, "{what} {text:?} is longer than {limit} characters");
    Ok(())
}

fn json_arguments(call: &Value) -> Verdict {
    let arguments = string(call, "arguments")?;
    require!(serde_json::from_str::<Value>(arguments).is_ok(), "arguments {arguments:?} are not JSON");
    Ok(())
}

fn data_url(url: &str) -> Verdict {
    require!(url.starts_with("data:image/") && url.contains(";base64,"), "an image must be a base64 data URL");
    Ok(())
}
