//! The `packages` of settings.json.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::profile::Kind;

/// An item of `packages` in settings.json.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a source, or an object with `source` and lists of patterns")]
pub(crate) enum PackageEntry {
    Whole(String),
    Filtered {
        source: String,
        autoload: Option<bool>,
        #[serde(flatten)]
        lists: PackageLists,
    },
}

/// Paths and patterns for each kind, as in an entry or in the `pi` key of package.json.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub(crate) struct PackageLists {
    extensions: Option<Vec<String>>,
    skills: Option<Vec<String>>,
    prompts: Option<Vec<String>>,
    themes: Option<Vec<String>>,
}

impl PackageEntry {
    pub(crate) fn source(&self) -> &str {
        let (Self::Whole(source) | Self::Filtered { source, .. }) = self;
        source
    }

    pub(crate) fn loads_unnamed(&self) -> bool {
        !matches!(self, Self::Filtered { autoload: Some(false), .. })
    }

    pub(crate) fn patterns(&self, kind: Kind) -> Option<&[String]> {
        if let Self::Filtered { lists, .. } = self { lists.of(kind) } else { None }
    }
}

impl PackageLists {
    pub(crate) fn of(&self, kind: Kind) -> Option<&[String]> {
        match kind {
            Kind::Extensions => self.extensions.as_deref(),
            Kind::Skills => self.skills.as_deref(),
            Kind::Prompts => self.prompts.as_deref(),
            Kind::Themes => self.themes.as_deref(),
            Kind::Tools | Kind::Agents => None,
        }
    }
}
