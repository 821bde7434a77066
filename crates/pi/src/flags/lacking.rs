//! Answers to what upstream takes on its command line or from the environment, and this pi does not.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ContextKind;
use coding_agent::Error;
use coding_agent::config::Config;

use crate::flags::Flags;

const KEYS_STAY_IN: &str = "pi prints no secret; `pi auth check --json` says where a key comes from";

/// A subcommand, a word that it lacks, and what to do instead.
const WORDS: [(&str, &str, &str); 9] = [
    ("auth", "print-api-key", KEYS_STAY_IN),
    ("auth", "print-bearer-token", KEYS_STAY_IN),
    ("auth check", "--credentials", KEYS_STAY_IN),
    ("auth check", "--no-refresh", "leave it out; a login is refreshed only when it is due"),
    ("auth login", "--no-browser", "pass --browser: it prints an address that you can open on any machine"),
    ("mcp add", "--oauth-client-registration", "leave it out; pi registers itself, or takes --oauth-client-id"),
    ("mcp login", "--timeout", "leave it out; Ctrl+C ends the wait"),
    ("mcp login", "-l", "leave it out; a trusted project's servers are found too"),
    ("mcp logout", "-l", "leave it out; a trusted project's servers are found too"),
];

/// Each with the values that ask for what pi does anyway.
const VARIABLES: [(&str, &[&str]); 4] = [
    ("PI_CACHE_RETENTION", &["short"]),
    ("PI_CODEMODE_MAX_WORKERS", &[]),
    ("PI_EXPERIMENTAL", &["0"]),
    ("PI_PACKAGE_DIR", &[]),
];
const SCREEN_VARIABLES: [(&str, &[&str]); 3] =
    [("PI_HYPERLINKS", &["0", "auto"]), ("PI_PROGRAM_STATUS", &["0"]), ("PI_TUI_ESC_TIMEOUT", &[])];

/// `None` unless it was a word of upstream's that clap refused.
pub(super) fn explain(words: &[OsString], refusal: &clap::Error) -> Option<Error> {
    let refused = refusal.get(ContextKind::InvalidSubcommand).or(refusal.get(ContextKind::InvalidArg))?.to_string();
    let is_given = |command: &str| command.split(' ').all(|part| words.iter().any(|word| word == part));
    let (command, word, hint) = WORDS.iter().find(|(command, word, _)| *word == refused && is_given(command))?;
    Some(Error::usage(format!("`pi {command} {word}` is not supported"), *hint))
}

pub(crate) fn no_config_screen() -> Error {
    let hint = "`pi list` shows the packages; to leave out part of one, give its entry in settings.json a filter, \
        as in {\"source\": \"npm:tools\", \"skills\": []}";
    Error::usage("`pi config` is not supported", hint)
}

/// Upstream also takes a package, which it fetches for one run.
pub(super) fn extension_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_package = ["npm:", "git:", "git@", "https://", "ssh://"].iter().any(|start| text.starts_with(start));
    if is_package { Err("a package is not supported here; add it with `pi install`") } else { Ok(text.into()) }
}

/// The name in `-e builtin:NAME`. None is loaded: what pi has of them, it has as features.
pub(super) fn built_in(extension: &Path) -> Option<&str> {
    extension.to_str()?.strip_prefix("builtin:")
}

impl Flags {
    /// One notice for all the settings, flags and variables that this start will not act on.
    pub(crate) fn ignored(&self, config: &Config, has_screen: bool) -> Option<String> {
        let mut ignored = config.settings.ignored(has_screen, || self.may_have_extensions(config));
        let variables = VARIABLES.iter().chain(SCREEN_VARIABLES.iter().filter(|_| has_screen));
        let set = variables.filter(|(name, harmless)| {
            std::env::var(name).is_ok_and(|value| !value.is_empty() && !harmless.contains(&value.as_str()))
        });
        ignored.unsupported.extend(set.map(|(name, _)| format!("${name}")));
        ignored.unsupported.extend((self.verbose && has_screen).then(|| "--verbose".into()));
        let extensions = self.extension.iter().filter_map(|path| built_in(path));
        let lacking = extensions.filter(|name| !matches!(*name, "mcp" | "tool-search" | "llama.cpp"));
        ignored.unsupported.extend(lacking.map(|name| format!("-e builtin:{name}")));
        ignored.notice()
    }
}
