//! Which files of a folder are extensions.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::config::jsonc;
use crate::resources::discovery::Found;

/// Declares a program in any language.
const DECLARATION: &str = "extension.json";
const ENTRY_FILES: [&str; 3] = [DECLARATION, "index.ts", "index.js"];
const SCRIPT_TYPES: [&str; 5] = ["ts", "js", "mts", "mjs", "cjs"];
const MAX_ENTRIES: usize = 500;

pub(crate) fn is_program(entry: &Path) -> bool {
    entry.ends_with(DECLARATION)
}

/// One extension, or a folder of them.
pub(super) fn search(place: &Path) -> Vec<Found> {
    let own = entries(place);
    if own.is_empty() { children(place) } else { own }
}

pub(super) fn children(folder: &Path) -> Vec<Found> {
    listing(folder).iter().flat_map(|path| entries(path)).collect()
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().take(MAX_ENTRIES).flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && name != "node_modules" && name != DECLARATION);
    names.sort();
    names.iter().map(|name| folder.join(name)).collect()
}

/// A folder's extension goes by the folder's name, and a file's by its own without the type.
fn entries(place: &Path) -> Vec<Found> {
    let (name, mut files) = match place.is_dir() {
        true => (place.file_name(), declared_files(place)),
        false if is_program(place) => (place.parent().and_then(Path::file_name), vec![place.into()]),
        false => (place.file_stem(), Vec::new()),
    };
    if files.is_empty() {
        files.extend(entry_file(place));
    }
    files.into_iter().map(|path| Found { name: name_of(name), path }).collect()
}

fn name_of(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().display().to_string()
}

/// What a package.json lists under `pi.extensions`.
fn declared_files(folder: &Path) -> Vec<PathBuf> {
    let package = jsonc::read_value(&folder.join("package.json")).unwrap_or_default();
    let declared = package["pi"]["extensions"].as_array().into_iter().flatten().filter_map(|entry| entry.as_str());
    let places = declared.map(|entry| folder.join(entry).components().collect::<PathBuf>());
    let inside = |place: &Path| listing(place).iter().filter_map(|child| entry_file(child)).collect();
    places.flat_map(|place| entry_file(&place).map_or_else(|| inside(&place), |file| vec![file])).collect()
}

fn entry_file(place: &Path) -> Option<PathBuf> {
    let inside = || ENTRY_FILES.iter().map(|name| place.join(name)).find(|path| path.is_file());
    is_script(place).then(|| place.into()).or_else(inside)
}

fn is_script(path: &Path) -> bool {
    let is_typed = path.extension().is_some_and(|ending| SCRIPT_TYPES.iter().any(|known| ending == *known));
    is_typed && !path.to_string_lossy().ends_with(".d.ts") && path.is_file()
}
