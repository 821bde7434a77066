//! Finds the files of extensions, skills and templates by name and path alone, so that a withheld one is never opened.

use std::collections::{HashSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};

use crate::config::profile::{Gate, Kind};
use crate::config::{Config, Folders, trust};
use crate::error::Error;
use crate::resources::path_list::PathList;
use crate::resources::{entry_files, packaged};

const SKILL_FILE: &str = "SKILL.md";
/// For each place that is searched.
const MAX_ENTRIES: usize = 2000;

/// What the command line says about one kind of resource.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub paths: Vec<PathBuf>,
    /// Leaves out the usual folders and the settings, but not `paths`.
    pub skip_discovery: bool,
}

pub(crate) struct Found {
    /// That of its folder, if it stands for one, or else its own without the type.
    pub name: String,
    pub path: PathBuf,
}

impl Found {
    fn new(kind: Kind, path: PathBuf) -> Self {
        let stands_for_folder = match kind {
            Kind::Extensions => entry_files::is_program(&path) || path.file_stem().is_some_and(|stem| stem == "index"),
            _ => path.ends_with(SKILL_FILE),
        };
        let name = if stands_for_folder { path.parent().and_then(Path::file_name) } else { path.file_stem() };
        Self { name: name.unwrap_or_default().to_string_lossy().into(), path }
    }

    pub(super) fn is_skill_file(&self) -> bool {
        self.path.ends_with(SKILL_FILE)
    }
}

/// The admitted files, each once: the flags', the project's, the user's, the packages'.
pub(crate) fn find(
    kind: Kind,
    config: &Config,
    sources: &Sources,
    gate: &dyn Gate,
    notices: &mut Vec<String>,
) -> Result<Vec<Found>, Error> {
    let admits = |file: &Found| gate.admits(kind, &file.name, &file.path);
    let mut found = Vec::new();
    for given in &sources.paths {
        let path = config.folders.cwd.join(Folders::expand_home(given));
        path.metadata().map_err(|error| Error::unreadable(&path, &error))?;
        let before = found.len();
        if gate.lists(kind) {
            found.extend(search(kind, &path, notices).into_iter().filter(admits));
        }
        if found.len() == before {
            notices.push(format!("{} holds nothing that this session may load", path.display()));
        }
    }
    if gate.lists(kind) && !sources.skip_discovery {
        found.extend(discover(kind, config, notices)?.into_iter().filter(admits));
    }
    let mut seen = HashSet::new();
    found.retain(|file| file.path.canonicalize().is_ok_and(|real| seen.insert(real)));
    Ok(found)
}

/// The notice for a file whose name one of higher rank has taken.
pub(super) fn clash(name: &str, kept: &Path, dropped: &Path) -> String {
    format!("{} is left out, because {} is also named `{name}`", dropped.display(), kept.display())
}

pub(super) fn discover(kind: Kind, config: &Config, notices: &mut Vec<String>) -> Result<Vec<Found>, Error> {
    let home = config.home.as_deref();
    let mut found = Vec::new();
    // An untrusted project has no layer of settings, and so no folders either.
    for layer in config.settings.resource_lists.iter().rev() {
        let (entries, usual) = match kind {
            Kind::Skills => {
                let mut usual = vec![layer.folder.join("skills")];
                if layer.folder == config.folders.agent {
                    usual.extend(home.map(|home| home.join(trust::SHARED_SKILLS)));
                } else {
                    usual.extend(trust::project_skill_folders(&config.folders.cwd, home));
                }
                (&layer.skills, usual)
            }
            Kind::Extensions => (&layer.extensions, vec![layer.folder.join("extensions")]),
            Kind::Themes => (&layer.themes, vec![layer.folder.join("themes")]),
            _ => (&layer.prompts, vec![layer.folder.join("prompts")]),
        };
        // Upstream's own extensions are features of pi here.
        let entries: Vec<_> = entries.iter().filter(|entry| !entry.contains("builtin:")).cloned().collect();
        let list = PathList::parse(&layer.folder, &entries)?;
        // A missing theme is named when the settings are read, since most starts look for none.
        for missing in list.added.iter().filter(|path| kind != Kind::Themes && !path.exists()) {
            notices.push(format!("{} is named in the settings but does not exist", missing.display()));
        }
        let mut files: Vec<_> = list.added.iter().flat_map(|place| search(kind, place, notices)).collect();
        files.extend(usual.iter().flat_map(|folder| match kind {
            // An index file there is one extension among the others.
            Kind::Extensions => entry_files::children(folder),
            _ => search(kind, folder, notices),
        }));
        notices.extend(list.slips(&files));
        found.extend(files.into_iter().filter(|file| list.keeps(file)));
    }
    found.extend(packaged(kind, config, notices).into_iter().map(|path| Found::new(kind, path)));
    Ok(found)
}

/// A file of the kind, or those directly in a folder and, for skills, each SKILL.md below it. Shallowest first, by name.
pub(super) fn search(kind: Kind, place: &Path, notices: &mut Vec<String>) -> Vec<Found> {
    let ending = match kind {
        Kind::Extensions => return entry_files::search(place),
        Kind::Themes => "json",
        _ => "md",
    };
    let mut found = Vec::new();
    let mut entered = HashSet::new();
    let mut budget = MAX_ENTRIES;
    let mut waiting = VecDeque::from([(place.to_owned(), 0)]);
    while let Some((path, depth)) = waiting.pop_front() {
        let Ok(metadata) = path.metadata() else { continue };
        if !metadata.is_dir() {
            // Opening a pipe would wait for ever.
            if metadata.is_file() && depth <= 1 && path.extension().is_some_and(|own| own == ending) {
                found.push(Found::new(kind, path));
            }
        } else if kind == Kind::Skills && path.join(SKILL_FILE).is_file() {
            found.push(Found::new(kind, path.join(SKILL_FILE)));
        } else if (kind == Kind::Skills || depth == 0) && path.canonicalize().is_ok_and(|real| entered.insert(real)) {
            match children(&path, &mut budget) {
                Ok(children) => waiting.extend(children.into_iter().map(|child| (child, depth + 1))),
                Err(error) => notices.push(Error::unreadable(&path, &error).message),
            }
        }
    }
    if budget == 0 {
        notices.push(format!("only the first {MAX_ENTRIES} entries under {} were searched", place.display()));
    }
    found
}

fn children(folder: &Path, budget: &mut usize) -> io::Result<Vec<PathBuf>> {
    let mut names: Vec<_> = folder.read_dir()?.take(*budget).flatten().map(|entry| entry.file_name()).collect();
    *budget -= names.len();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b".") && name != "node_modules");
    names.sort();
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}
