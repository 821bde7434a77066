//! What `pi doctor` has found out about one thing.

use crate::error::Error;

#[derive(Debug)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub health: Health,
    /// Any lines after the first give details.
    pub text: String,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Sound,
    /// Something is missing that the user may not need.
    Doubtful,
    Broken,
}

impl Diagnosis {
    pub fn sound(topic: &'static str, text: impl Into<String>) -> Self {
        Self { topic, health: Health::Sound, text: text.into(), fix: None }
    }

    pub(crate) fn doubtful(topic: &'static str, error: Error) -> Self {
        Self { health: Health::Doubtful, ..Self::broken(topic, error) }
    }

    pub fn broken(topic: &'static str, error: Error) -> Self {
        let fix = Some(error.hint.usual).filter(|hint| !hint.is_empty());
        Self { topic, health: Health::Broken, text: error.message, fix }
    }

    pub(crate) fn of(topic: &'static str, outcome: Result<String, Error>) -> Self {
        outcome.map_or_else(|error| Self::broken(topic, error), |text| Self::sound(topic, text))
    }

    /// For a notice, whose next step follows its last semicolon.
    pub fn noticed(topic: &'static str, health: Health, notice: &str) -> Self {
        let (text, fix) = notice.rsplit_once("; ").unwrap_or((notice, ""));
        Self { health, ..Self::broken(topic, Error::usage(text, fix)) }
    }
}
