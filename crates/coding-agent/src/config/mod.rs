//! What the user has configured, and where it is kept.

pub mod files;
mod folders;
mod harnesses;
pub mod hooks;
mod idle;
mod ignored;
pub mod jsonc;
mod legacy;
mod packages;
pub mod profile;
mod routing;
mod sandbox;
mod schema;
mod screen;
mod settings;
pub(crate) mod spelling;
pub(crate) mod trust;
mod workers;

use std::path::{Path, PathBuf};

pub use folders::Folders;
pub use harnesses::HarnessSettings;
pub use ignored::Ignored;
pub(crate) use packages::{PackageEntry, PackageLists};
pub use routing::{RouterSettings, Tier};
pub use sandbox::{SandboxMode, SandboxSettings};
pub use screen::{DoubleEscape, ExitOutput, InlineImages, TerminalSettings, TreeFilter, TuiMode};
pub use settings::Settings;
pub use trust::save_trust;

use crate::config::trust::DefaultTrust;
use crate::error::Error;

#[derive(Debug)]
pub struct Config {
    pub folders: Folders,
    pub settings: Settings,
    /// The user's home folder, canonical.
    pub home: Option<PathBuf>,
    /// Whether the project's `.pi` and `.agents` folders count.
    pub project_is_trusted: bool,
    pub notices: Vec<String>,
    approve: Option<bool>,
}

impl Config {
    /// Lays a trusted project's settings over the user's. `approve` overrules any stored decision on trust.
    pub fn load(folders: Folders, approve: Option<bool>) -> Result<Self, Error> {
        Self::load_with_home(folders, std::env::home_dir().as_deref(), approve)
    }

    pub fn load_with_home(mut folders: Folders, home: Option<&Path>, approve: Option<bool>) -> Result<Self, Error> {
        let home = home.and_then(|home| home.canonicalize().ok());
        let mut notices = Vec::new();
        let mut settings = Settings::load(&folders.agent.join("settings.json"), &mut notices)?;
        let mut decision = Some(false);
        if trust::is_needed(&folders, home.as_deref()) {
            // The home folder came with no clone: its `.pi` is the user's own.
            let is_home = home.as_ref() == Some(&folders.cwd);
            let default = if is_home { DefaultTrust::Always } else { settings.default_project_trust };
            decision = trust::decide(&folders, home.as_deref(), approve, default)?;
        }
        let project_is_trusted = decision == Some(true);
        if decision.is_none() {
            notices.push(
                "this project's .pi and .agents folders are ignored until you trust it; pass --approve or type /trust"
                    .into(),
            );
        }
        if project_is_trusted {
            settings = settings.under(&folders.project().join("settings.json"), &mut notices)?;
        }
        notices.extend(settings.idle_values().into_iter().chain(idle::misplaced_files(&folders)));
        folders.session_dir = folders.session_dir.or(settings.session_dir.take());
        Ok(Self { folders, settings, home, project_is_trusted, notices, approve })
    }

    /// For going on with a diagnosis when the files cannot be loaded.
    pub(crate) fn without_settings(folders: Folders) -> Self {
        let (home, settings) = (std::env::home_dir().and_then(|home| home.canonicalize().ok()), Settings::default());
        Self { folders, settings, home, project_is_trusted: false, notices: Vec::new(), approve: Some(false) }
    }

    /// As the files are now.
    pub(crate) fn reloaded(&self) -> Result<Self, Error> {
        Self::load_with_home(self.folders.clone(), self.home.as_deref(), self.approve)
    }
}
