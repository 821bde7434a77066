//! Finds the keys of settings.json that pi will not act on, so that none is passed over in silence.

use serde::de::{DeserializeOwned, Error as _, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::Value;

use crate::config::routing::ResearchSettings;
use crate::config::screen::{BranchSummary, TerminalSettings};
use crate::config::settings::{
    CompactionOverride, CompactionSettings, Images, ProviderRetry, ResourceLists, Retry, ToolRepair,
};
use crate::config::{PackageLists, RouterSettings, Settings, jsonc, spelling};
use crate::listing::listed;

/// What upstream writes for itself, and what only concerns a command that pi answers when it is given.
const BOOKKEEPING: [&str; 10] = [
    "$schema",
    "enableInstallTelemetry",
    "lastChangelogVersion",
    "extensionChangelogVersions",
    "radiusIntroShown",
    "trackingId",
    "deviceId",
    "collapseChangelog",
    "selfUpdateCommand",
    "sessionShareDestination",
];

/// Upstream's other keys, each with the values that ask for what pi does anyway.
const UNSUPPORTED: [(&str, &str); 11] = [
    ("branchSummary.reserveTokens", "16384"),
    ("cacheWarming", "off"),
    ("codemode.inlineBudget", "0"),
    ("codemode.mode", "on"),
    ("enableAnalytics", "false"),
    ("images.autoResize", "true"),
    ("npmCommand", r#"["npm"]"#),
    ("retry.provider.maxRetries", "0"),
    ("transport", "auto sse"),
    ("websocketConnectTimeoutMs", "15000"),
    ("websockets", "false"),
];

/// The same, for those that matter only on the screen.
const UNSUPPORTED_ON_SCREEN: [(&str, &str); 15] = [
    ("fullscreenScrollbar", "auto hidden"),
    ("markdown.codeBlockIndent", "  "),
    ("markdown.mermaid", "off"),
    ("markdown.showLinkUrls", "true false"),
    ("notices.cacheMisses", "false"),
    ("notices.cacheWarming", "false"),
    ("notices.compactionCosts", "false"),
    ("notices.reasoningDrops", "false"),
    ("outputPad", "1"),
    ("quietStartup", "true false header"),
    ("showCacheMissNotices", "false"),
    ("showHardwareCursor", "true"),
    ("terminal.clearOnShrink", "true false"),
    ("terminal.hyperlinks", "auto false"),
    ("warnings.anthropicExtraUsage", "true false"),
];

#[derive(Debug, Default)]
pub struct Ignored {
    /// What upstream would have acted on.
    pub unsupported: Vec<String>,
    unknown: Vec<String>,
}

impl Ignored {
    pub fn notice(&self) -> Option<String> {
        let kinds = [("not supported here", &self.unsupported), ("not in pi's settings", &self.unknown)];
        let parts = kinds.iter().filter(|(_, names)| !names.is_empty());
        let parts: Vec<_> = parts.map(|(why, names)| format!("as {why}: {}", listed(names))).collect();
        (!parts.is_empty()).then(|| format!("ignored, {}", parts.join("; and ")))
    }
}

impl Settings {
    /// An extension may keep keys of its own at the top, so with one, only a likely slip is named there.
    pub fn ignored(&self, has_screen: bool, may_have_extensions: impl Fn() -> bool) -> Ignored {
        let mut search = Search { has_screen, may_have_extensions: &may_have_extensions, found: Ignored::default() };
        search.through("", &self.merged);
        let switches = self.resource_lists.iter().flat_map(|lists| &lists.extensions);
        let unheeded = switches.filter(|entry| *entry == "-builtin:tool-search");
        search.found.unsupported.extend(unheeded.cloned());
        search.found
    }
}

struct Search<'a> {
    has_screen: bool,
    may_have_extensions: &'a dyn Fn() -> bool,
    found: Ignored,
}

impl Search<'_> {
    /// `section` is empty, or ends in a dot.
    fn through(&mut self, section: &str, object: &Value) {
        let known = keys_in(section);
        // The others refuse an unknown key, or take any name.
        for (key, value) in object.as_object().into_iter().flatten().filter(|_| !known.is_empty()) {
            let path = format!("{section}{key}");
            if let Some((_, harmless)) = upstreams().find(|(name, _)| *name == path) {
                let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
                let is_harmless = value == *harmless || harmless.split_whitespace().any(|each| each == value);
                if !is_harmless && (self.has_screen || UNSUPPORTED.iter().any(|(name, _)| *name == path)) {
                    self.found.unsupported.push(path);
                }
            } else if path == "compaction.modelOverrides" {
                let models = value.as_object().into_iter().flatten();
                models.for_each(|(model, own)| self.through(&format!("{path}.{model}."), own));
            } else if !known.contains(&key.as_str()) {
                self.note_unknown(path, key, &known);
            } else if path == "packages" {
                value.as_array().into_iter().flatten().for_each(|entry| self.through("packages.", entry));
            } else if value.is_object() {
                self.through(&format!("{path}."), value);
            }
        }
    }

    fn note_unknown(&mut self, path: String, key: &str, known: &[&str]) {
        if let Some((section, rest)) = key.split_once('.').filter(|(section, _)| known.contains(section)) {
            return self.found.unknown.push(format!("{path} (put {rest} inside \"{section}\": {{...}})"));
        }
        let closest = spelling::closest(key, known);
        let is_slip = closest.is_some_and(|name| spelling::is_slip(key, name));
        if !jsonc::is_comment(key) && (is_slip || path != key || !(self.may_have_extensions)()) {
            self.found.unknown.push(closest.map_or(path.clone(), |name| format!("{path} (did you mean {name}?)")));
        }
    }
}

fn upstreams() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    UNSUPPORTED.iter().chain(&UNSUPPORTED_ON_SCREEN)
}

/// Ours and upstream's.
fn keys_in(section: &str) -> Vec<&'static str> {
    let mut keys: Vec<_> = match section {
        "" => [keys_of::<Settings>(), keys_of::<ResourceLists>(), &BOOKKEEPING].concat(),
        "branchSummary." => keys_of::<BranchSummary>().into(),
        "compaction." => keys_of::<CompactionSettings>().into(),
        "images." => keys_of::<Images>().into(),
        "modelRouter." => keys_of::<RouterSettings>().into(),
        "researchLane." => keys_of::<ResearchSettings>().into(),
        "retry." => keys_of::<Retry>().into(),
        "retry.provider." => keys_of::<ProviderRetry>().into(),
        "terminal." => keys_of::<TerminalSettings>().into(),
        "thinkingBudgets." => keys_of::<ai::ThinkingBudgets>().into(),
        "toolRepair." => keys_of::<ToolRepair>().into(),
        "packages." => [keys_of::<PackageLists>(), &["source", "autoload"]].concat(),
        _ if section.starts_with("compaction.modelOverrides.") => keys_of::<CompactionOverride>().into(),
        _ => Vec::new(),
    };
    keys.extend(upstreams().filter_map(|(path, _)| path.strip_prefix(section)?.split('.').next()));
    keys
}

/// A derived `Deserialize` tells its source which keys it takes, before it reads any.
pub(super) fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Listener<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Listener<'_> {
        type Error = serde::de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(Self::Error::custom("there is nothing to read"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            keys: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = keys;
            self.deserialize_any(visitor)
        }

        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut keys = &[][..];
    _ = T::deserialize(Listener(&mut keys));
    keys
}
