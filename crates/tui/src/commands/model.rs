//! Which model answers, and how hard it thinks.

use std::sync::Arc;

use ai::{Model, ThinkingLevel};
use coding_agent::Error;
use coding_agent::api::Command;
use coding_agent::models::{ModelRegistry, Round, next_thinking_level, thinking_levels};
use serde_json::json;

use crate::commands::arguments::{Values, bare};
use crate::commands::flow::{Flow, unknown_argument};
use crate::desk::{Desk, ScreenOrder};
use crate::dialogs::{Item, Picked, Picker, Reaction, Stroke};
use crate::keys::action;
use crate::words::tokens;

const AS_DEFAULT: &str = "also the default";
const SCOPE_HINTS: [(&str, &str); 5] = [
    (action::MARK_ALL, "all"),
    (action::MARK_NONE, "none"),
    (action::MARK_PROVIDER, "provider"),
    (action::MOVE_UP, "move"),
    (action::SAVE_MODELS, "also save"),
];

/// A model to cycle through, and the thinking level that its pattern gave it.
type InScope = (Arc<Model>, Option<ThinkingLevel>);

pub(super) async fn choose(desk: &Desk, pattern: &str) -> Flow {
    if !pattern.is_empty() {
        return set(desk, pattern.into()).await;
    }
    let (mut round, in_use) = (models(desk).await?, desk.status().await.ok().map(|status| status.model));
    in_use.iter().for_each(|model| round.include(model));
    let current = in_use.map(|model| model.to_string()).unwrap_or_default();
    let item = |model: &Arc<Model>| Item::new(model.clone(), model.to_string(), note(model));
    let items = round.available.iter().map(|model| item(model).marked(model.to_string() == current)).collect();
    let picker = |reply| Picker::new("Model", items, reply).also_picked_by(&desk.keys, action::SAVE_MODELS, AS_DEFAULT);
    let picked = desk.ask(picker).await?;
    set(desk, picked.value.to_string()).await?;
    if picked.action.is_some() {
        desk.save_setting("defaultProvider", json!(picked.value.provider)).await?;
        desk.save_setting("defaultModel", json!(picked.value.id)).await?;
        desk.say("Saved as the default")?;
    }
    Ok(())
}

/// Those in scope come first.
pub(super) async fn names(desk: &Desk) -> Flow<Values> {
    let Round { mut available, scoped } = models(desk).await?;
    available.sort_by_key(|model| scoped.iter().position(|(each, _)| each == model).unwrap_or(usize::MAX));
    let names = available.iter().map(|model| (model.to_string(), note(model)));
    let has_router = desk.status().await.is_ok_and(|status| status.has_router);
    Ok(names.chain(has_router.then(|| ("auto".into(), "as the router chooses".into()))).collect())
}

pub(super) async fn levels(desk: &Desk) -> Flow<Values> {
    Ok(bare(thinking_levels(&desk.status().await?.model).into_iter().map(ThinkingLevel::name)))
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
        let picked = pick_scope(desk).await?;
        patterns = picked.marked.iter().map(pattern).collect();
        if picked.action.is_some() {
            desk.save_setting("enabledModels", json!(patterns)).await?;
        }
    }
    let names = if patterns.is_empty() { "every model".into() } else { patterns.join(", ") };
    desk.order(ScreenOrder::ScopeModels(patterns));
    desk.say(format!("Cycling through {names}"))
}

/// Those in scope come first, in the order of the cycle.
async fn pick_scope(desk: &Desk) -> Flow<Picked<InScope>> {
    let Round { available, scoped } = models(desk).await?;
    let others = available.into_iter().filter(|model| scoped.iter().all(|(each, _)| each != model));
    let row = |entry: InScope| Item::new(entry.clone(), pattern(&entry), note(&entry.0));
    let marked = scoped.iter().map(|entry| row(entry.clone()).marked(true));
    let items = marked.chain(others.map(|model| row((model, None)))).collect();
    desk.ask(|reply| Picker::new("Models to cycle", items, reply).many().controlled(&desk.keys, &SCOPE_HINTS, react))
        .await
}

fn react(stroke: &Stroke<InScope>) -> Option<Reaction<InScope>> {
    Some(match () {
        () if stroke.is(action::SAVE_MODELS) => Reaction::Pick(action::SAVE_MODELS),
        () if stroke.is(action::MARK_ALL) => Reaction::MarkAll(true),
        () if stroke.is(action::MARK_NONE) => Reaction::MarkAll(false),
        () if stroke.is(action::MARK_PROVIDER) => Reaction::MarkAlike(|one, other| one.0.provider == other.0.provider),
        () if stroke.is(action::MOVE_UP) => Reaction::Move(-1),
        () if stroke.is(action::MOVE_DOWN) => Reaction::Move(1),
        () => return None,
    })
}

fn pattern((model, level): &InScope) -> String {
    level.map_or_else(|| model.to_string(), |level| format!("{model}:{}", level.name()))
}

pub(super) async fn thinking(desk: &Desk, argument: &str) -> Flow {
    let status = desk.status().await?;
    let item = |level: ThinkingLevel| Item::new(level, level.name(), "").marked(level == status.thinking);
    let items = thinking_levels(&status.model).into_iter().map(item).collect();
    let (level, is_saved) = if argument.is_empty() {
        let picker = |reply| Picker::new("Thinking", items, reply);
        let picked =
            desk.ask(|reply| picker(reply).also_picked_by(&desk.keys, action::SAVE_THINKING, AS_DEFAULT)).await?;
        (picked.value, picked.action.is_some())
    } else {
        (argument.parse().map_err(|hint| unknown_argument(argument, hint))?, false)
    };
    desk.send(Command::SetThinking(level)).await?;
    if is_saved {
        desk.save_setting("defaultThinkingLevel", json!(level.name())).await?;
    }
    let nearest = status.model.clamp(level);
    let reason = if nearest == level { String::new() } else { format!(", as {} lacks {}", status.model, level.name()) };
    desk.say(format!("Thinking: {}{reason}{}", nearest.name(), if is_saved { ", saved as the default" } else { "" }))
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
    let (mut registry, enabled) =
        desk.on_disk(|config| Ok((ModelRegistry::load(&config)?, config.settings.enabled_models))).await?;
    if let Ok(session) = &desk.session {
        session.share_providers(&mut registry).await?;
    }
    let round = registry.round(desk.launch.scoped_models.as_ref().unwrap_or(&enabled)).await;
    if round.available.is_empty() {
        return Err(Error::usage("no provider has a key", "add one with /login").into());
    }
    Ok(round)
}

fn note(model: &Model) -> String {
    let (window, prices) = (tokens(model.context_window), &model.cost);
    if prices.output > 0.0 { format!("{window}, ${} in, ${} out", prices.input, prices.output) } else { window }
}
