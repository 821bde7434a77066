//! Which tier of model answers a prompt. The rules here are pure, and make no request.

mod guard;
mod need;
mod tiers;

use std::sync::Arc;

use ai::Model;

use crate::config::Tier;
use crate::models::Choice;

pub(crate) use guard::Guard;
pub(crate) use tiers::Aptitude;

/// As a model's pattern, it hands the choice back to the router.
pub(crate) const AUTO: &str = "auto";
/// What a reply is taken to have, when two models' prices are compared.
const REPLY_TOKENS: f64 = 1000.0;

/// Each tier's model, or why it cannot be used.
pub(crate) struct Tiers {
    pub named: [Option<Result<Choice, String>>; 3],
    /// Stands in for a tier that is not named, and answers when no tier can.
    pub default: Choice,
}

#[derive(Default)]
pub(crate) struct Situation {
    pub context_tokens: u64,
    pub has_images: bool,
    /// The model of the last reply, and whether its provider can still have the conversation cached.
    pub last: Option<(String, bool)>,
    /// Work is under way, which no lower tier should take over.
    pub floor: Option<Tier>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Route {
    pub tier: Tier,
    pub choice: Choice,
    pub reason: String,
    /// Why lower tiers were passed over.
    pub notices: Vec<String>,
}

impl Tiers {
    pub(crate) fn route(&self, prompt: &str, situation: &Situation) -> Route {
        let is_last = |tier: &Tier| {
            let last = situation.last.as_ref().map(|(model, _)| model.clone());
            self.get(*tier).is_ok_and(|choice| Some(choice.model.to_string()) == last)
        };
        let last = Tier::ALL.into_iter().find(is_last);
        let (tier, reason) = match (need::of(prompt), situation.floor) {
            (Some((tier, _)), Some(floor)) if floor > tier => (floor, "work is under way".into()),
            (Some(need), _) => need,
            (None, floor) => (last.max(floor).unwrap_or(Tier::Medium), "it goes on from the last reply".into()),
        };
        let route = self.starting_at(tier, reason, situation);
        let is_cached = situation.last.as_ref().is_some_and(|(_, is_cached)| *is_cached);
        if let Some(tier) = last.filter(|last| *last > route.tier && is_cached)
            && let Ok(choice) = self.get(tier)
            && is_cheaper_to_stay(&choice.model, &route.choice.model, situation.context_tokens)
        {
            let reason = format!("{}, but its prompt cache makes staying cheaper", route.reason);
            return Route { tier, choice: choice.clone(), reason, ..route };
        }
        route
    }

    /// Where the cheap tier's work goes when it is not up to it: the highest tier that is named and can be used.
    pub(crate) fn escalation(&self, from: &Route, reason: String, situation: &Situation) -> Option<Route> {
        let is_named = |tier: &Tier| matches!(self.named[*tier as usize], Some(Ok(_)));
        let tier = [Tier::Expensive, Tier::Medium].into_iter().find(is_named).unwrap_or(Tier::Medium);
        Some(self.starting_at(tier, reason, situation)).filter(|to| to.choice.model != from.choice.model)
    }

    /// The next tier up that has another model.
    pub(crate) fn above(&self, from: &Route, reason: &str, situation: &Situation) -> Option<Route> {
        let higher = std::iter::successors(from.tier.above(), |tier| tier.above());
        let mut routes = higher.map(|tier| self.starting_at(tier, reason.into(), situation));
        routes.find(|to| to.choice.model != from.choice.model)
    }

    fn starting_at(&self, lowest: Tier, mut reason: String, situation: &Situation) -> Route {
        let mut notices = Vec::new();
        let cheap = &self.named[Tier::Cheap as usize];
        let is_cheap = |model: &Arc<Model>| matches!(cheap, Some(Ok(cheap)) if cheap.model == *model);
        for tier in std::iter::successors(Some(lowest), |tier| tier.above()) {
            match self.get(tier) {
                Err(cause) => notices.push(format!("the {} tier cannot be used: {cause}", tier.name())),
                // The default model is no step up where it is the cheap one.
                Ok(choice) if self.named[tier as usize].is_none() && is_cheap(&choice.model) => {}
                Ok(choice) => match situation.lack(&choice.model).filter(|_| self.could_do_better(tier, situation)) {
                    Some(lack) => reason += &format!("; {} {lack}", choice.model),
                    None => return Route { tier, choice: choice.clone(), reason, notices },
                },
            }
        }
        let (tier, choice) = match &self.named[Tier::Medium as usize] {
            Some(Ok(medium)) if is_cheap(&self.default.model) => (Tier::Medium, medium),
            _ => (Tier::Expensive, &self.default),
        };
        Route { tier, choice: choice.clone(), reason, notices }
    }

    fn could_do_better(&self, than: Tier, situation: &Situation) -> bool {
        let own = self.get(than).map_or(0, |choice| choice.model.context_window);
        let mut higher = Tier::ALL.into_iter().filter(|tier| *tier > than).filter_map(|tier| self.get(tier).ok());
        higher.any(|choice| situation.lack(&choice.model).is_none() || choice.model.context_window > own)
    }

    fn get(&self, tier: Tier) -> Result<&Choice, &String> {
        self.named[tier as usize].as_ref().map_or(Ok(&self.default), Result::as_ref)
    }
}

impl Situation {
    /// Compaction starts at three quarters of a window at the earliest, and a small one should not force it.
    pub(crate) fn lack(&self, model: &Model) -> Option<&'static str> {
        if self.context_tokens > model.context_window / 4 * 3 {
            Some("has too small a window")
        } else {
            (self.has_images && !model.takes_images()).then_some("takes no images")
        }
    }
}

/// One reply from the cache, against one for which the whole context is read afresh.
fn is_cheaper_to_stay(held: &Model, next: &Model, context_tokens: u64) -> bool {
    let cost = |input: f64, output: f64| context_tokens as f64 * input + REPLY_TOKENS * output;
    let (held, next) = (&held.cost, &next.cost);
    held.cache_read > 0.0 && cost(held.cache_read, held.output) < cost(next.input.max(next.cache_write), next.output)
}
