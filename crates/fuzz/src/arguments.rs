//! Sound arguments are read as they are, and what is repaired fits its schema and needs no further repair.

use agent::arguments::conform;
use serde_json::{Map, Value, json};
use testkit::Wire;

use crate::streams::decode;
use crate::{Target, bytes_of};

pub(crate) const TARGET: Target = Target {
    name: "arguments",
    check,
    samples: || {
        bytes_of(&[
            r#"{"path":"a","edits":[{"oldText":"b","newText":"c\d",},],"limit":"5","all":"True"}"#,
            r#"{"arguments":{"file_path":["a"],"old_string":"b","new_string":7,"limit":5.0,"mode":"In Progress"}}"#,
            r#""{\"path\":\"a\",\"edits\":\"{\\\"old\\\":1,\\\"new\\\":2}\",\"command\":[\"ls\",\"a b\"]}""#,
            r#"{"path":"a","limit":2,"Mode":"done","edits":null}"#,
        ])
    },
};

fn schema() -> Value {
    let text = json!({"type": "string"});
    let edit =
        json!({"type": "object", "properties": {"oldText": text, "newText": text}, "required": ["oldText", "newText"]});
    let properties = json!({
        "path": text, "command": text, "limit": {"type": "integer"}, "all": {"type": "boolean"},
        "mode": {"type": "string", "enum": ["in_progress", "completed"]}, "edits": {"type": "array", "items": edit},
    });
    json!({"type": "object", "properties": properties, "required": ["path"]})
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let delta = json!({"tool_calls": [{"function": {"name": "edit", "arguments": text}}]});
    let event = format!("data: {}", json!({"choices": [{"delta": delta, "finish_reason": "stop"}]}));
    let message = decode(Wire::Completions.api(), &[event]);
    let call = message.tool_calls().next().unwrap();
    if let Ok(sound @ Value::Object(_)) = serde_json::from_str(&text) {
        assert!(json!(call.arguments) == sound || ai::json::depth(&sound) > 64, "{call:?}");
    }
    let schema = schema();
    let Ok((fitted, repairs)) = conform(&schema, call.arguments.clone()) else { return };
    assert!(fits(&schema, &fitted), "{fitted}");
    assert_eq!(repairs.is_empty(), fitted == json!(call.arguments), "{fitted} after {repairs:?}");
    if let Some(given) = call.arguments.get("limit").and_then(Value::as_f64) {
        assert_eq!(fitted["limit"].as_f64(), Some(given));
    }
    let again: Map<_, _> = fitted.as_object().unwrap().clone();
    assert_eq!(conform(&schema, again), Ok((fitted, [].into())));
}

fn fits(schema: &Value, value: &Value) -> bool {
    match (schema["type"].as_str(), value) {
        (None, _) | (Some("boolean"), Value::Bool(_)) => true,
        (Some("string"), Value::String(_)) => schema["enum"].as_array().is_none_or(|choices| choices.contains(value)),
        (Some("integer"), Value::Number(number)) => !number.is_f64(),
        (Some("array"), Value::Array(items)) => items.iter().all(|item| fits(&schema["items"], item)),
        (Some("object"), Value::Object(fields)) => {
            schema["required"].as_array().unwrap().iter().all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(|(name, field)| fits(&schema["properties"][name], field))
        }
        _ => false,
    }
}
