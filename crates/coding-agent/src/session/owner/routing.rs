//! The owner's part in routing: when a tier is chosen, when the run moves up, and the events that tell of it.

use agent::host::Recovery;
use agent::tree::{EntryKind, Tree};
use ai::{Content, Failure, FailureKind, Message};
use serde::{Deserialize, Serialize};

use crate::api::{RoutingOutcome, SessionEvent};
use crate::config::profile::Profile;
use crate::config::{RouterSettings, Settings, Tier};
use crate::error::Error;
use crate::models::{Choice, ModelRegistry, ModelRequest};
use crate::routing::{AUTO, Aptitude, Guard, Route, Situation, Tiers};
use crate::runtime::Runtime;
use crate::session::own_entry::OwnEntry;
use crate::session::owner::Owner;
use crate::session::turn;

const MAX_FAILED_CALLS: u32 = 3;
/// The shortest time for which providers keep a prompt cached.
const CACHE_LIFE_MS: u64 = 300_000;

#[derive(Default)]
pub(in crate::session) struct Router {
    /// Whether the user has named the model.
    pub(super) is_pinned: bool,
    /// The default model, while the router is in charge.
    pub(super) default: Option<Choice>,
    /// What has come since the last request, and whether it has images. Empty for a run that a bulletin starts.
    prompt: Option<(String, bool)>,
    leg: Option<Leg>,
}

/// A stretch of a run on one tier. There is one between each `routing_start` and its `routing_end`.
struct Leg {
    tiers: Tiers,
    route: Route,
    guard: Guard,
    failed_calls: u32,
}

#[derive(Serialize, Deserialize)]
struct Pin {
    pinned: bool,
}

/// `None` if the session has never had a router.
fn recorded_pin(tree: &Tree) -> Option<bool> {
    tree.latest(|kind| OwnEntry::ROUTING.read(kind)).map(|Pin { pinned }| pinned)
}

impl Router {
    /// Settles on the model that a session opens with, and on whether the router may leave it.
    pub(in crate::session) async fn open(
        mut request: ModelRequest,
        tree: &Tree,
        settings: &Settings,
        profile: Option<&Profile>,
        registry: &mut ModelRegistry,
        notices: &mut Vec<String>,
    ) -> Result<(Self, Choice), Error> {
        let has_router = RouterSettings::of(settings, profile).is_on();
        let is_auto = has_router && request.pattern.as_deref() == Some(AUTO) && request.provider.is_none();
        if request.pattern.is_none() && request.provider.is_none() {
            request.pattern = profile.and_then(|profile| profile.model.clone());
        }
        let recorded = tree.latest(|kind| match kind {
            EntryKind::ModelChange { provider, model_id } => Some((provider.as_str(), model_id.as_str())),
            _ => None,
        });
        let is_pinned = match (recorded_pin(tree), recorded) {
            _ if is_auto || request.is_implied => false,
            _ if request.pattern.is_some() || request.provider.is_some() => true,
            // From before there was a router, when only the user could have left the default.
            (None, Some(recorded)) if has_router => {
                let default = registry.by_default(settings).await;
                !default.is_ok_and(|(model, _)| (model.provider.as_str(), model.id.as_str()) == recorded)
            }
            (pin, _) => pin == Some(true),
        };
        let is_routed = has_router && !is_pinned;
        if is_routed {
            (request.provider, request.pattern) = (None, None);
        }
        let mut choice = registry.choose(&request, recorded.filter(|_| !is_routed), settings, notices).await?;
        let recorded_level = tree.latest(|kind| match kind {
            EntryKind::ThinkingLevelChange { thinking_level } => Some(*thinking_level),
            _ => None,
        });
        choice.wanted_thinking =
            choice.wanted_thinking.or(profile.and_then(|profile| profile.thinking)).or(recorded_level);
        Ok((Self { is_pinned, default: is_routed.then(|| choice.clone()), ..Self::default() }, choice))
    }

