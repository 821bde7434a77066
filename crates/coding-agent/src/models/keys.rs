//! Where a provider's key comes from: `--api-key`, then auth.json, then models.json, then the environment.

use ai::Hint;
use ai::auth::{self, Credentials};
use ai::catalog::{self, Cloud, Login};

use crate::error::Error;
use crate::models::ModelRegistry;
use crate::models::clouds::{self, Variables};
use crate::models::masking::{UNUSED_KEY_VARIABLES, is_secret_header, last_word};
use crate::models::models_file::Provider;

struct Source {
    place: &'static str,
    /// In the syntax of configured values.
    value: String,
    bearer: bool,
    /// The value is a token that may need refreshing.
    is_refreshed: bool,
}

impl ModelRegistry {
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
                Hint::log_in(provider).after("correct that, or "),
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
                has_own_address: self.custom.get(provider).is_some_and(Provider::has_address),
                wants_credentials: credentials.key.is_none() && self.needs_key(provider),
            };
            clouds::complete(cloud, &setup, &mut credentials).await?;
        }
        if credentials.source.is_empty() && self.needs_key(provider) {
            return Err(self.missing_key(provider));
        }
        if let Some(own) = self.custom.get(provider) {
            credentials.bearer |= own.auth_header;
            for (name, value) in own.headers_for(model.map(|id| own.entry_id(provider, id))) {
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
                Hint::log_in(cloud.id).then(" to name it, or give another provider a key"),
            ))
        })
    }

    /// One for each variable that is set, which upstream would take a key from and nothing here does.
    pub(super) fn unused_keys(&self) -> impl Iterator<Item = Error> {
        let is_named =
            |name| self.configured_keys().any(|(_, key)| auth::variables_in(key).iter().any(|each| each == name));
        let set = UNUSED_KEY_VARIABLES.split_whitespace().filter(|name| auth::variable(name).is_some());
        set.filter(move |name| !is_named(*name)).map(|name| {
            let (reason, next_step) = match name {
                "ANTHROPIC_OAUTH_TOKEN" => catalog::unusable_login("anthropic"),
                "COPILOT_GITHUB_TOKEN" => catalog::unusable_login("github-copilot"),
                _ => (
                    "its provider is not built in",
                    format!("add it to models.json, with \"apiKey\": \"${name}\"").into(),
                ),
            };
            Error::no_key(format!("pi does not use {name}: {reason}"), next_step)
        })
    }

    pub(super) fn unusable_login(&self, provider: &str) -> Option<Error> {
        self.stored_keys.get(provider)?.access.as_ref()?;
        let (name, (reason, next_step)) = (catalog::display_name(provider), catalog::unusable_login(provider));
        Some(Error::no_key(format!("pi may not use the account login for {name} in auth.json: {reason}"), next_step))
    }

    pub(super) fn missing_key(&self, provider: &str) -> Error {
        let variable = catalog::find(provider).map(|builtin| format!("set {}, or ", builtin.key_variable));
        let otherwise = match cloud_of(provider) {
            Some(Cloud::Aws) => "; or set up a profile with `aws configure`",
            Some(Cloud::Google) => "; or run `gcloud auth application-default login`",
            _ => "",
        };
        self.unusable_login(provider).unwrap_or_else(|| {
            Error::no_key(
                format!("there is no key for {}", catalog::display_name(provider)),
                Hint::log_in(provider).after(variable.unwrap_or_default()).then(otherwise),
            )
        })
    }

    fn variables(&self, provider: &str) -> Variables<'_> {
        Variables(self.stored_keys.get(provider).map(|stored| &stored.env))
    }

    /// The user's own servers and gateways may do without.
    fn needs_key(&self, provider: &str) -> bool {
        let is_rerouted =
            self.custom.get(provider).is_some_and(|own| own.base_url.is_some() && !own.headers.is_empty());
        catalog::find(provider).is_some() && !is_rerouted
    }

    fn source(&self, provider: &str) -> Option<Source> {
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

/// The configured value that resolves to exactly this text.
pub(crate) fn literal(key: &str) -> String {
    key.replace('$', "$$").replace('!', "$!")
}
