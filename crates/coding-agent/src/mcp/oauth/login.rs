//! The logins in mcp-auth.json, and keeping them current. As with a provider's, a refresh has a process of its own.

use std::path::PathBuf;
use std::sync::Arc;

use ai::Transport;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::grant::Secrets;
use crate::mcp::definition::Definition;
use crate::mcp::oauth::{again, discovery};
use crate::models::ModelRegistry;
use crate::models::login::refresh as apart;
use crate::models::tokens::{self, Endpoint};

/// Tokens that a bearer header cannot carry. Any other name passes, since servers such as Slack's have their own
/// for a bearer token.
const UNUSABLE_TOKEN_TYPES: [&str; 4] = ["dpop", "pop", "mac", "n_a"];

/// A server's place in the file, which may be empty. It is read anew each time, since any process may change it.
pub(in crate::mcp) struct Login {
    name: String,
    key: String,
    folders: Folders,
    secrets: Arc<Secrets>,
}

impl Login {
    pub(in crate::mcp) fn of(definition: &Definition, folders: &Folders, secrets: &Arc<Secrets>) -> Option<Self> {
        let (name, key) = (definition.name.clone(), key(definition)?);
        Some(Self { name, key, folders: folders.clone(), secrets: secrets.clone() })
    }

    /// Refreshes the token first if it is due, or is the one that was `refused`.
    pub(in crate::mcp) async fn token(&self, refused: Option<&str>) -> Result<Option<String>, Error> {
        let entry = self.entry()?;
        let Some(token) = entry["tokens"]["access_token"].as_str() else { return Ok(None) };
        let is_due = entry["tokensExpireAt"].as_f64().is_some_and(|due| due <= ai::now_ms() as f64);
        if !(is_due || refused == Some(token)) || !entry["tokens"]["refresh_token"].is_string() {
            return Ok(Some(token.into()));
        }
        let words = ["mcp", "refresh", "--", &self.name, &self.key, &fingerprint(&entry)];
        let outcome = apart::refresh_apart(&self.folders, &words, &self.name).await;
        // A token is due before it expires, so until it is refused it may still serve.
        outcome.or_else(|error| if refused.is_some() { Err(error) } else { Ok(()) })?;
        Ok(self.entry()?["tokens"]["access_token"].as_str().map(Into::into))
    }

    /// Has the next sign-in ask for this too.
    pub(in crate::mcp) fn want_scope(&self, scope: &str) {
        self.amend(|entry| {
            let known = entry["scope"].as_str().unwrap_or_default();
            let new = scope.split_whitespace().filter(|word| !known.split_whitespace().any(|had| had == *word));
            entry["scope"] = known.split_whitespace().chain(new).collect::<Vec<_>>().join(" ").into();
        });
    }

    /// Keeps it for the next sign-in, which may be in another process.
    pub(in crate::mcp) fn note_challenge(&self, header: &str) {
        self.amend(|entry| entry["challenge"] = header.into());
    }

    fn amend(&self, change: impl FnOnce(&mut Value)) {
        _ = jsonc::update(&file(&self.folders), &self.key, |entry| {
            let mut entry = entry.filter(|entry| entry.is_object()).cloned().unwrap_or(json!({}));
            change(&mut entry);
            Some(entry)
        });
    }

    fn entry(&self) -> Result<Value, Error> {
        let entry = stored(&self.folders, &self.key)?;
        let keys = ["/tokens/access_token", "/tokens/refresh_token", "/clientInformation/client_secret"];
        keys.iter().filter_map(|key| entry.pointer(key)?.as_str()).for_each(|key| self.secrets.add(key));
        Ok(entry)
    }
}

/// Returns whether there was a login.
pub fn sign_out(folders: &Folders, definition: &Definition) -> Result<bool, Error> {
    let Some(key) = key(definition) else { return Ok(false) };
    let had_tokens = stored(folders, &key)?["tokens"].is_object();
    jsonc::save(&file(folders), &key, None).map(|_| had_tokens)
}

