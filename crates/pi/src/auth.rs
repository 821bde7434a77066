//! `pi auth`: stores, removes and checks API keys.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::{self, ModelRegistry};
use serde_json::json;

use crate::flags::AuthCommand;
use crate::output;

pub(crate) async fn run(command: &AuthCommand, config: &Config) -> Result<ExitCode, Error> {
    let registry = ModelRegistry::load(config)?;
    match command {
        AuthCommand::Login { provider, .. } => {
            let provider = registry.known_provider(provider)?;
            models::save_key(&config.folders, provider, &ask_for_key(provider)?)?;
            output::print(&format!("Saved the key for {provider}."))?;
        }
        AuthCommand::Logout { provider } => {
            // A key may outlast its provider's entry in models.json.
            let provider = registry.known_provider(provider).unwrap_or(provider);
            output::print(&match models::remove_key(&config.folders, provider)? {
                true => format!("Removed the key for {provider}."),
                false => format!("No key was stored for {provider}."),
            })?
        }
        AuthCommand::Check { name, provider, model, json } => {
            let provider = match (name.as_deref().or(provider.as_deref()), model) {
                (provider, Some(pattern)) => {
                    registry.find(provider, pattern, None).await.map(|(model, _)| model.provider.clone())
                }
                (Some(provider), None) => registry.known_provider(provider).map(Into::into),
                (None, None) => registry.by_default(&config.settings).await.map(|(model, _)| model.provider.clone()),
            };
            return check(&registry, provider, *json).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn ask_for_key(provider: &str) -> Result<String, Error> {
    let hint = format!("type it at the prompt, or pipe it in: `pi auth login {provider} < key.txt`");
    let prompt = format!("API key for {}: ", ai::catalog::display_name(provider));
    let key =
        tui::secret::read(&prompt).map_err(|error| Error::usage(format!("cannot read the key: {error}"), &hint))?;
    match key.trim() {
        "" => Err(Error::usage("no key was given", hint)),
        key if key.contains(char::is_control) => Err(Error::usage("a key must be one line of text", hint)),
        key => Ok(key.into()),
    }
}

async fn check(registry: &ModelRegistry, provider: Result<String, Error>, as_json: bool) -> Result<ExitCode, Error> {
    let credentials = match &provider {
        Ok(provider) => registry.credentials(provider, None).await,
        Err(error) => Err(error.clone()),
    };
    let (status, code) = match (&provider, &credentials) {
        (_, Ok(_)) => ("ready", 0),
        (Ok(_), Err(_)) => ("not_ready", 1),
        (Err(_), Err(_)) => ("invalid", 2),
    };
    let source =
        credentials.inspect_err(tui::report::error).ok().filter(|found| found.key.is_some()).map(|found| found.source);
    let report = json!({"status": status, "provider": provider.ok(), "source": source});
    output::print(&if as_json { report.to_string() } else { status.into() })?;
    Ok(code.into())
}
