//! Tool profiles, which are named allow-lists, and ceilings, which cap them. A repository can only name one.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::operator::{Operator, named, refusal};
use crate::config::spelling;
use crate::error::Error;
use crate::tools::git_rules;

pub(super) const GREEN: &str = "green-commit-only";
/// Those that mean something with nobody there.
const TOOLS: [&str; 9] = ["read", "write", "edit", "find", "grep", "ls", "bash", "fetch", "recall"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with a list of tools")]
pub(super) struct ToolProfile {
    pub tools: Vec<String>,
    /// The subcommands of git that `run_process` may run, each with only its harmless options.
    pub git: Vec<String>,
    /// The programs that it may run with any arguments.
    pub programs: Vec<String>,
    pub network: bool,
    pub read_only: bool,
}

impl ToolProfile {
    pub(super) fn runs_commands(&self) -> bool {
        self.has("bash") || !self.git.is_empty() || !self.programs.is_empty()
    }

    /// Another agent brings a shell and the network, and only its writes can be confined.
    pub(super) fn can_hold_a_harness(&self) -> bool {
        self.has("bash") && self.network
    }

    fn has(&self, tool: &str) -> bool {
        self.tools.iter().any(|each| each == tool)
    }
}

impl Operator {
    /// The profile of that name, if each of the ceilings has it.
    pub(super) fn profile(&self, name: &str, ceilings: &[&str]) -> Result<ToolProfile, Error> {
        let profiles = with_built_in("tool profile", &self.tool_profiles, built_in())?;
        let profile = named("tool profile", &profiles, name)?;
        let usual =
            [("green", words("read-only green-commit-only")), ("blue", words("read-only green-commit-only blue"))];
        let known_ceilings = with_built_in("`lane`", &self.ceilings, usual)?;
        for ceiling in ceilings {
            let allowed = named("`lane`", &known_ceilings, ceiling)?;
            if !allowed.iter().any(|each| each == name) {
                let hint = format!("choose from {}, or use another `lane`", allowed.join(", "));
                return Err(Error::usage(format!("the `lane` {ceiling} does not allow the tool profile {name}"), hint));
            }
        }
        let verbs: Vec<_> = git_rules::verbs().collect();
        for (list, known) in [(&profile.tools, &TOOLS[..]), (&profile.git, &verbs)] {
            if let Some(unknown) = list.iter().find(|each| !known.contains(&each.as_str())) {
                let hint = spelling::suggest(unknown, known.iter().copied()).unwrap_or_default();
                return Err(Error::usage(format!("the tool profile {name} cannot have `{unknown}`"), hint));
            }
        }
        Ok(profile.clone())
    }
}

fn built_in() -> [(&'static str, ToolProfile); 3] {
    let of = |tools, git| ToolProfile { tools: words(tools), git: words(git), ..ToolProfile::default() };
    [
        ("read-only", ToolProfile { read_only: true, ..of("read find grep", "status log diff") }),
        (GREEN, of("read write edit find grep", "add commit status log diff")),
        ("blue", of("read write edit find grep bash recall", "add commit status log diff")),
    ]
}

/// A built-in name means the same everywhere, so the operator cannot replace one.
fn with_built_in<T: Clone, const N: usize>(
    what: &str,
    own: &BTreeMap<String, T>,
    built_in: [(&str, T); N],
) -> Result<BTreeMap<String, T>, Error> {
    let mut all = own.clone();
    for (name, entry) in built_in {
        if all.insert(name.into(), entry).is_some() {
            return Err(refusal(format!("the {what} {name} is built in, and cannot be defined again")));
        }
    }
    Ok(all)
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(Into::into).collect()
}