    pub(super) fn choices(&mut self) -> impl Iterator<Item = &mut Choice> {
        let of_leg = self.leg.iter_mut().flat_map(|Leg { tiers, route, .. }| {
            tiers.named.iter_mut().flatten().flatten().chain([&mut tiers.default, &mut route.choice])
        });
        of_leg.chain(&mut self.default)
    }

    pub(super) fn expect_run(&mut self) {
        self.prompt.get_or_insert_default();
    }

    pub(super) fn note_stored(&mut self, message: &Message) {
        match (message, &mut self.leg) {
            (Message::User(_), _) if self.default.is_some() => {
                let (text, has_images) = self.prompt.get_or_insert_default();
                text.extend(["\n", &Content::joined(message.input())]);
                *has_images |= message.input().iter().any(|part| matches!(part, Content::Image(_)));
            }
            (Message::ToolResult(result), Some(leg)) => {
                leg.failed_calls = if result.is_error { leg.failed_calls + 1 } else { 0 };
            }
            _ => {}
        }
    }
}

impl Owner {
    /// The session's model, whichever tier is at work.
    pub(super) fn own_choice(&self) -> &Choice {
        self.router.default.as_ref().unwrap_or(&self.choice)
    }

    pub(super) async fn set_model(&mut self, pattern: &str) -> Result<(), Error> {
        let (registry, is_auto) = (&self.shared.registry, pattern == AUTO && self.shared.router.is_on());
        let (model, thinking) = match is_auto {
            true => registry.by_default(&self.shared.config.settings).await?,
            false => registry.find(None, pattern, Some(&self.choice.model.provider)).await?,
        };
        registry.credentials(&model.provider, Some(&model.id)).await?;
        let choice = Choice { model, wanted_thinking: thinking.or(self.own_choice().wanted_thinking) };
        self.end_leg(RoutingOutcome::Replaced);
        (self.router.is_pinned, self.router.default) = (!is_auto, is_auto.then(|| choice.clone()));
        self.change_choice(choice);
        self.forget_cut()
    }

    pub(in crate::session) fn record_pin(&mut self) {
        let (recorded, is_pinned) = (recorded_pin(&self.journal.tree), self.router.is_pinned);
        if recorded != Some(is_pinned) && (recorded.is_some() || self.shared.router.is_on()) {
            self.journal.stage(OwnEntry::ROUTING.with(Pin { pinned: is_pinned }));
        }
    }

    /// Before each request: settles on the tier, and returns the tools that it gets.
    pub(super) async fn route(&mut self) -> Runtime {
        if let (Some((prompt, has_images)), Some(default)) = (self.router.prompt.take(), &self.router.default) {
            let tiers = self.shared.registry.tiers(&self.shared.router, default).await;
            let route = tiers.route(&prompt, &Situation { has_images, ..self.situation() });
            let guard = self.router.leg.as_ref().map(|leg| leg.guard.clone()).unwrap_or_default();
            self.end_leg(RoutingOutcome::Replaced);
            self.begin_leg(tiers, route, guard);
        }
        let Some(leg) = &self.router.leg else { return self.runtime.clone() };
        let (situation, model) = (self.situation(), &leg.route.choice.model);
        let escalation = |cause: &str| {
            let to = leg.tiers.escalation(&leg.route, format!("{model} {cause}"), &situation);
            to.filter(|_| leg.route.tier == Tier::Cheap)
        };
        let next = if leg.guard.has_held() {
            escalation("wanted to change files")
        } else if leg.failed_calls >= MAX_FAILED_CALLS && leg.route.tier == Tier::Cheap {
            escalation("kept failing")
        } else {
            let roomier = situation
                .lack(model)
                .and_then(|lack| leg.tiers.above(&leg.route, &format!("{model} {lack}"), &situation));
            roomier.filter(|to| to.choice.model.context_window > model.context_window)
        };
        match next {
            Some(route) => self.move_up(route),
            // With nobody to take over, the cheap model does the work.
            None if escalation("").is_some() => return leg.guard.around(&self.runtime),
            None => {}
        }
        self.runtime.clone()
    }

