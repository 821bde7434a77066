//! Which tools a session gets, from the defaults, each layer of settings and then the flags.

use crate::config::profile::{Kind, Profile};
use crate::config::spelling::{self, matches};
use crate::error::Error;
use crate::grant::mcp::McpSelection;

pub(super) const BUILT_IN: [&str; 13] =
    ["read", "bash", "edit", "write", "grep", "find", "ls", "fetch", "ask", "recall", "delegate", "steps", "memory"];
const OFF_BY_DEFAULT: &str = "ls";

/// Entries are names or globs. A list of only `+name` and `-name` adjusts the selection; any other replaces it.
#[derive(Debug, Clone, Default)]
pub struct ToolSelection {
    pub tools: Option<Vec<String>>,
    pub exclude: Vec<String>,
    /// Leaves out every built-in tool.
    pub only_added: bool,
}

impl ToolSelection {
    /// Refuses a name that is neither built in nor among those that extensions have `added`. A slip in a flag could
    /// grant what was meant to be withheld.
    pub(crate) fn check(&self, added: &[String]) -> Result<(), Error> {
        let is_added = |entry: &str| added.iter().any(|name| name == entry.trim_start_matches(['+', '-']));
        let mut entries = self.tools.iter().flatten().chain(&self.exclude);
        let Some(unknown) = entries.find(|entry| is_unknown(entry) && !is_added(entry)) else { return Ok(()) };
        let known: Vec<_> = BUILT_IN.into_iter().chain(added.iter().map(String::as_str)).collect();
        Err(Error::usage(format!("there is no tool named `{unknown}`"), format!("choose from {}", known.join(", "))))
    }

    /// For an extension's tool, which the settings' lists leave alone.
    pub(crate) fn admits_added(&self, name: &str) -> bool {
        self.tools.as_ref().is_none_or(|list| apply(list, name, true))
            && !self.exclude.iter().any(|pattern| matches(pattern, name))
    }

    /// Always in the same order, so that the same selection makes the same request.
    pub(super) fn resolve(&self, from_settings: &[Vec<String>], profile: Option<&Profile>) -> Vec<String> {
        let is_on = |name: &&str| {
            let is_usual =
                *name != OFF_BY_DEFAULT || profile.is_some_and(|it| it.allowed(Kind::Tools).any(|it| it == *name));
            let lists = from_settings.iter().chain(&self.tools);
            lists.fold(is_usual, |before, list| apply(list, name, before))
                && !self.exclude.iter().any(|pattern| matches(pattern, name))
                && profile.is_none_or(|profile| profile.admits(Kind::Tools, &[name]))
        };
        BUILT_IN.into_iter().filter(|_| !self.only_added).filter(is_on).map(Into::into).collect()
    }

    /// The error is a hint.
    pub(crate) fn require_known(name: &str, others: &[&str]) -> Result<(), String> {
        let is_name = !name.contains('*') && !name.starts_with(['+', '-']);
        if others.contains(&name) || is_name && !is_unknown(name) {
            return Ok(());
        }
        Err(spelling::suggest(name, BUILT_IN).unwrap_or_default())
    }

    /// The tools that a list asks for by name, which a model gets whatever its window.
    pub(crate) fn named(&self, from_settings: &[Vec<String>]) -> Vec<String> {
        let entries = from_settings.iter().chain(&self.tools).flatten();
        entries
            .map(|entry| entry.trim_start_matches('+'))
            .filter(|name| BUILT_IN.contains(name))
            .map(Into::into)
            .collect()
    }
}

pub(super) fn apply(list: &[String], name: &str, before: bool) -> bool {
    let (changes, plain): (Vec<_>, Vec<_>) = list.iter().partition(|entry| entry.starts_with(['+', '-']));
    match changes.iter().rfind(|change| matches(&change[1..], name)) {
        Some(change) => change.starts_with('+'),
        None if plain.is_empty() && !changes.is_empty() => before,
        None => plain.iter().any(|pattern| matches(pattern, name)),
    }
}

fn is_unknown(entry: &str) -> bool {
    let name = entry.strip_prefix(['+', '-']).unwrap_or(entry);
    !name.contains('*') && !BUILT_IN.contains(&name) && !McpSelection::knows(name)
}
