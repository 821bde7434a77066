//! Makes the schema of someone else's tool one that every provider accepts.

use serde_json::{Map, Value, json};

pub(crate) const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const MAX_REFERENCE_DEPTH: usize = 8;
/// References can multiply a schema, so only so many are written out.
const MAX_REFERENCES: usize = 200;

/// A plain object at the root, and no references. It may allow more than the original; the tool has the last word.
pub(crate) fn portable(original: &Value) -> Value {
    let Value::Object(mut root) = written_out(original, original, 0, &mut MAX_REFERENCES.clone()) else {
        return json!({"type": "object", "properties": {}});
    };
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for combinator in COMBINATORS {
        let Some(Value::Array(branches)) = root.shift_remove(combinator) else { continue };
        for (name, schema) in branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten() {
            let known = properties.entry(name).or_insert_with(|| schema.clone());
            if known != schema {
                *known = json!({"anyOf": [known.take(), schema]});
            }
        }
    }
    root.retain(|key, value| match key.as_str() {
        "required" => value.is_array(),
        key => !["$schema", "$id", "not", "enum", "const"].contains(&key),
    });
    root.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    root.into()
}

/// A reference that leads nowhere, or round in a circle, allows anything.
fn written_out(schema: &Value, root: &Value, depth: usize, budget: &mut usize) -> Value {
    let fields = match schema {
        Value::Object(fields) => fields,
        Value::Array(items) => return items.iter().map(|item| written_out(item, root, depth, budget)).collect(),
        other => return other.clone(),
    };
    let mut written = Map::new();
    for (key, value) in fields {
        match (key.as_str(), value.as_str()) {
            ("$defs" | "definitions", _) if std::ptr::eq(schema, root) => {}
            ("$ref", Some(reference)) => {
                let target = reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
                if let Some(target) = target.filter(|_| depth < MAX_REFERENCE_DEPTH && *budget > 0) {
                    *budget -= 1;
                    if let Value::Object(referred) = written_out(target, root, depth + 1, budget) {
                        referred.into_iter().for_each(|(key, value)| _ = written.entry(key).or_insert(value));
                    }
                }
            }
            _ => _ = written.insert(key.clone(), written_out(value, root, depth, budget)),
        }
    }
    // OpenAI refuses a list that does not say what it holds.
    let is_list = |kind: &Value| kind == "array" || kind.as_array().is_some_and(|all| all.contains(&"array".into()));
    if written.get("type").is_some_and(is_list) {
        written.entry("items").or_insert(json!({}));
    }
    written.into()
}
