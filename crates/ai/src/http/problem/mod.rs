//! What went wrong with a request: `classify` reads it from a provider's answer, and `wording` tells the user.

mod classify;
mod wording;

use std::time::Duration;

use crate::failure::FailureKind;
use crate::hint::Hint;

/// A failure before it is worded: "{provider} {what} ({detail})".
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub kind: FailureKind,
    what: Option<String>,
    status: Option<u16>,
    detail: String,
    hint: Option<Hint>,
    retry_after: Option<Duration>,
}

impl Problem {
    pub(crate) fn new(kind: FailureKind, what: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { kind, what: Some(what.into()), status: None, detail: detail.into(), hint: None, retry_after: None }
    }

    pub(crate) fn transient(what: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, what, detail)
    }

    /// The model, or a filter in front of it, would not answer.
    pub(crate) fn declined(reason: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, "declined to answer", reason)
            .with_hint(wording::or_other_model("reword the request"))
    }

    pub(crate) fn saying(self, what: &str) -> Self {
        Self { what: Some(what.into()), ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}
