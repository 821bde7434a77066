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

    /// In order: a retry, then the user's next fallback model, then a smaller request.
    pub(super) async fn decide(
        &mut self,
        failure: &Failure,
        attempt: u32,
        current: &Choice,
        shared: &Shared,
    ) -> Remedy {
        let settings = &shared.config.settings;
        let policy = self.policy(settings);
        let retry = policy.recovery(failure, attempt);
        // With somewhere else to go, a very long wait counts as an outage.
        let is_soon = matches!(retry, Recovery::Retry { delay, .. } if delay <= 2 * policy.max_delay);
        match failure.kind {
            _ if is_soon => {}
            _ if is_outage(failure) => {
                self.spent.push(current.model.to_string());
                for pattern in &settings.fallback_models {
                    let Ok((model, thinking)) = shared.registry.find(None, pattern, None).await else { continue };
                    if !self.spent.contains(&model.to_string()) && shared.registry.has_credentials(&model.provider) {
                        let notice = format!("{failure}; going on with {model} in place of {}", current.model);
                        return Remedy::Switch {
                            to: Choice { model, wanted_thinking: thinking.or(current.wanted_thinking) },
                            notice,
                        };
                    }
                }
            }
            FailureKind::Overflow => return Remedy::Compact,
            _ => {}
        }
        Remedy::Same(retry)
    }
}

/// The provider is at fault, and not the request.
pub(super) fn is_outage(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Quota | FailureKind::Throttle | FailureKind::Transient)
}
