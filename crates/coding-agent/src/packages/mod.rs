//! Packages: folders of extensions, skills, templates and themes that the settings name by their source.

mod install;
mod source;

use std::path::{Path, PathBuf};

use crate::config::profile::Kind;
use crate::config::{Config, PackageEntry};
use crate::packages::source::Source;

pub use install::{install, remove};

pub struct Package<'a> {
    /// Where it is, or would be once installed.
    pub root: PathBuf,
    pub is_local: bool,
    source: Source,
    entry: &'a PackageEntry,
    /// A project's entry with `autoload: false`, which only adjusts this one.
    adjustment: Option<&'a PackageEntry>,
}

/// A trusted project's, then those of the user's that it does not replace. Nothing is fetched.
pub fn configured<'a>(config: &'a Config, notices: &mut Vec<String>) -> Vec<Package<'a>> {
    let mut packages: Vec<Package> = Vec::new();
    for layer in config.settings.resource_lists.iter().rev() {
        for entry in &layer.packages {
            let source = Source::parse(entry.source(), &layer.folder);
            let Ok(source) = source.inspect_err(|error| notices.push(format!("packages: {error}"))) else { continue };
            let (root, is_local) = (source.root(&layer.folder), layer.folder != config.folders.agent);
            let package = Package { root, is_local, source, entry, adjustment: None };
            match packages.iter_mut().find(|known| known.source.is_same_package(&package.source)) {
                Some(known) if known.is_local && !is_local && !known.entry.loads_unnamed() => {
                    *known = Package { adjustment: Some(known.entry), ..package };
                }
                Some(_) => {}
                None => packages.push(package),
            }
        }
    }
    packages
}

impl Package<'_> {
    /// Its source, as the settings have it.
    pub fn spelling(&self) -> &str {
        self.entry.source()
    }

    /// In any version.
    pub fn is_named(&self, given: &str, cwd: &Path) -> bool {
        given == self.spelling() || Source::parse(given, cwd).is_ok_and(|source| source.is_same_package(&self.source))
    }

    /// Whether it comes from npm or git.
    pub fn is_fetched(&self) -> bool {
        !matches!(self.source, Source::Local(_))
    }

    /// The patterns that narrow what it declares.
    pub(crate) fn filter(&self, kind: Kind) -> Vec<String> {
        let none = || vec!["!*".to_owned()];
        let mut patterns = match self.entry.patterns(kind) {
            Some([]) => none(),
            Some(patterns) if self.entry.loads_unnamed() || patterns.iter().any(|it| is_plain(it)) => patterns.into(),
            Some(patterns) => [none(), patterns.into()].concat(),
            None if self.entry.loads_unnamed() => Vec::new(),
            None => none(),
        };
        let changes = self.adjustment.and_then(|entry| entry.patterns(kind)).unwrap_or_default();
        patterns
            .extend(changes.iter().map(|change| if is_plain(change) { format!("+{change}") } else { change.clone() }));
        patterns
    }

    /// What to tell of one that is not there.
    pub(crate) fn absence(&self) -> String {
        let (source, flag) = (self.spelling(), if self.is_local { " -l" } else { "" });
        match self.source {
            Source::Local(_) => {
                format!("the package {} does not exist; correct its path in settings.json", self.root.display())
            }
            _ => format!(
                "the package {source} is not installed; run `pi install{flag} {}`",
                shlex::try_quote(source).unwrap_or_default()
            ),
        }
    }
}

pub(crate) fn is_plain(pattern: &str) -> bool {
    !pattern.starts_with(['!', '+', '-'])
}
