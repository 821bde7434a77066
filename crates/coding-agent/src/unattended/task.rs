//! Intake: holds a task to what the operator allows its repository, before anything is acquired or spent.

use std::sync::Arc;
use std::time::Duration;

use jiff::civil::DateTime;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::operator::{Operator, PreStep, Repo, named, refusal};
use super::profile::ToolProfile;
use super::{TaskSpec, persona};
use crate::config::{Config, Folders, SandboxMode, SandboxSettings};
use crate::error::Error;
use crate::grant::{Approvals, Grant, GrantOptions, Mandate, Secrets, ToolSelection};
use crate::harness::Harnesses;
use crate::sandbox;

const MAX_NAME_CHARS: usize = 200;

/// Proof that a task was admitted.
pub(super) struct Task {
    pub spec: TaskSpec,
    pub repo: Repo,
    pub origin: Origin,
    pub profile: ToolProfile,
    pub pre_steps: Vec<(String, PreStep)>,
    pub config: Config,
}

#[derive(Clone, PartialEq)]
pub(super) enum Origin {
    /// The operator has named the file.
    File,
    Hub,
    Schedule {
        ceiling: String,
        slot: DateTime,
    },
}

impl Task {
    pub(super) fn admit(
        mut spec: TaskSpec,
        repo: Repo,
        origin: Origin,
        operator: &Operator,
        folders: &Folders,
    ) -> Result<Self, Error> {
        check_form(&spec)?;
        let Repo { name, allowance, .. } = &repo;
        // Only the operator's own word opens more than the built-in profiles.
        let operators = allowance.ceiling.as_deref().or((origin != Origin::File).then_some("blue"));
        let own = if let Origin::Schedule { ceiling, .. } = &origin { Some(ceiling.as_str()) } else { None };
        let profile = operator.profile(&spec.tool_profile, &Vec::from_iter(own.into_iter().chain(operators)))?;
        spec.budget = spec.budget.within(allowance.budget);

        let mut pre_steps = Vec::new();
        for step_name in &spec.pre_steps {
            let step = named("pre-step", &operator.pre_steps, step_name)?;
            if !allowance.pre_steps.contains(step_name) {
                return Err(refusal(format!("the repository {name} may not use the pre-step {step_name}")));
            } else if let Some(kept) = step.env.values().find(|each| !allowance.credentials.contains(each)) {
                return Err(refusal(format!("the repository {name} may not use the credential {kept}")));
            }
            pre_steps.push((step_name.clone(), step.clone()));
        }
        for credential in allowance.credentials.iter().chain(&allowance.push_credential) {
            named("credential", &operator.credentials, credential)?;
        }
        if spec.push && origin != Origin::File && !allowance.push {
            return Err(refusal(format!("the repository {name} may not push")));
        }
        if let Some(agent) = spec.agent.as_ref().filter(|_| operator.persona_command.is_none() && own.is_none()) {
            persona::check_spelling(&repo.root, agent)?;
        }
        let task = Self { config: repo.config(folders)?, spec, repo, origin, profile, pre_steps };
        task.check_harness().map(|()| task)
    }

    pub(super) fn grant_options(&self, mandate: Mandate) -> GrantOptions {
        let ToolProfile { tools, git, programs, network, read_only } = self.profile.clone();
        let mode = Some(if read_only { SandboxMode::ReadOnly } else { SandboxMode::Workspace });
        GrantOptions {
            tools: ToolSelection { tools: Some(tools), ..ToolSelection::default() },
            sandbox: SandboxSettings { mode, network, ..SandboxSettings::default() },
            mandate: Some(Mandate { git, programs, ..mandate }.into()),
            ..GrantOptions::default()
        }
    }

    /// For what the host itself runs of the repository's.
    pub(super) fn grant_for_checks(&self, secrets: Arc<Secrets>) -> Result<Grant, Error> {
        let options = self.grant_options(Mandate { secrets, ..Mandate::default() });
        Grant::compile(&self.config, &options, Approvals::default(), &mut Vec::new())
    }

    /// Tells two tasks of one id apart. A slot is the same whatever its prompt has become.
    pub(super) fn digest(&self) -> String {
        match self.origin {
            Origin::Schedule { .. } => String::new(),
            _ => format!(
                "{:016x}",
                xxh3_64(json!([self.spec.prompt, self.spec.checks, self.spec.push]).to_string().as_bytes())
            ),
        }
    }

    pub(super) fn check_timeout(&self) -> Duration {
        Duration::from_millis(self.config.settings.worker_delegation.check_timeout_ms)
    }

    pub(super) fn longest_time(&self) -> Duration {
        let steps = self.pre_steps.iter().map(|(_, step)| step.timeout());
        let checks = self.spec.checks.iter().map(|_| self.check_timeout());
        steps.chain(checks).fold(self.spec.budget.time(), Duration::saturating_add)
    }

    pub(super) async fn check_sandbox(&self) -> Result<(), Error> {
        if !self.profile.runs_commands() && self.spec.checks.is_empty() {
            return Ok(());
        }
        sandbox::probe(&self.grant_for_checks(Arc::default())?).await.map(drop).map_err(|reason| {
            let message = format!("the tool profile {} cannot be enforced here: {reason}", self.spec.tool_profile);
            Error::usage(message, "see `pi doctor`")
        })
    }

    fn check_harness(&self) -> Result<(), Error> {
        let Some(name) = &self.repo.allowance.harness else { return Ok(()) };
        if Harnesses::default().get(&self.config, name)?.is_confined_by_pi() && self.profile.can_hold_a_harness() {
            return Ok(());
        }
        Err(Error::usage(
            format!("the harness {name} cannot be held to the tool profile {}", self.spec.tool_profile),
            "that takes a profile with bash and the network, and a harness in pi's sandbox",
        ))
    }
}

impl Repo {
    /// The user's settings, less all that would widen a profile. The repository's own count for nothing.
    pub(super) fn config(&self, folders: &Folders) -> Result<Config, Error> {
        let mut config = Config::load(Folders { cwd: self.root.clone(), ..folders.clone() }, Some(false))?;
        let SandboxSettings { deny, keep_env, .. } = std::mem::take(&mut config.settings.sandbox);
        config.settings.sandbox = SandboxSettings { deny, keep_env, ..SandboxSettings::default() };
        Ok(config)
    }
}

fn check_form(spec: &TaskSpec) -> Result<(), Error> {
    let texts = [("id", &spec.id), ("repo", &spec.repo), ("prompt", &spec.prompt)].into_iter();
    let mut texts = texts.chain(spec.checks.iter().map(|check| ("checks", check)));
    if let Some((key, _)) = texts.find(|(_, text)| text.trim().is_empty()) {
        return Err(Error::usage(format!("`{key}` holds empty text"), "fill it in"));
    }
    if spec.id.chars().count() > MAX_NAME_CHARS || spec.id.contains(char::is_control) {
        return Err(Error::usage(
            "that `id` cannot be used",
            format!("give one line of up to {MAX_NAME_CHARS} characters"),
        ));
    }
    spec.agent.iter().try_for_each(|agent| persona::check_name("an agent", agent))
}
