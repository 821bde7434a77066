//! Every model that pi knows: the catalog, with the user's models.json and any local servers laid over it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ai::local::{Details, Inquiry, LocalServer};
use ai::{Model, Transport, catalog};
use serde_json::{Value, json};

use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::grant::{Role, Secrets};
use crate::models::HostStateStore;
use crate::models::auth_file::{self, StoredKey};
use crate::models::gguf::{self, Servers};
use crate::models::loading::Loads;
use crate::models::models_file::{self, Listing, Provider};
use crate::models::refresh;

#[derive(Debug)]
pub struct ModelRegistry {
    pub(super) path: PathBuf,
    pub(super) folders: Folders,
    pub(super) custom: BTreeMap<String, Provider>,
    pub(super) stored_keys: BTreeMap<String, StoredKey>,
    /// A provider and the key given for it on the command line.
    pub(crate) flag_key: Option<(String, String)>,
    pub(crate) transport: Arc<Transport>,
    /// Learns each key that is resolved.
    pub(super) secrets: Arc<Secrets>,
    pub(super) servers: Servers,
    pub(super) loads: Loads,
    discovered: Mutex<BTreeMap<&'static str, Provider>>,
    block_images: bool,
    pub host_state: HostStateStore,
}

impl ModelRegistry {
    pub fn load(config: &Config) -> Result<Self, Error> {
        let path = config.folders.agent.join("models.json");
        Ok(Self {
            custom: models_file::read(&path)?,
            stored_keys: auth_file::read(&config.folders)?,
            path,
            folders: config.folders.clone(),
            flag_key: None,
            host_state: HostStateStore::new(&config.folders, Role::of_this_process()),
            transport: Transport::new(config.settings.transport_options()).into(),
            secrets: Arc::default(),
            servers: Servers::new(&config.folders),
            loads: Loads::default(),
            discovered: Mutex::default(),
            block_images: config.settings.images.block_images,
        })
    }

    /// Lays an extension's provider over the entry of that name in models.json, if there is one.
    pub(crate) fn bind(&mut self, name: String, entry: Value) -> Result<(), Error> {
        let added: Provider = jsonc::convert(Path::new(&format!("an extension's provider `{name}`")), &entry)?;
        self.custom.entry(name).or_default().absorb(added);
        Ok(())
    }

    /// The user's own first, then the built-in ones, then added models, then local servers.
    pub fn providers(&self) -> Vec<&str> {
        let local = [gguf::PROVIDER].into_iter().chain(LocalServer::ALL.map(LocalServer::provider));
        let shipped = catalog::PROVIDERS.iter().map(|provider| provider.id).chain(local);
        self.custom.keys().map(String::as_str).chain(shipped.filter(|id| !self.custom.contains_key(*id))).collect()
    }

    /// The models that could be used now, and the errors of those that are defined wrongly.
    pub async fn available(&self) -> Vec<Result<Arc<Model>, Error>> {
        let mut models = Vec::new();
        for provider in self.providers().into_iter().filter(|provider| self.has_credentials(provider)) {
            for listing in self.listings(provider).await {
                models.push(self.take(listing).await);
            }
        }
        models.extend(self.servers.library.models().err().map(Err));
        models
    }

    /// Asks a local server for its models, unless the user has listed them.
    pub(super) async fn listings(&self, id: &str) -> Vec<Listing> {
        let own = self.custom.get(id).cloned().unwrap_or_default();
        let shipped = match catalog::find(id) {
            Some(builtin) => serde_json::from_value(refresh::definition(builtin, &self.folders)).ok(),
            None if id == gguf::PROVIDER => {
                self.servers.library.definition().ok().and_then(|added| serde_json::from_value(added).ok())
            }
            None if own.models.is_empty() => self.discover(id).await,
            None => None,
        };
        own.laid_over(id, shipped.unwrap_or_default())
    }

    /// Fills in what the server of a discovered model tells of it, under all that the user has set.
    pub(super) async fn take(&self, listing: Listing) -> Result<Arc<Model>, Error> {
        let Some(server) = LocalServer::of(&listing.provider).filter(|server| self.known(*server).is_some()) else {
            return self.build(listing);
        };
        let Details { facts: mut definition, is_unloaded } = self.inquiry(server).await.details(&listing.id).await;
        ai::json::merge(&mut definition, listing.definition);
        Ok(self.loads.note(self.build(Listing { definition, ..listing })?, is_unloaded))
    }

    pub(super) fn build(&self, listing: Listing) -> Result<Arc<Model>, Error> {
        let Listing { provider, id, mut definition } = listing;
        let place = |error: Error| Error { hint: format!("correct the entry for {provider}/{id}").into(), ..error };
        let invalid = |what: &str| place(Error::usage(format!("{}: {provider}/{id} {what}", self.path.display()), ""));
        let base_url = definition["baseUrl"].as_str().unwrap_or_default();
        if id.is_empty() {
            return Err(invalid("has a model with no `id`"));
        } else if definition["api"].is_null() {
            return Err(invalid("has no `api`, such as \"openai-completions\""));
        } else if !base_url.starts_with("http://") && !base_url.starts_with("https://") {
            return Err(invalid("needs a `baseUrl` that starts with http:// or https://"));
        }
        if self.block_images {
            definition["input"] = json!(["text"]);
        }
        jsonc::convert(&self.path, &Model::with_compat(definition)).map(Arc::new).map_err(place)
    }

    async fn discover(&self, id: &str) -> Option<Provider> {
        let server = LocalServer::of(id)?;
        if self.known(server).is_none() {
            let provider = serde_json::from_value(self.inquiry(server).await.models().await?).ok()?;
            self.discovered().insert(server.provider(), provider);
        }
        self.known(server)
    }

    /// Takes the server to have no models, so that it is never asked.
    pub(super) fn pass_over(&self, server: LocalServer) {
        self.discovered().insert(server.provider(), Provider::default());
    }

    fn known(&self, server: LocalServer) -> Option<Provider> {
        self.discovered().get(server.provider()).cloned()
    }

    fn discovered(&self) -> MutexGuard<'_, BTreeMap<&'static str, Provider>> {
        self.discovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn inquiry(&self, server: LocalServer) -> Inquiry<'_> {
        let key = self.credentials(server.provider(), None).await.ok().and_then(|credentials| credentials.key);
        server.inquiry(&self.transport, self.own_address(server), key)
    }

    pub(super) fn own_address(&self, server: LocalServer) -> Option<&str> {
        self.custom.get(server.provider())?.base_url.as_deref()
    }
}
