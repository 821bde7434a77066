//! The shape of models.json, and how the user's entry for a provider is laid over the models that come with it.

use std::collections::BTreeMap;
use std::path::Path;

use ai::catalog;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::jsonc;
use crate::error::Error;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelsFile {
    providers: BTreeMap<String, Provider>,
}

/// A provider's entry in models.json. The catalog and local servers are described in the same shape.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub(super) struct Provider {
    pub base_url: Option<String>,
    api: Option<String>,
    pub api_key: Option<String>,
    pub auth_header: bool,
    pub headers: BTreeMap<String, String>,
    compat: Map<String, Value>,
    pub models: Vec<Definition>,
    model_overrides: BTreeMap<String, Definition>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(expecting = r#"an object such as {"id": "..."}"#)]
pub(super) struct Definition {
    #[serde(default)]
    id: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(flatten)]
    fields: Map<String, Value>,
}

/// A model whose definition is put together but not yet checked, which is left until it is wanted.
#[derive(Debug, Clone)]
pub(super) struct Listing {
    pub provider: String,
    pub id: String,
    pub definition: Value,
}

/// By provider.
pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Provider>, Error> {
    Ok(jsonc::read::<ModelsFile>(path)?.providers)
}

impl Provider {
    /// Takes whatever `added` sets, and keeps the rest.
    pub(super) fn absorb(&mut self, added: Self) {
        self.base_url = added.base_url.or(self.base_url.take());
        self.api = added.api.or(self.api.take());
        self.api_key = added.api_key.or(self.api_key.take());
        self.auth_header |= added.auth_header;
        self.headers.extend(added.headers);
        self.compat.extend(added.compat);
        self.model_overrides.extend(added.model_overrides);
        if !added.models.is_empty() {
            self.models = added.models;
        }
    }

    pub(super) fn has_address(&self) -> bool {
        self.base_url.is_some() || self.definitions().any(|model| model.fields.contains_key("baseUrl"))
    }

    /// The id of the entry that describes `id`. One with a routing suffix shares its base's, unless it has its own.
    pub(super) fn entry_id<'a>(&self, provider: &str, id: &'a str) -> &'a str {
        let split = catalog::split_routing(provider, id).filter(|_| self.models.iter().all(|model| model.id != id));
        split.map_or(id, |(base, _)| base)
    }

    /// Its own, and then those of one model, which win.
    pub(super) fn headers_for(&self, model: Option<&str>) -> impl Iterator<Item = (&String, &String)> {
        let defined = self.models.iter().find(|definition| Some(definition.id.as_str()) == model);
        let overrides = model.and_then(|id| self.model_overrides.get(id));
        self.headers.iter().chain(defined.into_iter().chain(overrides).flat_map(|definition| &definition.headers))
    }

    pub(super) fn all_headers(&self) -> impl Iterator<Item = (&String, &String)> {
        self.headers.iter().chain(self.definitions().flat_map(|definition| &definition.headers))
    }

    /// The user's chat models, and then those of `shipped` that they do not replace.
    pub(super) fn laid_over(&self, provider: &str, shipped: Self) -> Vec<Listing> {
        let defaults = |api: Option<&String>, base_url: Option<&String>| json!({"provider": provider, "api": api, "baseUrl": base_url, "compat": self.compat});
        let (api, base_url) = (shipped.api.as_ref(), shipped.base_url.as_ref());
        let own_defaults = defaults(self.api.as_ref().or(api), self.base_url.as_ref().or(base_url));
        let shipped_defaults = defaults(api, base_url);
        // The user's address and `compat` also hold for models that came with their own.
        let mut imposed = json!({"compat": self.compat});
        if let Some(base_url) = &self.base_url {
            imposed["baseUrl"] = base_url.as_str().into();
        }

        let listing = |model: Definition, defaults: &Value, imposed: Option<&Value>| {
            let overrides = self.model_overrides.get(&model.id).map(|overrides| overrides.fields.clone().into());
            let layers = [Some(model.fields.into()), imposed.cloned(), overrides, Some(json!({"id": model.id}))];
            let mut definition = defaults.clone();
            layers.into_iter().flatten().for_each(|layer| ai::json::merge(&mut definition, layer));
            Listing { provider: provider.into(), id: model.id, definition }
        };
        let own = self.models.iter().map(|model| listing(model.clone(), &own_defaults, None));
        let kept = shipped.models.into_iter().filter(|model| self.models.iter().all(|own| own.id != model.id));
        let listings = own.chain(kept.map(|model| listing(model, &shipped_defaults, Some(&imposed))));
        listings.filter(|listing| listing.definition.get("type").is_none_or(|kind| kind == "chat")).collect()
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.models.iter().chain(self.model_overrides.values())
    }
}
