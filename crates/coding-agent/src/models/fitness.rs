//! Measures what a model is good for.

use ai::{Model, Usage};
use serde::{Deserialize, Serialize};

use crate::config::Settings;
use crate::error::Error;
use crate::models::{ModelRegistry, Score};

/// Ask each score whether it [`Score::passes`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fitness {
    pub tool_calls: Score,
    pub editing: Score,
    pub summarising: Score,
    pub tokens_per_second: f64,
}

impl ModelRegistry {
    /// Uses the tool protocol that a session would, and keeps the result. `tell` hears of each round as it starts.
    pub async fn measure(
        &self,
        model: &Model,
        settings: &Settings,
        rounds: u32,
        tell: impl Fn(u32),
    ) -> Result<(Fitness, Usage), Error> {
        let (mut trials, mut fitness) = (self.trials(model, settings).await?, Fitness::default());
        for round in 0..rounds {
            tell(round);
            fitness.tool_calls.count(trials.call(round).await?);
            fitness.editing.count(trials.edit().await?);
            fitness.summarising.count(trials.summarise().await?);
        }
        let (tokens, time) = trials.prose;
        fitness.tokens_per_second = (tokens as f64 / time.as_secs_f64().max(0.001) * 10.0).round() / 10.0;
        self.host_state.change(model, move |record| record.fitness = Some(fitness)).await?;
        Ok((fitness, trials.usage))
    }
}
