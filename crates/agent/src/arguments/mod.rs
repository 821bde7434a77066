//! Fits a call's arguments to its tool's schema. What has one clear meaning is repaired; what fits is left as it is.

mod convert;
mod schema;
mod spelling;

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use convert::{coerce, command_line};
pub(crate) use schema::shape;
use schema::{is_of_type, is_required, properties};

/// What a whole call is written with, which some models then take for its one argument.
const ENVELOPES: [&str; 4] = ["arguments", "parameters", "args", "input"];

/// A kind of slip that was put right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repair {
    Null,
    /// A list or an object came inside a string.
    Stringified,
    /// An item came without its list.
    Wrapped,
    Unwrapped,
    /// A number or a boolean came as a string, or the reverse.
    Scalar,
    Key,
    /// One of an enum's values was spelt differently.
    Choice,
    /// A command came as a list of words.
    Argv,
}

pub type Repairs = BTreeSet<Repair>;

impl Repair {
    pub const ALL: [Self; 8] = [
        Self::Null,
        Self::Stringified,
        Self::Wrapped,
        Self::Unwrapped,
        Self::Scalar,
        Self::Key,
        Self::Choice,
        Self::Argv,
    ];

    pub fn name(self) -> &'static str {
        ["null", "stringified", "wrapped", "unwrapped", "scalar", "key", "choice", "argv"][self as usize]
    }
}

/// The error names the first misfit and shows the wanted shape.
pub fn conform(schema: &Value, arguments: Map<String, Value>) -> Result<(Value, Repairs), String> {
    let (mut arguments, mut repairs) = match enveloped(schema, &arguments) {
        Some(inner) => (inner.clone(), [Repair::Key].into()),
        None => (Value::Object(arguments), Repairs::new()),
    };
    match fit(schema, &mut arguments, "", &mut repairs) {
        Ok(()) => Ok((arguments, repairs)),
        Err(misfit) => Err(format!("Invalid arguments: {misfit}. Call again with {}.", shape(schema))),
    }
}

fn enveloped<'a>(schema: &Value, arguments: &'a Map<String, Value>) -> Option<&'a Value> {
    let (key, inner) = arguments.iter().next().filter(|_| arguments.len() == 1)?;
    let is_stray = ENVELOPES.contains(&key.as_str()) && schema["properties"].get(key).is_none();
    let lacks_one = properties(schema).any(|(name, _)| is_required(schema, name));
    (is_stray && lacks_one && inner.is_object()).then_some(inner)
}

fn fit(schema: &Value, value: &mut Value, place: &str, repairs: &mut Repairs) -> Result<(), String> {
    let Some(wanted) = schema["type"].as_str() else { return Ok(()) };
    if !is_of_type(value, wanted) {
        let (fitted, repair) = match (place, wanted) {
            ("command", "string") if let Some(line) = command_line(value) => (line.into(), Repair::Argv),
            _ => coerce(value, wanted).ok_or_else(|| format!("`{place}` must be of type {wanted}"))?,
        };
        *value = fitted;
        repairs.insert(repair);
    }
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        let meant = value.as_str().and_then(|given| spelling::choice_for(given, choices));
        *value = meant.ok_or_else(|| format!("`{place}` cannot be {value}"))?.clone();
        repairs.insert(Repair::Choice);
    }
    match value {
        Value::Object(fields) => fit_fields(schema, fields, place, repairs),
        Value::Array(items) => (items.iter_mut().enumerate())
            .try_for_each(|(index, item)| fit(&schema["items"], item, &format!("{place}[{index}]"), repairs)),
        _ => Ok(()),
    }
}

fn fit_fields(
    schema: &Value,
    fields: &mut Map<String, Value>,
    place: &str,
    repairs: &mut Repairs,
) -> Result<(), String> {
    for (name, property) in properties(schema) {
        let required = is_required(schema, name);
        if !fields.contains_key(name)
            && let Some(stray) = stray_for(schema, fields, name, required)
            && let Some(value) = fields.shift_remove(&stray)
        {
            fields.insert(name.clone(), value);
            repairs.insert(Repair::Key);
        }
        if !required && fields.get(name).is_some_and(|value| means_none(property, value)) {
            fields.shift_remove(name);
            repairs.insert(Repair::Null);
        }
        let place = if place.is_empty() { name.clone() } else { format!("{place}.{name}") };
        if let Some(item) = take_flattened_item(schema, &property["items"], fields) {
            let list = fields.entry(name).or_insert_with(|| Value::Array(Vec::new()));
            fit(property, list, &place, repairs)?;
            repairs.insert(Repair::Wrapped);
            if let Some(items) = list.as_array_mut().filter(|items| !items.contains(&item)) {
                items.push(item);
            }
        }
        match fields.get_mut(name) {
            Some(value) => fit(property, value, &place, repairs)?,
            None if required => return Err(format!("`{place}` is missing")),
            None => {}
        }
    }
    Ok(())
}

/// A null where the schema wants one type, or an empty string that is none of its choices.
fn means_none(schema: &Value, value: &Value) -> bool {
    let is_no_choice = *value == "" && schema["enum"].as_array().is_some_and(|choices| !choices.contains(value));
    schema["type"].is_string() && (value.is_null() || is_no_choice)
}

