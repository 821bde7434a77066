//! Resource profiles: which tools and files a session gets. Whatever a profile does not allow is withheld.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ai::ThinkingLevel;
use globset::GlobMatcher;
use serde::Deserialize;
use serde_json::Value;

use crate::config::ignored::keys_of;
use crate::config::{Config, Folders, RouterSettings, files, jsonc, spelling};
use crate::error::Error;

const KEYS: [&str; 7] = ["name", "description", "model", "thinking", "soul", "modelRouter", "resources"];
/// In the order of [`Kind`].
const KINDS: [&str; 6] = ["tools", "extensions", "skills", "prompts", "themes", "agents"];
/// Of [`Kind::Agents`]. A folder contributes the first of these that it has and the gate admits.
pub(crate) const INSTRUCTION_FILES: [&str; 5] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
/// Also of that kind.
pub(crate) const USER_NOTES: &str = "USER.md";
pub(crate) const PROJECT_NOTES: &str = "MEMORY.md";
/// Of [`Kind::Themes`], those that need no file.
pub const BUILT_IN_THEMES: [&str; 3] = ["system", "dark", "light"];
const SEARCHED_AT_START: [Kind; 4] = [Kind::Extensions, Kind::Skills, Kind::Prompts, Kind::Themes];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tools,
    Extensions,
    Skills,
    Prompts,
    Themes,
    /// Standing instructions, such as AGENTS.md.
    Agents,
}

/// What a loader asks before it touches the disk.
pub trait Gate {
    /// Whether folders of this kind may be looked into at all.
    fn lists(&self, kind: Kind) -> bool;
    /// Whether the file may be opened. `path` is absolute, with its links not yet followed.
    fn admits(&self, kind: Kind, name: &str, path: &Path) -> bool;
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    /// A persona, for the system prompt.
    pub soul: Option<String>,
    #[serde(rename = "modelRouter")]
    pub router: Option<RouterSettings>,
    resources: BTreeMap<String, Rule>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "an object with `allow` and `block` lists")]
struct Rule {
    allow: Vec<Pattern>,
    block: Vec<Pattern>,
    /// The names that it has been asked about.
    #[serde(skip)]
    judged: Arc<Mutex<BTreeSet<String>>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(GlobMatcher);

impl Profile {
    /// The profiles that the flags choose, or else the settings, merged in order. `None` if none is chosen.
    pub fn load(config: &Config, names: &[String], inline_json: Option<&str>) -> Result<Option<Self>, Error> {
        let has_flags = !names.is_empty() || inline_json.is_some();
        let names = if has_flags { names } else { &config.settings.active_resource_profile };
        let named = names.iter().flat_map(|list| list.split(',')).map(|name| Self::named(config, name.trim()));
        let inline = inline_json.map(|json| Self::parse(Path::new("--resource-profile-json"), json));
        Ok(named.chain(inline).collect::<Result<Vec<_>, _>>()?.into_iter().reduce(Self::merge))
    }

    pub fn names(config: &Config) -> Vec<String> {
        let saved = folders(config).flat_map(|folder| jsonc::names_in(&folder));
        let known: BTreeSet<_> = saved.chain(config.settings.resource_profiles.keys().cloned()).collect();
        known.into_iter().collect()
    }

    /// Whether one of a resource's names is allowed and none is blocked.
    pub fn admits(&self, kind: Kind, names: &[&str]) -> bool {
        let hits = |patterns: &[Pattern]| patterns.iter().any(|glob| names.iter().any(|name| glob.0.is_match(name)));
        let Some(rule) = self.rule(kind) else { return false };
        if SEARCHED_AT_START.contains(&kind) {
            rule.judged
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(names.iter().map(|name| name.to_string()));
        }
        hits(&rule.allow) && !hits(&rule.block)
    }

    pub(crate) fn allowed(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.rule(kind).into_iter().flat_map(|rule| &rule.allow).map(Pattern::text)
    }

    pub(crate) fn blocked(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.rule(kind).into_iter().flat_map(|rule| &rule.block).map(Pattern::text)
    }

    /// Notices of the plain names that no file has answered to so far, among the kinds that were `searched` for.
    pub(crate) fn unmatched_files(&self, searched: &[Kind]) -> Vec<String> {
        searched.iter().copied().chain([Kind::Agents]).flat_map(|kind| self.unmatched(kind)).collect()
    }

