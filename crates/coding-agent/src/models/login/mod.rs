//! Signing in through a browser: OAuth's authorisation code flow with PKCE, redirected to this machine.

mod callback;
mod chatgpt;
mod refresh;

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use ai::catalog::{self, Login};
use ai::{Transport, auth};
use aws_lc_rs::digest::{SHA256, digest};
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::models::tokens::{Endpoint, base64_url, random};
use crate::models::{ModelRegistry, keys};

const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// JavaScript's largest whole number, which in auth.json marks a key that does not expire.
const NEVER: u64 = (1 << 53) - 1;

/// One attempt. Dropping it gives up the attempt and its port.
pub struct SignIn {
    /// Where the user signs in.
    pub url: Url,
    login: Login,
    provider: String,
    listener: TcpListener,
    redirect: Url,
    state: String,
    nonce: String,
    verifier: String,
    folders: Folders,
    transport: Arc<Transport>,
}

/// The query of a redirect that belongs to this attempt. It may say that the user declined.
pub struct Approval(BTreeMap<String, String>);

impl ModelRegistry {
    pub async fn sign_in(&self, provider: &str) -> Result<SignIn, Error> {
        let login = catalog::find(provider).and_then(|builtin| builtin.login).ok_or_else(|| {
            Error::usage(
                format!("pi cannot sign in to {} through a browser", catalog::display_name(provider)),
                format!("run `pi auth login {provider}` with an API key; `openai` and `openrouter` have a sign-in"),
            )
        })?;
        let [state, nonce, verifier] = [(); 3].map(|()| base64_url(random::<32>()));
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
        let challenge = base64_url(digest(&SHA256, verifier.as_bytes()));
        url.query_pairs_mut().extend_pairs([("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")]);
        let (provider, folders, transport) = (provider.into(), self.folders.clone(), self.transport.clone());
        Ok(SignIn { url, login, provider, listener, redirect, state, nonce, verifier, folders, transport })
    }
}

impl SignIn {
    pub const INSTRUCTIONS: &str = "If the browser is on another machine, it ends on a page at 127.0.0.1 that does not load. \
                                    Paste that page's address here.";

    /// Returns whether there was a browser to start.
    pub fn open_browser(&self) -> bool {
        let has = |name| auth::variable(name).is_some();
        let program = match auth::variable("BROWSER") {
            Some(program) => program,
            None if has("SSH_CONNECTION") => return false,
            None if cfg!(target_os = "macos") => "open".into(),
            None if has("DISPLAY") || has("WAYLAND_DISPLAY") => "xdg-open".into(),
            None => return false,
        };
        let mut browser = tokio::process::Command::new(program);
        browser.arg(self.url.as_str()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        browser.process_group(0).spawn().is_ok()
    }

    /// Waits for the browser to come back.
    pub async fn redirected(&self) -> Result<Approval, Error> {
        let recognise = |target: &str| self.approval(&self.redirect.join(target).ok()?);
        match tokio::time::timeout(PATIENCE, callback::wait(&self.listener, recognise)).await {
            Ok(Ok(approval)) => Ok(approval),
            Ok(Err(error)) => Err(self.failure(format!("the browser's answer cannot be received: {error}"))),
            Err(_) => Err(self.failure(format!("nobody signed in within {} minutes", PATIENCE.as_secs() / 60))),
        }
    }

    /// Takes the address at which a browser elsewhere ended. After an error, another may be pasted.
    pub fn pasted(&self, text: &str) -> Result<Approval, Error> {
        // Browsers leave the scheme out of the address bar.
        let url = Url::parse(&format!("http://{}", text.trim().trim_start_matches("http://")));
        url.ok().and_then(|url| self.approval(&url)).ok_or_else(|| {
            let start = self.redirect.origin().ascii_serialization();
            Error::usage(
                "that address is not from this sign-in",
                format!("paste all of the one that starts with {start}"),
            )
        })
    }

    /// Exchanges the approval for a login, and stores that.
    pub async fn finish(self, Approval(query): Approval) -> Result<(), Error> {
        if let Some(error) = query.get("error") {
            let reason = query.get("error_description").unwrap_or(error);
            return Err(self.failure(format!("the sign-in was not approved ({reason})")));
        }
        let entry = match self.login {
            Login::ChatGpt => chatgpt::exchange(&self, &query).await?,
            Login::OpenRouter => self.exchange_for_key(&query["code"]).await?,
        };
        jsonc::save(&keys::auth_file(&self.folders), &self.provider, Some(&entry)).map(drop)
    }

    async fn exchange_for_key(&self, code: &str) -> Result<Value, Error> {
        let (url, hint) = (address("https://openrouter.ai/api/v1/auth/keys")?, &again(&self.provider));
        let endpoint = Endpoint { name: "OpenRouter", url, takes_json: true, hint };
        let fields = [("code", code), ("code_verifier", &self.verifier), ("code_challenge_method", "S256")];
        let answer = endpoint.ask(&self.transport, &fields).await?;
        Ok(json!({"type": "oauth", "access": endpoint.field(&answer, "key")?, "refresh": "", "expires": NEVER}))
    }

    fn approval(&self, url: &Url) -> Option<Approval> {
        let query: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
        let has_state = self.login == Login::OpenRouter || query.get("state") == Some(&self.state);
        let has_outcome = query.contains_key("code") || query.contains_key("error");
        (url.path() == self.redirect.path() && has_state && has_outcome).then_some(Approval(query))
    }

    fn failure(&self, message: impl Into<String>) -> Error {
        Error::failed(message, again(&self.provider))
    }
}

fn again(provider: &str) -> String {
    format!("run `pi auth login {provider}` to sign in again")
}

/// A vendor's address, unless `PI_LOGIN_ORIGIN` names a stand-in for it on this machine.
fn address(usual: &str) -> Result<Url, Error> {
    let usual = Url::parse(usual).expect("the vendors' addresses are well formed");
    let Some(origin) = auth::variable("PI_LOGIN_ORIGIN") else { return Ok(usual) };
    let moved = Url::parse(&origin).and_then(|origin| origin.join(usual.path())).ok().filter(ai::is_loopback);
    moved.ok_or_else(|| Error::usage("PI_LOGIN_ORIGIN is no address on this machine", "unset it"))
}
