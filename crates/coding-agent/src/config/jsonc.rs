//! Configuration files: JSON with comments and trailing commas. A save changes only the key that it names.

use std::collections::HashSet;
use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObjectProp, CstRootNode};
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{ParseOptions, ParseStringErrorKind, ast};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::{files, spelling};
use crate::disk::{self, Lock};
use crate::error::Error;

/// A missing or empty file reads as an empty object.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    convert(path, &read_value(path)?)
}

/// Of the folder's JSON files, without the extension. A missing folder has none.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect()
}

pub(crate) fn read_value(path: &Path) -> Result<Value, Error> {
    Ok(parse(path, &files::read_exactly(path)?.unwrap_or_default())?
        .unwrap_or_else(|| Value::Object(Default::default())))
}

/// `None` if the text holds no value.
pub fn parse(path: &Path, text: &str) -> Result<Option<Value>, Error> {
    let mut value: Option<Value> =
        jsonc_parser::parse_to_serde_value(text, &options()).map_err(|error| syntax_error(path, &error))?;
    value.iter_mut().for_each(ai::json::make_whole);
    Ok(value)
}

/// The keys that an object has twice, of which only the last counts.
pub(super) fn repeated_keys(text: &str) -> Vec<String> {
    fn search(value: &ast::Value, section: &str, found: &mut Vec<String>) {
        match value {
            ast::Value::Array(list) => list.elements.iter().for_each(|item| search(item, section, found)),
            ast::Value::Object(object) => {
                let mut seen = HashSet::new();
                for field in object.properties.iter().filter(|field| !is_comment(field.name.as_str())) {
                    let path = format!("{section}{}", field.name.as_str());
                    search(&field.value, &format!("{path}."), found);
                    found.extend((!seen.insert(field.name.as_str())).then_some(path));
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &options());
    parsed.iter().flat_map(|parsed| &parsed.value).for_each(|value| search(value, "", &mut found));
    found
}

/// People write a comment as a key, where they think that JSON has none.
pub(super) fn is_comment(key: &str) -> bool {
    key.starts_with(['_', '/', '#', '$'])
}

/// An error names the key at fault.
pub(crate) fn convert<T: DeserializeOwned>(path: &Path, value: &Value) -> Result<T, Error> {
    if !value.is_object() {
        return Err(not_an_object(path));
    }
    serde_path_to_error::deserialize(value).map_err(|error| {
        let mut problem = error.inner().to_string();
        // Text in the wrong place may be a secret, so it is not repeated.
        if let Some((_, expected)) =
            problem.strip_prefix("invalid type: string").and_then(|rest| rest.rsplit_once(", expected "))
        {
            problem = format!("invalid type: string, expected {expected}");
        }
        let place = Some(error.path().to_string()).filter(|place| place != ".").map(|place| format!("`{place}`: "));
        let hint = spelt_nearly_as(&problem)
            .map_or("correct or remove that key".into(), |key| format!("did you mean `{key}`?"));
        let hint = if problem.starts_with("missing field") { "add it".into() } else { hint };
        Error::usage(format!("{}: {}{problem}", path.display(), place.unwrap_or_default()), hint)
    })
}

/// serde quotes the name that it does not know, and then each that it does.
fn spelt_nearly_as(problem: &str) -> Option<&str> {
    let quoted: Vec<_> = problem.strip_prefix("unknown ")?.split('`').skip(1).step_by(2).collect();
    spelling::closest(quoted.first()?, &quoted[1..])
}

/// Sets a top-level key, or with `None` removes it. Returns whether the key was there. The saved file is private.
pub fn save(path: &Path, key: &str, value: Option<&Value>) -> Result<bool, Error> {
    update(path, key, |_| value.cloned())
}

/// Like [`save`], with the new value made from the old one while no other process can change it.
pub(crate) fn update(
    path: &Path,
    key: &str,
    change: impl FnOnce(Option<&Value>) -> Option<Value>,
) -> Result<bool, Error> {
    let failed = |error| Error::unwritable(path, error);
    // A file kept elsewhere behind a link, as dotfiles often are, stays where it is.
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = real.parent().unwrap_or(Path::new("."));
    disk::create_private(folder).map_err(failed)?;
    // The folder is what stays in place while the file is replaced, so it carries the lock.
    let _lock = Lock::wait_for_folder(folder).map_err(failed)?;

    let text = files::read_exactly(&real)?.unwrap_or_default();
    let root = CstRootNode::parse(&text, &options()).map_err(|error| syntax_error(path, &error))?;
    let object = root.object_value_or_create().ok_or_else(|| not_an_object(path))?;
    let is_named = |property: &CstObjectProp| {
        property.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == key))
    };
    let mut named: Vec<_> = object.properties().into_iter().filter(is_named).collect();
    // Of a key that is repeated, the last one counts, and an earlier one must not take its place.
    let existing = named.pop();
    named.into_iter().for_each(CstObjectProp::remove);
    let existed = existing.is_some();
    let old = parse(path, &text)?.unwrap_or_default();
    let value = change(old.get(key));
    match (existing, &value) {
        (Some(property), Some(value)) => assign(&property, &old[key], value),
        (Some(property), None) => property.remove(),
        (None, Some(value)) => _ = object.append(key, input(value)),
        (None, None) => return Ok(false),
    }
    disk::save(path, root.to_string())?;
    Ok(existed)
}

/// Touches only what differs, so that the comments inside an object or a list stay too.
fn assign(property: &CstObjectProp, old: &Value, new: &Value) {
    match (old, new, property.object_value(), property.array_value()) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new), Some(object), _) if object.properties().len() == old.len() => {
            for (field, (name, before)) in object.properties().into_iter().zip(old) {
                match new.get(name) {
                    Some(after) => assign(&field, before, after),
                    None => field.remove(),
                }
            }
            let added = new.iter().filter(|(name, _)| !old.contains_key(*name));
            added.for_each(|(name, value)| _ = object.append(name, input(value)));
        }
        (Value::Array(old), Value::Array(new), _, Some(list)) => {
            let mut wanted = new.iter().peekable();
            let dropped = list.elements().into_iter().zip(old).filter(|(_, item)| wanted.next_if_eq(item).is_none());
            dropped.for_each(|(element, _)| element.remove());
            wanted.for_each(|item| _ = list.append(input(item)));
        }
        _ => property.set_value(input(new)),
    }
}

pub(crate) fn options() -> ParseOptions {
    ParseOptions {
        // Bare words and missing commas are more often slips than intent.
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        // With these, the `\d` of a command or a pattern would be read as `d`.
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

fn syntax_error(path: &Path, error: &ParseError) -> Error {
    let (line, column) = (error.line_display(), error.column_display());
    let message = format!("{} is not valid JSON at line {line}, column {column}: {}", path.display(), error.kind());
    let advice = match error.kind() {
        ParseErrorKind::String(ParseStringErrorKind::InvalidEscape) => r"correct the file, writing a backslash as \\",
        _ => "correct the file",
    };
    Error::usage(message, format!("{advice}; pi has left it as it is"))
}

fn not_an_object(path: &Path) -> Error {
    Error::usage(format!("{} does not hold a JSON object", path.display()), "put its keys between { and }")
}
