//! Decides, once for each failed reply, what happens next.

use agent::host::Recovery;
use agent::retry::RetryPolicy;
use ai::{Failure, FailureKind};

use crate::config::Settings;
use crate::models::Choice;
use crate::session::turn::Shared;

#[derive(Default)]
pub(super) struct ForegroundRecoveryController {
    /// The models that have failed for good during this run.
    spent: Vec<String>,
    /// Overrules `retry.enabled`.
    pub retries: Option<bool>,
}

pub(super) enum Remedy {
    /// Retry, or give up.
    Same(Recovery),
    Switch {
        to: Choice,
        notice: String,
    },
    Compact,
}

impl ForegroundRecoveryController {
    pub(super) fn begin_run(&mut self) {
        self.spent.clear();
    }

    pub(super) fn is_retrying(&self, settings: &Settings) -> bool {
        self.retries.unwrap_or(settings.retries())
    }

    pub(super) fn policy(&self, settings: &Settings) -> RetryPolicy {
        settings.retry_policy_if(self.is_retrying(settings))
    }

    /// In order: a retry, then the user's next fallback model if the session `may_switch`, then a smaller request.
    pub(super) async fn decide(
        &mut self,
        failure: &Failure,
        attempt: u32,
        current: &Choice,
        may_switch: bool,
        shared: &Shared,
    ) -> Remedy {
        let policy = self.policy(&shared.config.settings);
        let retry = policy.recovery(failure, attempt);
        // With somewhere else to go, a very long wait counts as an outage.
        if matches!(retry, Recovery::Retry { delay, .. } if delay <= 2 * policy.max_delay) {
            return Remedy::Same(retry);
        }
        if may_switch
            && (is_outage(failure) || failure.kind == FailureKind::OverAllowance)
            && let Some(to) = self.next_fallback(current, shared).await
        {
            let notice = format!("{failure}; going on with {} in place of {}", to.model, current.model);
            return Remedy::Switch { to, notice };
        }
        if failure.kind.blames_size() { Remedy::Compact } else { Remedy::Same(retry) }
    }

    async fn next_fallback(&mut self, failed: &Choice, shared: &Shared) -> Option<Choice> {
        self.spent.push(failed.model.to_string());
        for pattern in &shared.config.settings.fallback_models {
            let Ok((model, thinking)) = shared.registry.find(None, pattern, None).await else { continue };
            if !self.spent.contains(&model.to_string()) && shared.registry.has_credentials(&model.provider) {
                return Some(Choice { model, wanted_thinking: thinking.or(failed.wanted_thinking) });
            }
        }
        None
    }
}

/// The provider is at fault, and not the request.
pub(super) fn is_outage(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Quota | FailureKind::Throttle | FailureKind::Transient)
}
