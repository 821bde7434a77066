//! An Azure OpenAI resource and its deployments.

use ai::account::Account;
use ai::auth::Credentials;

use crate::error::Error;
use crate::models::clouds::{Setup, label};

const RESOURCE: &str = "AZURE_OPENAI_RESOURCE_NAME";
const DEPLOYMENTS: &str = "AZURE_OPENAI_DEPLOYMENT_NAME_MAP";

pub(super) fn complete(setup: &Setup, credentials: &mut Credentials) -> Result<(), Error> {
    if setup.wants_credentials {
        return Ok(());
    }
    let variables = setup.variables;
    let base_url = match (variables.get("AZURE_OPENAI_BASE_URL"), variables.get(RESOURCE)) {
        (Some(url), _) => Some(url),
        (None, Some(name)) => Some(format!("https://{}.openai.azure.com", label(name, RESOURCE, "my-resource")?)),
        (None, None) if setup.is_rerouted => None,
        (None, None) => {
            return Err(Error::no_key(
                "Azure OpenAI has a key but no address",
                format!("set {RESOURCE} or AZURE_OPENAI_BASE_URL"),
            ));
        }
    };
    let map = variables.get(DEPLOYMENTS).unwrap_or_default();
    let deployments = map.split(',').filter(|pair| !pair.trim().is_empty()).map(|pair| {
        let malformed = || {
            Error::usage(
                format!("{DEPLOYMENTS} has no `=` in `{pair}`"),
                "write it as model=deployment,model=deployment",
            )
        };
        pair.split_once('=').map(|(model, name)| (model.trim().into(), name.trim().into())).ok_or_else(malformed)
    });
    let deployments = deployments.collect::<Result<_, _>>()?;
    credentials.account =
        Account::Azure { base_url, deployments, api_version: variables.get("AZURE_OPENAI_API_VERSION") };
    Ok(())
}
