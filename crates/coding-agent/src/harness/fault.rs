//! The ways in which another agent lets pi down.

use crate::error::Error;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum Fault {
    /// Nothing was started, and trying again would not help.
    #[error("{0}")]
    Unusable(Error),
    /// Its process has gone. A session that it had saved can be loaded in another.
    #[error("{0}")]
    Died(String),
    #[error("it did not answer {0} in time")]
    Silent(&'static str),
    #[error("it needs a login: {0}")]
    NoLogin(String),
    #[error("it answered with an error: {0}")]
    Refused(String),
    /// The conversation cannot be had back. No fresh one ever takes its place.
    #[error("session lost: {0}")]
    SessionLost(String),
}

impl Fault {
    pub(crate) fn explained(self, harness: &str) -> Error {
        let hint = match &self {
            Self::Unusable(error) => return error.clone(),
            Self::NoLogin(_) => "log in with its own command, or give its key under `env` in its entry".into(),
            Self::SessionLost(_) => {
                format!("start a new worker; `pi harness probe {harness}` shows whether it keeps its sessions")
            }
            _ => format!("check that it works by itself, and run `pi harness probe {harness}`"),
        };
        Error::failed(format!("harness {harness}: {self}"), hint)
    }
}
