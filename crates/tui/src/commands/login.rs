//! Saves and removes providers' keys and logins.

use std::collections::BTreeMap;

use ai::catalog::display_name;
use ai::local::LocalServer;
use coding_agent::Error;
use coding_agent::config::jsonc;
use coding_agent::models::{self, Keyless, ModelRegistry, Redirect, Visit};
use serde::de::IgnoredAny;

use crate::commands::arguments::Values;
use crate::commands::flow::Flow;
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{Field, InputDialog, Item};

pub(super) async fn login(desk: &Desk, argument: &str) -> Flow {
    let mut launch = desk.leave().await?;
    let registry = desk.on_disk(|config| ModelRegistry::load(&config)).await?;
    let item =
        |id: &str| Item::new(id.into(), display_name(id), if registry.has_credentials(id) { "ready" } else { "" });
    let items = registry.providers().into_iter().filter(takes_key).map(item).collect();
    let provider = desk.given_or_picked(argument, "Log in to a provider", items).await?;
    let provider = registry.known_provider(&provider)?;
    let (id, name) = (provider.to_owned(), display_name(provider));
    let note = match choose_way(desk, provider).await? {
        Some(Keyless::Browser(_)) => {
            let attempt = registry.sign_in(provider).await?;
            let approval = visit(desk, &attempt.visit).await?;
            attempt.finish(approval).await?;
            format!("Signed in to {name}")
        }
        Some(Keyless::Ambient(credentials)) => {
            desk.on_disk(move |config| models::save_key(&config.folders, &id, None)).await?;
            format!("{name} will use {credentials}")
        }
        None => {
            let key = desk.ask(|reply| InputDialog::new(format!("API key for {name}"), Field::hidden(), reply)).await?;
            if key.is_empty() {
                return Err(Error::usage("no key was given", "run /login again, and paste it").into());
            }
            desk.on_disk(move |config| models::save_key(&config.folders, &id, Some(&key))).await?;
            format!("Saved the key for {name}")
        }
    };
    // Otherwise a default model that still has no key would stop this start too.
    if desk.session.is_err() && launch.options.model.pattern.is_none() {
        launch.options.model.provider = Some(provider.into());
    }
    desk.reopen(launch).await?;
    desk.say(note)
}

pub(super) async fn providers(desk: &Desk) -> Flow<Values> {
    let registry = desk.on_disk(|config| ModelRegistry::load(&config)).await?;
    Ok(registry.providers().into_iter().filter(takes_key).map(named).collect())
}

pub(super) async fn stored_providers(desk: &Desk) -> Flow<Values> {
    Ok(stored(desk).await?.keys().map(|id| named(id)).collect())
}

fn takes_key(id: &&str) -> bool {
    LocalServer::of(id).is_none() && *id != models::gguf::PROVIDER
}

fn named(id: &str) -> (String, String) {
    (id.into(), display_name(id).into())
}

async fn stored(desk: &Desk) -> Flow<BTreeMap<String, IgnoredAny>> {
    desk.on_disk(|config| jsonc::read(&config.folders.agent.join("auth.json"))).await
}

/// `None` stands for an API key.
async fn choose_way(desk: &Desk, provider: &str) -> Flow<Option<Keyless>> {
    let Some(keyless) = Keyless::of(provider) else { return Ok(None) };
    let mut action = keyless.action();
    action[..1].make_ascii_uppercase();
    let items = vec![Item::new(None, "Enter an API key", ""), Item::new(Some(keyless), action.as_str(), "")];
    desk.pick(&format!("Log in to {}", display_name(provider)), items).await
}

pub(super) async fn visit(desk: &Desk, attempt: &Visit) -> Flow<Redirect> {
    let lead = if attempt.open_browser() {
        "Sign in at the page that is opening:"
    } else {
        // An address that wraps over several rows is hard to select.
        desk.order(ScreenOrder::Copy(attempt.url.to_string()));
        "Open this page, and sign in:"
    };
    desk.say(format!("{lead}\n{}\n{}", attempt.url, Visit::INSTRUCTIONS))?;
    let pasted = async {
        loop {
            match attempt.pasted(&desk.input("Waiting for the browser, or for its last address", "").await?) {
                Ok(approval) => return Flow::Ok(approval),
                Err(error) => desk.order(ScreenOrder::Error(error)),
            }
        }
    };
    let approval = tokio::select! {
        approval = attempt.redirected() => approval?,
        approval = pasted => approval?,
    };
    desk.order(ScreenOrder::Redraw);
    Ok(approval)
}

pub(super) async fn logout(desk: &Desk, argument: &str) -> Flow {
    let stored = stored(desk).await?;
    if stored.is_empty() {
        return desk.say("No key is stored");
    }
    let items = stored.keys().map(|id| Item::new(id.clone(), display_name(id), "")).collect();
    let provider = desk.given_or_picked(argument, "Remove a key", items).await?;
    if !stored.contains_key(&provider) {
        return desk.say(format!("No key is stored for {provider}"));
    }
    let launch = desk.leave().await?;
    let note = format!("Removed the key for {}", display_name(&provider));
    desk.on_disk(move |config| models::remove_key(&config.folders, &provider)).await?;
    // The key is gone even if no session can be opened without it.
    let reopened = desk.reopen(launch).await;
    desk.say(note)?;
    Ok(reopened.map(drop)?)
}
