//! Reads one call from its text: all that follows its opener. Errors complete the sentence "the arguments …".

use serde_json::{Map, Value};

use crate::dialect::Dialect;
use crate::message::ToolSpec;
use crate::repair::arguments;

pub(super) const ARGUMENTS_KEYS: [&str; 3] = ["arguments", "parameters", "args"];
const PARAM_OPENER: &str = "<param name";
const PARAM_CLOSER: &str = "</param>";

/// Finds where a call ends, looking at each byte once. A closer inside a value is part of the value.
#[derive(Debug, Default)]
pub(super) struct End {
    at: usize,
    in_string: bool,
    has_param: bool,
}

impl End {
    /// `body` only grows from one call to the next.
    pub(super) fn find(&mut self, dialect: Dialect, body: &str) -> Option<usize> {
        let (closer, is_json) = (dialect.closer().as_bytes(), dialect != Dialect::FunctionXml);
        while let Some(rest @ [next, ..]) = body.as_bytes().get(self.at..) {
            match next {
                b'\\' if self.in_string => self.at += 1,
                b'"' if is_json => self.in_string = !self.in_string,
                _ if self.in_string => {}
                _ if rest.starts_with(closer) && self.is_between_params(body) => return Some(self.at),
                _ if rest.len() < closer.len() && closer.starts_with(rest) => return None,
                _ => {}
            }
            self.at += 1;
            self.has_param |= !is_json && body.as_bytes()[..self.at].ends_with(PARAM_OPENER.as_bytes());
        }
        None
    }

    fn is_between_params(&self, body: &str) -> bool {
        !self.has_param || body[..self.at].trim_end().ends_with(PARAM_CLOSER)
    }
}

impl Dialect {
    /// The tool's name, if the start of a call gives it away.
    pub(super) fn name_in(self, body: &str) -> Option<&str> {
        let body = body.trim_start();
        let (key, rest) = match self {
            Self::ToolTag => ('=', body.strip_prefix("name")?),
            Self::FunctionXml => ('=', body),
            Self::ToolCall | Self::FencedJson => (':', body.strip_prefix('{')?.trim_start().strip_prefix("\"name\"")?),
        };
        quoted_after(key, rest).map(|(name, _)| name)
    }

    pub(super) fn read(self, body: &str, tools: &[ToolSpec]) -> Result<(String, Map<String, Value>), String> {
        let nameless = || "come with no tool's name".to_owned();
        if matches!(self, Self::ToolCall | Self::FencedJson) {
            let mut call = arguments::parse(body)?;
            let Some(Value::String(name)) = call.shift_remove("name") else { return Err(nameless()) };
            return match ARGUMENTS_KEYS.iter().find_map(|key| call.get(*key)) {
                Some(given) => Ok((name, arguments::parse(&given.to_string())?)),
                // They were written beside the name.
                None => Ok((name, call)),
            };
        }
        let name = self.name_in(body).ok_or_else(nameless)?;
        let (_, inside) = body.split_once('>').ok_or_else(nameless)?;
        let arguments = match self {
            Self::FunctionXml => params(inside, tools.iter().find(|tool| tool.name == name))?,
            _ => arguments::parse(inside)?,
        };
        Ok((name.into(), arguments))
    }
}

/// Splits `="value" rest`.
fn quoted_after(sign: char, text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().strip_prefix(sign)?.trim_start();
    let quote = text.chars().next().filter(|quote| matches!(quote, '"' | '\''))?;
    text[1..].split_once(quote)
}

/// A value is text as it stands, unless the tool's schema wants another type.
fn params(mut text: &str, tool: Option<&ToolSpec>) -> Result<Map<String, Value>, String> {
    let mut found = Map::new();
    while !text.trim_start().is_empty() {
        let (name, value, rest) = param(text).ok_or("are not each written as <param name=\"…\">…</param>")?;
        let wanted = tool.and_then(|tool| tool.parameters["properties"][name]["type"].as_str());
        let typed = wanted.filter(|wanted| *wanted != "string").and_then(|_| {
            let mut wrapped = arguments::parse(&format!("{{\"value\":{value}}}")).ok()?;
            wrapped.shift_remove("value")
        });
        let value = value.strip_prefix('\n').and_then(|inner| inner.strip_suffix('\n')).unwrap_or(value);
        if found.insert(name.into(), typed.unwrap_or_else(|| value.into())).is_some() {
            return Err(format!("give {name:?} twice"));
        }
        text = rest;
    }
    Ok(found)
}

fn param(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = quoted_after('=', text.trim_start().strip_prefix(PARAM_OPENER)?)?;
    let rest = rest.trim_start().strip_prefix('>')?;
    let mut splits = rest.match_indices(PARAM_CLOSER).map(|(at, _)| (&rest[..at], &rest[at + PARAM_CLOSER.len()..]));
    let (value, rest) =
        splits.find(|(_, after)| after.trim_start().is_empty() || after.trim_start().starts_with(PARAM_OPENER))?;
    Some((name, value, rest))
}
