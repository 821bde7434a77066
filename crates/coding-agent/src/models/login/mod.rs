//! Signing in through a browser: OAuth's authorisation code flow with PKCE, redirected to this machine.

pub(crate) mod callback;
mod chatgpt;
pub(crate) mod refresh;
mod visit;

use std::sync::Arc;

use ai::catalog::{self, Login};
use ai::{Hint, Transport, auth};
use reqwest::Url;
use serde_json::{Value, json};

use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::models::tokens::{Endpoint, base64_url, random};
use crate::models::{ModelRegistry, auth_file};

pub use visit::{Redirect, Visit};

/// JavaScript's largest whole number, which in auth.json marks a key that does not expire.
const NEVER: u64 = (1 << 53) - 1;

/// One attempt. Dropping it gives up the attempt and its port.
pub struct ProviderSignIn {
    pub visit: Visit,
    login: Login,
    provider: String,
    nonce: String,
    folders: Folders,
    transport: Arc<Transport>,
}

impl ModelRegistry {
    pub async fn sign_in(&self, provider: &str) -> Result<ProviderSignIn, Error> {
        let login = catalog::find(provider).and_then(|builtin| builtin.login).ok_or_else(|| {
            Error::usage(
                format!("pi cannot sign in to {} through a browser", catalog::display_name(provider)),
                Hint::log_in(provider).then(" with an API key; `openai` and `openrouter` have a sign-in"),
            )
        })?;
        let [state, nonce] = [(); 2].map(|()| base64_url(random::<32>()));
        let (page, port, path) = match login {
            Login::ChatGpt => (chatgpt::AUTHORIZE_URL, chatgpt::PORT, "/auth/callback".into()),
            // OpenRouter has no `state`, so the path carries it.
            Login::OpenRouter => ("https://openrouter.ai/auth", 0, format!("/oauth/callback/{state}")),
        };
        let (listener, redirect) = callback::listen(port, &path).await.map_err(|error| {
            Error::failed(format!("cannot listen on 127.0.0.1 for the browser: {error}"), "use an API key")
        })?;
        let mut url = address(page)?;
        match login {
            Login::ChatGpt => chatgpt::ask_for_plan(&mut url, &self.folders, &redirect, &state, &nonce)?,
            Login::OpenRouter => _ = url.query_pairs_mut().append_pair("callback_url", redirect.as_str()),
        }
        let visit = Visit::new(
            url,
            listener,
            redirect,
            (login == Login::ChatGpt).then_some(state),
            Hint::log_in_again(provider),
        );
        let (provider, folders, transport) = (provider.into(), self.folders.clone(), self.transport.clone());
        Ok(ProviderSignIn { visit, login, provider, nonce, folders, transport })
    }
}

impl ProviderSignIn {
    /// Exchanges the code for a login, and stores that.
    pub async fn finish(self, redirect: Redirect) -> Result<(), Error> {
        let query = self.visit.granted(redirect)?;
        let entry = match self.login {
            Login::ChatGpt => chatgpt::exchange(&self, &query).await?,
            Login::OpenRouter => self.exchange_for_key(&query["code"]).await?,
        };
        jsonc::save(&auth_file::path(&self.folders), &self.provider, Some(&entry)).map(drop)
    }

    async fn exchange_for_key(&self, code: &str) -> Result<Value, Error> {
        let (url, hint) = (address("https://openrouter.ai/api/v1/auth/keys")?, Hint::log_in_again(&self.provider));
        let endpoint = Endpoint { name: "OpenRouter", url, takes_json: true, hint };
        let fields = [("code", code), ("code_verifier", &self.visit.verifier), ("code_challenge_method", "S256")];
        let answer = endpoint.ask(&self.transport, &fields).await?;
        Ok(json!({"type": "oauth", "access": endpoint.field(&answer, "key")?, "refresh": "", "expires": NEVER}))
    }
}

/// A vendor's address, unless `PI_LOGIN_ORIGIN` names a stand-in for it on this machine.
fn address(usual: &str) -> Result<Url, Error> {
    let usual = Url::parse(usual).expect("the vendors' addresses are well formed");
    let Some(origin) = auth::variable("PI_LOGIN_ORIGIN") else { return Ok(usual) };
    let moved = Url::parse(&origin).and_then(|origin| origin.join(usual.path())).ok().filter(ai::is_loopback);
    moved.ok_or_else(|| Error::usage("PI_LOGIN_ORIGIN is no address on this machine", "unset it"))
}
