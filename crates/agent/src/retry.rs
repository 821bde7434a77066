//! Whether to ask again after a failure, and how long to wait first.

use std::time::Duration;

use ai::{Failure, FailureKind};

use crate::host::Recovery;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RetryPolicy {
    pub max_retries: u32,
    pub base_delay: Duration,
    pub max_delay: Duration,
    /// A provider that asks for a longer wait than this ends the run.
    pub max_requested_delay: Duration,
}

impl RetryPolicy {
    pub fn recovery(&self, failure: &Failure, attempt: u32) -> Recovery {
        let max_attempts = self.max_retries.max(attempt);
        self.delay(failure, attempt).map_or(Recovery::GiveUp, |delay| Recovery::Retry { delay, max_attempts })
    }

    /// The wait before retry number `attempt`, counted from 1.
    pub fn delay(&self, failure: &Failure, attempt: u32) -> Option<Duration> {
        match failure.kind {
            // Recording the failure changes the request, so these cannot repeat.
            FailureKind::StaleReasoning | FailureKind::RejectedImage => Some(Duration::ZERO),
            FailureKind::Throttle | FailureKind::Transient if attempt <= self.max_retries => {
                let backoff = self.base_delay.saturating_mul(2u32.saturating_pow(attempt - 1)).min(self.max_delay);
                match failure.retry_after {
                    Some(asked) if asked > self.max_requested_delay => None,
                    Some(asked) if !asked.is_zero() => Some(asked),
                    // Jitter keeps runs that failed together from coming back together.
                    _ => Some(backoff.mul_f64(1.0 + fastrand::f64() / 5.0)),
                }
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn delay(kind: FailureKind, retry_after: Option<Duration>, attempt: u32) -> Option<Duration> {
        let policy = RetryPolicy {
            max_retries: 99,
            base_delay: SECOND,
            max_delay: 60 * SECOND,
            max_requested_delay: 600 * SECOND,
        };
        policy.delay(&Failure { kind, message: String::new(), hint: "".into(), retry_after }, attempt)
    }

    #[test]
    fn backoff_doubles_up_to_its_cap_and_then_runs_out() {
        for (attempt, least) in [(1, 1), (2, 2), (3, 4), (99, 60)] {
            let waited = delay(FailureKind::Transient, None, attempt).unwrap();
            assert!((least * SECOND..=least * SECOND * 6 / 5).contains(&waited), "{waited:?}");
        }
        assert_eq!(delay(FailureKind::Transient, None, 100), None);
    }

    #[test]
    fn the_providers_wait_is_honoured_within_the_limit() {
        assert_eq!(delay(FailureKind::Throttle, Some(300 * SECOND), 1), Some(300 * SECOND));
        assert_eq!(delay(FailureKind::Throttle, Some(601 * SECOND), 1), None);
    }

    #[test]
    fn what_waiting_cannot_cure_is_not_retried() {
        for kind in [FailureKind::Auth, FailureKind::Quota, FailureKind::Overflow, FailureKind::Refused] {
            assert_eq!(delay(kind, Some(SECOND), 1), None);
        }
    }
}
