//! `unattended.json` in the agent folder: all that a repository cannot decide for itself.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::credentials::Credential;
use super::document;
use super::hub::HubSettings;
use super::profile::ToolProfile;
use super::spec::{Budget, duration, tokens_or_limits};
use super::vault::VaultSettings;
use crate::config::{Folders, spelling};
use crate::error::Error;
use crate::git::Repository;

pub(super) const FILE: &str = "unattended.json";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Operator {
    pub credentials: BTreeMap<String, Credential>,
    pub vault: Option<VaultSettings>,
    pub pre_steps: BTreeMap<String, PreStep>,
    pub tool_profiles: BTreeMap<String, ToolProfile>,
    #[serde(rename = "lanes")]
    pub ceilings: BTreeMap<String, Vec<String>>,
    pub repos: BTreeMap<String, Allowance>,
    pub persona_command: Option<String>,
    pub hub: Option<HubSettings>,
    max_attempts: Option<NonZeroU32>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a command")]
pub(super) struct PreStep {
    pub command: String,
    /// For each variable, the name of a credential.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "duration")]
    timeout: Option<Duration>,
}

/// What one repository may use.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with a path")]
pub(super) struct Allowance {
    path: PathBuf,
    #[serde(rename = "lane")]
    pub ceiling: Option<String>,
    #[serde(deserialize_with = "tokens_or_limits")]
    pub budget: Budget,
    pub credentials: Vec<String>,
    pub pre_steps: Vec<String>,
    pub push: bool,
    pub push_credential: Option<String>,
    pub harness: Option<String>,
}

#[derive(Clone)]
pub(super) struct Repo {
    /// As a hub knows it.
    pub name: String,
    pub root: PathBuf,
    pub allowance: Allowance,
}

impl Operator {
    pub(super) fn load(folders: &Folders) -> Result<Self, Error> {
        let path = folders.agent.join(FILE);
        let mut operator: Self =
            document::text(&path)?.map_or(Ok(Self::default()), |text| document::json(&path, &text))?;
        for (name, allowance) in &mut operator.repos {
            allowance.path = Folders::expand_home(&allowance.path);
            if !allowance.path.is_absolute() {
                return Err(refusal(format!("`repos.{name}.path` is not an absolute path")));
            }
        }
        Ok(operator)
    }

    /// How many failed attempts at one slot may spend tokens.
    pub(super) fn max_attempts(&self) -> u32 {
        self.max_attempts.map_or(3, NonZeroU32::get)
    }

    /// The one that holds `folder`.
    pub(super) fn repo_around(&self, folder: &Path) -> Result<Repo, Error> {
        let folder = folder.canonicalize().map_err(|error| Error::unreadable(folder, &error))?;
        let none = || Error::usage(format!("{} is not in a git repository", folder.display()), "name one that is");
        let root = Repository::around(&folder).ok_or_else(none)?.root;
        let listed = self.repos.iter().find(|(_, each)| each.path.canonicalize().is_ok_and(|path| path == root));
        let unlisted = || (root.file_name().unwrap_or_default().to_string_lossy().into(), Allowance::default());
        let (name, allowance) = listed.map_or_else(unlisted, |(name, allowance)| (name.clone(), allowance.clone()));
        Ok(Repo { name, root, allowance })
    }

    pub(super) fn repo_at(&self, folder: &Path) -> Result<Repo, Error> {
        let repo = self.repo_around(folder)?;
        if folder.canonicalize().is_ok_and(|folder| folder != repo.root) {
            let message = format!("{} is not the root of a git repository", folder.display());
            return Err(Error::usage(message, format!("did you mean {}?", repo.root.display())));
        }
        Ok(repo)
    }

    pub(super) fn repo_named(&self, name: &str) -> Result<Repo, Error> {
        self.repo_at(&named("repository", &self.repos, name)?.path)
    }
}

impl PreStep {
    pub(super) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(600))
    }
}

pub(super) fn named<'a, T>(what: &str, all: &'a BTreeMap<String, T>, name: &str) -> Result<&'a T, Error> {
    all.get(name).ok_or_else(|| {
        let hint = spelling::suggest(name, all.keys().map(String::as_str));
        Error::usage(
            format!("there is no {what} named `{name}`"),
            hint.unwrap_or(format!("the operator adds one in {FILE}")),
        )
    })
}

pub(super) fn refusal(message: String) -> Error {
    Error::usage(message, format!("the operator can change that, in {FILE} in the agent folder"))
}
