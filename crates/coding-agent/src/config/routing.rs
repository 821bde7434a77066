//! The settings that spend other models: the router's tiers, and research.

use ai::ThinkingLevel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::profile::Profile;
use crate::config::{Settings, schema};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Cheap,
    Medium,
    Expensive,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct RouterSettings {
    enabled: Option<bool>,
    cheap_model: Option<String>,
    medium_model: Option<String>,
    expensive_model: Option<String>,
    #[schemars(with = "Option<schema::ThinkingLevel>")]
    cheap_thinking: Option<ThinkingLevel>,
    #[schemars(with = "Option<schema::ThinkingLevel>")]
    medium_thinking: Option<ThinkingLevel>,
    #[schemars(with = "Option<schema::ThinkingLevel>")]
    expensive_thinking: Option<ThinkingLevel>,
    fitness_gate: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, expecting = "an object")]
pub struct ResearchSettings {
    /// Whether goals are researched unasked.
    pub enabled: bool,
    pub model: Option<String>,
    pub max_usd: Option<f64>,
    pub max_wall_clock_ms: Option<u64>,
    pub max_runs_per_session: Option<usize>,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Cheap, Self::Medium, Self::Expensive];

    pub fn name(self) -> &'static str {
        ["cheap", "medium", "expensive"][self as usize]
    }

    pub(crate) fn above(self) -> Option<Self> {
        Self::ALL.get(self as usize + 1).copied()
    }
}

impl RouterSettings {
    pub(crate) fn is_on(&self) -> bool {
        Tier::ALL.into_iter().any(|tier| self.model(tier).is_some())
    }

    /// `None` if the tier is not named, or the router is turned off.
    pub(crate) fn model(&self, tier: Tier) -> Option<&str> {
        let named = [&self.cheap_model, &self.medium_model, &self.expensive_model][tier as usize].as_deref();
        named.map(str::trim).filter(|pattern| !pattern.is_empty() && self.enabled != Some(false))
    }

    pub(crate) fn thinking(&self, tier: Tier) -> Option<ThinkingLevel> {
        [self.cheap_thinking, self.medium_thinking, self.expensive_thinking][tier as usize]
    }

    pub(crate) fn heeds_fitness(&self) -> bool {
        self.fitness_gate != Some(false)
    }

    /// The user's, under those of the session's profile. A profile that names a tier wants the router.
    pub(crate) fn of(settings: &Settings, profile: Option<&Profile>) -> Self {
        let mut own = profile.and_then(|profile| profile.router.clone()).unwrap_or_default();
        own.enabled = own.enabled.or(own.is_on().then_some(true));
        own.over(&settings.model_router)
    }

    /// Key by key.
    pub(super) fn over(self, earlier: &Self) -> Self {
        let earlier = earlier.clone();
        Self {
            enabled: self.enabled.or(earlier.enabled),
            cheap_model: self.cheap_model.or(earlier.cheap_model),
            medium_model: self.medium_model.or(earlier.medium_model),
            expensive_model: self.expensive_model.or(earlier.expensive_model),
            cheap_thinking: self.cheap_thinking.or(earlier.cheap_thinking),
            medium_thinking: self.medium_thinking.or(earlier.medium_thinking),
            expensive_thinking: self.expensive_thinking.or(earlier.expensive_thinking),
            fitness_gate: self.fitness_gate.or(earlier.fitness_gate),
        }
    }
}
