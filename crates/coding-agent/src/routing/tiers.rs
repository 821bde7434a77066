//! Finds the model that a tier names, if it can be reached and is fit for the job.

use crate::config::{RouterSettings, Tier};
use crate::models::{Choice, Fitness, ModelRegistry};
use crate::routing::Tiers;

/// What a model has to be good at.
#[derive(Clone, Copy)]
pub(crate) enum Aptitude {
    Lookup,
    Editing,
    Summary,
}

impl Aptitude {
    fn failed_by(self, fitness: Fitness) -> Option<&'static str> {
        let (calls, editing) = ((fitness.tool_calls, "tool calls"), (fitness.editing, "editing"));
        let scores = match self {
            Self::Lookup => vec![calls],
            Self::Editing => vec![calls, editing],
            Self::Summary => vec![(fitness.summarising, "summarising")],
        };
        scores.into_iter().find(|(score, _)| score.tried > 0 && !score.passes()).map(|(_, skill)| skill)
    }
}

impl ModelRegistry {
    pub(crate) async fn tiers(&self, settings: &RouterSettings, default: &Choice) -> Tiers {
        let mut named = [None, None, None];
        for tier in Tier::ALL {
            let found =
                self.tier(settings, tier, if tier == Tier::Cheap { Aptitude::Lookup } else { Aptitude::Editing }).await;
            // A level that the user has asked for holds on every tier.
            let level =
                |own: Choice| Choice { wanted_thinking: default.wanted_thinking.or(own.wanted_thinking), ..own };
            named[tier as usize] = found.map(|found| found.map(level));
        }
        Tiers { named, default: default.clone() }
    }

    /// `None` if it is not named.
    pub(crate) async fn tier(
        &self,
        settings: &RouterSettings,
        tier: Tier,
        aptitude: Aptitude,
    ) -> Option<Result<Choice, String>> {
        let aptitude =
            Some(aptitude).filter(|aptitude| settings.heeds_fitness() || matches!(aptitude, Aptitude::Summary));
        let found = self.fit_for(settings.model(tier)?, aptitude).await;
        Some(found.map(|own| Choice { wanted_thinking: settings.thinking(tier).or(own.wanted_thinking), ..own }))
    }

    /// A model that has not been measured passes.
    pub(crate) async fn fit_for(&self, pattern: &str, aptitude: Option<Aptitude>) -> Result<Choice, String> {
        let (model, wanted_thinking) = self.find(None, pattern, None).await.map_err(|error| error.message)?;
        self.credentials(&model.provider, Some(&model.id)).await.map_err(|error| error.message)?;
        match aptitude.and_then(|aptitude| aptitude.failed_by(self.host_state.fitness_of(&model)?)) {
            Some(skill) => Err(format!("{model} failed at {skill} in `pi models fitness`")),
            None => Ok(Choice { model, wanted_thinking }),
        }
    }
}
