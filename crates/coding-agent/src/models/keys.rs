//! Where a provider's key comes from: `--api-key`, then auth.json, then models.json, then the environment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ai::auth::{self, Credentials};
use ai::catalog::{self, Cloud, Login};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::grant::Secrets;
use crate::models::ModelRegistry;
use crate::models::clouds::{self, Variables};

/// Keys that the catalog does not name. Commands are kept from these too.
const OTHER_KEY_VARIABLES: &str = "ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY \
    GOOGLE_API_KEY AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN \
    COPILOT_GITHUB_TOKEN NVIDIA_API_KEY KIMI_API_KEY META_API_KEY XIAOMI_API_KEY CLOUDFLARE_API_KEY RADIUS_API_KEY";

/// An entry of auth.json. A login has tokens in place of a `key`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = r#"{"type": "api_key", "key": "..."}"#)]
pub(super) struct StoredKey {
    key: Option<String>,
    /// Stands in for the environment's variables, for this provider.
    #[serde(default)]
    env: BTreeMap<String, String>,
    pub access: Option<String>,
    pub refresh: Option<String>,
    /// When to refresh, in milliseconds since 1970.
    pub expires: Option<f64>,
    pub client_id: Option<String>,
}

/// A provider's way in that needs no API key.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Keyless {
    Browser(Login),
    /// The credentials that a cloud's own tools use, by name.
    Ambient(&'static str),
}

impl Keyless {
    pub fn of(provider: &str) -> Option<Self> {
        let builtin = catalog::find(provider)?;
        match builtin.cloud {
            Some(Cloud::Aws) => Some(Self::Ambient("your AWS profile or access keys")),
            Some(Cloud::Google) => Some(Self::Ambient("your Application Default Credentials")),
            _ => builtin.login.map(Self::Browser),
        }
    }

    /// What the user would do, after "to".
    pub fn action(self) -> String {
        match self {
            Self::Browser(Login::ChatGpt) => "sign in with ChatGPT".into(),
            Self::Browser(Login::OpenRouter) => "sign in with OpenRouter".into(),
            Self::Ambient(name) => format!("use {name}"),
        }
    }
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
    /// The value is a token that may need refreshing.
    is_refreshed: bool,
}

impl ModelRegistry {
    /// Tells `secrets` of every key that can be known without running a command, and of the others once they are.
    pub(crate) fn report_secrets_to(&mut self, secrets: Arc<Secrets>) {
        let built_in = catalog::PROVIDERS
            .iter()
            .flat_map(|provider| provider.token_variable.into_iter().chain([provider.key_variable]));
        built_in.chain(OTHER_KEY_VARIABLES.split_whitespace()).for_each(|name| secrets.add_model_key_variable(name));
        // With it, a program can have the terminal run a command when it next starts.
        secrets.add_variable("OSC7577_TOKEN");
        let variables = self.stored_keys.values().flat_map(|stored| &stored.env);
        let variables = variables.filter(|(name, _)| is_secret_header(name) && !name.ends_with("_ID"));
        variables.for_each(|(_, value)| secrets.add(value));
        for (_, value) in self.configured_keys().filter(|(_, value)| !value.starts_with('!')) {
            auth::variables_in(value).iter().for_each(|name| secrets.add_model_key_variable(name));
            auth::interpolate(value).iter().for_each(|key| secrets.add(last_word(key)));
        }
        self.secrets = secrets;
    }

    /// Runs each key's `!command`, so that what it prints is known too. Returns a notice for each that fails.
    pub(crate) async fn report_printed_secrets(&self) -> Vec<String> {
        let mut notices = Vec::new();
        let commands: Vec<_> = self.configured_keys().filter(|(_, value)| value.starts_with('!')).collect();
        for (provider, command) in commands {
            match auth::resolve(command).await {
                Ok(key) => self.secrets.add(last_word(&key)),
                Err(reason) => notices.push(format!("a key for {provider} is not masked, because {reason}")),
            }
        }
        notices
    }

