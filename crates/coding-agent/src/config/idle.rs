//! Finds the values and files that are well formed but do nothing where they are.

use std::path::PathBuf;

use crate::config::hooks::HookSettings;
use crate::config::settings::ResourceLists;
use crate::config::{Folders, Settings};

/// Read from the agent folder, but not from a project's `.pi`.
const USERS_FILES: [&str; 6] =
    ["models.json", "auth.json", "trust.json", "keybindings.json", "unattended.json", "AGENTS.md"];

impl Settings {
    /// A notice for each.
    pub(super) fn idle_values(&self) -> Vec<String> {
        let HookSettings { tool_call, tool_result, agent_settled } = &self.hooks;
        let hooks = [tool_call, tool_result, agent_settled].into_iter().flatten();
        let limits = [
            ("shellTimeoutSeconds", self.shell_timeout_seconds),
            ("extensionTimeoutSeconds", self.extension_timeout_seconds),
        ];
        let limits = limits.into_iter().chain(hooks.map(|hook| ("a hook's timeoutSeconds", hook.timeout_seconds)));
        let zeros = limits.filter(|(_, seconds)| *seconds == Some(0));
        let mut notices: Vec<_> = zeros
            .map(|(key, _)| format!("{key} is 0, so the default limit holds; give a large number for a long wait"))
            .collect();
        if agent_settled.iter().any(|hook| !hook.tools.is_empty()) {
            notices.push("`tools` has no effect on a hook for agent_settled".into());
        }
        let missing = self.resource_lists.iter().flat_map(ResourceLists::missing_paths);
        notices.extend(missing.map(|path| format!("{} is named in the settings but does not exist", path.display())));
        notices
    }
}

impl ResourceLists {
    /// Of themes, and of whatever is left out with `-`. The loaders of the other kinds name what they cannot find.
    fn missing_paths(&self) -> impl Iterator<Item = PathBuf> {
        let all = [&self.extensions, &self.skills, &self.prompts, &self.themes].into_iter().flatten();
        let removed = all.filter_map(|entry| entry.strip_prefix('-')).filter(|path| !path.starts_with("builtin:"));
        let themes = self.themes.iter().filter(|entry| !entry.starts_with(['!', '-']) && !entry.contains(['*', '?']));
        let named = themes.map(|entry| entry.trim_start_matches('+')).chain(removed);
        named.map(|path| self.folder.join(Folders::expand_home(path))).filter(|path| !path.exists())
    }
}

/// Notices of the files in a project's `.pi` that are never read there.
pub(super) fn misplaced_files(folders: &Folders) -> Vec<String> {
    let project = folders.project();
    if !project.canonicalize().is_ok_and(|project| folders.agent.canonicalize().ok() != Some(project)) {
        return Vec::new();
    }
    let found = USERS_FILES.into_iter().filter(|name| project.join(name).exists());
    found.map(|name| format!(".pi/{name} is not read; pi looks for that file in {}", folders.agent.display())).collect()
}
