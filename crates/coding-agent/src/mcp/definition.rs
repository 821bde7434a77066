//! What says how to reach a server, and how its tools reach the model.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ai::auth;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::{Folders, spelling};
use crate::error::Error;
use crate::grant::Secrets;
use crate::mcp::PREFIX;
use crate::models::keys::literal;
use crate::models::masking::{is_secret_variable, last_word, resolve_variables};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT_SECONDS: f64 = 24.0 * 3600.0;

/// A server that a front end brings, such as an editor's. Its values are used as they are.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub address: Address,
}

#[derive(Clone, PartialEq)]
pub enum Address {
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Http { url: String, headers: Vec<(String, String)> },
}

/// An entry of mcp.json.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object with `command` or `url`")]
pub struct Definition {
    #[serde(skip)]
    pub name: String,
    /// From a front end, which has no way to choose an exposure.
    #[serde(skip)]
    pub(super) is_brought: bool,
    #[serde(rename = "type")]
    kind: Option<String>,
    pub(super) command: Option<String>,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) oauth: OAuth,
    auth: Option<Value>,
    timeout: Option<f64>,
    protocol: Protocol,
    enabled: Option<bool>,
    /// Other clients' word, which comes along when an entry is copied.
    disabled: bool,
    pub(super) exposure: Exposure,
    /// In the file's order, which ranks the patterns.
    tool_exposure: Map<String, Value>,
    pub(super) description: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub(super) struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_name: Option<String>,
    pub callback_port: Option<u16>,
    pub callback_url: Option<String>,
    pub scope: Option<String>,
    pub auth_server_metadata_url: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exposure {
    /// Found by a search.
    #[default]
    #[serde(alias = "codemode", alias = "codemode-deferred")]
    Deferred,
    Direct,
    Hidden,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
enum Protocol {
    #[default]
    #[serde(rename = "auto")]
    Auto,
    #[serde(rename = "2026-07-28")]
    Stateless,
}

impl Definition {
    pub(super) fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(!self.disabled)
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let fault = |message: &str, hint: &str| Err(Error::usage(message, hint));
        if self.name.is_empty() || !self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return fault("its name is not valid", "use only letters, digits, _ and -");
        }
        match (self.kind.as_deref(), &self.command, &self.url) {
            (Some("sse"), ..) => return fault("the SSE transport is not supported", "use its address at /mcp"),
            (_, Some(command), None) if ["http://", "https://"].iter().any(|start| command.starts_with(start)) => {
                return fault("its `command` is an address", "give that as `url`, or after --url");
            }
            (None | Some("stdio"), Some(command), None) if !command.trim().is_empty() => {}
            (None | Some("http" | "streamable-http"), None, Some(_)) if self.url().is_some() => {}
            (_, None, Some(_)) if self.url().is_none() => {
                return fault("its `url` is not an http or https address", "give it in full, from https://");
            }
            _ => return fault("it needs either a `command` or a `url`", "give one, and no `type` that differs"),
        }
        if self.auth.is_some() {
            return fault("`auth` is not supported, since servers get no provider's key", "give it `headers`");
        }
        if self.timeout.is_some_and(|seconds| seconds <= 0.0) {
            return fault("its `timeout` is not above 0", "give it in seconds");
        }
        match self.tool_exposure.iter().find(|(_, exposure)| Exposure::deserialize(*exposure).is_err()) {
            Some((tool, _)) => fault(&format!("`{tool}` has an unknown exposure"), "use direct, deferred or hidden"),
            None => Ok(()),
        }
    }

    /// As in `mcp__docs__`.
    pub(super) fn prefix(&self) -> String {
        format!("{PREFIX}{}__", identifier(&self.name))
    }

    /// Where its program runs.
    pub(super) fn folder(&self, cwd: &Path) -> PathBuf {
        cwd.join(Folders::expand_home(self.cwd.as_deref().unwrap_or(".")))
    }

    pub(super) fn url(&self) -> Option<Url> {
        Url::parse(self.url.as_ref()?).ok().filter(ai::is_http)
    }

    /// The address that a sign-in would be for. A server that is sent a key of its own has none.
    pub(super) fn oauth_url(&self) -> Option<Url> {
        self.url().filter(|_| !self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")))
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS)))
    }

    pub(super) fn is_stateless(&self) -> bool {
        self.protocol == Protocol::Stateless
    }

    /// `tool` is the server's own name for it.
    pub(super) fn exposure_of(&self, tool: &str) -> Exposure {
        let fits = |pattern: &str| spelling::matches(pattern, tool);
        let by_pattern = || self.tool_exposure.iter().find(|(pattern, _)| fits(pattern)).map(|(_, value)| value);
        let chosen = self.tool_exposure.get(tool).or_else(by_pattern);
        chosen.and_then(|value| Exposure::deserialize(value).ok()).unwrap_or(self.exposure)
    }

    /// Notices of the keys of `toolExposure` that fit none of the server's own names for its `tools`.
    pub(super) fn unmatched_exposures(&self, tools: &[&str]) -> Vec<String> {
        let is_unmatched = |pattern: &&String| !tools.iter().any(|tool| spelling::matches(pattern, tool));
        let notice = |pattern: &String| {
            let own = pattern.trim_start_matches(&self.prefix());
            let hint = spelling::suggest(own, tools.iter().copied()).unwrap_or("it lists none".into());
            format!("`{pattern}` in toolExposure matches none of its tools; {hint}")
        };
        self.tool_exposure.keys().filter(is_unmatched).map(notice).collect()
    }

    /// Whether some tool of its could have this exposure.
    pub(super) fn may_expose(&self, exposure: Exposure) -> bool {
        let mut chosen = self.tool_exposure.values().flat_map(Exposure::deserialize);
        self.exposure == exposure || chosen.any(|each| each == exposure)
    }

    /// Tells `secrets` of the keys that can be known without running a command.
    pub(super) fn report_secrets(&self, secrets: &Secrets) {
        for (name, value) in self.env.iter().chain(&self.headers).filter(|(_, value)| !value.starts_with('!')) {
            let variables = auth::variables_in(value);
            variables.iter().filter(|name| is_secret_variable(name)).for_each(|name| secrets.add_variable(name));
            auth::interpolate(value)
                .iter()
                .filter(|_| is_secret_variable(name))
                .for_each(|key| secrets.add(last_word(key)));
        }
    }
}

impl From<&Server> for Definition {
    fn from(Server { name, address }: &Server) -> Self {
        let exact = |pairs: &[(String, String)]| pairs.iter().map(|(key, text)| (key.clone(), literal(text))).collect();
        let named = Self { name: identifier(name), is_brought: true, exposure: Exposure::Direct, ..Self::default() };
        match address {
            Address::Stdio { command, args, env } => {
                Self { command: Some(command.clone()), args: args.clone(), env: exact(env), ..named }
            }
            Address::Http { url, headers } => Self { url: Some(url.clone()), headers: exact(headers), ..named },
        }
    }
}

/// An address may hold keys.
impl std::fmt::Debug for Server {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Server").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Fills in `env` or `headers`. What a command prints counts as a key.
pub(super) async fn resolve(
    values: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<Vec<(String, String)>, Error> {
    resolve_variables(values, secrets).await.map_err(|reason| Error::usage(reason, "correct that, or mcp.json"))
}

pub(super) fn identifier(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
