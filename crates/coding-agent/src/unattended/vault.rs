//! OpenBao and Vault: an AppRole login, reads from a KV version 2 engine, and the revoking of the token.

use std::time::Duration;

use ai::{Transport, auth};
use reqwest::Method;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::{Value, json};

use super::operator::FILE;
use super::service::{address, exchange};
use crate::error::Error;
use crate::grant::Secrets;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with address, role_id and secret_id")]
pub(super) struct VaultSettings {
    address: String,
    namespace: Option<String>,
    approle_mount: Option<String>,
    /// Both may name variables, or be a `!command`.
    role_id: String,
    pub secret_id: String,
    #[serde(default)]
    insecure_http: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with path and field")]
pub(super) struct Secret {
    mount: Option<String>,
    path: String,
    field: String,
}

pub(super) struct Login<'a> {
    settings: &'a VaultSettings,
    transport: &'a Transport,
    token: Option<HeaderValue>,
}

impl<'a> Login<'a> {
    pub(super) async fn open(
        settings: &'a VaultSettings,
        transport: &'a Transport,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let mut login = Self { settings, transport, token: None };
        let token = async {
            let (role_id, secret_id) =
                (auth::resolve(&settings.role_id).await?, auth::resolve(&settings.secret_id).await?);
            secrets.add(&secret_id);
            let path = format!("auth/{}/login", settings.approle_mount.as_deref().unwrap_or("approle"));
            let answer =
                login.call(Method::POST, &path, Some(json!({"role_id": role_id, "secret_id": secret_id}))).await?;
            let token = answer["auth"]["client_token"].as_str().ok_or("its answer has no token")?;
            secrets.add(token);
            HeaderValue::from_str(token).map_err(|_| String::from("its token is not text"))
        };
        login.token = Some(token.await.map_err(|reason| {
            Error::failed(
                format!("cannot log in to the vault: {reason}"),
                format!("check `vault` in {FILE}, and its AppRole"),
            )
        })?);
        Ok(login)
    }

    /// The error completes "it cannot be used because …".
    pub(super) async fn read(&self, Secret { mount, path, field }: &Secret) -> Result<String, String> {
        let path = format!("{}/data/{}", mount.as_deref().unwrap_or("secret"), path.trim_start_matches('/'));
        let answer = self.call(Method::GET, &path, None).await?;
        answer["data"]["data"][field]
            .as_str()
            .map(Into::into)
            .ok_or_else(|| format!("{path} has no text under `{field}`"))
    }

    pub(super) async fn revoke(self) -> Result<(), Error> {
        self.call(Method::POST, "auth/token/revoke-self", None).await.map(drop).map_err(|reason| {
            let hint = "give the role service tokens, and the default policy or `update` on auth/token/revoke-self";
            Error::failed(format!("cannot revoke the vault's token: {reason}"), hint)
        })
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, String> {
        let url = address(&self.settings.address, &format!("v1/{path}"), self.settings.insecure_http)
            .map_err(|error| error.message)?;
        let mut request = self.transport.client(&url)?.request(method, url).timeout(TIMEOUT);
        // A listener with `require_request_header` refuses a request without it.
        request = request.header("X-Vault-Request", "true");
        request = self.token.iter().fold(request, |request, token| request.header("X-Vault-Token", token));
        request =
            self.settings.namespace.iter().fold(request, |request, name| request.header("X-Vault-Namespace", name));
        let (status, answer) = exchange(request, body.as_ref()).await?;
        if status.is_success() {
            return Ok(answer);
        }
        if status.is_redirection() {
            return Err("it is a standby that redirects, so `address` must name the active node".into());
        }
        let errors: Vec<_> = answer["errors"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let errors = errors.join("; ").split_whitespace().collect::<Vec<_>>().join(" ");
        Err(format!("{path} gave {status} {errors}").trim_end().into())
    }
}
