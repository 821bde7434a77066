//! Asks an authorisation server for tokens.

use std::time::Duration;

use ai::{Hint, Transport, auth, root_cause};
use aws_lc_rs::rand;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, Url};
use serde_json::Value;

use crate::error::Error;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);
/// A token is replaced this long before it expires, so that no request starts with one that is about to.
pub(crate) const EARLY: Duration = Duration::from_secs(3 * 60);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_REASON_CHARS: usize = 200;
/// The fields of a request that an error must not repeat.
const SECRET_FIELDS: [&str; 5] = ["assertion", "client_secret", "code", "code_verifier", "refresh_token"];

pub(crate) struct Endpoint<'a> {
    /// Who runs it, as the user knows them.
    pub name: &'a str,
    pub url: Url,
    pub takes_json: bool,
    /// The next step after a refusal.
    pub hint: Hint,
}

impl Endpoint<'_> {
    /// A refusal is a [`crate::ErrorKind::NoKey`], and whatever may pass is a failure.
    pub(crate) async fn ask(&self, transport: &Transport, fields: &[(&str, &str)]) -> Result<Value, Error> {
        let (name, origin) = (self.name, self.url.origin().ascii_serialization());
        let (status, answer) = self.post(transport, fields).await.map_err(|cause| {
            Error::failed(format!("{name} cannot be reached at {origin} ({cause})"), "check the network and any proxy")
        })?;
        if (200..300).contains(&status) {
            return Ok(answer);
        }
        let secrets = fields.iter().filter(|(name, _)| SECRET_FIELDS.contains(name)).map(|(_, value)| *value);
        let reason = reason(&answer, secrets);
        Err(match status {
            400 | 401 | 403 => {
                Error::no_key(format!("{name} refused the login ({status}: {reason})"), self.hint.clone())
            }
            _ => Error::failed(format!("{name} failed to give a token ({status}: {reason})"), "try again"),
        })
    }

    /// A field that an answer must have.
    pub(crate) fn field<'v>(&self, answer: &'v Value, field: &str) -> Result<&'v str, Error> {
        let missing = || Error::failed(format!("{} answered without `{field}`", self.name), self.hint.clone());
        answer[field].as_str().filter(|text| !text.is_empty()).ok_or_else(missing)
    }

    async fn post(&self, transport: &Transport, fields: &[(&str, &str)]) -> Result<(u16, Value), String> {
        let (content_type, body) = if self.takes_json {
            ("application/json", Value::from_iter(fields.iter().copied()).to_string())
        } else {
            let mut form = self.url.clone();
            form.query_pairs_mut().clear().extend_pairs(fields);
            ("application/x-www-form-urlencoded", form.query().unwrap_or_default().to_owned())
        };
        receive(transport.post(self.url.clone())?.header(CONTENT_TYPE, content_type).body(body)).await
    }
}

/// The status, and the body if it is JSON.
pub(crate) async fn receive(request: RequestBuilder) -> Result<(u16, Value), String> {
    let request = request.timeout(TIMEOUT).header(ACCEPT, "application/json");
    let response = request.send().await.map_err(|error| root_cause(&error))?;
    // A refusal need not be JSON.
    Ok((response.status().as_u16(), ai::json::read(response, MAX_ANSWER_BYTES).await.unwrap_or_default()))
}

/// Why an answer refuses, in a few words that repeat none of the `secrets`.
pub(crate) fn reason<'a>(answer: &Value, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let reasons = [&answer["error_description"], &answer["error"]["message"], &answer["error"]];
    let reason = auth::mask(reasons.into_iter().find_map(Value::as_str).unwrap_or("no reason given"), secrets);
    reason.chars().take(MAX_REASON_CHARS).collect()
}

/// How long an answer's access token should be used.
pub(crate) fn useful_life(answer: &Value) -> Duration {
    // Some servers send it as text, or with a fraction.
    let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    let life = Duration::from_secs((seconds.unwrap_or(3600.0) as u32).into());
    life - EARLY.min(life / 2)
}

pub(crate) fn base64_url(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    rand::fill(&mut bytes).expect("the system gives random bytes");
    bytes
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lifetime_is_read_in_every_form() {
        for (given, seconds) in [(json!(600), 420), (json!("600"), 420), (json!(600.5), 420), (json!(null), 3420)] {
            assert_eq!(useful_life(&json!({"expires_in": given})).as_secs(), seconds);
        }
    }
}
