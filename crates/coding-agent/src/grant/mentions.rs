//! Finds the names of tools, in flags, settings and profiles, that match nothing.

use crate::config::profile::{Kind, Profile};
use crate::config::{Settings, spelling};
use crate::grant::mcp::{PREFIX, WAYS_IN};
use crate::grant::selection::BUILT_IN;
use crate::grant::{Grant, ToolSelection};

/// Only workers and unattended runs get these.
const GIVEN_APART: [&str; 2] = ["python", "run_process"];
/// These come with MCP servers, and no list chooses them by name.
const FOR_SERVERS: [&str; 5] =
    ["tool_search", agent::tool::GATEWAY, "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];

/// A tool's name or a glob, where the user wrote it.
#[derive(Clone)]
pub(super) struct Mention {
    origin: Origin,
    pattern: String,
    /// As against withholding the tool, or watching it.
    asks_for: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Flags,
    DefaultTools,
    Hooks,
    Profile,
}

impl Mention {
    pub(super) fn all(flags: &ToolSelection, settings: &Settings, profile: Option<&Profile>) -> Vec<Self> {
        let mut all = Vec::new();
        let mut add = |origin, pattern: &str, asks_for| all.push(Self { origin, pattern: pattern.into(), asks_for });
        let lists = settings.tool_lists.iter().map(|list| (Origin::DefaultTools, list));
        for (origin, list) in lists.chain(flags.tools.iter().map(|list| (Origin::Flags, list))) {
            list.iter().for_each(|entry| add(origin, entry.trim_start_matches(['+', '-']), !entry.starts_with('-')));
        }
        flags.exclude.iter().for_each(|pattern| add(Origin::Flags, pattern, false));
        for hook in settings.hooks.tool_call.iter().chain(&settings.hooks.tool_result) {
            hook.tools.iter().for_each(|pattern| add(Origin::Hooks, pattern, false));
        }
        if let Some(profile) = profile {
            profile.allowed(Kind::Tools).for_each(|pattern| add(Origin::Profile, pattern, true));
            profile.blocked(Kind::Tools).for_each(|pattern| add(Origin::Profile, pattern, false));
        }
        all
    }

    /// What every name that it matches starts with.
    fn start(&self) -> &str {
        self.pattern.split(['*', '?', '[', '{']).next().unwrap_or_default()
    }

    fn may_start_with(&self, prefix: &str) -> bool {
        self.start().starts_with(prefix) || self.start() != self.pattern && prefix.starts_with(self.start())
    }

    fn matches(&self, name: &str) -> bool {
        match self.origin {
            Origin::Profile => {
                spelling::glob(&self.pattern).build().is_ok_and(|glob| glob.compile_matcher().is_match(name))
            }
            _ => spelling::matches(&self.pattern, name),
        }
    }

    fn notice(&self, fault: &str, hint: &str) -> String {
        let origin = match self.origin {
            Origin::Flags => "the flags",
            Origin::DefaultTools => "defaultTools",
            Origin::Hooks => "hooks",
            Origin::Profile => "the profile",
        };
        format!("`{}` in {origin} {fault}; {hint}", self.pattern)
    }

    fn as_tool(&self, added: &[String]) -> Option<String> {
        let mut known = BUILT_IN.to_vec();
        match self.origin {
            Origin::Flags | Origin::DefaultTools => known.extend(WAYS_IN),
            Origin::Hooks => known.extend(GIVEN_APART.iter().chain(&FOR_SERVERS)),
            Origin::Profile => known.extend(GIVEN_APART),
        }
        if known.contains(&self.pattern.as_str())
            || self.may_start_with(PREFIX)
            || known.iter().any(|name| self.matches(name))
        {
            return None;
        }
        if added.iter().any(|name| self.matches(name)) {
            let is_in_vain = self.origin == Origin::DefaultTools && !self.asks_for;
            return is_in_vain
                .then(|| self.notice("cannot remove an extension's tool", "use --exclude-tools or a profile"));
        }
        let choices = BUILT_IN.into_iter().chain(added.iter().map(String::as_str));
        Some(self.notice("matches no tool that can be chosen there", &spelling::suggest(&self.pattern, choices)?))
    }

    fn as_server(&self, prefixes: &[String]) -> Option<String> {
        let server = server_in(self.start())?;
        if prefixes.iter().any(|prefix| self.may_start_with(prefix)) {
            return None;
        }
        let servers: Vec<_> = prefixes.iter().filter_map(|prefix| server_in(prefix)).collect();
        let hint = match spelling::closest(server, &servers) {
            Some(closest) => format!("did you mean `{PREFIX}{closest}__*`?"),
            None if self.asks_for => "`pi mcp list` shows them".into(),
            // The user may well guard against a server that only some projects have.
            None => return None,
        };
        Some(self.notice("matches the tools of no MCP server", &hint))
    }

    fn as_mcp_tool(&self, prefix: &str, names: &[&str]) -> Option<String> {
        // `*` also stands for the server's resources, so it counts with no tool at all.
        let own = self.pattern.strip_prefix(prefix).filter(|own| *own != "*")?;
        if names.iter().any(|name| self.matches(name)) {
            return None;
        }
        // Without the prefix, which would make any two names look alike.
        let known: Vec<_> = names.iter().filter_map(|name| name.strip_prefix(prefix)).collect();
        let closest = spelling::closest(own, &known).map(|closest| format!("did you mean `{prefix}{closest}`?"));
        Some(self.notice("matches none of its tools", closest.as_deref().unwrap_or("`pi mcp list` shows them")))
    }
}

fn server_in(name: &str) -> Option<&str> {
    name.strip_prefix(PREFIX)?.split("__").next().filter(|server| !server.is_empty())
}

impl Grant {
    /// Notices, for when extensions, skills and templates have loaded. `added` are the extensions' tools.
    pub(crate) fn unmatched_names(&self, added: &[String], searched: &[Kind]) -> Vec<String> {
        // A worker loads none of those, and its root has said all that there is to say.
        if self.role == super::Role::Worker {
            return Vec::new();
        }
        let tools = self.mentions.iter().filter_map(|mention| mention.as_tool(added));
        tools.chain(self.profile.iter().flat_map(|profile| profile.unmatched_files(searched))).collect()
    }

    /// Notices. `prefixes` are how the names of each server's tools start.
    pub(crate) fn unmatched_servers(&self, prefixes: &[String]) -> Vec<String> {
        self.mentions.iter().filter_map(|mention| mention.as_server(prefixes)).collect()
    }

    /// Notices, for when the server with this `prefix` has listed its tools. What may be for another is left alone.
    pub(crate) fn unmatched_mcp_tools(&self, prefix: &str, names: &[&str], prefixes: &[String]) -> Vec<String> {
        let is_its =
            |mention: &&Mention| prefixes.iter().all(|other| other == prefix || !mention.may_start_with(other));
        self.mentions.iter().filter(is_its).filter_map(|mention| mention.as_mcp_tool(prefix, names)).collect()
    }
}
