//! Settings and credentials of Azure, Google Cloud and AWS, from where those clouds' own tools keep them.
//! No metadata service is ever asked.

mod aws;
mod azure;
mod google;

use std::collections::BTreeMap;
use std::path::PathBuf;

use ai::auth::{self, Credentials};
use ai::catalog::Cloud;
use ai::{Transport, account};

use crate::config::Folders;
use crate::error::Error;
use crate::grant::Secrets;

/// The environment, under the `env` of a provider's entry in auth.json.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a>(pub Option<&'a BTreeMap<String, String>>);

pub(super) struct Setup<'a> {
    pub variables: Variables<'a>,
    pub transport: &'a Transport,
    pub secrets: &'a Secrets,
    /// models.json gives an address, for the provider or for one of its models.
    pub has_own_address: bool,
    /// There is no API key, and a request needs one or the like.
    pub wants_credentials: bool,
}

impl Variables<'_> {
    pub(super) fn get(self, name: &str) -> Option<String> {
        self.stored(name).or_else(|| auth::variable(name))
    }

    fn stored(self, name: &str) -> Option<String> {
        Some(self.0?.get(name)?.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn path(self, name: &str, default: &str) -> PathBuf {
        Folders::expand_home(self.get(name).as_deref().unwrap_or(default))
    }
}

/// Whether the cloud has credentials other than an API key, as far as files tell.
pub(super) fn has_credentials(cloud: Cloud, variables: Variables) -> bool {
    match cloud {
        Cloud::Azure => false,
        Cloud::Google => google::has_credentials(variables),
        Cloud::Aws => aws::has_credentials(variables),
    }
}

/// Adds the account, and any credentials that are wanted and found.
pub(super) async fn complete(cloud: Cloud, setup: &Setup<'_>, credentials: &mut Credentials) -> Result<(), Error> {
    match cloud {
        Cloud::Azure => azure::complete(setup, credentials),
        // Boxed, since their state would otherwise enlarge every request's future.
        Cloud::Google => Box::pin(google::complete(setup, credentials)).await,
        Cloud::Aws => Box::pin(aws::complete(setup, credentials)).await,
    }
}

/// A setting that becomes part of a host's name.
fn label(value: String, what: &str, example: &str) -> Result<String, Error> {
    if !account::is_label(&value) {
        return Err(Error::usage(
            format!("{what} may hold only letters, digits and hyphens"),
            format!("give a name such as {example}"),
        ));
    }
    Ok(value)
}
