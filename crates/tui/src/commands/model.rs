//! Which model answers, and how hard it thinks.

use std::sync::Arc;

use ai::{Model, ThinkingLevel};
use coding_agent::Error;
use coding_agent::api::Command;
use coding_agent::models::{ModelRegistry, Round, next_thinking_level, thinking_levels};
use serde_json::json;

use crate::commands::flow::{Flow, unknown_argument};
use crate::commands::reports::tokens;
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{Item, Picker};

pub(super) async fn choose(desk: &Desk, pattern: &str) -> Flow {
    if !pattern.is_empty() {
        return set(desk, pattern.into()).await;
    }
    let current = desk.status().await.map(|status| status.model.to_string()).unwrap_or_default();
    let available = models(desk).await?.available;
    let items = available.iter().map(|model| item(model).marked(model.to_string() == current)).collect();
    let picked = desk.ask(|reply| Picker::new("Model", items, reply).shortcut('s', "ctrl+s also the default")).await?;
    set(desk, picked.value.to_string()).await?;
    if picked.by_shortcut {
        desk.save_setting("defaultProvider", json!(picked.value.provider)).await?;
        desk.save_setting("defaultModel", json!(picked.value.id)).await?;
        desk.say("Saved as the default")?;
    }
    Ok(())
}

pub(super) async fn cycle(desk: &Desk, forward: bool) -> Flow {
    let current = desk.status().await?.model;
    match models(desk).await?.after(&current, forward) {
        Some(pattern) => set(desk, pattern).await,
        None => desk.say("There is no other model to cycle to"),
    }
}

pub(super) async fn scope(desk: &Desk, patterns: &str) -> Flow {
    let mut patterns: Vec<_> = patterns.split([',', ' ']).filter(|each| !each.is_empty()).map(String::from).collect();
    if patterns.is_empty() {
        let Round { available, scoped } = models(desk).await?;
        let items = available.iter().map(|model| item(model).marked(scoped.iter().any(|(each, _)| each == model)));
        let items = items.collect();
        let picked = desk
            .ask(|reply| Picker::new("Models to cycle", items, reply).many().shortcut('s', "ctrl+s also save"))
            .await?;
        patterns = picked.marked.iter().map(ToString::to_string).collect();
        if picked.by_shortcut {
            desk.save_setting("enabledModels", json!(patterns)).await?;
        }
    }
    let names = if patterns.is_empty() { "every model".into() } else { patterns.join(", ") };
    desk.order(ScreenOrder::ScopeModels(patterns));
    desk.say(format!("Cycling through {names}"))
}

pub(super) async fn thinking(desk: &Desk, argument: &str) -> Flow {
    let status = desk.status().await?;
    let item = |level: ThinkingLevel| Item::new(level.name().into(), level.name(), "").marked(level == status.thinking);
    let items = thinking_levels(&status.model).into_iter().map(item).collect();
    let name = desk.given_or_picked(argument, "Thinking", items).await?;
    let level = name.parse().map_err(|hint| unknown_argument(&name, hint))?;
    desk.send(Command::SetThinking(level)).await?;
    let nearest = status.model.clamp(level);
    let reason = if nearest == level { String::new() } else { format!(", as {} lacks {}", status.model, level.name()) };
    desk.say(format!("Thinking: {}{reason}", nearest.name()))
}

pub(super) async fn cycle_thinking(desk: &Desk) -> Flow {
    let status = desk.status().await?;
    match next_thinking_level(&status.model, status.thinking) {
        Some(level) => desk.send(Command::SetThinking(level)).await,
        None => desk.say(format!("{} has no other thinking level", status.model)),
    }
}

async fn set(desk: &Desk, pattern: String) -> Flow {
    if desk.session.is_ok() {
        desk.send(Command::SetModel(pattern)).await?;
        desk.order(ScreenOrder::Refresh);
        let status = desk.status().await?;
        return desk.say(if status.is_pinned {
            format!("Model: {}", status.model)
        } else {
            "Model: by the router".into()
        });
    }
    // The default model may be the very reason that there is no session.
    let mut launch = desk.launch.clone();
    (launch.options.model.provider, launch.options.model.pattern) = (None, Some(pattern));
    launch.options.model.is_implied = false;
    desk.reopen(launch).await?;
    Ok(())
}

async fn models(desk: &Desk) -> Flow<Round> {
    let (registry, enabled) =
        desk.on_disk(|config| Ok((ModelRegistry::load(&config)?, config.settings.enabled_models))).await?;
    let round = registry.round(desk.launch.scoped_models.as_ref().unwrap_or(&enabled)).await;
    if round.available.is_empty() {
        return Err(Error::usage("no provider has a key", "add one with /login").into());
    }
    Ok(round)
}

fn item(model: &Arc<Model>) -> Item<Arc<Model>> {
    let (window, prices) = (tokens(model.context_window), &model.cost);
    let note =
        if prices.output > 0.0 { format!("{window}, ${} in, ${} out", prices.input, prices.output) } else { window };
    Item::new(model.clone(), model.to_string(), note)
}
