//! The parallel walk that `grep` and `find` share, and the globs that filter it.

use std::path::Path;
use std::sync::{PoisonError, RwLock};

use globset::GlobSet;
use ignore::{DirEntry, WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use super::listing::{Listing, Row};
use super::target::Target;
use crate::config::spelling;

pub(super) fn builder(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    // Inside a repository git must be required, or a `.gitignore` above the repository would apply to it.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    builder.hidden(false).require_git(in_repository).filter_entry(|entry| entry.file_name() != ".git");
    builder
}

/// Fills `listing` with the rows for each entry under `root`. Every thread makes its own visitor.
pub(super) fn collect<V: FnMut(&DirEntry) -> Vec<Row> + Send>(
    root: &Target,
    listing: Listing,
    cancel: &CancellationToken,
    visitor: impl Fn() -> V,
) -> Result<Listing, &'static str> {
    let shared = RwLock::new(listing);
    let (listing, is_hidden) = (&shared, &root.grant.hider(&root.path));
    builder(&root.path).build_parallel().run(|| {
        let mut visit = visitor();
        Box::new(move |entry| {
            let (rows, path) = match entry {
                _ if cancel.is_cancelled() => return WalkState::Quit,
                Ok(entry) if is_hidden(entry.path()) => return WalkState::Skip,
                Ok(entry) if !listing.read().unwrap_or_else(PoisonError::into_inner).has_room_for(entry.path()) => {
                    return WalkState::Skip;
                }
                Ok(entry) => (visit(&entry), entry.into_path()),
                Err(error) => {
                    let Some((path, cause)) = failed_path(&error).zip(error.io_error()) else {
                        return WalkState::Continue;
                    };
                    let notice = format!("[Skipped {}: {}.]", root.grant.display(path), cause.kind());
                    (vec![Row::aside(notice)], path.into())
                }
            };
            if !rows.is_empty() {
                listing.write().unwrap_or_else(PoisonError::into_inner).add(path, rows);
            }
            WalkState::Continue
        })
    });
    if cancel.is_cancelled() {
        Err("Cancelled.")
    } else {
        Ok(shared.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

fn failed_path(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => failed_path(err),
        _ => None,
    }
}

/// Without a `/` a glob matches names at any depth; with one, paths. A leading `!` inverts it.
pub(super) struct Glob<'a> {
    set: GlobSet,
    has_folders: bool,
    inverted: bool,
    root: &'a Target,
}

impl<'a> Glob<'a> {
    pub(super) fn new(pattern: &str, root: &'a Target) -> Result<Self, String> {
        let glob = pattern.strip_prefix('!').unwrap_or(pattern).trim_end_matches('/');
        let set = (spelling::glob(glob.trim_start_matches("./")).literal_separator(true).build())
            .and_then(|glob| GlobSet::builder().add(glob).build())
            .map_err(|error| format!("Invalid glob {pattern}: {}.", error.kind()))?;
        Ok(Self { set, has_folders: glob.contains('/'), inverted: pattern.starts_with('!'), root })
    }

    pub(super) fn matches(&self, entry: &DirEntry) -> bool {
        let matched = if self.has_folders {
            // Models write such a glob from the searched folder, from the working directory, or in full.
            let bases = [&self.root.path, self.root.grant.cwd(), Path::new("")];
            bases.iter().any(|base| entry.path().strip_prefix(base).is_ok_and(|path| self.set.is_match(path)))
        } else {
            self.set.is_match(entry.file_name())
        };
        matched != self.inverted
    }
}
