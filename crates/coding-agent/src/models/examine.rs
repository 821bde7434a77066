//! `pi doctor`'s checks of keys, model servers and the default model.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use ai::auth::Credentials;
use ai::local::LocalServer;
use ai::{Api, Hint, Model, catalog};
use futures_util::future::join_all;
use reqwest::{RequestBuilder, StatusCode, Url};

use crate::config::Settings;
use crate::diagnosis::{Diagnosis, Health};
use crate::error::{Error, ErrorKind};
use crate::models::mentions::stand_ins;
use crate::models::{ModelRegistry, auth_file};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

impl ModelRegistry {
    /// Takes the registry, which afterwards no longer finds the local servers that nothing names.
    pub(crate) async fn examine(self, settings: &Settings) -> Vec<Diagnosis> {
        let unnamed: Vec<_> = LocalServer::ALL.into_iter().filter(|each| !self.names(*each, settings)).collect();
        unnamed.iter().for_each(|server| self.pass_over(*server));
        let mut found = self.examine_keys().await;
        let is_named = |provider: &&str| match LocalServer::of(provider) {
            Some(server) => !unnamed.contains(&server),
            None => self.custom.contains_key(*provider),
        };
        let named = self.providers().into_iter().filter(is_named);
        found.extend(join_all(named.map(|provider| self.examine_servers(provider))).await.into_iter().flatten());
        found.extend(self.examine_added_models());
        let unmatched =
            [self.unmatched_keys(settings, |_| true).await, self.unmatched_patterns(settings).await].concat();
        found.extend(unmatched.iter().map(|notice| Diagnosis::noticed("settings", Health::Doubtful, notice)));
        found.push(match self.default_with_key(settings).await {
            Ok(model) => Diagnosis::of("model", self.check_route(&model).map(|()| format!("{model} is the default"))),
            Err(mut error) if settings.default_provider.is_none() && !unnamed.is_empty() => {
                if settings.default_model.is_none() && error.kind == ErrorKind::NoKey {
                    error.message = "no provider has a key that can be used, and no server is named".into();
                }
                error.message += "\nA run also looks for local servers at their usual ports, as `pi models list` does.";
                Diagnosis::doubtful("model", error)
            }
            Err(error) => Diagnosis::broken("model", error),
        });
        found
    }

    fn names(&self, server: LocalServer, settings: &Settings) -> bool {
        let mut patterns =
            settings.default_model.as_deref().into_iter().chain(stand_ins(settings).map(|(_, each)| each));
        self.custom.contains_key(server.provider())
            || server.named_address(None).is_some()
            || settings.default_provider.as_deref() == Some(server.provider())
            || patterns.any(|pattern| pattern.split_once('/').is_some_and(|(named, _)| named == server.provider()))
    }

    async fn default_with_key(&self, settings: &Settings) -> Result<Arc<Model>, Error> {
        let (model, _) = self.usual(settings).await?;
        if !self.needs_exchange(&model.provider) {
            self.credentials(&model.provider, Some(&model.id)).await?;
        }
        Ok(model)
    }

    /// Whether the proxy and the certificates can be used. Nothing is sent.
    fn check_route(&self, model: &Model) -> Result<(), Error> {
        let Some(reason) = Url::parse(&model.base_url).ok().and_then(|url| self.transport.client(&url).err()) else {
            return Ok(());
        };
        Err(Error::usage(format!("{model} cannot be reached: {reason}"), "correct it, or unset it"))
    }

    async fn examine_keys(&self) -> Vec<Diagnosis> {
        let (mut found, providers) = (Vec::new(), self.providers());
        for provider in providers.iter().filter(|provider| !self.is_ambient(provider)) {
            if self.needs_exchange(provider) {
                found.push(Diagnosis::sound("key", format!("{provider}, from a login that is not tried here")));
                continue;
            }
            found.extend(match self.credentials(provider, None).await {
                Ok(credentials) if credentials.source.is_empty() => None,
                Ok(credentials) => Some(Diagnosis::sound("key", format!("{provider}, from {}", credentials.source))),
                Err(error) if error.kind != ErrorKind::NoKey => Some(Diagnosis::broken("key", error)),
                Err(error) => self.stored_keys.contains_key(*provider).then(|| Diagnosis::doubtful("key", error)),
            });
        }
        let strangers = self.stored_keys.keys().filter(|provider| !providers.contains(&provider.as_str()));
        found.extend(strangers.map(|provider| {
            let unknown = || {
                let hint = format!("add it to models.json, or run `pi auth logout {provider}`");
                Error::usage(format!("auth.json has a key for {provider}, which only an extension could provide"), hint)
            };
            Diagnosis::doubtful("key", self.unusable_login(provider).unwrap_or_else(unknown))
        }));
        found.extend(self.unused_keys().map(|error| Diagnosis::doubtful("key", error)));
        let file = auth_file::path(&self.folders);
        if file.metadata().is_ok_and(|file| file.permissions().mode() & 0o044 != 0) {
            let message = format!("{} is not private to you", file.display());
            found.push(Diagnosis::doubtful("key", Error::usage(message, "run `chmod 600` on it")));
        }
        found
    }

