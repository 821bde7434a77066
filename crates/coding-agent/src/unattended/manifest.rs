//! `.kaizen/schedule.yml`: what a repository wants run, and when. Its comments are the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::profile::GREEN;
use super::spec::{Budget, TokensOrLimits, tokens_or_limits};
use super::{TaskSpec, document};
use crate::error::Error;

pub(super) const PATH: &str = ".kaizen/schedule.yml";

/// A repository's schedule.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// For agents that name none. UTC if left out.
    pub(super) timezone: Option<String>,
    pub(super) agents: BTreeMap<String, Agent>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the agent's keys, indented below its name")]
pub(super) struct Agent {
    pub prompt: Option<String>,
    /// In place of a prompt: NAME.md in .kaizen/blueprints, or else in the operator's blueprints.
    pub blueprint: Option<String>,
    /// hourly, daily, weekly, or five cron fields.
    pub cadence: String,
    /// An IANA name, such as Europe/Berlin.
    pub timezone: Option<String>,
    #[serde(default = "yes")]
    pub enabled: bool,
    /// Caps the tool profile: green, blue, or one of the operator's.
    #[serde(default = "green_ceiling", rename = "lane")]
    pub ceiling: String,
    #[serde(default = "green_profile")]
    tool_profile: String,
    #[serde(default, deserialize_with = "tokens_or_limits")]
    #[schemars(with = "TokensOrLimits")]
    budget: Budget,
    /// The major version of pi that may run it.
    #[schemars(with = "Option<u64>")]
    pub harness: Option<Value>,
    model: Option<String>,
    #[serde(default)]
    checks: Vec<String>,
    #[serde(default)]
    pre_steps: Vec<String>,
    #[serde(default)]
    push: bool,
    completion_event: Option<String>,
    #[serde(default)]
    allow_no_change: bool,
}

impl Manifest {
    pub(super) fn read(repo: &Path) -> Result<Self, Error> {
        let path = repo.join(PATH);
        let missing = || {
            let is_misnamed = path.with_extension("yaml").exists();
            let hint =
                if is_misnamed { "rename schedule.yaml to that" } else { "write one, or name another repository" };
            Error::usage(format!("there is no {}", path.display()), hint)
        };
        document::yaml(&path, &super::persona::repository_text(repo, Path::new(PATH))?.ok_or_else(missing)?)
    }

    pub fn schema() -> Value {
        schemars::schema_for!(Self).into()
    }
}

impl Agent {
    pub(super) fn spec(&self, name: &str, id: String, repo: String, prompt: String) -> TaskSpec {
        TaskSpec {
            id,
            repo,
            prompt,
            agent: Some(name.into()),
            tool_profile: self.tool_profile.clone(),
            model: self.model.clone(),
            budget: self.budget,
            checks: self.checks.clone(),
            pre_steps: self.pre_steps.clone(),
            push: self.push,
            completion_event: self.completion_event.clone(),
            allow_no_change: self.allow_no_change,
            _schema: None,
        }
    }

    pub(super) fn check_pin(&self) -> Result<(), Error> {
        const MAJOR: &str = env!("CARGO_PKG_VERSION_MAJOR");
        match self.harness.as_ref().map(|pin| pin.as_str().map_or_else(|| pin.to_string(), Into::into)) {
            Some(pin) if pin != MAJOR => Err(Error::usage(
                format!("`harness` is {pin}, and the major version of this pi is {MAJOR}"),
                format!("run it with that version, or read the changelog and write `harness: {MAJOR}`"),
            )),
            _ => Ok(()),
        }
    }
}

fn yes() -> bool {
    true
}

fn green_ceiling() -> String {
    "green".into()
}

fn green_profile() -> String {
    GREEN.into()
}
