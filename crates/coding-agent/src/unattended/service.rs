//! JSON over HTTP, for the vault and the hub. No redirect is followed, since it would take a token along.

use reqwest::{RequestBuilder, StatusCode, Url};
use serde_json::Value;

use super::operator::refusal;
use crate::error::Error;

const MAX_ANSWER_BYTES: usize = 4 << 20;

/// The address of a service, with a path under it. A secret crosses a network only under TLS, or by the operator's word.
pub(super) fn address(base: &str, path: &str, may_be_plain: bool) -> Result<Url, Error> {
    let url = Url::parse(&format!("{}/{}", base.trim_end_matches('/'), path.trim_start_matches('/')));
    let url = url.ok().filter(ai::is_http);
    let url = url.ok_or_else(|| refusal(format!("`{base}` is not an http or https address")))?;
    if !ai::is_secure(&url) && !may_be_plain {
        return Err(refusal(format!("{base} would get a secret with no TLS, and `insecure_http` is not set")));
    }
    Ok(url)
}

/// An answer that is not JSON reads as null.
pub(super) async fn exchange(request: RequestBuilder, body: Option<&Value>) -> Result<(StatusCode, Value), String> {
    let failed = |error: reqwest::Error| format!("it cannot be reached ({})", ai::root_cause(&error));
    let request =
        body.iter().fold(request, |it, body| it.header("content-type", "application/json").body(body.to_string()));
    let (mut response, mut bytes) = (request.send().await.map_err(failed)?, Vec::new());
    while let Some(piece) = response.chunk().await.map_err(failed)? {
        bytes.extend(piece);
        if bytes.len() > MAX_ANSWER_BYTES {
            return Err(format!("its answer is over the limit of {} MiB", MAX_ANSWER_BYTES >> 20));
        }
    }
    Ok((response.status(), serde_json::from_slice(&bytes).unwrap_or_default()))
}
