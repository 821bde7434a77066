//! The user's visit to a sign-in page, from the opening of a browser to its return.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use ai::Hint;
use ai::auth;
use aws_lc_rs::digest::{SHA256, digest};
use reqwest::Url;
use tokio::net::TcpListener;

use crate::error::Error;
use crate::models::login::callback;
use crate::models::tokens::{base64_url, random};

const PATIENCE: Duration = Duration::from_secs(15 * 60);

pub struct Visit {
    /// Where the user signs in.
    pub url: Url,
    listener: TcpListener,
    pub(crate) redirect: Url,
    /// `None` where the redirect's path carries it.
    state: Option<String>,
    pub(crate) verifier: String,
    /// The next step after a failure.
    hint: Hint,
}

/// The query of a redirect that belongs to this visit. It may say that the user declined.
pub struct Redirect(BTreeMap<String, String>);

impl Redirect {
    pub(crate) fn issuer(&self) -> Option<&str> {
        self.0.get("iss").map(String::as_str)
    }
}

impl Visit {
    /// Adds the PKCE challenge to `url`.
    pub(crate) fn new(mut url: Url, listener: TcpListener, redirect: Url, state: Option<String>, hint: Hint) -> Self {
        let verifier = base64_url(random::<32>());
        let challenge = base64_url(digest(&SHA256, verifier.as_bytes()));
        url.query_pairs_mut().extend_pairs([("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")]);
        Self { url, listener, redirect, state, verifier, hint }
    }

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
    pub async fn redirected(&self) -> Result<Redirect, Error> {
        let recognise = |target: &str| self.recognise(&self.redirect.join(target).ok()?);
        match tokio::time::timeout(PATIENCE, callback::wait(&self.listener, recognise)).await {
            Ok(Ok(redirect)) => Ok(redirect),
            Ok(Err(error)) => Err(self.failure(format!("the browser's answer cannot be received: {error}"))),
            Err(_) => Err(self.failure(format!("nobody signed in within {} minutes", PATIENCE.as_secs() / 60))),
        }
    }

    /// Takes the address at which a browser elsewhere ended. After an error, another may be pasted.
    pub fn pasted(&self, text: &str) -> Result<Redirect, Error> {
        // Browsers leave the scheme out of the address bar.
        let url = Url::parse(&format!("http://{}", text.trim().trim_start_matches("http://")));
        url.ok().and_then(|url| self.recognise(&url)).ok_or_else(|| {
            let start = self.redirect.origin().ascii_serialization();
            Error::usage(
                "that address is not from this sign-in",
                format!("paste all of the one that starts with {start}"),
            )
        })
    }

    /// The query, which has a `code`, unless the user declined.
    pub(crate) fn granted(&self, Redirect(query): Redirect) -> Result<BTreeMap<String, String>, Error> {
        let Some(error) = query.get("error") else { return Ok(query) };
        Err(self.failure(format!("the sign-in was not approved ({})", query.get("error_description").unwrap_or(error))))
    }

    pub(crate) fn failure(&self, message: impl Into<String>) -> Error {
        Error::failed(message, self.hint.clone())
    }

    fn recognise(&self, url: &Url) -> Option<Redirect> {
        let query: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
        let has_state = self.state.is_none() || query.get("state") == self.state.as_ref();
        let has_outcome = query.contains_key("code") || query.contains_key("error");
        (url.path() == self.redirect.path() && has_state && has_outcome).then_some(Redirect(query))
    }
}