    /// Every key in auth.json and models.json as it is written, with its provider.
    fn configured_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        let stored = self.stored_keys.iter().flat_map(|(provider, stored)| {
            [&stored.key, &stored.access, &stored.refresh].into_iter().flatten().map(move |key| (provider, key))
        });
        let own = self.custom.iter().flat_map(|(provider, own)| {
            let of_models = own.models.iter().chain(own.model_overrides.values()).flat_map(|model| &model.headers);
            let headers = own.headers.iter().chain(of_models).filter(|(name, _)| is_secret_header(name));
            headers.map(|(_, value)| value).chain(&own.api_key).map(move |key| (provider, key))
        });
        stored.chain(own)
    }

    /// Whether a request could be made, as far as can be told without running a key's command.
    pub fn has_credentials(&self, provider: &str) -> bool {
        let has_cloud_credentials =
            || cloud_of(provider).is_some_and(|cloud| clouds::has_credentials(cloud, self.variables(provider)));
        match self.source(provider) {
            Some(source) => auth::is_resolvable(&source.value),
            None => !self.needs_key(provider) || has_cloud_credentials(),
        }
    }

    /// A cloud that the user has never named to pi. Its credentials are likely there for other work.
    pub(super) fn is_ambient(&self, provider: &str) -> bool {
        let is_named = self.stored_keys.contains_key(provider) || self.custom.contains_key(provider);
        cloud_of(provider).is_some() && !is_named && self.source(provider).is_none()
    }

    /// Whether there is a login, or a cloud's credentials, whose use may take a request to a token service.
    pub(super) fn needs_exchange(&self, provider: &str) -> bool {
        let has_cloud_credentials = || cloud_of(provider).is_some() && self.has_credentials(provider);
        self.source(provider).map_or_else(has_cloud_credentials, |source| source.is_refreshed)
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
            Some(Source { is_refreshed: true, .. }) => credentials = self.refreshed_login(provider).await?,
            Some(Source { place, value, bearer, .. }) => {
                let key =
                    auth::resolve(&value).await.map_err(|reason| unusable(format!("the key in {place}"), reason))?;
                credentials = Credentials { key: Some(key), bearer, source: place.into(), ..credentials };
            }
            None => {}
        }
        if let Some(cloud) = cloud_of(provider) {
            let setup = clouds::Setup {
                variables: self.variables(provider),
                transport: &self.transport,
                secrets: &self.secrets,
                is_rerouted: self.custom.contains_key(provider),
                wants_credentials: credentials.key.is_none() && self.needs_key(provider),
            };
            clouds::complete(cloud, &setup, &mut credentials).await?;
        }
        if credentials.source.is_empty() && self.needs_key(provider) {
            return Err(self.missing_key(provider));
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

    /// The reason that no provider can be used by default, if there is more to say than that none has a key.
    pub(super) fn why_nothing_is_chosen(&self) -> Option<Error> {
        let explain = |provider: &String| match catalog::find(provider) {
            Some(_) => Some(self.missing_key(provider)),
            None => self.unusable_login(provider),
        };
        self.stored_keys.keys().find_map(explain).or_else(|| {
            let cloud =
                catalog::PROVIDERS.iter().find(|each| self.is_ambient(each.id) && self.has_credentials(each.id))?;
            Some(Error::no_key(
                format!(
                    "there is no model to use: your credentials may reach {}, which is used only when named",
                    cloud.name
                ),
                format!("run `pi auth login {}` to name it, or give another provider a key", cloud.id),
            ))
        })
    }

    pub(super) fn unusable_login(&self, provider: &str) -> Option<Error> {
        self.stored_keys.get(provider)?.access.as_ref()?;
        let (name, (reason, next_step)) = (catalog::display_name(provider), catalog::unusable_login(provider));
        Some(Error::no_key(format!("pi may not use the account login for {name} in auth.json: {reason}"), next_step))
    }

    fn missing_key(&self, provider: &str) -> Error {
        let variable = catalog::find(provider).map(|builtin| format!("set {}, or ", builtin.key_variable));
        let otherwise = match cloud_of(provider) {
            Some(Cloud::Aws) => "; or set up a profile with `aws configure`",
            Some(Cloud::Google) => "; or run `gcloud auth application-default login`",
            _ => "",
        };
        self.unusable_login(provider).unwrap_or_else(|| {
            Error::no_key(
                format!("there is no key for {}", catalog::display_name(provider)),
                format!("{}run `pi auth login {provider}`{otherwise}", variable.unwrap_or_default()),
            )
        })
    }

    fn variables(&self, provider: &str) -> Variables<'_> {
        Variables(self.stored_keys.get(provider).map(|stored| &stored.env))
    }

    /// The owner's own servers and gateways may do without.
    fn needs_key(&self, provider: &str) -> bool {
        let is_rerouted =
            self.custom.get(provider).is_some_and(|own| own.base_url.is_some() && !own.headers.is_empty());
        catalog::find(provider).is_some() && !is_rerouted
    }

    fn source(&self, provider: &str) -> Option<Source<'static>> {
        let configured = |place, value: Option<&String>| {
            Some(Source {
                place,
                value: value.filter(|value| !value.trim().is_empty())?.clone(),
                bearer: false,
                is_refreshed: false,
            })
        };
        let from_environment = |name, bearer| {
            let key = self.variables(provider).get(name)?;
            Some(Source { place: name, value: literal(&key), bearer, is_refreshed: false })
        };
        let from_login = || {
            let is_refreshed = catalog::find(provider)?.login? == Login::ChatGpt;
            let value = literal(self.stored_keys.get(provider)?.access.as_ref()?);
            Some(Source { place: "auth.json", value, bearer: true, is_refreshed })
        };
        let flag = self.flag_key.as_ref().filter(|(id, _)| id == provider).map(|(_, key)| literal(key));
        configured("--api-key", flag.as_ref())
            .or_else(|| configured("auth.json", self.stored_keys.get(provider)?.key.as_ref()))
            .or_else(from_login)
            .or_else(|| configured("models.json", self.custom.get(provider)?.api_key.as_ref()))
            .or_else(|| from_environment(catalog::find(provider)?.token_variable?, true))
            .or_else(|| from_environment(catalog::find(provider)?.key_variable, false))
    }
}

