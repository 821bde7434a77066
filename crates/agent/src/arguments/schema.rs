//! The little of JSON Schema that arguments are held to.

use serde_json::Value;

pub(super) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(super) fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}

pub(super) fn is_of_type(value: &Value, wanted: &str) -> bool {
    match wanted {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        _ => true,
    }
}

/// A schema at a glance, such as `{"path": string, "limit"?: integer}`.
pub(crate) fn shape(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    match schema["type"].as_str().unwrap_or("any") {
        "object" => {
            let mark = |name| if is_required(schema, name) { "" } else { "?" };
            let fields =
                properties(schema).map(|(name, property)| format!("\"{name}\"{}: {}", mark(name), shape(property)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        "array" => format!("[{}]", shape(&schema["items"])),
        other => other.into(),
    }
}
