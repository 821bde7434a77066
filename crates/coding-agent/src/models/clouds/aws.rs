//! AWS access keys and region, from the environment or from a profile in `~/.aws`.

use std::collections::BTreeMap;

use ai::account::{Account, AwsKeys};
use ai::auth::{self, Credentials};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::config::files;
use crate::error::Error;
use crate::models::clouds::{Setup, Variables, label};
use crate::models::tokens::EARLY;

/// Settings that make a profile's credentials the result of calls that pi does not make.
const INDIRECT: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

/// What each `credential_process` printed last.
static PRINTED: Mutex<BTreeMap<String, Printed>> = Mutex::const_new(BTreeMap::new());

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

struct Profile {
    name: String,
    is_named: bool,
    settings: BTreeMap<String, String>,
}

pub(super) fn has_credentials(variables: Variables) -> bool {
    let has_some = |profile: Profile| profile.keys().is_some() || profile.settings.contains_key("credential_process");
    environment_keys(variables).is_some() || Profile::load(variables).is_ok_and(has_some)
}

pub(super) async fn complete(setup: &Setup<'_>, credentials: &mut Credentials) -> Result<(), Error> {
    let variables = setup.variables;
    let profile = Profile::load(variables)?;
    let region = variables.get("AWS_REGION").or_else(|| variables.get("AWS_DEFAULT_REGION"));
    let region = region.or_else(|| profile.settings.get("region").cloned());
    let region = region.map(|region| label(region, "the AWS region", "us-east-1")).transpose()?;
    let (keys, source) = match environment_keys(variables) {
        _ if !setup.wants_credentials => (None, String::new()),
        Some(keys) => (Some(keys), "AWS_ACCESS_KEY_ID".into()),
        None => (profile.resolve().await?, format!("the AWS profile {}", profile.name)),
    };
    if keys.is_some() {
        credentials.source = source;
    }
    let endpoint = variables.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME");
    credentials.account = Account::Aws { region, endpoint, keys };
    credentials.account.secrets().iter().for_each(|secret| setup.secrets.add(secret));
    Ok(())
}

/// As in the AWS CLI these beat `AWS_PROFILE`, though not a profile that auth.json names for pi.
fn environment_keys(variables: Variables) -> Option<AwsKeys> {
    // The three belong together, so none is taken from another place than the rest.
    let is_stored = variables.stored("AWS_ACCESS_KEY_ID").or(variables.stored("AWS_PROFILE")).is_some();
    keys_in(|name| {
        let name = name.to_uppercase();
        if is_stored { variables.stored(&name) } else { auth::variable(&name) }
    })
}

fn keys_in(get: impl Fn(&str) -> Option<String>) -> Option<AwsKeys> {
    let (id, secret) = (get("aws_access_key_id")?, get("aws_secret_access_key")?);
    Some(AwsKeys { id, secret, session_token: get("aws_session_token") })
}

impl Profile {
    fn load(variables: Variables) -> Result<Self, Error> {
        let named = variables.get("AWS_PROFILE");
        let (is_named, name) = (named.is_some(), named.unwrap_or("default".into()));
        let read =
            |variable, default| files::read_text(&variables.path(variable, default)).map(Option::unwrap_or_default);
        let in_config = |title: &str| match title.split_once(char::is_whitespace) {
            Some(("profile", rest)) => rest.trim().trim_matches('"') == name,
            _ => title == "default" && name == "default",
        };
        let mut settings = section(&read("AWS_CONFIG_FILE", "~/.aws/config")?, in_config);
        settings.extend(section(&read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?, |title| title == name));
        Ok(Self { name, is_named, settings })
    }

    fn keys(&self) -> Option<AwsKeys> {
        keys_in(|name| self.settings.get(name).cloned())
    }

    async fn resolve(&self) -> Result<Option<AwsKeys>, Error> {
        let name = &self.name;
        // Keys beside a role are only the way to it, and would act as someone else.
        if let Some(setting) = INDIRECT.iter().find(|setting| self.settings.contains_key(**setting)) {
            return Err(Error::no_key(
                format!("the AWS profile {name} has `{setting}`, which pi leaves to the AWS CLI"),
                format!(
                    "add a profile with `credential_process = aws configure export-credentials --profile {name}`, and name it in AWS_PROFILE"
                ),
            ));
        }
        match (self.keys(), self.settings.get("credential_process")) {
            (Some(keys), _) => Ok(Some(keys)),
            (None, Some(command)) => run(command).await.map(Some).map_err(|reason| {
                Error::no_key(
                    format!("the `credential_process` of the AWS profile {name} cannot be used because {reason}"),
                    "run that command yourself to see why; it may want you to sign in",
                )
            }),
            (None, None) if self.is_named => Err(Error::no_key(
                format!("the AWS profile {name} does not exist, or has no keys"),
                format!("run `aws configure --profile {name}`, or correct AWS_PROFILE"),
            )),
            (None, None) => Ok(None),
        }
    }
}

async fn run(command: &str) -> Result<AwsKeys, String> {
    let mut known = PRINTED.lock().await;
    let is_current = |printed: &Printed| printed.expiration.is_none_or(|end| Timestamp::now() + EARLY < end);
    if !known.get(command).is_some_and(is_current) {
        // The parser's own message could quote a secret.
        let printed =
            serde_json::from_str(&auth::run(command).await?).ok().filter(|printed: &Printed| printed.version == 1);
        known.insert(command.into(), printed.ok_or("it did not print version 1 of AWS's JSON credentials")?);
    }
    let Printed { access_key_id, secret_access_key, session_token, .. } = &known[command];
    let session_token = session_token.clone().filter(|token| !token.is_empty());
    Ok(AwsKeys { id: access_key_id.clone(), secret: secret_access_key.clone(), session_token })
}

/// The settings of the wanted sections, in AWS's dialect of INI.
fn section(text: &str, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let (mut settings, mut is_inside, mut margin) = (BTreeMap::new(), false, None);
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some((title, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, margin) = (is_wanted(title.trim()), None);
        } else if let Some((name, value)) = content.split_once('=')
            && is_inside
            && !content.starts_with(['#', ';'])
            // A deeper line belongs to the setting above it, such as `s3`.
            && margin.is_none_or(|margin| indent <= margin)
        {
            margin = Some(indent);
            let end = [" #", " ;", "\t#", "\t;"].iter().filter_map(|comment| value.find(comment)).min();
            settings.insert(name.trim().to_lowercase(), value[..end.unwrap_or(value.len())].trim().to_owned());
        }
    }
    settings.retain(|_, value| !value.is_empty());
    settings
}
