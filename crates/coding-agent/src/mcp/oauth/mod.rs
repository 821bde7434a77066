//! Signing in to a server as the MCP specification says: discovery, registration, and a code flow with PKCE.

pub(super) mod challenge;
mod discovery;
mod login;

use std::sync::Arc;

use ai::{Transport, auth};
use reqwest::Url;
use serde_json::{Value, json};

use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::mcp::definition::{Definition, OAuth};
use crate::mcp::oauth::discovery::Discovery;
use crate::models::ModelRegistry;
use crate::models::login::{Redirect, Visit, callback};
use crate::models::tokens::{base64_url, random};

pub(super) use login::Login;
pub use login::{refresh, sign_out};

const OFFLINE_ACCESS: &str = "offline_access";

/// One attempt.
pub struct SignIn {
    pub visit: Visit,
    name: String,
    key: String,
    redirect_uri: String,
    /// The entry of mcp-auth.json, short of its tokens.
    entry: Value,
    folders: Folders,
    transport: Arc<Transport>,
}

impl SignIn {
    pub async fn begin(config: &Config, definition: &Definition) -> Result<Self, Error> {
        let (name, options, folders) = (definition.name.clone(), &definition.oauth, config.folders.clone());
        let (server, key) = definition.oauth_url().zip(login::key(definition)).ok_or_else(|| {
            let hint = "a sign-in is for a server with a `url` and no Authorization header";
            Error::usage(format!("the MCP server {name} has no sign-in"), hint)
        })?;
        let transport = ModelRegistry::load(config)?.transport.clone();
        let earlier = login::stored(&folders, &key)?;
        let noted = earlier["challenge"].as_str().unwrap_or_default();
        let found = Discovery::of(&server, options, noted, &transport).await?;
        require_same_issuer(definition, &earlier, &found)?;
        let (listener, redirect) = listen(options).await?;
        // It is compared as text with the one that was registered, and parsing may have added a slash.
        let as_given = options.callback_url.clone().filter(|given| Url::parse(given).is_ok_and(|url| url == redirect));
        let redirect_uri = as_given.unwrap_or_else(|| redirect.to_string());
        let asked = [options.scope.as_deref().or(found.scope.as_deref()), earlier["scope"].as_str()];
        let mut scopes: Vec<_> = asked.into_iter().flatten().flat_map(str::split_whitespace).collect();
        // Such a server gives no refresh token otherwise. Alone, this scope would displace its default ones.
        if !scopes.is_empty() && options.scope.is_none() && found.offers("scopes_supported", OFFLINE_ACCESS) {
            scopes.push(OFFLINE_ACCESS);
        }
        scopes.sort();
        scopes.dedup();
        let scope = Some(scopes.join(" ")).filter(|scope| !scope.is_empty());
        let client = match &options.client_id {
            Some(id) => json!({"client_id": id, "client_secret": secret(options).await?}),
            None => found.register(options, &redirect_uri, scope.as_deref(), &transport).await?,
        };

        let (state, mut url) = (base64_url(random::<32>()), found.endpoint("authorization_endpoint")?);
        url.query_pairs_mut().extend_pairs(scope.iter().map(|scope| ("scope", scope))).extend_pairs([
            ("response_type", "code"),
            ("client_id", client["client_id"].as_str().unwrap_or_default()),
            ("redirect_uri", &redirect_uri),
            ("resource", &found.resource),
            ("state", &state),
        ]);
        let discovery =
            json!({"authorizationServerMetadata": found.metadata, "resourceMetadata": {"resource": found.resource}});
        let entry =
            json!({"serverUrl": server.as_str(), "clientInformation": client, "discovery": discovery, "scope": scope});
        let visit = Visit::new(url, listener, redirect, Some(state), again(&name).into());
        Ok(Self { visit, name, key, redirect_uri, entry, folders, transport })
    }

    /// Exchanges the approval for tokens, and stores them.
    pub async fn finish(mut self, approval: Redirect) -> Result<(), Error> {
        let metadata = &self.entry["discovery"]["authorizationServerMetadata"];
        // RFC 9207: a code from one authorisation server must not be handed to another, nor its error be believed.
        let promises_issuer = metadata["authorization_response_iss_parameter_supported"] == true;
        if approval.issuer().map_or(promises_issuer, |issuer| metadata["issuer"] != issuer) {
            return Err(self.visit.failure("the answer is not from the server that was asked"));
        }
        let query = self.visit.granted(approval)?;
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &query["code"]),
            ("code_verifier", &self.visit.verifier),
            ("redirect_uri", &self.redirect_uri),
        ];
        let tokens = login::ask_for_tokens(&self.entry, &fields, &self.name, &self.transport).await?;
        ai::json::merge(&mut self.entry, tokens);
        jsonc::save(&login::file(&self.folders), &self.key, Some(&self.entry)).map(drop)
    }
}

pub(super) fn again(name: &str) -> String {
    format!("run `pi mcp login {name}`")
}

/// A client that was registered by hand belongs to one issuer, and a server must not steer its secret to another.
fn require_same_issuer(definition: &Definition, earlier: &Value, found: &Discovery) -> Result<(), Error> {
    let (name, options) = (&definition.name, &definition.oauth);
    let is_reused = options.client_id.as_deref().is_some_and(|id| earlier["clientInformation"]["client_id"] == id);
    let is_servers_choice = options.auth_server_metadata_url.is_none();
    let now = found.metadata["issuer"].as_str().unwrap_or_default();
    match earlier["discovery"]["authorizationServerMetadata"]["issuer"].as_str() {
        Some(before) if is_reused && is_servers_choice && before != now => Err(Error::failed(
            format!("`oauth.clientId` is a client of {before}, but the server now names {now}"),
            format!("register a client there, or run `pi mcp logout {name}` if this one is valid there too"),
        )),
        _ => Ok(()),
    }
}

async fn secret(options: &OAuth) -> Result<Option<String>, Error> {
    let Some(given) = &options.client_secret else { return Ok(None) };
    let unusable = |reason| Error::usage(format!("`clientSecret` cannot be used because {reason}"), "correct that");
    auth::resolve(given).await.map(Some).map_err(unusable)
}

/// A client that was registered by hand has a fixed address to return to.
async fn listen(options: &OAuth) -> Result<(tokio::net::TcpListener, Url), Error> {
    let given = Url::parse(options.callback_url.as_deref().unwrap_or("http://127.0.0.1/callback")).ok();
    let is_here = |url: &Url| url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
    let mut redirect = given.filter(is_here).ok_or_else(|| {
        Error::usage(
            "`callbackUrl` is no address on this machine",
            "start it with http://127.0.0.1 or http://localhost",
        )
    })?;
    let port = redirect.port().or(options.callback_port).unwrap_or(0);
    let listening = callback::listen(port, "/").await.ok().filter(|(_, url)| port == 0 || url.port() == Some(port));
    let (listener, bound) = listening.ok_or_else(|| {
        Error::failed(format!("cannot listen on 127.0.0.1:{port} for the browser"), "end what uses that port")
    })?;
    _ = redirect.set_port(bound.port());
    Ok((listener, redirect))
}
