//! Orchestration profiles: the user's reusable terms for a kind of work. Four are built in.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ai::ThinkingLevel;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::rules::Budget;
use crate::config::{Config, jsonc, spelling};
use crate::error::Error;
use crate::grant::ExecutionPolicy;

pub(super) const REVIEW: &str = "review";
pub(super) const RESEARCH: &str = "research";
const RESEARCH_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];
const BUILT_IN: [(&str, &str); 4] = [
    (
        RESEARCH,
        "Research the question in the files, and change nothing. Answer briefly. Back each finding with its place and \
         a few exact words from there, as in: src/a.c:12 \"int retries\". The host checks every one.",
    ),
    ("explore", "Find things out, and change nothing. Give the file and line for each thing that you report."),
    ("implement", "Make the change that is asked for, no more, and test it. Another agent will check your work."),
    (
        REVIEW,
        "You review work that is not yours, and change nothing. Believe only what you see in the files and in \
         commands that you ran. Look for wrong behaviour, missing parts and weakened tests, and leave matters of taste \
         alone. Give each finding with its file and line, the worst first.",
    ),
];

/// A misspelt key is refused, because it could leave a check or a limit out without a word.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields, expecting = "an object")]
pub(super) struct WorkerProfile {
    pub instructions: String,
    pub harness: Option<String>,
    pub model_policy: ModelPolicy,
    pub tool_names: Option<Vec<String>>,
    pub read_only: bool,
    pub workspace_path: Option<String>,
    pub worktree: bool,
    pub process: bool,
    pub execution_policy: ExecutionPolicy,
    pub budget: Budget,
    pub checks: Vec<String>,
    pub criteria: Vec<String>,
    require_independent_verification: bool,
    verification_profile_id: Option<String>,
    #[serde(rename = "schemaVersion")]
    _version: IgnoredAny,
    #[serde(rename = "profileId")]
    _name: IgnoredAny,
    #[serde(rename = "description")]
    _description: IgnoredAny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub(super) struct ModelPolicy {
    pub mode: Option<ModelMode>,
    /// The first that can be used is.
    pub candidates: Vec<Candidate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum ModelMode {
    /// The root may not choose another.
    Fixed,
    OrderedFallback,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Candidate {
    pub provider: Option<String>,
    pub model_id: String,
    pub thinking_level: Option<ThinkingLevel>,
}

impl WorkerProfile {
    /// A trusted project's file, else the user's, else the built-in one.
    pub(super) fn load(config: &Config, name: &str) -> Result<Self, Error> {
        let files = folders(config).map(|folder| folder.join(format!("{name}.json")));
        if let Some(path) = files.filter(|_| !name.contains('/')).find(|path| path.exists()) {
            let profile: Self = jsonc::read(&path)?;
            let flaw = profile.flaw().map(|flaw| Error::usage(format!("{}: {flaw}", path.display()), "correct it"));
            return flaw.map_or(Ok(profile), Err);
        }
        let (_, instructions) = BUILT_IN.iter().find(|(known, _)| *known == name).ok_or_else(|| {
            let hint = spelling::suggest(name, names(config).iter().map(String::as_str));
            Error::usage(format!("there is no orchestration profile named `{name}`"), hint.unwrap_or_default())
        })?;
        let writes = name == "implement";
        let instructions = (*instructions).into();
        let mut profile =
            Self { instructions, read_only: !writes, require_independent_verification: writes, ..Self::default() };
        if name == RESEARCH {
            let settings = &config.settings.research;
            profile.tool_names = Some(RESEARCH_TOOLS.map(Into::into).into());
            profile.budget = Budget {
                max_cost_usd: Some(settings.max_usd.unwrap_or(0.25)),
                max_wall_clock_ms: settings.max_wall_clock_ms.unwrap_or(120_000),
                max_tool_calls: Some(40),
                ..Budget::default()
            };
        }
        let flaw = profile.flaw().map(|_| Error::usage("a limit in `researchLane` is not above 0", "correct it"));
        flaw.map_or(Ok(profile), Err)
    }

    /// What has the right shape, but could only pass every task or hold each up for ever.
    fn flaw(&self) -> Option<&'static str> {
        let Budget { max_attempts, max_tokens, max_cost_usd, max_tool_calls, max_wall_clock_ms } = self.budget;
        let counts = [Some(max_attempts as u64), Some(max_wall_clock_ms), max_tokens, max_tool_calls];
        if counts.contains(&Some(0)) || max_cost_usd.is_some_and(|max| max <= 0.0) {
            Some("each limit in `budget` must be above 0")
        } else if self.checks.iter().chain(&self.criteria).any(|each| each.trim().is_empty()) {
            Some("`checks` and `criteria` hold no empty text")
        } else if self.harness.is_some() && self.holds_to_own_means() {
            Some(
                "a `harness` chooses its own model and tools, so `modelPolicy`, `toolNames` and `executionPolicy` cannot hold",
            )
        } else {
            None
        }
    }

    fn holds_to_own_means(&self) -> bool {
        let has_policy = self.execution_policy != ExecutionPolicy::default();
        self.tool_names.is_some() || !self.model_policy.candidates.is_empty() || has_policy
    }

    /// A criterion that no command can check needs one too.
    pub(super) fn verifier(&self) -> Option<&str> {
        let needs_one = self.require_independent_verification || !self.criteria.is_empty();
        self.verification_profile_id.as_deref().or(needs_one.then_some(REVIEW))
    }
}

fn folders(config: &Config) -> impl Iterator<Item = PathBuf> {
    let project = config.project_is_trusted.then(|| config.folders.project());
    project.into_iter().chain([config.folders.agent.clone()]).map(|folder| folder.join("profiles/orchestration"))
}

/// A notice, if the profile that the settings make the default could start no worker.
pub(crate) fn fault_of_default(config: &Config) -> Option<String> {
    let error = WorkerProfile::load(config, config.settings.worker_delegation.orchestration_profile.as_ref()?).err()?;
    Some(format!("workerDelegation.orchestrationProfile: {}; {}", error.message, error.hint))
}

fn names(config: &Config) -> BTreeSet<String> {
    let saved = folders(config).flat_map(|folder| jsonc::names_in(&folder));
    saved.chain(BUILT_IN.map(|(name, _)| name.into())).collect()
}
