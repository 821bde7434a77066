//! The ways in that need no API key.

use ai::catalog::{self, Cloud, Login};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Keyless {
    Browser(Login),
    /// The credentials that a cloud's own tools use, by name.
    Ambient(&'static str),
}

impl Keyless {
    pub fn of(provider: &str) -> Option<Self> {
        let builtin = catalog::find(provider)?;
        match builtin.cloud {
            Some(Cloud::Aws) => Some(Self::Ambient("your AWS profile or access keys")),
            Some(Cloud::Google) => Some(Self::Ambient("your Application Default Credentials")),
            _ => builtin.login.map(Self::Browser),
        }
    }

    /// What the user would do, after "to".
    pub fn action(self) -> String {
        match self {
            Self::Browser(Login::ChatGpt) => "sign in with ChatGPT".into(),
            Self::Browser(Login::OpenRouter) => "sign in with OpenRouter".into(),
            Self::Ambient(name) => format!("use {name}"),
        }
    }
}
