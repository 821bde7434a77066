//! Which model answers, and how hard it thinks.

use std::sync::Arc;

use ai::{Model, ThinkingLevel};
use coding_agent::Error;
use coding_agent::api::Command;
use coding_agent::models::ModelRegistry;
use serde_json::json;

use crate::commands::flow::{Flow, unknown_argument};
use crate::commands::reports::tokens;
use crate::desk::{Desk, Order};
use crate::dialogs::{Item, Picker};

type Scoped = (Arc<Model>, Option<ThinkingLevel>);

pub(super) async fn choose(desk: &Desk, pattern: &str) -> Flow {
    if !pattern.is_empty() {
        return set(desk, pattern.into()).await;
    }
    let current = desk.status().await.map(|status| status.model.to_string()).unwrap_or_default();
    let (available, _) = models(desk).await?;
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
    let current = desk.status().await?.model.to_string();
    let (available, mut round) = models(desk).await?;
    if round.is_empty() {
        round.extend(available.into_iter().map(|model| (model, None)));
    }
    if !forward {
        round.reverse();
    }
    match after(&round, |(model, _)| model.to_string() == current) {
        Some((model, Some(level))) => set(desk, format!("{model}:{}", level.name())).await,
        Some((model, None)) => set(desk, model.to_string()).await,
        None => desk.say("There is no other model to cycle to"),
    }
}

pub(super) async fn scope(desk: &Desk, patterns: &str) -> Flow {
    let mut patterns: Vec<_> = patterns.split([',', ' ']).filter(|each| !each.is_empty()).map(String::from).collect();
    if patterns.is_empty() {
        let (available, scoped) = models(desk).await?;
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
    desk.order(Order::ScopeModels(patterns));
    desk.say(format!("Cycling through {names}"))
}

pub(super) async fn thinking(desk: &Desk, argument: &str) -> Flow {
    let status = desk.status().await?;
    let item = |level: ThinkingLevel| Item::new(level.name().into(), level.name(), "").marked(level == status.thinking);
    let items = levels(&status.model).into_iter().map(item).collect();
    let name = desk.given_or_picked(argument, "Thinking", items).await?;
    let level = name.parse().map_err(|hint| unknown_argument(&name, hint))?;
    desk.send(Command::SetThinking(level)).await?;
    desk.say(format!("Thinking: {}", status.model.clamp(level).name()))
}

pub(super) async fn cycle_thinking(desk: &Desk) -> Flow {
    let status = desk.status().await?;
    match after(&levels(&status.model), |level| *level == status.thinking) {
        Some(level) => desk.send(Command::SetThinking(*level)).await,
        None => desk.say(format!("{} has no other thinking level", status.model)),
    }
}

async fn set(desk: &Desk, pattern: String) -> Flow {
    if desk.session.is_ok() {
        desk.send(Command::SetModel(pattern)).await?;
        desk.order(Order::Refresh);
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

/// All that can be used, and those that the user cycles through.
async fn models(desk: &Desk) -> Flow<(Vec<Arc<Model>>, Vec<Scoped>)> {
    let (registry, enabled) =
        desk.on_disk(|config| Ok((ModelRegistry::load(&config)?, config.settings.enabled_models))).await?;
    let available: Vec<_> = registry.available().await.into_iter().flatten().collect();
    if available.is_empty() {
        return Err(Error::usage("no provider has a key", "add one with /login").into());
    }
    let mut scoped: Vec<Scoped> = Vec::new();
    for pattern in desk.launch.scoped_models.as_ref().unwrap_or(&enabled) {
        if pattern.contains('*') {
            let fitting =
                available.iter().filter(|model| fits(pattern, &model.to_string()) || fits(pattern, &model.id));
            scoped.extend(fitting.map(|model| (model.clone(), None)));
        } else if let Ok(found) = registry.find(None, pattern, None).await {
            scoped.push(found);
        }
    }
    // A model that came twice would trap the cycle.
    let mut unseen = available.clone();
    scoped.retain(|(model, _)| unseen.extract_if(.., |each| each == model).count() > 0);
    Ok((available, scoped))
}

/// A `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start)
        .is_some_and(|name| (0..=name.len()).any(|at| name.get(at..).is_some_and(|end| fits(rest, end))))
}

/// The next in a round, unless the current one is alone in it.
fn after<T>(round: &[T], is_current: impl Fn(&T) -> bool) -> Option<&T> {
    let next = round.iter().position(&is_current).map_or(0, |at| (at + 1) % round.len());
    round.get(next).filter(|each| !is_current(each))
}

fn levels(model: &Model) -> Vec<ThinkingLevel> {
    ThinkingLevel::ALL.into_iter().filter(|level| model.supports(*level)).collect()
}

fn item(model: &Arc<Model>) -> Item<Arc<Model>> {
    let (window, prices) = (tokens(model.context_window), &model.cost);
    let note =
        if prices.output > 0.0 { format!("{window}, ${} in, ${} out", prices.input, prices.output) } else { window };
    Item::new(model.clone(), model.to_string(), note)
}
