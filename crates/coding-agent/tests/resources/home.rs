//! A home folder with a repository in it.

use std::fs;
use std::path::{Path, PathBuf};

use pirs_coding_agent::Error;
use pirs_coding_agent::config::profile::{Gate, Kind, Profile};
use pirs_coding_agent::config::{Config, Folders};
use pirs_coding_agent::resources::Sources;
use pirs_coding_agent::resources::skills::{self, Skill};
use tempfile::TempDir;

pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        home.put("repo/.git/HEAD", "");
        home
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub(crate) fn put(&self, path: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub(crate) fn skill(&self, folder: &str) -> PathBuf {
        self.put(&format!("{folder}/SKILL.md"), format!("---\ndescription: {folder}\n---\nSteps."))
    }

    pub(crate) fn config_in(&self, cwd: &str, approve: Option<bool>) -> Result<Config, Error> {
        let folders = Folders::locate(Some(&self.path(".pi/agent")), &self.path(cwd))?;
        Config::load_with_home(folders, Some(self.0.path()), approve)
    }

    /// In the repository, which is trusted.
    pub(crate) fn config(&self) -> Config {
        self.config_in("repo", Some(true)).unwrap()
    }
}

/// Admits what its profile does, or without one everything.
pub(crate) struct Under(pub Option<Profile>);

impl Gate for Under {
    fn lists(&self, kind: Kind) -> bool {
        self.0.as_ref().is_none_or(|profile| profile.admits_any(kind))
    }

    fn admits(&self, kind: Kind, name: &str, path: &Path) -> bool {
        self.0.as_ref().is_none_or(|profile| profile.admits(kind, &[name, path.to_str().unwrap()]))
    }
}

pub(crate) fn discovered(config: &Config) -> (Vec<Skill>, Vec<String>) {
    let mut notices = Vec::new();
    (skills::load(config, &Sources::default(), &Under(None), &mut notices).unwrap(), notices)
}

pub(crate) fn names(skills: &[Skill]) -> Vec<&str> {
    skills.iter().map(|skill| skill.name.as_str()).collect()
}
