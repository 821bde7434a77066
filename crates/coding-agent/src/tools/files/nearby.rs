//! A bounded look at the working directory, for a model that has yet to find its way.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::walk;
use crate::grant::Grant;

/// Each folder costs a reading of the ignore files above it.
const MAX_FOLDERS: usize = 400;
/// So that one huge folder leaves room for the others.
const MAX_PER_FOLDER: usize = 1000;
const OVERVIEW_BYTES: usize = 600;

/// Paths, and whether each is a folder, shallowest first. Nothing ignored or hidden from the model is among them.
pub(super) fn entries(grant: &Grant, root: &Path) -> impl Iterator<Item = (PathBuf, bool)> {
    let mut folders = VecDeque::from([root.to_owned()]);
    let levels = std::iter::from_fn(move || {
        let walk = walk::builder(&folders.pop_front()?).max_depth(Some(1)).build();
        let mut found: Vec<_> = (walk.take(MAX_PER_FOLDER).flatten())
            .filter(|entry| entry.depth() > 0 && !grant.is_hidden(entry.path()))
            .map(|entry| (entry.path().to_owned(), entry.file_type().is_some_and(|kind| kind.is_dir())))
            .collect();
        found.sort();
        folders.extend(found.iter().filter(|(_, is_folder)| *is_folder).map(|(path, _)| path.clone()));
        Some(found)
    });
    levels.take(MAX_FOLDERS).flatten()
}

pub(crate) fn overview(grant: &Grant) -> String {
    format!("Files in the working directory: {}", names(grant, grant.cwd()))
}

/// One line that names as many files as fit, and the folders whose files did not.
pub(super) fn names(grant: &Grant, root: &Path) -> String {
    let (mut names, mut more) = (Vec::<String>::new(), "");
    for (path, is_folder) in entries(grant, root) {
        let mut name = grant.display(&path) + if is_folder { "/" } else { "" };
        // A name must not pass for more of the user's words.
        if name.contains(|letter: char| letter.is_whitespace() || letter.is_control() || ",\"".contains(letter)) {
            name = format!("{name:?}");
        }
        if names.iter().chain([&name]).map(|name| name.len() + 2).sum::<usize>() > OVERVIEW_BYTES {
            more = ", and more";
            break;
        }
        names.retain(|above| !(above.ends_with('/') && name.starts_with(above)));
        names.push(name);
    }
    if names.is_empty() { "none".into() } else { names.join(", ") + more }
}
