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
    Ok(files::read_exactly(path)?.as_deref().map(files::with_line_feeds))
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
        let message = format!("{} is not valid YAML: {}", path.display(), files::yaml_fault(&error));
        Error::usage(message, "indent with spaces, and put quotes around a value that starts with * or holds `: `")
    })?;
    if !value.is_object() {
        return Err(Error::usage(format!("{} has no keys", path.display()), "start it with `agents:`"));
    }
    let (mut texts, mut prose) = (Vec::new(), Vec::new());
    gather(&value, false, &mut texts, &mut prose);
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        let is_kept = |part: &str| texts.iter().any(|text| text.contains(part));
        if let Some(dropped) =
            [comment_in(line, &prose), marker_in(line)].into_iter().flatten().find(|part| !is_kept(part))
        {
            let message =
                format!("{}: line {number}: YAML would drop `{dropped}` as a comment, tag or anchor", path.display());
            return Err(Error::usage(message, "put quotes around the value, or a space after the `#` of a comment"));
        }
    }
    jsonc::convert(path, &value)
}

fn repeated_key<'a>(value: &'a ast::Value) -> Option<&'a str> {
    let (object, mut seen) = (value.as_object()?, HashSet::new());
    let repeated = object.properties.iter().map(|field| field.name.as_str()).find(|key| !seen.insert(*key));
    repeated.or_else(|| object.properties.iter().find_map(|field| repeated_key(&field.value)))
}

/// The `#12` of `prompt: Fix issue #12`.
fn comment_in<'a>(line: &'a str, prose: &[&str]) -> Option<&'a str> {
    let at = line.find(" #")?;
    let (last, rest) = (line[..at].split_whitespace().last()?, &line[at + 1..]);
    let follows_prose = prose.iter().any(|text| text.split_whitespace().any(|word| word == last));
    (rest[1..].starts_with(char::is_alphanumeric) && follows_prose).then(|| opening(rest))
}

/// The `!` of `- ! grep TODO`, which would turn that check around. An anchor with no text after it is meant as one.
fn marker_in(line: &str) -> Option<&str> {
    let line = line.split(" #").next()?.trim();
    let starts =
        ["- ", ": ", "[", ", "].into_iter().flat_map(|mark| line.match_indices(mark).map(|(at, mark)| at + mark.len()));
    let mut values = starts.chain([0]).map(|at| line[at..].trim_start());
    values.find(|value| value.starts_with('!') || value.starts_with('&') && value.contains(' ')).map(opening)
}

/// Enough of a text to find it by, and nothing that quoting could have changed.
fn opening(text: &str) -> &str {
    let text = text.split(['"', '\'', '\\', ',', ']', '}']).next().unwrap_or_default();
    text[..text.floor_char_boundary(12)].trim_end()
}

/// All of a document's texts, and of those the prompts and checks.
fn gather<'a>(value: &'a Value, is_prose: bool, texts: &mut Vec<&'a str>, prose: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => {
            texts.push(text);
            prose.extend(is_prose.then_some(text.as_str()));
        }
        Value::Array(items) => items.iter().for_each(|item| gather(item, is_prose, texts, prose)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| gather(field, key == "prompt" || key == "checks", texts, prose))
        }
        _ => {}
    }
}
