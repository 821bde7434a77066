//! The models and thinking levels that a user can step through.

use std::collections::HashSet;
use std::sync::Arc;

use ai::{Model, ThinkingLevel, catalog};
use globset::GlobMatcher;

use crate::config::{Settings, spelling};
use crate::error::Error;
use crate::models::ModelRegistry;
use crate::models::select::split_level;

type Scoped = (Arc<Model>, Option<ThinkingLevel>);

#[derive(Debug, Clone)]
pub struct Round {
    /// All that can be used. One with a routing suffix is among them only if it is in scope, or [included](Self::include).
    pub available: Vec<Arc<Model>>,
    /// Those that the user's patterns name.
    pub scoped: Vec<Scoped>,
}

impl ModelRegistry {
    pub async fn round(&self, patterns: &[String]) -> Round {
        let available: Vec<_> = self.available().await.into_iter().flatten().collect();
        let mut scoped: Vec<Scoped> = Vec::new();
        for pattern in patterns {
            let (glob, level) =
                split_level(pattern).map_or((pattern.as_str(), None), |(glob, level)| (glob, Some(level)));
            if let Some(glob) = matcher(glob) {
                let fitting =
                    available.iter().filter(|model| glob.is_match(model.to_string()) || glob.is_match(&model.id));
                scoped.extend(fitting.map(|model| (model.clone(), level)));
            } else if let Ok(found) = self.find(None, pattern, None).await {
                scoped.push(found);
            }
        }
        // A model that came twice would trap the cycle.
        let mut seen = HashSet::new();
        let mut round = Round { available, scoped: Vec::new() };
        scoped.retain(|(model, _)| round.has(&model.provider, &model.id) && seen.insert(model.to_string()));
        scoped.iter().for_each(|(model, _)| round.include(model));
        Round { scoped, ..round }
    }

    /// What a new session starts with, unless a flag says otherwise.
    pub async fn usual(&self, settings: &Settings) -> Result<Scoped, Error> {
        self.first_of_round(&[], settings, &mut Vec::new()).await
    }

    /// The default model if it is in scope, or else the first that is. `enabledModels` gives way to a default that
    /// the settings name, so that such a start need not list every provider's models.
    pub(super) async fn first_of_round(
        &self,
        scope: &[String],
        settings: &Settings,
        notices: &mut Vec<String>,
    ) -> Result<Scoped, Error> {
        let names_default = settings.default_model.is_some() || settings.default_provider.is_some();
        let patterns = if scope.is_empty() && !names_default { &settings.enabled_models } else { scope };
        let default = self.by_default(settings).await;
        if patterns.is_empty() {
            return default;
        }
        let scoped = self.round(patterns).await.scoped;
        let named = default.as_ref().ok().filter(|_| names_default);
        let kept = named.and_then(|(default, level)| {
            scoped.iter().find(|(model, _)| model == default).map(|(model, own)| (model.clone(), own.or(*level)))
        });
        if let Some(first) = kept.or_else(|| scoped.first().cloned()) {
            return Ok(first);
        }
        notices.push(format!("no usable model matches {}; going on with the default", patterns.join(", ")));
        default
    }
}

impl Round {
    /// No provider lists a routing suffix, so the base model stands for it.
    pub fn has(&self, provider: &str, id: &str) -> bool {
        let base = catalog::split_routing(provider, id).map(|(base, _)| base);
        self.available.iter().any(|each| each.provider == provider && (each.id == id || Some(&*each.id) == base))
    }

    /// Lists a model that only its base model stood for.
    pub fn include(&mut self, model: &Arc<Model>) {
        let is_listed = self.available.iter().any(|each| each.provider == model.provider && each.id == model.id);
        if !is_listed && self.has(&model.provider, &model.id) {
            self.available.push(model.clone());
        }
    }

    /// The pattern that picks the next model, unless the current one is alone.
    pub fn after(self, current: &Model, forward: bool) -> Option<String> {
        let mut round = self.scoped;
        if round.is_empty() {
            round.extend(self.available.into_iter().map(|model| (model, None)));
        }
        if !forward {
            round.reverse();
        }
        Some(match after(&round, |(model, _)| model.to_string() == current.to_string())? {
            (model, Some(level)) => format!("{model}:{}", level.name()),
            (model, None) => model.to_string(),
        })
    }
}

pub fn thinking_levels(model: &Model) -> Vec<ThinkingLevel> {
    ThinkingLevel::ALL.into_iter().filter(|level| model.supports(*level)).collect()
}

pub fn next_thinking_level(model: &Model, current: ThinkingLevel) -> Option<ThinkingLevel> {
    after(&thinking_levels(model), |level| *level == current).copied()
}

/// `None` for a pattern with no wildcard. Brackets alone are none, since some ids have them.
fn matcher(pattern: &str) -> Option<GlobMatcher> {
    let glob = pattern.contains(['*', '?']).then(|| spelling::glob(pattern).case_insensitive(true).build())?;
    Some(glob.ok()?.compile_matcher())
}

fn after<T>(round: &[T], is_current: impl Fn(&T) -> bool) -> Option<&T> {
    let next = round.iter().position(&is_current).map_or(0, |at| (at + 1) % round.len());
    round.get(next).filter(|each| !is_current(each))
}
