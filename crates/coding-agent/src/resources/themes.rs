//! Where theme files are found. The screen reads them.

use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::config::profile::Kind;
use crate::resources::{Found, PathList, packaged};

/// In order of rank: the flags', a trusted project's, the owner's, the packages'.
pub fn theme_files(config: &Config) -> Vec<PathBuf> {
    let mut files: Vec<_> = config.folders.themes.iter().flat_map(|place| files_at(place)).collect();
    if config.folders.skips_usual_themes {
        return files;
    }
    for layer in config.settings.resource_lists.iter().rev() {
        let Ok(list) = PathList::parse(&layer.folder, &layer.themes) else { continue };
        let usual = layer.folder.join("themes");
        let found = list.added.iter().chain([&usual]).flat_map(|place| files_at(place));
        files.extend(found.filter(|path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
            list.keeps(&Found { name, path: path.clone() })
        }));
    }
    files.extend(packaged(Kind::Themes, config, &mut Vec::new()));
    files
}

fn files_at(place: &Path) -> Vec<PathBuf> {
    match place.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => place.is_file().then(|| place.into()).into_iter().collect(),
    }
}
