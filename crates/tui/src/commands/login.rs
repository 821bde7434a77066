//! Saves and removes providers' keys.

use std::collections::BTreeMap;

use ai::catalog::display_name;
use ai::local::LocalServer;
use coding_agent::Error;
use coding_agent::config::jsonc;
use coding_agent::models::{self, ModelRegistry};
use serde::de::IgnoredAny;

use crate::commands::flow::Flow;
use crate::desk::Desk;
use crate::dialogs::{Field, Input, Item};

pub(super) async fn login(desk: &Desk, argument: &str) -> Flow {
    let mut launch = desk.leave().await?;
    let registry = desk.on_disk(|config| ModelRegistry::load(&config)).await?;
    let takes_key = |id: &&str| LocalServer::ALL.iter().all(|server| server.provider() != *id);
    let item =
        |id: &str| Item::new(id.into(), display_name(id), if registry.has_credentials(id) { "ready" } else { "" });
    let items = registry.providers().into_iter().filter(takes_key).map(item).collect();
    let provider = desk.given_or_picked(argument, "Log in to a provider", items).await?;
    let provider = registry.known_provider(&provider)?;
    let title = format!("API key for {}", display_name(provider));
    let key = desk.ask(|reply| Input::new(title, Field::hidden(), reply)).await?;
    if key.is_empty() {
        return Err(Error::usage("no key was given", "run /login again, and paste it").into());
    }
    let id = provider.to_owned();
    desk.on_disk(move |config| models::save_key(&config.folders, &id, &key)).await?;
    // Otherwise a default model that still has no key would stop this start too.
    if desk.session.is_err() && launch.options.model.pattern.is_none() {
        launch.options.model.provider = Some(provider.into());
    }
    desk.reopen(launch).await?;
    desk.say(format!("Saved the key for {}", display_name(provider)))
}

pub(super) async fn logout(desk: &Desk, argument: &str) -> Flow {
    let stored: BTreeMap<String, IgnoredAny> =
        desk.on_disk(|config| jsonc::read(&config.folders.agent.join("auth.json"))).await?;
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
