//! The files that packages bring: what each declares, as far as the settings' patterns keep it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::profile::Kind;
use crate::config::{Config, PackageLists, jsonc, spelling};
use crate::error::Error;
use crate::packages::{self, Package, is_plain};
use crate::resources::discovery::{Found, search};
use crate::resources::path_list::PathList;

const FOLDERS: [(Kind, &str); 4] =
    [(Kind::Extensions, "extensions"), (Kind::Skills, "skills"), (Kind::Prompts, "prompts"), (Kind::Themes, "themes")];
/// For each pattern of a manifest.
const MAX_ENTRIES: usize = 5000;

#[derive(Deserialize)]
struct PackageJson {
    pi: Option<PackageLists>,
}

/// In order of rank, and none of them opened: the caller's gate has yet to admit each.
pub(super) fn packaged(kind: Kind, config: &Config, notices: &mut Vec<String>) -> Vec<PathBuf> {
    let (mut files, mut said) = (Vec::new(), Vec::new());
    for package in packages::configured(config, &mut said) {
        match files_of(&package, kind, &mut said) {
            _ if !package.root.exists() => said.push(package.absence()),
            Ok(found) => files.extend(found.into_iter().map(|file| file.path).collect::<BTreeSet<_>>()),
            Err(error) => said.push(format!("the package {} is left out: {error}", package.spelling())),
        }
    }
    // This is asked once for each kind.
    said.retain(|notice| !notices.contains(notice));
    notices.extend(said);
    files
}

fn files_of(package: &Package, kind: Kind, notices: &mut Vec<String>) -> Result<Vec<Found>, Error> {
    let root = &package.root;
    let mut found = match jsonc::read::<PackageJson>(&root.join("package.json"))?.pi {
        Some(manifest) => {
            let entries = manifest.of(kind).unwrap_or_default();
            let list = PathList::parse(root, entries)?;
            let places = entries.iter().filter(|entry| is_plain(entry)).flat_map(|entry| expand(root, entry));
            places.flat_map(|place| search(kind, &place, notices)).filter(|file| list.keeps(file)).collect()
        }
        None if FOLDERS.iter().any(|(_, name)| root.join(name).is_dir()) => {
            let folders = FOLDERS.iter().filter(|(each, _)| *each == kind);
            folders.flat_map(|(_, name)| search(kind, &root.join(name), notices)).collect()
        }
        // A lone file, or a folder with none of the usual ones, is an extension.
        None if kind == Kind::Extensions => search(kind, root, notices),
        None => Vec::new(),
    };
    let entries = package.filter(kind);
    let filter = PathList::filter(root, &entries)?;
    notices.extend(filter.slips(&found));
    found.retain(|file| filter.keeps(file));
    Ok(found)
}

/// A path, or all that a glob matches outside hidden folders and `node_modules`.
fn expand(root: &Path, entry: &str) -> Vec<PathBuf> {
    let entry = entry.trim_start_matches("./");
    let Some(wild) = entry.find(spelling::WILDCARDS) else { return vec![root.join(entry)] };
    let Ok(glob) = spelling::glob(entry).literal_separator(true).build() else { return Vec::new() };
    let (glob, start) = (glob.compile_matcher(), root.join(&entry[..entry[..wild].rfind('/').unwrap_or(0)]));
    let mut walk = ignore::WalkBuilder::new(start);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| entry.file_name() != "node_modules");
    let paths = walk.build().take(MAX_ENTRIES).flatten().filter(|it| it.depth() > 0).map(ignore::DirEntry::into_path);
    paths.filter(|path| path.strip_prefix(root).is_ok_and(|inside| glob.is_match(inside))).collect()
}
