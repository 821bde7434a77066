//! Google's Application Default Credentials: a service account's key, or a user's login from gcloud.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ai::account::{Account, Project};
use ai::auth::Credentials;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::config::jsonc;
use crate::error::Error;
use crate::models::clouds::{Setup, Variables, label};
use crate::models::tokens::{self, Endpoint, base64_url};

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// The longest that Google allows.
const ASSERTION_SECONDS: i64 = 3600;
const LOG_IN: &str = "run `gcloud auth application-default login`, or name a service account's key file in GOOGLE_APPLICATION_CREDENTIALS";

/// The last token, the file that earned it, and when to replace it.
static TOKEN: Mutex<Option<(String, CredentialFile, SystemTime)>> = Mutex::const_new(None);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct CredentialFile {
    r#type: String,
    token_uri: Option<String>,
    project_id: Option<String>,
    quota_project_id: Option<String>,
    client_email: String,
    private_key: String,
    private_key_id: String,
    client_id: String,
    client_secret: String,
    refresh_token: String,
}

pub(super) fn has_credentials(variables: Variables) -> bool {
    path(variables).is_file()
}

pub(super) async fn complete(setup: &Setup<'_>, credentials: &mut Credentials) -> Result<(), Error> {
    credentials.account = Account::Vertex(None);
    let (variables, path) = (setup.variables, path(setup.variables));
    match path.is_file() {
        true if setup.wants_credentials => {}
        false if setup.wants_credentials && variables.get(FILE_VARIABLE).is_some() => {
            return Err(Error::no_key(format!("{FILE_VARIABLE} names {}, which is no file", path.display()), LOG_IN));
        }
        _ => return Ok(()),
    }
    let file: CredentialFile = jsonc::read(&path)?;
    [&file.private_key, &file.client_secret, &file.refresh_token].iter().for_each(|secret| setup.secrets.add(secret));
    let named = variables.get("GOOGLE_CLOUD_PROJECT").or_else(|| variables.get("GCLOUD_PROJECT"));
    let id = named.or(file.project_id.clone()).or(file.quota_project_id.clone());
    let id = id.ok_or_else(|| Error::no_key("Vertex AI has credentials but no project", "set GOOGLE_CLOUD_PROJECT"))?;
    let location = variables.get("GOOGLE_CLOUD_LOCATION").unwrap_or("global".into());
    let location = label(location, "GOOGLE_CLOUD_LOCATION", "us-central1")?;
    credentials.account = Account::Vertex(Some(Project { id, location }));
    let billed = variables.get("GOOGLE_CLOUD_QUOTA_PROJECT").or(file.quota_project_id.clone());
    credentials.headers.extend(billed.map(|id| ("x-goog-user-project".into(), id)));
    credentials.key = Some(token(setup, file, &path).await?);
    credentials.bearer = true;
    credentials.source = path.display().to_string();
    Ok(())
}

fn path(variables: Variables) -> PathBuf {
    let of_gcloud = variables.path("CLOUDSDK_CONFIG", "~/.config/gcloud").join("application_default_credentials.json");
    variables.path(FILE_VARIABLE, &of_gcloud.to_string_lossy())
}

async fn token(setup: &Setup<'_>, file: CredentialFile, path: &Path) -> Result<String, Error> {
    let mut cached = TOKEN.lock().await;
    if let Some((token, ..)) = cached.as_ref().filter(|(_, from, until)| *from == file && SystemTime::now() < *until) {
        return Ok(token.clone());
    }
    let unusable = |why: &str| Error::no_key(format!("{} {why}", path.display()), LOG_IN);
    let audience = file.token_uri.as_deref().unwrap_or(TOKEN_URL);
    let url = Url::parse(audience).ok().filter(ai::is_secure);
    let url = url.ok_or_else(|| unusable("has a `token_uri` that is no https address"))?;
    let endpoint = Endpoint { name: "Google", url, takes_json: false, hint: LOG_IN.into() };
    let signed;
    let fields: &[_] = match file.r#type.as_str() {
        "service_account" => {
            signed = assertion(&file, audience).ok_or_else(|| unusable("has a `private_key` that cannot be read"))?;
            &[("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", signed.as_str())]
        }
        "authorized_user" => &[
            ("grant_type", "refresh_token"),
            ("client_id", &file.client_id),
            ("client_secret", &file.client_secret),
            ("refresh_token", &file.refresh_token),
        ],
        other => {
            return Err(unusable(&format!("has the type `{other}`; pi takes `service_account` and `authorized_user`")));
        }
    };
    let answer = endpoint.ask(setup.transport, fields).await?;
    let token = endpoint.field(&answer, "access_token")?.to_owned();
    *cached = Some((token.clone(), file, SystemTime::now() + tokens::useful_life(&answer)));
    Ok(token)
}

/// A JSON Web Token in which a service account asks for access.
fn assertion(file: &CredentialFile, audience: &str) -> Option<String> {
    let pem: String = file.private_key.lines().map(str::trim).filter(|line| !line.starts_with("-----")).collect();
    let key = RsaKeyPair::from_pkcs8(&BASE64_STANDARD.decode(pem).ok()?).ok()?;
    let now = jiff::Timestamp::now().as_second();
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": file.private_key_id});
    let claims =
        json!({"iss": file.client_email, "scope": SCOPE, "aud": audience, "iat": now, "exp": now + ASSERTION_SECONDS});
    let message = format!("{}.{}", base64_url(header.to_string()), base64_url(claims.to_string()));
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(format!("{message}.{}", base64_url(signature)))
}