    fn unmatched(&self, kind: Kind) -> Vec<String> {
        let Some(rule) = self.rule(kind).filter(|_| self.admits_any(kind)) else { return Vec::new() };
        let judged = rule.judged.lock().unwrap_or_else(PoisonError::into_inner);
        let files = judged.iter().map(String::as_str).filter(|name| !name.contains('/'));
        let known: Vec<_> = match kind {
            Kind::Agents => [&INSTRUCTION_FILES[..], &[USER_NOTES, PROJECT_NOTES]].concat(),
            Kind::Themes => BUILT_IN_THEMES.into_iter().chain(files).collect(),
            _ => files.collect(),
        };
        let is_matched = |name: &str| match kind {
            // Another project may have that file.
            Kind::Agents => known.contains(&name.rsplit('/').next().unwrap_or(name)),
            Kind::Themes => known.contains(&name) || judged.contains(name),
            // An MCP server's prompts, whose names hold `__`, come later.
            _ => name.contains("__") || judged.contains(name),
        };
        let is_unmatched = |name: &&str| !name.contains(spelling::WILDCARDS) && !is_matched(name);
        // What is blocked may well be in other projects only.
        let slips = self.blocked(kind).filter(|name| known.iter().any(|known| spelling::is_slip(name, known)));
        let notice = |name| {
            let hint =
                spelling::suggest(name, known.iter().copied()).map(|hint| format!("; {hint}")).unwrap_or_default();
            format!("`{name}` in the profile matches none of the {}{hint}", KINDS[kind as usize])
        };
        self.allowed(kind).chain(slips).filter(is_unmatched).map(notice).collect()
    }

    /// False if the whole kind is denied.
    pub fn admits_any(&self, kind: Kind) -> bool {
        let is_everything = |pattern: &Pattern| matches!(pattern.text(), "*" | "**");
        self.rule(kind).is_some_and(|rule| !rule.allow.is_empty() && !rule.block.iter().any(is_everything))
    }

    fn rule(&self, kind: Kind) -> Option<&Rule> {
        self.resources.get(KINDS[kind as usize])
    }

    fn named(config: &Config, name: &str) -> Result<Self, Error> {
        if name.contains(['/', '\\']) {
            let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
            return Err(not_found(config, &stem, format!("`{name}` is a path, but a profile is chosen by its name")));
        }
        for folder in folders(config) {
            let path = folder.join(format!("{name}.json"));
            if let Some(text) = files::read_exactly(&path)? {
                return Self::parse(&path, &text);
            }
        }
        match config.settings.resource_profiles.get(name) {
            Some(definition) => Self::convert(Path::new(&format!("resourceProfiles.{name}")), definition),
            None => Err(not_found(config, name, format!("there is no profile named `{name}`"))),
        }
    }

    fn parse(origin: &Path, text: &str) -> Result<Self, Error> {
        if let Some(key) = jsonc::repeated_keys(text).first() {
            return Err(Error::usage(format!("{}: `{key}` is given twice", origin.display()), "merge the two"));
        }
        Self::convert(origin, &jsonc::parse(origin, text)?.unwrap_or_default())
    }

    fn convert(origin: &Path, definition: &Value) -> Result<Self, Error> {
        check_keys(origin, definition, "a key of a profile", &KEYS)?;
        check_keys(origin, &definition["resources"], "a kind of resource", &KINDS)?;
        check_keys(origin, &definition["modelRouter"], "a key of `modelRouter`", keys_of::<RouterSettings>())?;
        for kind in KINDS {
            check_keys(origin, &definition["resources"][kind], &format!("a list of `{kind}`"), &["allow", "block"])?;
        }
        jsonc::convert(origin, definition)
    }

    /// Lists add up, so what one profile blocks stays blocked.
    fn merge(self, later: Self) -> Self {
        let mut resources = self.resources;
        for (kind, Rule { allow, block, .. }) in later.resources {
            let rule = resources.entry(kind).or_default();
            rule.allow.extend(allow);
            rule.block.extend(block);
        }
        Self {
            model: later.model.or(self.model),
            thinking: later.thinking.or(self.thinking),
            soul: later.soul.or(self.soul),
            router: Some(later.router.unwrap_or_default().over(&self.router.unwrap_or_default())),
            resources,
        }
    }
}

impl Pattern {
    fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(spelling::glob(&Folders::expand_home(text).to_string_lossy()).build()?.compile_matcher()))
    }
}

/// A trusted project's, then the user's.
fn folders(config: &Config) -> impl Iterator<Item = PathBuf> {
    let project = config.project_is_trusted.then(|| config.folders.project());
    project.into_iter().chain([config.folders.agent.clone()]).map(|folder| folder.join("profiles"))
}

/// A slip such as `blok` would grant what was meant to be withheld.
fn check_keys(origin: &Path, object: &Value, what: &str, known: &[&str]) -> Result<(), Error> {
    match object.as_object().and_then(|fields| fields.keys().find(|key| !known.contains(&key.as_str()))) {
        Some(key) => Err(Error::usage(
            format!("{}: `{key}` is not {what}", origin.display()),
            spelling::suggest(key, known.iter().copied()).unwrap_or_default(),
        )),
        None => Ok(()),
    }
}

fn not_found(config: &Config, name: &str, message: String) -> Error {
    let known = Profile::names(config);
    let hint = if !config.project_is_trusted && config.folders.project().join(format!("profiles/{name}.json")).exists()
    {
        Some("this project has one; pass --approve to trust it".into())
    } else {
        spelling::suggest(name, known.iter().map(String::as_str))
    };
    let create = || format!("define it in {}/profiles/{name}.json", config.folders.agent.display());
    Error::usage(message, hint.unwrap_or_else(create))
}
