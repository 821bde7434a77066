//! The owner's `sandbox.deny` globs.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::config::Folders;
use crate::error::Error;
use crate::grant::real_path;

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
                pattern.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).collect();
            let wild = pattern.strip_prefix(&literal).unwrap_or(&pattern);
            let base = real_path(&start.join(&literal)).unwrap_or_else(|_| start.join(&literal));
            let escaped = |path: &Path| PathBuf::from(globset::escape(&path.to_string_lossy()));
            let in_lanes =
                base.strip_prefix(root).ok().map(|below| (lanes(), Path::new("*").join(escaped(below)).join(wild)));
            for (base, wild) in [(base, wild.into())].into_iter().chain(in_lanes) {
                let glob: PathBuf = escaped(&base).iter().chain(&wild).collect();
                for glob in [glob.join("**"), glob] {
                    globs.add(
                        GlobBuilder::new(&glob.to_string_lossy()).literal_separator(true).build().map_err(invalid)?,
                    );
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