    async fn examine_servers(&self, provider: &str) -> Vec<Diagnosis> {
        let (listings, own) = (self.listings(provider).await, self.custom.get(provider));
        if listings.is_empty() && own.is_none_or(|own| own.models.is_empty()) {
            return vec![Diagnosis::broken("server", self.no_models(provider))];
        }
        let is_own_address = catalog::find(provider).is_none() || own.is_some_and(|own| own.base_url.is_some());
        let (mut found, mut asked) = (Vec::new(), BTreeSet::new());
        for listing in listings {
            match self.build(listing) {
                Ok(model) if is_own_address && asked.insert(model.base_url.clone()) => {
                    found.push(Diagnosis::of("server", self.ask_for_models(&model).await));
                }
                Ok(_) => {}
                Err(error) => found.push(Diagnosis::broken("server", error)),
            }
        }
        found
    }

    /// Any answer shows that the server is there. Only OpenAI's APIs all have this listing, so only they get the key.
    async fn ask_for_models(&self, model: &Model) -> Result<String, Error> {
        let provider = &model.provider;
        let url = Url::parse(&format!("{}/models", model.base_url.trim_end_matches('/'))).map_err(|error| {
            Error::usage(format!("the `baseUrl` of {provider} is not valid: {error}"), "correct it in models.json")
        })?;
        let server = format!("{provider} at {}", url.origin().ascii_serialization());
        let unreachable = |reason: String| {
            let hint = "start it, or check its `baseUrl` in models.json, your proxy and your certificates";
            Error::failed(format!("{server} cannot be reached: {reason}"), hint)
        };
        let mut request = self.transport.get(url).map_err(unreachable)?.timeout(ANSWER_TIMEOUT);
        let is_key_tried = matches!(model.api, Api::Chat | Api::Responses) && !self.needs_exchange(provider);
        let credentials = if is_key_tried { self.credentials(provider, Some(&model.id)).await.ok() } else { None };
        if let Some(credentials) = &credentials {
            request = with_credentials(request, model, credentials);
        }
        match request.send().await.map_err(|error| unreachable(ai::root_cause(&error.without_url())))?.status() {
            StatusCode::UNAUTHORIZED if credentials.is_some() => Err(Error::usage(
                format!("{server} wants another key (401)"),
                Hint::log_in(provider).then(", or correct its `apiKey` in models.json"),
            )),
            status if status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED => {
                Err(Error::failed(format!("{server} answers {status}"), "see its log, or wait until it has started"))
            }
            _ => Ok(format!("{server} answers")),
        }
    }

    fn examine_added_models(&self) -> Vec<Diagnosis> {
        let library = &self.servers.library;
        let models = match library.models() {
            Ok(models) if models.is_empty() => return Vec::new(),
            Ok(models) => models,
            Err(error) => return vec![Diagnosis::broken("server", error)],
        };
        let program = self.server_program().map(|program| format!("added models run on {}", program.display()));
        let gone = models.keys().filter_map(|name| self.servers.file_of(name).err());
        gone.map(Err).chain([program]).map(|outcome| Diagnosis::of("server", outcome)).collect()
    }
}

/// A header of the user's replaces the one that the key would go in.
fn with_credentials(request: RequestBuilder, model: &Model, credentials: &Credentials) -> RequestBuilder {
    let key = credentials.key_header(model.key_header());
    let is_overruled = |name: &str| credentials.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
    let headers = key.iter().filter(|(name, _)| !is_overruled(name)).chain(&credentials.headers);
    headers.fold(request, |request, (name, value)| request.header(name, value))
}
