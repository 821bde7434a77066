//! Finds a server's authorisation server (RFC 9728, RFC 8414), and registers with it (RFC 7591).

use ai::Transport;
use reqwest::Url;
use reqwest::header::{ACCEPT, WWW_AUTHENTICATE};
use serde_json::{Value, json};

use crate::error::Error;
use crate::mcp::definition::OAuth;
use crate::mcp::oauth::challenge;
use crate::models::tokens::{self, TIMEOUT};

pub(super) struct Discovery {
    /// The authorisation server's.
    pub metadata: Value,
    /// What tokens are to be for.
    pub resource: String,
    pub scope: Option<String>,
}

impl Discovery {
    /// `noted` is the challenge to an earlier request, since a server may let a ping pass and guard only its tools.
    pub(super) async fn of(server: &Url, options: &OAuth, noted: &str, transport: &Transport) -> Result<Self, Error> {
        let fresh = provoke(&secure(server.as_str())?, transport).await?;
        let parameter = |name| challenge::parameter(&fresh, name).or_else(|| challenge::parameter(noted, name));
        let named = parameter("resource_metadata").as_deref().map(secure).transpose()?;
        let places = named.into_iter().chain(resource_metadata_places(server)).collect();
        let protected = first_document(places, transport).await.unwrap_or_default();
        let resource = protected["resource"].as_str().map_or_else(|| canonical(server), Into::into);
        // Or a server could have the user fetch it a token that is good for another.
        if !Url::parse(&resource).is_ok_and(|resource| covers(&resource, server)) {
            return Err(refusal(format!("the server asks for a token for {resource}, which is not itself")));
        }
        let supported = protected["scopes_supported"].as_array();
        let supported = supported.map(|all| all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "));
        let scope = parameter("scope").or(supported);

        let origin = server.origin().ascii_serialization();
        let issuer = protected["authorization_servers"][0].as_str().unwrap_or(&origin);
        let places = match &options.auth_server_metadata_url {
            Some(given) => vec![secure(given)?],
            None => {
                let url = secure(issuer)?;
                let (oauth, openid, path) = ("oauth-authorization-server", "openid-configuration", url.path());
                let forms = [("", oauth, path), ("", openid, path), (path, openid, "")];
                forms.map(|(before, name, after)| well_known(&url, before, name, after)).into()
            }
        };
        let metadata = first_document(places, transport).await;
        let metadata = metadata.ok_or_else(|| refusal(format!("{issuer} does not say how to sign in")))?;
        let claimed = metadata["issuer"].as_str().unwrap_or_default();
        if options.auth_server_metadata_url.is_none() && claimed.trim_end_matches('/') != issuer.trim_end_matches('/') {
            return Err(refusal(format!("the metadata of {issuer} is for another issuer")));
        }
        let found = Self { metadata, resource, scope };
        if !found.offers("code_challenge_methods_supported", "S256") {
            return Err(refusal(format!("{issuer} does not offer PKCE, without which a sign-in is not safe")));
        }
        Ok(found)
    }

    /// Whether a list in the metadata has this item.
    pub(super) fn offers(&self, list: &str, item: &str) -> bool {
        self.metadata[list].as_array().is_some_and(|all| all.iter().any(|each| each == item))
    }

    pub(super) fn endpoint(&self, name: &str) -> Result<Url, Error> {
        endpoint(&self.metadata, name)
    }

    /// The new client's id, and any secret.
    pub(super) async fn register(
        &self,
        options: &OAuth,
        redirect: &str,
        scope: Option<&str>,
        transport: &Transport,
    ) -> Result<Value, Error> {
        let by_hand = |message| Error::failed(message, "register a client there, and set `oauth.clientId` in mcp.json");
        let url = self.endpoint("registration_endpoint").map_err(|error| by_hand(error.message))?;
        let mut client = json!({
            "client_name": options.client_name.as_deref().unwrap_or("pi"),
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        });
        scope.iter().for_each(|scope| client["scope"] = (*scope).into());
        let send = async |client: &Value| tokens::receive(transport.post(url.clone())?.json(client)).await;
        let (mut answer, fitted) = (send(&client).await, self.fit(client.clone()));
        // Many servers take a public client though their metadata does not say so, which is why that goes first.
        if matches!(answer, Ok((400, _))) && fitted != client {
            answer = send(&fitted).await;
        }
        match answer {
            Ok((200..300, client)) if client["client_id"].is_string() => Ok(client),
            Ok((status, answer)) => {
                let reason = tokens::reason(&answer, []);
                Err(by_hand(format!("the authorisation server did not register pi ({status}: {reason})")))
            }
            Err(cause) => Err(unreachable(cause)),
        }
    }

    /// Asks for no more than the metadata offers. With no list of methods, that is Basic (RFC 8414, 2).
    fn fit(&self, mut client: Value) -> Value {
        let is_offered = |method: &&str| self.offers("token_endpoint_auth_methods_supported", method);
        let method = ["none", "client_secret_post"].into_iter().find(is_offered);
        client["token_endpoint_auth_method"] = method.unwrap_or("client_secret_basic").into();
        if self.metadata["grant_types_supported"].is_array() && !self.offers("grant_types_supported", "refresh_token") {
            client["grant_types"] = json!(["authorization_code"]);
        }
        client
    }
}

pub(super) fn endpoint(metadata: &Value, name: &str) -> Result<Url, Error> {
    secure(metadata[name].as_str().ok_or_else(|| refusal(format!("the authorisation server has no `{name}`")))?)
}

/// What the server says to a request with no token.
async fn provoke(server: &Url, transport: &Transport) -> Result<String, Error> {
    let request = transport.post(server.clone()).map_err(unreachable)?.timeout(TIMEOUT);
    let request = request.header(ACCEPT, "application/json, text/event-stream");
    let answer = request.json(&json!({"jsonrpc": "2.0", "id": 0, "method": "ping"})).send().await;
    let answer = answer.map_err(|error| unreachable(ai::root_cause(&error)))?;
    let headers = answer.headers().get_all(WWW_AUTHENTICATE).iter();
    Ok(headers.flat_map(|header| header.to_str()).collect::<Vec<_>>().join(", "))
}

/// RFC 9728 keeps the address's query and last slash. Many servers do not, and MCP adds the root.
fn resource_metadata_places(server: &Url) -> Vec<Url> {
    let [trimmed, root] = [server.path(), ""].map(|path| well_known(server, "", "oauth-protected-resource", path));
    let mut exact = root.clone();
    if server.path() != "/" {
        exact.set_path(&format!("{}{}", root.path(), server.path()));
    }
    exact.set_query(server.query());
    let mut places = vec![exact, trimmed, root];
    places.dedup();
    places
}

/// A resource's name has no fragment (RFC 8707), and a query or a password may be a key that is for the server alone.
fn canonical(server: &Url) -> String {
    server.origin().ascii_serialization() + if server.path() == "/" { "" } else { server.path() }
}

fn well_known(site: &Url, before: &str, name: &str, after: &str) -> Url {
    let mut url = site.clone();
    url.set_path(&format!("{}/.well-known/{name}{}", before.trim_end_matches('/'), after.trim_end_matches('/')));
    url.set_query(None);
    url
}

async fn first_document(places: Vec<Url>, transport: &Transport) -> Option<Value> {
    for url in places {
        if let Ok((200, document @ Value::Object(_))) = tokens::receive(transport.get(url).ok()?).await {
            return Some(document);
        }
    }
    None
}

/// RFC 9728 wants the two to be the same. MCP's metadata may be the whole site's, so its SDKs take a parent too.
fn covers(resource: &Url, server: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server.origin() && folder(server).starts_with(&folder(resource))
}

/// Codes and tokens go only over TLS, or to this machine. A browser is given no other kind of address either.
fn secure(address: &str) -> Result<Url, Error> {
    Url::parse(address).ok().filter(ai::is_secure).ok_or_else(|| refusal(format!("{address} is not an https address")))
}

fn refusal(message: String) -> Error {
    Error::failed(message, "tell whoever runs the server, or set `oauth.authServerMetadataUrl` in mcp.json")
}

fn unreachable(cause: String) -> Error {
    Error::failed(format!("the server cannot be reached ({cause})"), "check its `url`, the network and any proxy")
}
