//! Tells [`Secrets`] of the keys that are configured, so that they are masked and kept from commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use ai::{auth, catalog};

use crate::grant::Secrets;
use crate::models::ModelRegistry;

/// The keys of upstream's providers that pi lacks.
pub(super) const UNUSED_KEY_VARIABLES: &str = "ANTHROPIC_OAUTH_TOKEN ANT_LING_API_KEY CLOUDFLARE_API_KEY \
    COPILOT_GITHUB_TOKEN KIMI_API_KEY META_API_KEY MINIMAX_CN_API_KEY NVIDIA_API_KEY QWEN_TOKEN_PLAN_API_KEY \
    QWEN_TOKEN_PLAN_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY \
    QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_TEAM_CN_API_KEY RADIUS_API_KEY TYPESAFE_API_KEY XIAOMI_API_KEY \
    XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_CN_API_KEY XIAOMI_TOKEN_PLAN_SGP_API_KEY ZAI_CODING_CN_API_KEY";
/// Other keys that the catalog does not name.
const OTHER_KEY_VARIABLES: &str = "CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY HUGGING_FACE_HUB_TOKEN GOOGLE_API_KEY \
    AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN";

impl ModelRegistry {
    /// Tells `secrets` of every key that can be known without running a command, and of the others once they are.
    pub(crate) fn report_secrets_to(&mut self, secrets: Arc<Secrets>) {
        let built_in = catalog::PROVIDERS
            .iter()
            .flat_map(|provider| provider.token_variable.into_iter().chain([provider.key_variable]));
        let others = [UNUSED_KEY_VARIABLES, OTHER_KEY_VARIABLES].into_iter().flat_map(str::split_whitespace);
        built_in.chain(others).for_each(|name| secrets.add_model_key_variable(name));
        // With it, a program can have the terminal run a command when it next starts.
        secrets.add_variable("OSC7577_TOKEN");
        let variables = self.stored_keys.values().flat_map(|stored| &stored.env);
        let variables = variables.filter(|(name, _)| is_secret_header(name) && !name.ends_with("_ID"));
        variables.for_each(|(_, value)| secrets.add(value));
        for (_, value) in self.configured_keys().filter(|(_, value)| !value.starts_with('!')) {
            auth::variables_in(value).iter().for_each(|name| secrets.add_model_key_variable(name));
            auth::interpolate(value).iter().for_each(|key| secrets.add(last_word(key)));
        }
        self.secrets = secrets;
    }

    /// Runs each key's `!command`, since any session may have read the file behind one. Returns a notice for each that fails.
    pub(crate) async fn report_printed_secrets(&self) -> Vec<String> {
        let mut notices = Vec::new();
        let commands: Vec<_> = self.configured_keys().filter(|(_, value)| value.starts_with('!')).collect();
        for (provider, command) in commands {
            match auth::resolve(command).await {
                Ok(key) => self.secrets.add(last_word(&key)),
                Err(reason) => notices.push(format!("a key for {provider} is not masked, because {reason}")),
            }
        }
        notices
    }

    /// Every key in auth.json and models.json as it is written, with its provider.
    pub(super) fn configured_keys(&self) -> impl Iterator<Item = (&String, &String)> {
        let stored = self.stored_keys.iter().flat_map(|(provider, stored)| {
            [&stored.key, &stored.access, &stored.refresh].into_iter().flatten().map(move |key| (provider, key))
        });
        let own = self.custom.iter().flat_map(|(provider, own)| {
            let headers = own.all_headers().filter(|(name, _)| is_secret_header(name));
            headers.map(|(_, value)| value).chain(&own.api_key).map(move |key| (provider, key))
        });
        stored.chain(own)
    }
}

pub(super) fn is_secret_header(name: &str) -> bool {
    ["auth", "key", "token", "secret"].iter().any(|word| name.to_lowercase().contains(word))
}

/// Drops a scheme such as `Bearer`.
pub(crate) fn last_word(value: &str) -> &str {
    value.split_whitespace().last().unwrap_or_default()
}

pub(crate) fn is_secret_variable(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_place = ["_sock", "_file", "_path", "_dir", "_credentials"].iter().any(|ending| name.ends_with(ending));
    let is_named_so = ["passw", "cookie", "credential", "headers"].iter().any(|word| name.contains(word));
    !is_place && (is_secret_header(&name) || is_named_so || name.ends_with("_pat"))
}

/// Each value may name variables, or be a `!command`, whose output is taken for a secret.
pub(crate) async fn resolve_variables(
    values: &BTreeMap<String, String>,
    secrets: &Secrets,
) -> Result<Vec<(String, String)>, String> {
    let mut resolved = Vec::new();
    for (name, given) in values {
        let value =
            auth::resolve(given).await.map_err(|reason| format!("its {name} cannot be used because {reason}"))?;
        if given.starts_with('!') {
            secrets.add(last_word(&value));
        }
        resolved.push((name.clone(), value));
    }
    Ok(resolved)
}
