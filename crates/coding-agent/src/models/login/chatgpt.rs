//! Sign in with ChatGPT, as OpenAI offers it to open-source programs. Each sign-in registers a client of the user's own.

use std::collections::BTreeMap;

use ai::Hint;
use ai::Transport;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Url;
use serde_json::{Value, json};

use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::models::login::{ProviderSignIn, address};
use crate::models::tokens::{self, Endpoint};

pub(super) const AUTHORIZE_URL: &str = "https://auth.openai.com/api/accounts/authorize";
pub(super) const PORT: u16 = 1455;
const TOKEN_URL: &str = "https://auth.openai.com/api/accounts/oauth/token";
const RESOURCE: &str = "https://api.openai.com/v1";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
/// Shown to the user in ChatGPT's settings, where it must not be taken for the TypeScript pi.
const AGENT_NAME: &str = "pi (Rust)";

pub(super) fn ask_for_plan(
    url: &mut Url,
    folders: &Folders,
    redirect: &Url,
    state: &str,
    nonce: &str,
) -> Result<(), Error> {
    url.query_pairs_mut().extend_pairs([
        ("client_id", "dynamic_agent_client"),
        ("agent_name_hint", AGENT_NAME),
        ("ext_agent_host_id", &format!("urn:uuid:{}", host_id(folders)?)),
        ("response_type", "code"),
        ("redirect_uri", redirect.as_str()),
        ("resource", RESOURCE),
        ("scope", &format!("openid profile email offline_access resource.invoke {PLAN_SCOPE}")),
        ("state", state),
        ("nonce", nonce),
    ]);
    Ok(())
}

/// The entry for auth.json.
pub(super) async fn exchange(sign_in: &ProviderSignIn, query: &BTreeMap<String, String>) -> Result<Value, Error> {
    let client =
        query.get("client_id").ok_or_else(|| sign_in.visit.failure("OpenAI's redirect names no `client_id`"))?;
    let endpoint = endpoint(&sign_in.provider)?;
    let fields = [
        ("grant_type", "authorization_code"),
        ("client_id", client),
        ("code", &query["code"]),
        ("code_verifier", &sign_in.visit.verifier),
        ("redirect_uri", sign_in.visit.redirect.as_str()),
        ("resource", RESOURCE),
    ];
    let answer = endpoint.ask(&sign_in.transport, &fields).await?;
    // The identity is not used, and TLS vouches for the issuer, so the token's signature is left unchecked.
    if claims(endpoint.field(&answer, "id_token")?).is_none_or(|claims| claims["nonce"] != sign_in.nonce) {
        return Err(sign_in.visit.failure("OpenAI's answer belongs to another sign-in"));
    }
    let scopes: Vec<_> = endpoint.field(&answer, "scope")?.split_whitespace().collect();
    if !scopes.contains(&PLAN_SCOPE) {
        let hint = endpoint.hint.then(" and allow that, or use an API key if the plan does not offer it");
        return Err(Error::failed("the sign-in did not let pi use the ChatGPT plan", hint));
    }
    let (access, refresh) = (endpoint.field(&answer, "access_token")?, endpoint.field(&answer, "refresh_token")?);
    Ok(json!({"type": "oauth", "access": access, "refresh": refresh, "expires": expires(&answer),
              "clientId": client, "scopes": scopes}))
}

/// The fields of the entry that change. Whatever came is kept, since the old refresh token is now spent.
pub(super) async fn refresh(transport: &Transport, provider: &str, client: &str, token: &str) -> Result<Value, Error> {
    let fields =
        [("grant_type", "refresh_token"), ("client_id", client), ("refresh_token", token), ("resource", RESOURCE)];
    let answer = endpoint(provider)?.ask(transport, &fields).await?;
    let mut changed = json!({"refresh": answer["refresh_token"].as_str().unwrap_or(token)});
    if let Some(access) = answer["access_token"].as_str() {
        changed["access"] = access.into();
        changed["expires"] = expires(&answer).into();
    }
    Ok(changed)
}

fn endpoint(provider: &str) -> Result<Endpoint<'static>, Error> {
    Ok(Endpoint { name: "OpenAI", url: address(TOKEN_URL)?, takes_json: false, hint: Hint::log_in_again(provider) })
}

fn expires(answer: &Value) -> u64 {
    ai::now_ms() + tokens::useful_life(answer).as_millis() as u64
}

fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// OpenAI wants one random id for each installation. It has its own file, since people copy their settings around.
fn host_id(folders: &Folders) -> Result<String, Error> {
    let mut id = uuid::Builder::from_random_bytes(tokens::random()).into_uuid().to_string();
    jsonc::update(&folders.agent.join("host.json"), "id", |stored| {
        stored.and_then(Value::as_str).iter().for_each(|stored| id = (*stored).into());
        Some(id.as_str().into())
    })?;
    Ok(id)
}
