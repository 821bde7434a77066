//! The user's `sandbox.deny` globs.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use crate::config::{Folders, spelling};
use crate::error::Error;
use crate::grant::real_path;

const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

#[derive(Debug, Default)]
pub(crate) struct Denied {
    globs: GlobSet,
    /// For each glob, the folder below which its matches lie, and how far below.
    bases: Vec<(PathBuf, Option<usize>)>,
}

impl Denied {
    /// As in .gitignore, a bare name matches at any depth of `root`, and a folder takes in all that it holds.
    /// What is denied in `root` is denied in each lane, which is a copy of it.
    pub(super) fn new(patterns: &[String], root: &Path, lanes: impl Fn() -> PathBuf) -> Result<Self, Error> {
        let invalid =
            |error: globset::Error| Error::usage(format!("sandbox.deny: {error}"), "correct it in settings.json");
        let (mut globs, mut bases) = (GlobSet::builder(), Vec::new());
        let patterns = patterns.iter().map(|pattern| pattern.trim().trim_end_matches('/'));
        for (start, pattern) in
            patterns.filter(|pattern| !pattern.is_empty()).flat_map(|pattern| readings(pattern, root))
        {
            let literal: PathBuf =
                pattern.iter().take_while(|part| !part.to_string_lossy().contains(SPECIAL)).collect();
            let wild = pattern.strip_prefix(&literal).unwrap_or(&pattern);
            let base = real_path(&start.join(&literal)).unwrap_or_else(|_| start.join(&literal));
            let in_lanes =
                base.strip_prefix(root).ok().map(|below| (lanes(), Path::new("*").join(escaped(below)).join(wild)));
            for (base, wild) in [(base, wild.into())].into_iter().chain(in_lanes) {
                let glob: PathBuf = escaped(&base).iter().chain(&wild).collect();
                for glob in [glob.join("**"), glob] {
                    globs
                        .add(spelling::glob(&glob.to_string_lossy()).literal_separator(true).build().map_err(invalid)?);
                }
                bases.push((base, wild.iter().all(|part| part != "**").then(|| wild.iter().count())));
            }
        }
        bases.sort();
        bases.dedup();
        Ok(Self { globs: globs.build().map_err(invalid)?, bases })
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        !self.globs.is_empty() && self.globs.is_match(path)
    }

    /// What matches now, for a sandbox that knows paths but not patterns.
    pub(crate) fn existing(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for (base, depth) in &self.bases {
            let walk = ignore::WalkBuilder::new(base).standard_filters(false).max_depth(*depth).build();
            let matching = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| self.matches(path));
            found.extend(matching.filter(|path| !path.parent().is_some_and(|parent| self.matches(parent))));
        }
        found.sort();
        found
    }
}

/// The glob that matches only this path. `globset::escape` leaves backslashes as they are.
fn escaped(path: &Path) -> PathBuf {
    globset::escape(&path.to_string_lossy()).replace('\\', r"\\").into()
}

/// Each folder that a pattern starts from, and what it matches below that.
fn readings(pattern: &str, root: &Path) -> Vec<(PathBuf, PathBuf)> {
    match (pattern.strip_prefix("~/"), pattern.strip_prefix('/')) {
        (Some(rest), _) => vec![(Folders::expand_home("~"), rest.into())],
        // In .gitignore, `/secrets` is the workspace's own, so both are denied.
        (_, Some(rest)) => vec![(root.into(), pattern.into()), (root.into(), rest.into())],
        _ if pattern.contains('/') => vec![(root.into(), pattern.into())],
        _ => vec![(root.into(), Path::new("**").join(pattern))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Asserts that the pattern denies these files of a workspace with that name, to file tools and to commands.
    fn assert_denies(workspace: &str, pattern: &str, names: &[&str]) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join(workspace);
        std::fs::create_dir(&root).unwrap();
        names.iter().chain(&["plain"]).for_each(|name| std::fs::write(root.join(name), "").unwrap());
        let denied = Denied::new(&[pattern.into()], &root, || folder.path().join("lanes")).unwrap();
        assert_eq!(denied.existing(), Vec::from_iter(names.iter().map(|name| root.join(name))));
    }

    #[test]
    fn an_empty_alternative_counts() {
        assert_denies("work", "keys{,.old}", &["keys", "keys.old"]);
    }

    #[test]
    fn a_backslash_escapes_in_a_pattern_but_not_in_the_workspace_s_path() {
        assert_denies(r"CORP\ann", "*.pem", &["a.pem"]);
        assert_denies("work", r"/my\ keys", &["my keys"]);
    }
}
