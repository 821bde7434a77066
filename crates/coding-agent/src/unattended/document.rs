//! Reads the JSON and YAML that people write for runs. Nobody is there to notice a misreading, so doubt is an error.

use std::collections::HashSet;
use std::path::Path;

use jsonc_parser::ast;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::{files, jsonc};
use crate::error::Error;

/// `None` if there is no such file.
pub(super) fn text(path: &Path) -> Result<Option<String>, Error> {
    let text = files::read_text(path)?;
    if text.as_ref().is_some_and(|text| text.contains(['\0', char::REPLACEMENT_CHARACTER])) {
        return Err(Error::usage(format!("{} is not UTF-8 text", path.display()), "save it as UTF-8"));
    }
    Ok(text.map(|text| text.replace("\r\n", "\n").replace('\r', "\n")))
}

pub(super) fn json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let value = jsonc::parse(path, text)?.unwrap_or_default();
    let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &jsonc::options()).ok().and_then(|it| it.value);
    if let Some(key) = tree.as_ref().and_then(repeated_key) {
        return Err(Error::usage(format!("{} has the key `{key}` twice", path.display()), "remove one of them"));
    }
    jsonc::convert(path, &value)
}

pub(super) fn yaml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let value: Value = serde_saphyr::from_str(text).map_err(|error| {
        let message = format!("{} is not valid YAML: {}", path.display(), error.without_snippet());
        Error::usage(message, "indent with spaces, and put quotes around a value that starts with * or holds `: `")
    })?;
    if let Some(number) = text.lines().position(|line| is_cut_short(line, &value)) {
        let message = format!("{}: line {}: YAML drops all from the `#` on, as a comment", path.display(), number + 1);
        return Err(Error::usage(message, "put quotes around the value, or a space after the `#` of a comment"));
    }
    jsonc::convert(path, &value)
}

fn repeated_key<'a>(value: &'a ast::Value) -> Option<&'a str> {
    let (object, mut seen) = (value.as_object()?, HashSet::new());
    let repeated = object.properties.iter().map(|field| field.name.as_str()).find(|key| !seen.insert(*key));
    repeated.or_else(|| object.properties.iter().find_map(|field| repeated_key(&field.value)))
}

/// Whether a line such as `prompt: Fix issue #12` has lost its end.
fn is_cut_short(line: &str, document: &Value) -> bool {
    let Some((kept, dropped)) = line.split_once(" #") else { return false };
    let (kept, dropped) = (kept.trim(), dropped.trim_end().trim_end_matches(['"', '\'']));
    // After one word, or a cadence, only a number after the `#` is likely to have been meant as text.
    let is_prose =
        |text: &str| dropped.starts_with(char::is_numeric) || text.contains(' ') && !kept.starts_with("cadence");
    dropped.starts_with(char::is_alphanumeric)
        && holds(document, &|text| !text.is_empty() && kept.ends_with(text) && is_prose(text))
        && !holds(document, &|text| text.contains(&format!("#{dropped}")))
}

fn holds(value: &Value, is_it: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => is_it(text),
        Value::Array(items) => items.iter().any(|item| holds(item, is_it)),
        Value::Object(fields) => fields.values().any(|field| holds(field, is_it)),
        _ => false,
    }
}