/// The work of `pi mcp refresh`, and its report. It does nothing if the `stale` token has been replaced meanwhile.
pub async fn refresh(config: &Config, name: &str, key: &str, stale: &str) -> Value {
    let outcome = async {
        let path = file(&config.folders);
        let _lock = apart::lock_beside(&path)?;
        let entry = stored(&config.folders, key)?;
        let spent = entry["tokens"]["refresh_token"].as_str().filter(|_| fingerprint(&entry) == stale);
        let Some(spent) = spent else { return Ok(()) };
        let save = apart::saver(&path, key, "/tokens/refresh_token", spent)?;
        let fields = [("grant_type", "refresh_token"), ("refresh_token", spent)];
        save(ask_for_tokens(&entry, &fields, name, &ModelRegistry::load(config)?.transport).await?)
    };
    apart::report(outcome.await)
}

/// The fields of the entry that change.
pub(super) async fn ask_for_tokens(
    entry: &Value,
    fields: &[(&str, &str)],
    name: &str,
    transport: &Transport,
) -> Result<Value, Error> {
    let (client, found, hint) = (&entry["clientInformation"], &entry["discovery"], again(name));
    let metadata = &found["authorizationServerMetadata"];
    let url = discovery::endpoint(metadata, "token_endpoint").map_err(|error| Error::no_key(error.message, &hint))?;
    let mut endpoint = Endpoint { name: "its authorisation server", url, takes_json: false, hint: hint.into() };
    let (id, mut fields) = (client["client_id"].as_str().unwrap_or_default(), fields.to_vec());
    let resource = found["resourceMetadata"]["resource"].as_str().or(entry["serverUrl"].as_str());
    fields.extend(resource.map(|resource| ("resource", resource)));
    let methods = metadata["token_endpoint_auth_methods_supported"].as_array();
    let takes_header = client["token_endpoint_auth_method"] != "client_secret_post"
        && methods.is_none_or(|methods| methods.contains(&"client_secret_basic".into()));
    match client["client_secret"].as_str().filter(|_| client["token_endpoint_auth_method"] != "none") {
        Some(secret) if takes_header => {
            // The server form-decodes both (RFC 6749, 2.3.1). Nothing else is escaped, for servers that do not.
            let [id, secret] = [id, secret].map(|text| text.replace('%', "%25").replace('+', "%2B"));
            let id = id.replace(':', "%3A");
            // reqwest moves these from the address into a header, and decodes them once on the way.
            let [id, secret] = [id, secret].map(|text| text.replace('%', "%25"));
            _ = (endpoint.url.set_username(&id), endpoint.url.set_password(Some(&secret)));
        }
        Some(secret) => fields.extend([("client_id", id), ("client_secret", secret)]),
        None => fields.push(("client_id", id)),
    }
    let answer = endpoint.ask(transport, &fields).await?;
    let kind = answer["token_type"].as_str().unwrap_or_default();
    if UNUSABLE_TOKEN_TYPES.contains(&&*kind.to_lowercase()) {
        let message = format!("its authorisation server gave a {kind} token, and pi can use only bearer tokens");
        return Err(Error::failed(message, "register a client for those, and set `oauth.clientId` in mcp.json"));
    }
    let mut tokens = json!({"access_token": endpoint.field(&answer, "access_token")?, "token_type": "Bearer"});
    // Without a new refresh token, the old one stands.
    endpoint.field(&answer, "refresh_token").iter().for_each(|token| tokens["refresh_token"] = (*token).into());
    Ok(json!({"tokens": tokens, "tokensExpireAt": ai::now_ms() + tokens::useful_life(&answer).as_millis() as u64}))
}

pub(super) fn file(folders: &Folders) -> PathBuf {
    folders.agent.join("mcp-auth.json")
}

/// With the address in it, a project cannot have a token sent elsewhere by reusing a name.
pub(super) fn key(definition: &Definition) -> Option<String> {
    Some(format!("{}|{}", definition.prefix().strip_suffix("__")?, definition.oauth_url()?))
}

pub(super) fn stored(folders: &Folders, key: &str) -> Result<Value, Error> {
    Ok(jsonc::read_value(&file(folders))?.get_mut(key).map(Value::take).unwrap_or_default())
}

/// Stands for a token on a command line, which other users can read.
fn fingerprint(entry: &Value) -> String {
    xxh3_64(format!("{}{}", entry["tokens"]["access_token"], entry["tokensExpireAt"]).as_bytes()).to_string()
}
