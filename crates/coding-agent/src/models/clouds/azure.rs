//! An Azure OpenAI resource and its deployments.

use ai::account::Account;
use ai::auth::Credentials;

use crate::error::Error;
use crate::models::clouds::{Setup, label};

const BASE_URL: &str = "AZURE_OPENAI_BASE_URL";
const RESOURCE: &str = "AZURE_OPENAI_RESOURCE_NAME";
/// OpenAI's SDKs read this one, so it may well be set for other work.
const ENDPOINT: &str = "AZURE_OPENAI_ENDPOINT";
const DEPLOYMENTS: &str = "AZURE_OPENAI_DEPLOYMENT_NAME_MAP";

pub(super) fn complete(setup: &Setup, credentials: &mut Credentials) -> Result<(), Error> {
    // Only a key will do, and its lack is the first thing to report.
    if setup.wants_credentials {
        return Ok(());
    }
    let map = setup.variables.get(DEPLOYMENTS).unwrap_or_default();
    credentials.account = Account::Azure {
        base_url: base_url(setup)?,
        deployments: map.split(',').filter(|pair| !pair.trim().is_empty()).map(deployment).collect::<Result<_, _>>()?,
        api_version: setup.variables.get("AZURE_OPENAI_API_VERSION"),
    };
    Ok(())
}

/// `None` leaves it to models.json.
fn base_url(setup: &Setup) -> Result<Option<String>, Error> {
    let variables = setup.variables;
    match (variables.get(BASE_URL), variables.get(RESOURCE)) {
        (Some(url), _) => Ok(Some(url)),
        (None, Some(name)) => Ok(Some(format!("https://{}.openai.azure.com", label(name, RESOURCE, "my-resource")?))),
        (None, None) if setup.has_own_address => Ok(None),
        (None, None) => variables.get(ENDPOINT).map(Some).ok_or_else(|| {
            Error::no_key("Azure OpenAI has a key but no address", format!("set {RESOURCE} or {BASE_URL}"))
        }),
    }
}

fn deployment(pair: &str) -> Result<(String, String), Error> {
    match pair.split_once('=').map(|(model, name)| (model.trim(), name.trim())) {
        Some((model, name)) if !model.is_empty() && !name.is_empty() => Ok((model.into(), name.into())),
        _ => Err(Error::usage(
            format!("`{}` in {DEPLOYMENTS} is not a model and a deployment", pair.trim()),
            "write it as model=deployment,model=deployment",
        )),
    }
}
