//! The next step after an error, worded both for the command line and for the screen.

use std::fmt;

/// Plain text converts to one that reads the same in both places. It displays as `usual`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hint {
    pub usual: String,
    pub on_screen: String,
}

impl Hint {
    pub fn new(usual: impl Into<String>, on_screen: impl Into<String>) -> Self {
        Self { usual: usual.into(), on_screen: on_screen.into() }
    }

    pub fn log_in(provider: &str) -> Self {
        Self::new(format!("run `pi auth login {provider}`"), format!("type `/login {provider}`"))
    }

    pub fn log_in_again(provider: &str) -> Self {
        Self::log_in(provider).then(" to sign in again")
    }

    /// `which` is such as "another model".
    pub fn pick(which: &str) -> Self {
        Self::new(format!("pick {which} with --model"), format!("pick {which} with /model"))
    }

    /// A step that is taken in the same session, which on the screen is still open.
    pub fn resume(step: &str) -> Self {
        Self::new(format!("{step} with -c"), step)
    }

    pub fn after(self, start: impl Into<Self>) -> Self {
        start.into().then(self)
    }

    pub fn then(self, rest: impl Into<Self>) -> Self {
        let rest = rest.into();
        Self { usual: self.usual + &rest.usual, on_screen: self.on_screen + &rest.on_screen }
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        let text = text.into();
        Self { usual: text.clone(), on_screen: text }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.usual)
    }
}
