//! A root's grant as it stands, in a form from which another process can build it again.

use serde::{Deserialize, Serialize};

use crate::api::Rule;
use crate::config::{Config, SandboxSettings};
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions, Role};

/// It holds keys, so it is never stored or logged.
#[derive(Serialize, Deserialize)]
pub(crate) struct Charter {
    /// As the root read them. The files may have changed since.
    settings: SandboxSettings,
    flags: SandboxSettings,
    tools: Vec<String>,
    profiles: Vec<String>,
    profile_json: Option<String>,
    rules: Vec<Rule>,
    secrets: Vec<String>,
}

impl Charter {
    /// `grant` was compiled from the other two.
    pub(crate) fn of(grant: &Grant, config: &Config, options: &GrantOptions) -> Self {
        Self {
            settings: config.settings.sandbox.clone(),
            flags: options.sandbox.clone(),
            tools: grant.tools.clone(),
            profiles: options.profiles.clone(),
            profile_json: options.profile_json.clone(),
            rules: grant.approvals.rules(),
            secrets: grant.secrets.values(),
        }
    }

    pub(crate) fn compile(self, config: &mut Config) -> Result<(Grant, GrantOptions), Error> {
        let Self { settings, flags, tools, profiles, profile_json, rules, secrets } = self;
        config.settings.sandbox = settings;
        let options = GrantOptions { sandbox: flags, profiles, profile_json, role: Role::Worker, ..Default::default() };
        let grant = Grant::compile(config, &options, Approvals::default(), &mut Vec::new())?;
        grant.approvals.remember(rules);
        secrets.iter().for_each(|secret| grant.secrets.add(secret));
        Ok((Grant { tools, ..grant }, options))
    }
}
