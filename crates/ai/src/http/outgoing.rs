//! Gives an encoded body its address and headers.

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Url};

use crate::account::Account;
use crate::failure::FailureKind;
use crate::http::{Problem, Timeouts, Transport, is_http, sigv4};
use crate::request::Target;
use crate::wire::Envelope;

pub(crate) fn request(
    transport: &Transport,
    target: &Target,
    envelope: &Envelope,
    body: Vec<u8>,
) -> Result<(RequestBuilder, Timeouts), Problem> {
    let (model, account, url) = (&target.model, &target.credentials.account, url(envelope, target)?);
    let (mut headers, timeouts) = (headers(envelope, target)?, transport.timeouts(&url));
    if let Account::Aws { keys: Some(keys), .. } = account {
        sigv4::sign(keys, account.aws_region(model), &url, &body, &mut headers)
            .map_err(|error| Problem::new(FailureKind::Auth, "cannot be sent a signed request", error.to_string()))?;
    }
    let request = transport.post(url).map_err(|cause| {
        Problem::new(FailureKind::Refused, "cannot be reached with these network settings", cause)
            .with_hint("check the proxy settings, SSL_CERT_FILE and NODE_EXTRA_CA_CERTS")
    })?;
    Ok((request.headers(headers).body(body), timeouts))
}

fn url(envelope: &Envelope, target: &Target) -> Result<Url, Problem> {
    let base_url = target.credentials.account.base_url(&target.model).ok_or_else(|| {
        Problem::new(FailureKind::Refused, "has no address", "")
            .with_hint("set AZURE_OPENAI_RESOURCE_NAME or AZURE_OPENAI_BASE_URL")
    })?;
    let mut url = Url::parse(&base_url)
        .ok()
        .filter(is_http)
        .ok_or_else(|| Problem::new(FailureKind::Refused, "has a base URL that is no http or https address", ""))?;
    let (path, query) = envelope.path.split_once('?').unwrap_or((&envelope.path, ""));
    url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    if let Some((name, value)) = query.split_once('=') {
        url.query_pairs_mut().append_pair(name, value);
    }
    Ok(url)
}

fn headers(envelope: &Envelope, target: &Target) -> Result<HeaderMap, Problem> {
    let credentials = &target.credentials;
    let key = credentials.key_header(target.model.key_header().or(envelope.key_header));
    let of_wire = envelope.headers.iter().map(|(name, value)| (*name, value));
    let of_credentials = key.iter().chain(&credentials.headers).map(|(name, value)| (name.as_str(), value));
    let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    for (name, value) in of_wire.chain(of_credentials) {
        // Betas add up; any other header of the user's replaces ours.
        let betas = headers.get(name).filter(|_| name.eq_ignore_ascii_case("anthropic-beta"));
        let value =
            betas.and_then(|ours| ours.to_str().ok()).map_or_else(|| value.clone(), |ours| format!("{ours},{value}"));
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(Problem::new(FailureKind::Refused, format!("cannot be sent the header {name:?}"), "")
                .with_hint("look for a line break or another stray character in the key or header"));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
