//! What a server offers, as far as the grant admits it, under names and schemas that every provider accepts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ai::ToolSpec;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::grant::Grant;
use crate::mcp::definition::{Definition, Exposure, identifier};
use crate::mcp::prompts::Prompt;

const MAX_NAME_LENGTH: usize = 64;
/// What is left of a name that has to end in `_` and a hash.
pub(super) const STEM_LENGTH: usize = MAX_NAME_LENGTH - 9;
const MAX_DESCRIPTION_CHARS: usize = 4000;
/// A front end's server that takes more of the prompt than this is searched instead.
const MAX_BROUGHT_BYTES: usize = 16 << 10;
const MAX_REFERENCE_DEPTH: usize = 8;
/// References can multiply a schema, so only so many are written out.
const MAX_REFERENCES: usize = 200;

#[derive(Default)]
pub(super) struct Catalog {
    pub tools: Vec<Arc<OfferedTool>>,
    pub prompts: Vec<Prompt>,
    pub has_resources: bool,
    pub instructions: Option<String>,
}

pub(super) struct OfferedTool {
    pub spec: ToolSpec,
    /// The server's name for it.
    pub own_name: String,
    pub is_read_only: bool,
    pub is_direct: bool,
}

pub(super) fn offers(
    listed: &[Value],
    definition: &Definition,
    grant: &Grant,
    notices: &mut Vec<String>,
) -> Vec<Arc<OfferedTool>> {
    let mut seen = HashSet::new();
    let named: Vec<_> = listed.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))).collect();
    if named.len() < listed.len() {
        notices.push("a tool with no name is left out".into());
    }
    let named: Vec<_> = named.into_iter().filter(|(name, _)| seen.insert(*name)).collect();
    let mut uses = HashMap::<_, usize>::new();
    named.iter().for_each(|(name, _)| *uses.entry(identifier(name)).or_default() += 1);

    let mut offers = Vec::new();
    for (own_name, tool) in named {
        let plain = definition.prefix() + &identifier(own_name);
        let is_usable = plain.len() <= MAX_NAME_LENGTH && uses[&identifier(own_name)] == 1;
        let hash = xxh3_64(format!("{}\0{own_name}", definition.name).as_bytes()) as u32;
        let name = if is_usable { plain.clone() } else { format!("{plain:.STEM_LENGTH$}_{hash:08x}") };
        let exposure = definition.exposure_of(own_name);
        if exposure == Exposure::Hidden || !grant.admits_mcp_tool(&[&name, &plain]) {
            continue;
        }
        let parameters = portable(&tool["inputSchema"]);
        let misfit = misfit(&parameters).filter(|_| exposure == Exposure::Direct);
        notices.extend(misfit.map(|why| format!("{own_name} is found only by a search, since providers refuse {why}")));
        let description = tool["description"].as_str().filter(|text| !text.trim().is_empty()).unwrap_or(own_name);
        let mut description = description.to_owned();
        grant.secrets.mask(&mut description);
        offers.push(OfferedTool {
            spec: ToolSpec { name, description: description.chars().take(MAX_DESCRIPTION_CHARS).collect(), parameters },
            own_name: own_name.into(),
            is_read_only: tool["annotations"]["readOnlyHint"] == true,
            is_direct: exposure == Exposure::Direct && misfit.is_none(),
        });
    }
    let size = |offer: &OfferedTool| offer.spec.description.len() + offer.spec.parameters.to_string().len();
    if definition.is_brought && offers.iter().map(size).sum::<usize>() > MAX_BROUGHT_BYTES {
        offers.iter_mut().for_each(|offer| offer.is_direct = false);
    }
    // A server's order may differ from one start to the next, and the prompt must not.
    offers.sort_by(|one, other| one.spec.name.cmp(&other.spec.name));
    offers.into_iter().map(Arc::new).collect()
}

/// A plain object at the root, and no references. It may allow more than the original; the server has the last word.
fn portable(original: &Value) -> Value {
    let Value::Object(mut root) = written_out(original, original, 0, &mut MAX_REFERENCES.clone()) else {
        return json!({"type": "object", "properties": {}});
    };
    let mut properties = root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for combinator in ["anyOf", "oneOf", "allOf"] {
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

/// What in a schema would make a provider refuse every request.
fn misfit(schema: &Value) -> Option<&'static str> {
    let is_plain = |name: &String| {
        (1..=MAX_NAME_LENGTH).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    if !schema["properties"].as_object()?.keys().all(is_plain) {
        return Some("the names of its parameters");
    }
    (!jsonschema::meta::is_valid(schema)).then_some("its schema")
}
