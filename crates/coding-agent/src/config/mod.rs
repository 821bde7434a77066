//! What the owner has configured, and where it is kept.

pub mod files;
mod folders;
pub mod jsonc;
mod settings;
mod trust;

pub use folders::Folders;
pub use settings::{SandboxMode, SandboxSettings, Settings};

use crate::error::Error;

#[derive(Debug)]
pub struct Config {
    pub folders: Folders,
    pub settings: Settings,
    /// Whether the project's `.pi` folder counts.
    pub project_is_trusted: bool,
    pub notices: Vec<String>,
}

impl Config {
    /// Lays a trusted project's settings over the owner's. `approve` overrules any stored decision on trust.
    pub fn load(folders: Folders, approve: Option<bool>) -> Result<Self, Error> {
        let mut settings = Settings::load(&folders.agent.join("settings.json"))?;
        let mut notices = Vec::new();
        let mut project_is_trusted = false;
        if trust::is_needed(&folders) {
            match trust::decide(&folders, approve, settings.default_project_trust)? {
                Some(decision) => project_is_trusted = decision,
                None => notices
                    .push("this project's .pi folder is ignored until you trust it; pass --approve to use it".into()),
            }
        }
        if project_is_trusted {
            settings = settings.under(&folders.project().join("settings.json"))?;
        }
        Ok(Self { folders, settings, project_is_trusted, notices })
    }
}