    /// Returns whether a higher tier takes over from one whose request has failed.
    pub(super) fn route_past_failure(&mut self, failure: &Failure, attempt: u32) -> bool {
        let Some(Leg { route, .. }) = &self.router.leg else { return false };
        let policy = self.recovery.policy(&self.shared.config.settings);
        let will_retry =
            matches!(policy.recovery(failure, attempt), Recovery::Retry { delay, .. } if delay <= policy.max_delay);
        let has_had_its_tries = match route.tier {
            Tier::Cheap => !will_retry || attempt > 1,
            _ => !will_retry && failure.kind != FailureKind::Overflow,
        };
        has_had_its_tries && self.route_past(&failure.message)
    }

    /// Returns whether a higher tier takes over from one that cannot be used.
    pub(super) fn route_past(&mut self, cause: &str) -> bool {
        let Some(Leg { tiers, route, .. }) = &self.router.leg else { return false };
        let reason = format!("{} failed", route.choice.model);
        let Some(mut next) = tiers.above(route, &reason, &self.situation()) else { return false };
        next.notices.insert(0, format!("the {} tier cannot be used: {cause}", route.tier.name()));
        self.move_up(next);
        true
    }

    pub(super) fn end_routing(&mut self, outcome: RoutingOutcome) {
        self.router.prompt = None;
        self.end_leg(outcome);
    }

    /// The one that is set for research, else the lowest tier, as far as they can call tools; else the session's.
    pub(super) async fn research_choice(&mut self) -> Choice {
        let shared = self.shared.clone();
        if let Some(pattern) = &shared.config.settings.research.model {
            match shared.registry.fit_for(pattern, Some(Aptitude::Lookup)).await {
                Ok(choice) => return choice,
                Err(cause) => self.notify(format!("researchLane.model: {cause}")),
            }
        }
        for tier in Tier::ALL.into_iter().filter(|_| self.router.default.is_some()) {
            match shared.registry.tier(&shared.router, tier, Aptitude::Lookup).await {
                Some(Ok(choice)) => return choice,
                Some(Err(_)) => {}
                None => break,
            }
        }
        self.own_choice().clone()
    }

    fn situation(&self) -> Situation {
        let history = self.history();
        let last = history.iter().rev().filter_map(|message| message.as_assistant()).find(|reply| reply.is_complete());
        let is_mid_work = last.is_some_and(|reply| reply.tool_calls().next().is_some());
        let has_goal = self.crew.as_ref().is_some_and(|crew| crew.state.open_goal().is_some());
        let at_work = self.router.leg.as_ref().filter(|_| is_mid_work).map(|leg| leg.route.tier);
        Situation {
            context_tokens: turn::size(&self.runtime.preamble, &history).total,
            has_images: false,
            last: last.map(|reply| {
                let is_cached = ai::now_ms().saturating_sub(reply.timestamp) < CACHE_LIFE_MS;
                (format!("{}/{}", reply.provider, reply.model), is_cached)
            }),
            floor: at_work.max(has_goal.then_some(Tier::Medium)),
        }
    }

    fn move_up(&mut self, route: Route) {
        if let Some(leg) = self.end_leg(RoutingOutcome::Escalated) {
            self.begin_leg(leg.tiers, route, Guard::default());
        }
    }

    fn begin_leg(&mut self, tiers: Tiers, mut route: Route, guard: Guard) {
        route.notices.drain(..).for_each(|message| self.notify(message));
        let (tier, model, reason) = (route.tier, route.choice.model.to_string(), route.reason.clone());
        self.publish(SessionEvent::RoutingStart { tier, model, reason });
        self.adopt(route.choice.clone());
        let guard = if tier == Tier::Cheap { guard } else { Guard::default() };
        self.router.leg = Some(Leg { tiers, route, guard, failed_calls: 0 });
    }

    fn end_leg(&mut self, outcome: RoutingOutcome) -> Option<Leg> {
        let leg = self.router.leg.take()?;
        let (tier, model) = (leg.route.tier, leg.route.choice.model.to_string());
        self.publish(SessionEvent::RoutingEnd { tier, model, outcome });
        Some(leg)
    }
}
