//! Signs a request to Bedrock with AWS Signature Version 4.

use std::error::Error;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{self, SignableBody, SignableRequest, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};

use crate::account::AwsKeys;

pub(super) fn sign(
    keys: &AwsKeys,
    region: &str,
    url: &Url,
    body: &[u8],
    headers: &mut HeaderMap,
) -> Result<(), Box<dyn Error>> {
    let identity = Credentials::new(&keys.id, &keys.secret, keys.session_token.clone(), None, "pi").into();
    let scope = SigningParams::builder().identity(&identity).region(region).name("bedrock");
    let parameters = scope.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
    // AWS wants only its own signed. Any other may be meant for a gateway, which removes it.
    let signed = headers.iter().filter(|(name, _)| *name == "content-type" || name.as_str().starts_with("x-amz"));
    let signed = signed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let request = SignableRequest::new("POST", url.as_str(), signed, SignableBody::Bytes(body))?;
    let (instructions, _) = http_request::sign(request, &parameters)?.into_parts();
    for header in instructions.into_parts().0 {
        let mut value = HeaderValue::try_from(header.value())?;
        value.set_sensitive(true);
        headers.insert(header.name(), value);
    }
    Ok(())
}
