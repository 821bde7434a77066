//! Why a request failed, in terms that decide what happens next.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::hint::Hint;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// The key is missing or was refused.
    Auth,
    /// Credit or a spending limit is used up; waiting does not help.
    Quota,
    Throttle,
    /// The request does not fit the model's context window.
    Overflow,
    /// The request has more tokens than the account may send in a minute, so no wait lets it through.
    OverAllowance,
    Transient,
    /// Signed reasoning was refused. Later requests leave out all that came before.
    StaleReasoning,
    /// An image was refused. Later requests carry a note in place of those that came before.
    RejectedImage,
    /// Anything else that would fail again in the same way.
    Refused,
}

impl FailureKind {
    /// Whether a smaller request could get through.
    pub fn blames_size(self) -> bool {
        matches!(self, Self::Overflow | Self::OverAllowance)
    }
}

/// One sentence for the user, and the next step.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub hint: Hint,
    /// The wait that the provider asked for.
    pub retry_after: Option<Duration>,
}