/// The one key that the schema does not know and that can only mean `name`.
fn stray_for(schema: &Value, fields: &Map<String, Value>, name: &str, is_required: bool) -> Option<String> {
    let strays = fields.keys().filter(|key| schema["properties"].get(key).is_none());
    spelling::key_for(name, is_required, strays).cloned()
}

/// An item whose fields were written beside the list, in place of inside it.
fn take_flattened_item(schema: &Value, item: &Value, fields: &mut Map<String, Value>) -> Option<Value> {
    let required = properties(item).filter(|(name, _)| is_required(item, name));
    let keys: Vec<_> =
        required.map(|(name, _)| Some((name, stray_for(schema, fields, name, true)?))).collect::<Option<_>>()?;
    let item: Map<_, _> =
        keys.into_iter().filter_map(|(name, key)| Some((name.clone(), fields.shift_remove(&key)?))).collect();
    (!item.is_empty() && !item.values().any(Value::is_null)).then_some(item.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn conformed(arguments: Value) -> Result<Value, String> {
        let text = json!({"type": "string"});
        let edit = json!({"type": "object", "properties": {"oldText": text, "newText": text}, "required": ["oldText", "newText"]});
        let properties = json!({"path": text, "edits": {"type": "array", "items": edit}, "limit": {"type": "integer"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["path", "edits"]});
        conform(&schema, serde_json::from_value(arguments).unwrap()).map(|(arguments, _)| arguments)
    }

    #[test]
    fn each_repair_is_named_and_an_unclear_meaning_is_refused() {
        let mode = json!({"type": "string", "enum": ["in_progress", "done"]});
        let properties = json!({"command": {"type": "string"}, "mode": mode, "list": {"type": "array"}});
        let schema = json!({"type": "object", "properties": properties});
        let conformed = |given| conform(&schema, serde_json::from_value(given).unwrap());
        for (given, meant, repair) in [
            (json!({"command": ["echo", "a $b"]}), json!({"command": "echo 'a $b'"}), Repair::Argv),
            (json!({"command": ["ls -l"]}), json!({"command": "ls -l"}), Repair::Unwrapped),
            (json!({"command": 1}), json!({"command": "1"}), Repair::Scalar),
            (json!({"mode": "In Progress"}), json!({"mode": "in_progress"}), Repair::Choice),
            (json!({"Mode": "done"}), json!({"mode": "done"}), Repair::Key),
            (json!({"mode": ""}), json!({}), Repair::Null),
            (json!({"list": "[1]"}), json!({"list": [1]}), Repair::Stringified),
            (json!({"list": "a"}), json!({"list": ["a"]}), Repair::Wrapped),
        ] {
            assert_eq!(conformed(given), Ok((meant, [repair].into())));
        }
        for (given, misfit) in [
            (
                json!({"mode": "over"}),
                r#"`mode` cannot be "over". Call again with {"command"?: string, "mode"?: "in_progress" | "done""#,
            ),
            (json!({"command": ["cd a", "make"]}), "`command` must be of type string"),
            (json!({"command": ["ls", "|", "wc"]}), "`command` must be of type string"),
        ] {
            assert!(conformed(given).unwrap_err().contains(misfit), "{misfit}");
        }
    }

    #[test]
    fn arguments_with_one_meaning_are_repaired() {
        let edit = json!({"oldText": "a", "newText": "b"});
        for arguments in [
            json!({"path": "f", "edits": json!([edit]).to_string(), "limit": "5"}),
            json!({"path": "f", "edits": edit.to_string(), "limit": 5.0}),
            json!({"arguments": {"path": "f", "edits": [edit], "limit": 5}}),
            json!({"Path": ["f"], "edits": edit, "LIMIT": 5}),
            json!({"file_path": "f", "old_string": "a", "new_string": "b", "limit": 5}),
            json!({"path": "f", "edits": [edit], "oldText": "a", "newText": "b", "limit": 5}),
        ] {
            assert_eq!(conformed(arguments), Ok(json!({"path": "f", "edits": [edit], "limit": 5})));
        }
    }

    #[test]
    fn arguments_that_fit_are_untouched() {
        let arguments = json!({"path": "[1]", "edits": [{"oldText": "{}", "newText": "", "why": null}], "file": "g"});
        assert_eq!(conformed(arguments.clone()), Ok(arguments));
    }

    #[test]
    fn a_misfit_is_named_beside_the_wanted_shape() {
        let shape = r#"{"path": string, "edits": [{"oldText": string, "newText": string}], "limit"?: integer}"#;
        for (arguments, misfit) in [
            (json!({"path": "f", "edits": [{"oldText": "a"}]}), "`edits[0].newText` is missing"),
            (json!({"file": "f", "filename": "g", "edits": []}), "`path` is missing"),
            (json!({"path": 1.10, "edits": []}), "`path` must be of type string"),
            (json!({"path": "f", "edits": [], "limit": 1.5}), "`limit` must be of type integer"),
            (json!({"path": "f", "edits": [], "limit": 1e300}), "`limit` must be of type integer"),
        ] {
            assert_eq!(conformed(arguments), Err(format!("Invalid arguments: {misfit}. Call again with {shape}.")));
        }
    }
}
