//! What a server offers, as far as the grant admits it, under names and schemas that every provider accepts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ai::ToolSpec;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::grant::Grant;
use crate::mcp::definition::{Definition, Exposure, identifier};
use crate::mcp::prompts::Prompt;
use crate::tools::schema::portable;

const MAX_NAME_LENGTH: usize = 64;
/// What is left of a name that has to end in `_` and a hash.
pub(super) const STEM_LENGTH: usize = MAX_NAME_LENGTH - 9;
const MAX_DESCRIPTION_CHARS: usize = 4000;
/// A front end's server that takes more of the prompt than this is searched instead.
const MAX_BROUGHT_BYTES: usize = 16 << 10;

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

/// A listed tool, before the grant has judged it.
pub(super) struct NamedTool<'a> {
    tool: &'a Value,
    own_name: &'a str,
    /// As a model gets it.
    name: String,
    /// The same, never cut or hashed.
    plain: String,
}

pub(super) fn named<'a>(listed: &'a [Value], definition: &Definition, notices: &mut Vec<String>) -> Vec<NamedTool<'a>> {
    let mut seen = HashSet::new();
    let named: Vec<_> = listed.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))).collect();
    if named.len() < listed.len() {
        notices.push("a tool with no name is left out".into());
    }
    let named: Vec<_> = named.into_iter().filter(|(name, _)| seen.insert(*name)).collect();
    let mut uses = HashMap::<_, usize>::new();
    named.iter().for_each(|(name, _)| *uses.entry(identifier(name)).or_default() += 1);

    let with_names = |(own_name, tool)| {
        let plain = definition.prefix() + &identifier(own_name);
        let is_usable = plain.len() <= MAX_NAME_LENGTH && uses[&identifier(own_name)] == 1;
        let hash = xxh3_64(format!("{}\0{own_name}", definition.name).as_bytes()) as u32;
        let name = if is_usable { plain.clone() } else { format!("{plain:.STEM_LENGTH$}_{hash:08x}") };
        NamedTool { tool, own_name, name, plain }
    };
    named.into_iter().map(with_names).collect()
}

/// Notices of the names that the user meant for this server's tools, and that fit none. `prefixes` are all servers'.
pub(super) fn unmatched(
    named: &[NamedTool],
    definition: &Definition,
    grant: &Grant,
    prefixes: &[String],
) -> Vec<String> {
    let own_names: Vec<_> = named.iter().map(|tool| tool.own_name).collect();
    let names: Vec<_> = named.iter().flat_map(|tool| [&*tool.plain, &*tool.name]).collect();
    [definition.unmatched_exposures(&own_names), grant.unmatched_mcp_tools(&definition.prefix(), &names, prefixes)]
        .concat()
}

pub(super) fn offers(
    named: Vec<NamedTool>,
    definition: &Definition,
    grant: &Grant,
    notices: &mut Vec<String>,
) -> Vec<Arc<OfferedTool>> {
    let mut offers = Vec::new();
    for NamedTool { tool, own_name, name, plain } in named {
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
