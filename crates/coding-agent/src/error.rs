//! An error as a user is told it: the cause, and the next step.

use std::io;
use std::path::Path;

use ai::Hint;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Hint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request or the configuration is wrong, and would fail again as it is.
    Usage,
    /// There is no key to reach a model with, which logging in puts right.
    NoKey,
    /// The work was attempted and did not succeed.
    Failed,
}

impl Error {
    pub fn usage(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { kind: ErrorKind::Usage, message: message.into(), hint: hint.into() }
    }

    pub(crate) fn no_key(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { kind: ErrorKind::NoKey, ..Self::usage(message, hint) }
    }

    pub fn failed(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { kind: ErrorKind::Failed, message: message.into(), hint: hint.into() }
    }

    /// For where there is room for only one line.
    pub fn with_next_step(&self) -> String {
        format!("{self}; {}", self.hint)
    }

    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        Self::usage(format!("cannot read {}: {error}", path.display()), "check the path and its permissions")
    }

    pub(crate) fn unwritable(path: &Path, error: impl std::fmt::Display) -> Self {
        Self::failed(
            format!("cannot write to {}: {error}", path.display()),
            "check for free disk space and permissions",
        )
    }
}

impl From<ai::Failure> for Error {
    fn from(failure: ai::Failure) -> Self {
        let hint = match failure.retry_after {
            Some(wait) => failure.hint.after(format!("it asks for a wait of {} s; ", wait.as_secs())),
            None => failure.hint,
        };
        Self::failed(failure.message, hint)
    }
}
