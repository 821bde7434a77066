//! Which of MCP servers' tools a session gets. Their names are not known until a server has started.

use crate::config::profile::Kind;
use crate::config::spelling::matches;
use crate::grant::selection::apply;
use crate::grant::{Grant, Role, ToolSelection};

/// How the name of every server's tools and prompts starts.
pub(crate) const PREFIX: &str = "mcp__";
/// In a list that names no MCP tool, each of these stands for all of them.
pub(super) const WAYS_IN: [&str; 2] = ["tool_search", "codemode"];

#[derive(Clone, Default)]
pub(super) struct McpSelection {
    lists: Vec<Vec<String>>,
    exclude: Vec<String>,
}

impl McpSelection {
    /// `--tools` always counts. `defaultTools` counts only if it speaks of MCP, since it is often older than mcp.json.
    pub(super) fn new(flags: &ToolSelection, from_settings: &[Vec<String>]) -> Self {
        let names_tools = |list: &&Vec<String>| list.iter().any(|entry| entry.contains(PREFIX));
        let spelt_out = |list: &Vec<String>| {
            let all = |entry: &String| WAYS_IN.iter().fold(entry.clone(), |entry, way| entry.replace(way, "mcp__*"));
            if names_tools(&list) { list.clone() } else { list.iter().map(all).collect() }
        };
        let lists = from_settings.iter().filter(names_tools).chain(&flags.tools).map(spelt_out).collect();
        Self { lists, exclude: spelt_out(&flags.exclude) }
    }

    pub(super) fn knows(name: &str) -> bool {
        name.starts_with(PREFIX) || WAYS_IN.contains(&name)
    }
}

impl Grant {
    /// `names` are the spellings of one tool.
    pub(crate) fn admits_mcp_tool(&self, names: &[&str]) -> bool {
        let McpSelection { lists, exclude } = &self.mcp;
        self.role == Role::Root
            && names.iter().any(|name| lists.iter().fold(true, |before, list| apply(list, name, before)))
            && !names.iter().any(|name| exclude.iter().any(|pattern| matches(pattern, name)))
            && self.profile.as_ref().is_none_or(|profile| profile.admits(Kind::Tools, names))
    }

    /// Whether any tool whose name starts so could be admitted. Each pattern that allows suggests a name to try.
    pub(crate) fn admits_mcp_server(&self, prefix: &str) -> bool {
        let listed = self.mcp.lists.iter().flatten().map(|entry| entry.trim_start_matches('+'));
        let patterns = listed.chain(self.profile.iter().flat_map(|profile| profile.allowed(Kind::Tools)));
        let example = |pattern: &str| match pattern.find('*') {
            Some(star) if !pattern.starts_with(prefix) => {
                format!("{prefix}{}", pattern[star + 1..].trim_start_matches("__"))
            }
            _ => pattern.to_owned(),
        };
        patterns.chain(["**"]).map(example).any(|name| name.starts_with(prefix) && self.admits_mcp_tool(&[&name]))
    }
}
