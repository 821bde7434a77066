//! Older spellings in settings.json, which upstream still reads.

use serde_json::{Value, json};

/// Each old place, and the new one, which wins if both are set.
const MOVED: [(&str, &str); 3] = [
    ("/queueMode", "/steeringMode"),
    ("/retry/maxDelayMs", "/retry/provider/maxRetryDelayMs"),
    ("/skills/enableSkillCommands", "/enableSkillCommands"),
];

pub(super) fn respell(layer: &mut Value) {
    for (old, new) in MOVED {
        let (parent, key) = old.rsplit_once('/').expect("a pointer starts with a slash");
        let value = layer.pointer_mut(parent).and_then(Value::as_object_mut).and_then(|fields| fields.remove(key));
        if let Some(value) = value {
            let mut moved = new[1..].rsplit('/').fold(value, |inner, key| json!({key: inner}));
            ai::json::merge(&mut moved, layer.take());
            *layer = moved;
        }
    }
    if let Some(skills) = layer.get_mut("skills").filter(|skills| skills.is_object()) {
        *skills = skills.get("customDirectories").cloned().unwrap_or(json!([]));
    }
}
