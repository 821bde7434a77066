//! Newer limits, prices and models from models.dev, laid over the catalog in the binary.
//!
//! Only the fields of [`Facts`] are kept or read back, so nothing here can change where a request goes.

use std::path::PathBuf;
use std::time::Duration;

use ai::{Transport, catalog};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{Config, Folders};
use crate::disk::{self, Draft};
use crate::error::Error;

pub const CATALOG_SOURCE: &str = "https://models.dev/api.json";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_BYTES: usize = 64 << 20;
const WINDOWS: std::ops::RangeInclusive<u64> = 1024..=100_000_000;
/// Our name for a provider, and the source's.
const OTHER_NAMES: [(&str, &str); 3] =
    [("together", "togetherai"), ("fireworks", "fireworks-ai"), ("vercel-ai-gateway", "vercel")];

/// One provider's file.
#[derive(Serialize, Deserialize)]
struct Refreshed {
    /// Of the pi that wrote it.
    release: String,
    models: Vec<Facts>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    id: String,
    name: String,
    reasoning: bool,
    input: Vec<String>,
    context_window: u64,
    max_tokens: u64,
    cost: Rates,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rates {
    input: f64,
    output: f64,
    #[serde(alias = "cache_read", skip_serializing_if = "Option::is_none")]
    cache_read: Option<f64>,
    #[serde(alias = "cache_write", skip_serializing_if = "Option::is_none")]
    cache_write: Option<f64>,
}

fn folder(folders: &Folders) -> PathBuf {
    folders.agent.join("catalog")
}

/// Returns how many models of how many providers were stored.
pub async fn refresh_catalog(config: &Config, source: &str) -> Result<(usize, usize), Error> {
    let url = Url::parse(source).map_err(|_| Error::usage(format!("`{source}` is not a URL"), "correct --from"))?;
    let host = url.host_str().unwrap_or_default().to_owned();
    let failed = |reason: String| {
        Error::failed(format!("cannot refresh the catalog from {host}: {reason}"), "it is unchanged; try again later")
    };
    let request = Transport::new(config.settings.transport_options()).get(url).map_err(failed)?;
    let response = request.timeout(TIMEOUT).send().await.map_err(|error| failed(ai::root_cause(&error)))?;
    if !response.status().is_success() {
        return Err(failed(format!("it answered {}", response.status())));
    }
    let all = ai::json::read(response, MAX_BYTES).await.map_err(failed)?;
    let providers = catalog::PROVIDERS.iter().filter_map(|provider| {
        let name = OTHER_NAMES.iter().find(|(ours, _)| *ours == provider.id).map_or(provider.id, |(_, theirs)| theirs);
        let models: Vec<_> = all[name]["models"].as_object()?.iter().filter_map(Facts::of).collect();
        (!models.is_empty()).then(|| (provider.id, Refreshed { release: RELEASE.into(), models }))
    });
    let providers: Vec<_> = providers.collect();
    if providers.is_empty() {
        return Err(failed("the answer holds no valid model of a provider that pi has".into()));
    }
    let folder = folder(&config.folders);
    let unwritable = |error| Error::unwritable(&folder, error);
    disk::create_private(&folder).map_err(unwritable)?;
    // All are written before any replaces its forerunner, so a full disk changes nothing.
    let drafts = providers
        .iter()
        .map(|(id, refreshed)| Draft::of(&folder.join(format!("{id}.json")), &serde_json::to_vec(refreshed)?));
    let drafts: Vec<_> = drafts.collect::<Result<_, _>>().map_err(unwritable)?;
    drafts.into_iter().try_for_each(Draft::commit_unsynced).map_err(unwritable)?;
    Ok((providers.iter().map(|(_, refreshed)| refreshed.models.len()).sum(), providers.len()))
}

/// A built-in provider in the shape of a models.json entry, with what the last refresh brought.
pub(super) fn definition(builtin: &catalog::Builtin, folders: &Folders) -> Value {
    let mut definition = builtin.definition();
    let stored = std::fs::read(folder(folders).join(format!("{}.json", builtin.id))).ok();
    let refreshed = stored.and_then(|bytes| serde_json::from_slice::<Refreshed>(&bytes).ok());
    let (Some(refreshed), Some(models)) = (refreshed, definition["models"].as_array_mut()) else { return definition };
    let shipped = models.len();
    for facts in refreshed.models.into_iter().filter(Facts::is_plausible) {
        match models[..shipped].iter_mut().find(|model| model["id"] == facts.id) {
            // After an upgrade, the binary's own figures may be the newer ones.
            Some(_) if refreshed.release != RELEASE => {}
            Some(model) => ai::json::merge(
                model,
                json!({"contextWindow": facts.context_window, "maxTokens": facts.max_tokens, "cost": facts.cost}),
            ),
            // A cloud hosts many makers' models, on more wires than pi speaks.
            None if builtin.cloud.is_some() => {}
            None => {
                let mut model = wire_of_kin(&models[..shipped], &facts.id);
                ai::json::merge(&mut model, json!(facts));
                models.push(model);
            }
        }
    }
    definition
}

/// The source does not say how a model is spoken to, so a new one is treated like that with the most similar id.
fn wire_of_kin(shipped: &[Value], id: &str) -> Value {
    let likeness = |model: &&Value| {
        model["id"].as_str().unwrap_or_default().bytes().zip(id.bytes()).take_while(|(one, other)| one == other).count()
    };
    let kin = shipped.iter().max_by_key(likeness).filter(|kin| likeness(kin) * 3 >= id.len());
    let fields = ["api", "baseUrl", "compat", "thinkingLevelMap"];
    Value::Object(fields.into_iter().filter_map(|field| Some((field.into(), kin?.get(field)?.clone()))).collect())
}

impl Facts {
    /// `None` for a model that cannot work as an agent, or whose entry is not sound.
    fn of((id, entry): (&String, &Value)) -> Option<Self> {
        let (limit, modalities) = (&entry["limit"], &entry["modalities"]);
        let has = |side: &str, kind: &str| modalities[side].as_array().is_some_and(|all| all.contains(&kind.into()));
        let facts = Self {
            id: id.clone(),
            name: entry["name"].as_str().unwrap_or(id).into(),
            reasoning: entry["reasoning"] == true,
            input: ["text", "image"].into_iter().filter(|kind| has("input", kind)).map(String::from).collect(),
            context_window: limit["context"].as_u64()?.min(limit["input"].as_u64().unwrap_or(u64::MAX)),
            max_tokens: limit["output"].as_u64()?,
            cost: Rates::deserialize(&entry["cost"]).ok()?,
        };
        (entry["tool_call"] == true && entry["status"] != "deprecated" && facts.is_plausible()).then_some(facts)
    }

    fn is_plausible(&self) -> bool {
        let Rates { input, output, cache_read, cache_write } = self.cost;
        // Some wires put the id in the request's path.
        let is_id = self.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@~".contains(c));
        is_id
            && !self.id.split('/').any(|part| matches!(part, "" | "." | ".."))
            && !self.name.contains(char::is_control)
            && WINDOWS.contains(&self.context_window)
            && self.max_tokens > 0
            && [input, output].into_iter().chain(cache_read).chain(cache_write).all(|rate| rate >= 0.0)
    }
}
