//! `pi auth`: stores, removes and checks API keys and logins.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use ai::catalog::display_name;
use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::{self, Keyless, ModelRegistry, Redirect, Visit};
use serde_json::json;
use tokio::sync::mpsc;

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum AuthCommand {
    /// Store a key or a login in auth.json. A key is asked for, or read from stdin, and may be $VAR or !command
    Login {
        provider: String,
        /// Offer nothing but an API key
        #[arg(long)]
        api_key: bool,
        /// Sign in through a browser (openai, openrouter)
        #[arg(long, conflicts_with = "api_key")]
        browser: bool,
    },
    /// Remove a key or a login from auth.json
    Logout { provider: String },
    /// Refresh a login that is due. pi runs this by itself
    #[command(hide = true)]
    Refresh { provider: String },
    /// Print ready (exit status 0), not_ready (1) or invalid (2). No model is asked
    Check {
        /// [default: the provider that a run would use]
        #[arg(value_name = "PROVIDER", conflicts_with = "provider")]
        name: Option<String>,
        /// The same as PROVIDER
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
        /// Check this model's provider
        #[arg(long, value_name = "PATTERN")]
        model: Option<String>,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
}

pub(crate) async fn run(command: &AuthCommand, config: &Config) -> Result<ExitCode, Error> {
    let registry = ModelRegistry::load(config)?;
    match command {
        AuthCommand::Login { provider, api_key, browser } => {
            let provider = registry.known_provider(provider)?;
            // An empty pipe is a mistake, not a choice.
            let keyless = Keyless::of(provider).filter(|_| !api_key && io::stdin().is_terminal());
            let key = if *browser { None } else { ask_for_key(provider, keyless)? };
            let outcome = match (key, keyless) {
                (Some(key), _) => {
                    models::save_key(&config.folders, provider, Some(&key))?;
                    format!("Saved the key for {provider}.")
                }
                (None, Some(Keyless::Ambient(name))) if !browser => {
                    models::save_key(&config.folders, provider, None)?;
                    ModelRegistry::load(config)?.credentials(provider, None).await?;
                    format!("{} will use {name}.", display_name(provider))
                }
                (None, _) => {
                    let attempt = registry.sign_in(provider).await?;
                    let redirect = visit(&attempt.visit).await?;
                    attempt.finish(redirect).await?;
                    format!("Signed in to {provider}.")
                }
            };
            output::print(&outcome)?;
        }
        AuthCommand::Refresh { provider } => output::print(&registry.refresh_login(provider).await.to_string())?,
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
                (None, None) => registry.usual(&config.settings).await.map(|(model, _)| model.provider.clone()),
            };
            return check(&registry, provider, *json).await;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn visit(attempt: &Visit) -> Result<Redirect, Error> {
    let lead =
        if attempt.open_browser() { "Sign in at the page that is opening:" } else { "Open this page, and sign in:" };
    output::print(&format!("{lead}\n\n{}\n\n{}", attempt.url, Visit::INSTRUCTIONS))?;
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    let pasted = async {
        while let Some(line) = lines.recv().await {
            match attempt.pasted(&line) {
                Ok(redirect) => return Some(redirect),
                Err(_) if line.trim().is_empty() => {}
                Err(error) => tui::report::error(&error),
            }
        }
        None
    };
    tokio::select! {
        redirect = attempt.redirected() => redirect,
        Some(redirect) = pasted => Ok(redirect),
    }
}

/// `None` if the user takes the way without a key.
fn ask_for_key(provider: &str, keyless: Option<Keyless>) -> Result<Option<String>, Error> {
    let hint = format!("type it at the prompt, or pipe it in: `pi auth login {provider} < key.txt`");
    let offer = keyless.map(|keyless| format!(" (or just Enter to {})", keyless.action()));
    let prompt = format!("API key for {}{}: ", display_name(provider), offer.unwrap_or_default());
    let key =
        tui::secret::read(&prompt).map_err(|error| Error::usage(format!("cannot read the key: {error}"), &hint))?;
    match key.trim() {
        "" if keyless.is_some() => Ok(None),
        "" => Err(Error::usage("no key was given", hint)),
        key if key.contains(char::is_control) => Err(Error::usage("a key must be one line of text", hint)),
        key => Ok(Some(key.into())),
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
    let source = credentials.inspect_err(tui::report::error).ok().map(|found| found.source);
    let source = source.filter(|source| !source.is_empty());
    let report = json!({"status": status, "provider": provider.ok(), "source": source});
    output::print(&if as_json { report.to_string() } else { status.into() })?;
    Ok(code.into())
}