fn cloud_of(provider: &str) -> Option<Cloud> {
    catalog::find(provider)?.cloud
}

pub(crate) fn is_secret_header(name: &str) -> bool {
    ["auth", "key", "token", "secret"].iter().any(|word| name.to_lowercase().contains(word))
}

/// Drops a scheme such as `Bearer`.
pub(crate) fn last_word(value: &str) -> &str {
    value.split_whitespace().last().unwrap_or_default()
}

pub(crate) fn is_secret_variable(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_place = ["_sock", "_file", "_path", "_dir", "_credentials"].iter().any(|ending| name.ends_with(ending));
    let is_named_so = ["passw", "cookie", "credential", "headers"].iter().any(|word| name.contains(word));
    !is_place && (is_secret_header(&name) || is_named_so || name.ends_with("_pat"))
}

/// Each value may name variables, or be a `!command`, whose output is taken for a secret.
pub(crate) async fn resolve_variables(
    values: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<Vec<(String, String)>, String> {
    let mut resolved = Vec::new();
    for (name, given) in values {
        let value =
            auth::resolve(given).await.map_err(|reason| format!("its {name} cannot be used because {reason}"))?;
        if given.starts_with('!') {
            secrets.add(last_word(&value));
        }
        resolved.push((name.clone(), value));
    }
    Ok(resolved)
}

pub(crate) fn literal(key: &str) -> String {
    key.replace('$', "$$").replace('!', "$!")
}

pub(super) fn auth_file(folders: &Folders) -> PathBuf {
    folders.agent.join("auth.json")
}

/// `key` is a literal, `$VAR` or `!command`. With none, the entry says to use a cloud's own credentials.
pub fn save_key(folders: &Folders, provider: &str, key: Option<&str>) -> Result<(), Error> {
    let change = |old: Option<&Value>| {
        let mut entry = json!({"type": "api_key"});
        key.iter().for_each(|key| entry["key"] = (*key).into());
        old.and_then(|old| old.get("env")).iter().for_each(|env| entry["env"] = (*env).clone());
        Some(entry)
    };
    jsonc::update(&auth_file(folders), provider, change).map(drop)
}

/// Returns whether there was one.
pub fn remove_key(folders: &Folders, provider: &str) -> Result<bool, Error> {
    jsonc::save(&auth_file(folders), provider, None)
}
