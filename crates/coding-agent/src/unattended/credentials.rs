//! Acquires the credentials of the operator's catalogue. They stay in memory, and each is masked from then on.

use std::collections::{BTreeMap, BTreeSet};

use ai::Transport;
use ai::auth::{self, MIN_SECRET_LENGTH};
use serde::Deserialize;

use super::operator::{FILE, Operator, named, refusal};
use super::vault::{Login, Secret};
use crate::error::Error;
use crate::grant::Secrets;

/// Has one of `env`, `command` and `vault`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with env, command or vault")]
pub(super) struct Credential {
    env: Option<String>,
    command: Option<String>,
    vault: Option<Secret>,
    /// The provider whose key it is, if it is a model's.
    pub provider: Option<String>,
}

/// Values by name. It cannot be printed or stored.
#[derive(Default)]
pub(super) struct Acquired(BTreeMap<String, String>);

impl Acquired {
    pub(super) fn get(&self, name: &str) -> &str {
        &self.0[name]
    }
}

impl Operator {
    /// Has `secrets` mask all that lies in pi's environment, whichever repository it is for.
    pub(super) fn declare(&self, secrets: &Secrets) {
        let of_vault = self.vault.iter().flat_map(|vault| auth::variables_in(&vault.secret_id));
        let names = self.credentials.values().filter_map(|credential| credential.env.clone()).chain(of_vault);
        names.for_each(|name| secrets.add_variable(&name));
    }

    pub(super) async fn acquire(
        &self,
        names: BTreeSet<&str>,
        transport: &Transport,
        secrets: &Secrets,
    ) -> Result<Acquired, Error> {
        let (mut login, mut acquired) = (None, Acquired::default());
        let outcome = async {
            for name in names {
                let value = match named("credential", &self.credentials, name)? {
                    Credential { env: Some(variable), command: None, vault: None, .. } => {
                        auth::variable(variable).ok_or_else(|| format!("the variable {variable} is not set"))
                    }
                    Credential { env: None, command: Some(command), vault: None, .. } => auth::run(command).await,
                    Credential { env: None, command: None, vault: Some(secret), .. } => {
                        let settings =
                            self.vault.as_ref().ok_or_else(|| refusal("there is no `vault` to read from".into()))?;
                        let login = match &mut login {
                            Some(login) => login,
                            None => login.insert(Login::open(settings, transport, secrets).await?),
                        };
                        login.read(secret).await
                    }
                    _ => Err("it must have exactly one of `env`, `command` and `vault`".into()),
                };
                let too_short =
                    || format!("it has under {MIN_SECRET_LENGTH} characters, which is too few to keep out of logs");
                let value = value
                    .and_then(|value| (value.trim().len() >= MIN_SECRET_LENGTH).then_some(value).ok_or_else(too_short));
                let value = value.map_err(|reason| {
                    Error::failed(
                        format!("the credential {name} cannot be used because {reason}"),
                        format!("correct that, or {FILE}"),
                    )
                })?;
                // A key of many lines may be shown one line at a time. Its armour is no secret.
                let lines = value
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.starts_with("-----") && line.len() >= 2 * MIN_SECRET_LENGTH);
                [value.trim()].into_iter().chain(lines).for_each(|part| secrets.add(part));
                acquired.0.insert(name.into(), value);
            }
            Ok::<_, Error>(())
        };
        let outcome = outcome.await;
        let revoked = match login {
            Some(login) => login.revoke().await,
            None => Ok(()),
        };
        outcome.and(revoked).map(|()| acquired)
    }
}
