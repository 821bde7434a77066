//! Where a package comes from. Once parsed, no part of it can pass for an option or lead out of pi's folders.

use std::path::{Path, PathBuf};

use reqwest::Url;

use crate::config::Folders;
use crate::error::Error;
use crate::grant::real_path;

const GIT_SCHEMES: [&str; 4] = ["https", "http", "ssh", "git"];

#[derive(Debug, PartialEq)]
pub(super) enum Source {
    Npm {
        name: String,
        /// The name, with any version.
        spec: String,
    },
    Git {
        url: String,
        /// The host and the path, as in `github.com/owner/name`.
        place: String,
        revision: Option<String>,
    },
    Local(PathBuf),
}

impl Source {
    /// A relative path starts at `base`.
    pub(super) fn parse(text: &str, base: &Path) -> Result<Self, Error> {
        let text = text.trim();
        let has_scheme = text.split_once("://").is_some();
        let source = match (text.strip_prefix("npm:"), text.strip_prefix("git:")) {
            _ if text.is_empty() || text.contains(char::is_control) => None,
            (Some(spec), _) => npm(spec.trim()),
            (_, Some(address)) if !address.starts_with("//") => git(address.trim()),
            _ if has_scheme || text.starts_with("git@") => git(text),
            _ => real_path(&base.join(Folders::expand_home(text))).ok().map(Self::Local),
        };
        source.ok_or_else(|| {
            let hint = "give npm:NAME[@VERSION], git:HOST/OWNER/NAME[@REF], a repository's URL, or a local path";
            Error::usage(format!("{text:?} is not the source of a package"), hint)
        })
    }

    /// `scope` is the folder of the settings that name it.
    pub(super) fn root(&self, scope: &Path) -> PathBuf {
        match self {
            Self::Npm { name, .. } => scope.join("npm/node_modules").join(name),
            Self::Git { place, .. } => scope.join("git").join(place),
            Self::Local(path) => path.clone(),
        }
    }

    /// At any version.
    pub(super) fn is_same_package(&self, other: &Self) -> bool {
        self.root(Path::new("")) == other.root(Path::new(""))
    }
}

fn npm(spec: &str) -> Option<Source> {
    let name = &spec[..spec.get(1..)?.find('@').map_or(spec.len(), |at| at + 1)];
    let is_valid = match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(scope, name)| is_word(scope) && is_word(name)),
        None => is_word(name),
    };
    (is_valid && !name.contains("/.") && !name.starts_with('.'))
        .then(|| Source::Npm { name: name.into(), spec: spec.into() })
}

fn git(address: &str) -> Option<Source> {
    // The path follows the first `/` or, in scp's form, the first `:`.
    let after_scheme = address.find("://").map_or(0, |at| at + 3);
    let separators: &[char] = if after_scheme == 0 && address.starts_with("git@") { &[':'] } else { &['/'] };
    let (site, rest) = address.split_at(after_scheme + address[after_scheme..].find(separators)? + 1);
    let (path, revision) = rest.split_once(['@', '#']).map_or((rest, None), |(path, revision)| (path, Some(revision)));
    let (url, host) = match site.strip_prefix("git@").and_then(|host| host.strip_suffix(':')) {
        Some(host) => (format!("{site}{path}"), host.to_owned()),
        None => {
            let url = format!("{}{site}{path}", if after_scheme == 0 { "https://" } else { "" });
            let parsed = Url::parse(&url)
                .ok()
                .filter(|it| GIT_SCHEMES.contains(&it.scheme()) && !it.username().starts_with(['-', '%']))?;
            (url, parsed.host_str()?.to_owned())
        }
    };
    let place = format!("{host}/{}", path.trim_end_matches('/').trim_end_matches(".git"));
    let is_revision = |revision: &str| revision.replace(['+', '@'], "_").split('/').all(is_word);
    let is_valid = place.split('/').count() > 2 && place.split('/').all(is_word) && revision.is_none_or(is_revision);
    is_valid.then(|| Source::Git { url, place, revision: revision.map(Into::into) })
}

fn is_word(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c));
    is_plain && !text.starts_with('-') && !["", ".", "..", ".git"].contains(&text)
}
