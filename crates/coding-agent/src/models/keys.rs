//! Where a provider's key comes from: `--api-key`, then auth.json, then models.json, then the environment.

use std::sync::Arc;

use ai::auth::{self, Credentials};
use ai::catalog;
use serde::Deserialize;
use serde_json::json;

use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::grant::Secrets;
use crate::models::ModelRegistry;

/// Keys of providers that the catalog does not have. Commands are kept from these too.
const OTHER_KEY_VARIABLES: &str = "ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY AZURE_OPENAI_API_KEY \
    GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY AWS_BEARER_TOKEN_BEDROCK AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    COPILOT_GITHUB_TOKEN NVIDIA_API_KEY KIMI_API_KEY META_API_KEY XIAOMI_API_KEY CLOUDFLARE_API_KEY RADIUS_API_KEY";

/// An entry of auth.json. Upstream also keeps account logins there, which have no `key`.
#[derive(Deserialize)]
#[serde(expecting = r#"{"type": "api_key", "key": "..."}"#)]
pub(super) struct StoredKey {
    key: Option<String>,
    access: Option<String>,
    refresh: Option<String>,
}

impl std::fmt::Debug for StoredKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("StoredKey").finish_non_exhaustive()
    }
}

struct Source<'a> {
    place: &'a str,
    /// In the syntax of configured values.
    value: String,
    bearer: bool,
}

impl ModelRegistry {
    /// Tells `secrets` of every key that can be known without running a command, and of the others once they are.
    pub(crate) fn report_secrets_to(&mut self, secrets: Arc<Secrets>) {
        let built_in = catalog::PROVIDERS
            .iter()
            .flat_map(|provider| provider.token_variable.into_iter().chain([provider.key_variable]));
        built_in.chain(OTHER_KEY_VARIABLES.split_whitespace()).for_each(|name| secrets.add_variable(name));
        let stored =
            self.stored_keys.values().flat_map(|stored| [&stored.key, &stored.access, &stored.refresh]).flatten();
        let own = self.custom.values().flat_map(|own| {
            own.headers.iter().filter(|(name, _)| is_secret_header(name)).map(|(_, value)| value).chain(&own.api_key)
        });
        for value in stored.chain(own).filter(|value| !value.starts_with('!')) {
            auth::variables_in(value).iter().for_each(|name| secrets.add_variable(name));
            auth::interpolate(value).iter().for_each(|key| secrets.add(last_word(key)));
        }
        self.secrets = secrets;
    }

    /// Whether a request could be made, as far as can be told without running a key's command.
    pub fn has_credentials(&self, provider: &str) -> bool {
        self.source(provider).map_or(!self.needs_key(provider), |source| auth::is_resolvable(&source.value))
    }

    /// `model` adds that model's own headers.
    pub async fn credentials(&self, provider: &str, model: Option<&str>) -> Result<Credentials, Error> {
        let unusable = |what: String, reason: String| {
            let name = catalog::display_name(provider);
            Error::usage(
                format!("{what} for {name} cannot be used because {reason}"),
                format!("correct that, or run `pi auth login {provider}`"),
            )
        };
        let mut credentials = Credentials::default();
        match self.source(provider) {
            Some(Source { place, value, bearer }) => {
                let key =
                    auth::resolve(&value).await.map_err(|reason| unusable(format!("the key in {place}"), reason))?;
                credentials = Credentials { key: Some(key), bearer, source: place.into(), headers: Vec::new() };
            }
            None if self.needs_key(provider) => return Err(self.missing_key(provider)),
            None => {}
        }
        if let Some(own) = self.custom.get(provider) {
            credentials.bearer |= own.auth_header;
            let defined = own.models.iter().find(|definition| Some(definition.id.as_str()) == model);
            let for_model = defined.into_iter().chain(model.and_then(|id| own.model_overrides.get(id)));
            for (name, value) in own.headers.iter().chain(for_model.flat_map(|definition| &definition.headers)) {
                let value =
                    auth::resolve(value).await.map_err(|reason| unusable(format!("the header {name}"), reason))?;
                credentials.headers.push((name.clone(), value));
            }
        }
        let headers = credentials.headers.iter().filter(|(name, _)| is_secret_header(name)).map(|(_, value)| value);
        headers.chain(&credentials.key).for_each(|key| self.secrets.add(last_word(key)));
        Ok(credentials)
    }

    pub(super) fn missing_key(&self, provider: &str) -> Error {
        let name = catalog::display_name(provider);
        let message = match self.stored_keys.get(provider) {
            Some(_) => format!("auth.json holds an account login for {name}, but pi needs an API key"),
            None => format!("there is no key for {name}"),
        };
        let variable = catalog::find(provider).map(|builtin| format!("set {}, or ", builtin.key_variable));
        Error::no_key(message, format!("{}run `pi auth login {provider}`", variable.unwrap_or_default()))
    }

    /// The owner's own servers and gateways may do without.
    fn needs_key(&self, provider: &str) -> bool {
        let is_rerouted =
            self.custom.get(provider).is_some_and(|own| own.base_url.is_some() && !own.headers.is_empty());
        catalog::find(provider).is_some() && !is_rerouted
    }

    fn source(&self, provider: &str) -> Option<Source<'static>> {
        let configured = |place, value: Option<&String>| {
            Some(Source { place, value: value.filter(|value| !value.trim().is_empty())?.clone(), bearer: false })
        };
        let from_environment =
            |name, bearer| auth::variable(name).map(|key| Source { place: name, value: literal(&key), bearer });
        let flag = self.flag_key.as_ref().filter(|(id, _)| id == provider).map(|(_, key)| literal(key));
        configured("--api-key", flag.as_ref())
            .or_else(|| configured("auth.json", self.stored_keys.get(provider)?.key.as_ref()))
            .or_else(|| configured("models.json", self.custom.get(provider)?.api_key.as_ref()))
            .or_else(|| from_environment(catalog::find(provider)?.token_variable?, true))
            .or_else(|| from_environment(catalog::find(provider)?.key_variable, false))
    }
}

fn is_secret_header(name: &str) -> bool {
    ["auth", "key", "token", "secret"].iter().any(|word| name.to_lowercase().contains(word))
}

/// Drops a scheme such as `Bearer`.
fn last_word(value: &str) -> &str {
    value.split_whitespace().last().unwrap_or_default()
}

fn literal(key: &str) -> String {
    key.replace('$', "$$").replace('!', "$!")
}

/// `key` is a literal, `$VAR` or `!command`.
pub fn save_key(folders: &Folders, provider: &str, key: &str) -> Result<(), Error> {
    jsonc::save(&folders.agent.join("auth.json"), provider, Some(&json!({"type": "api_key", "key": key}))).map(drop)
}

/// Returns whether there was one.
pub fn remove_key(folders: &Folders, provider: &str) -> Result<bool, Error> {
    jsonc::save(&folders.agent.join("auth.json"), provider, None)
}
