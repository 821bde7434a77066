//! Finds extensions by name and path, so that a withheld one is never started or imported.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::profile::{Gate, Kind};
use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::extension::peer::Program;
use crate::grant::Grant;
use crate::process::search_path;
use crate::resources::{Found, PathList, Sources, packaged};

/// Declares a program in any language.
const DECLARATION: &str = "extension.json";
const ENTRY_FILES: [&str; 3] = [DECLARATION, "index.ts", "index.js"];
const SCRIPT_TYPES: [&str; 5] = ["ts", "js", "mts", "mjs", "cjs"];
const MAX_ENTRIES: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declaration {
    command: Vec<String>,
}

/// The admitted entry files, each once: the flags', the project's, the owner's, the packages'.
pub(super) fn find(
    config: &Config,
    sources: &Sources,
    gate: &dyn Gate,
    notices: &mut Vec<String>,
) -> Result<Vec<PathBuf>, Error> {
    let admits = |file: &Found| gate.admits(Kind::Extensions, &file.name, &file.path);
    let is_listed = gate.lists(Kind::Extensions);
    let mut found = Vec::new();
    for given in &sources.paths {
        let path = config.folders.cwd.join(Folders::expand_home(given));
        path.metadata().map_err(|error| Error::unreadable(&path, &error))?;
        let before = found.len();
        if is_listed {
            found.extend(search(&path).into_iter().filter(admits));
        }
        if found.len() == before {
            notices.push(format!("{} holds no extension that this session may load", path.display()));
        }
    }
    for layer in config.settings.resource_lists.iter().rev().filter(|_| is_listed && !sources.skip_discovery) {
        // Upstream's own are features of pi here.
        let entries: Vec<_> = layer.extensions.iter().filter(|entry| !entry.contains("builtin:")).cloned().collect();
        let list = PathList::parse(&layer.folder, &entries)?;
        for missing in list.added.iter().filter(|path| !path.exists()) {
            notices.push(format!("{} is named in the settings but does not exist", missing.display()));
        }
        let listed = list.added.iter().flat_map(|place| search(place));
        let usual = children(&layer.folder.join("extensions"));
        found.extend(listed.chain(usual).filter(|file| list.keeps(file) && admits(file)));
    }
    if is_listed && !sources.skip_discovery {
        let named = |file: PathBuf| match file.file_stem().is_some_and(|stem| stem == "index") {
            true => Found { name: name_of(file.parent().and_then(Path::file_name)), path: file },
            false => Found { name: name_of(file.file_stem()), path: file },
        };
        found.extend(packaged(Kind::Extensions, config, notices).into_iter().map(named).filter(admits));
    }
    let mut seen = HashSet::new();
    let paths = found.into_iter().map(|file| file.path);
    Ok(paths.filter(|path| path.canonicalize().is_ok_and(|real| seen.insert(real))).collect())
}

/// Those that a start with no flags would need Node for.
pub(crate) fn scripts(config: &Config, grant: &Grant) -> Result<Vec<PathBuf>, Error> {
    let found = find(config, &Sources::default(), grant, &mut Vec::new())?;
    Ok(found.into_iter().filter(|entry| !is_program(entry)).collect())
}

/// At a glance, and whether or not the project comes to be trusted.
pub fn may_have_extensions(config: &Config, sources: &Sources) -> bool {
    let mut layers = config.settings.resource_lists.iter();
    let is_any_set = layers.any(|layer| {
        !layer.extensions.is_empty() || !layer.packages.is_empty() || layer.folder.join("extensions").exists()
    });
    let is_project_unread = !config.project_is_trusted && config.folders.project().exists();
    !sources.paths.is_empty() || !sources.skip_discovery && (is_any_set || is_project_unread)
}

pub(super) fn is_program(entry: &Path) -> bool {
    entry.ends_with(DECLARATION)
}

/// It runs in its own folder, so that nothing in the workspace is taken for a part of it.
pub(super) fn program(declaration: &Path, grant: &Grant) -> Result<Program, String> {
    let Declaration { command } = jsonc::read(declaration).map_err(|error| error.message)?;
    let (file, arguments) = command.split_first().ok_or(r#"it needs a command, as in {"command": ["./run"]}"#)?;
    let folder = declaration.parent().unwrap_or(declaration);
    Ok(Program {
        name: folder.display().to_string(),
        file: if file.contains('/') { folder.join(Folders::expand_home(file)) } else { on_path(file, grant)? },
        arguments: arguments.to_vec(),
        cwd: folder.into(),
        first_input: Vec::new(),
        minds_itself: false,
    })
}

/// An extension runs outside the sandbox, so its interpreter must not be one that the model could have planted.
pub(super) fn on_path(name: &str, grant: &Grant) -> Result<PathBuf, String> {
    search_path::find(name, |path| grant.is_confined() && grant.is_open_to_models(path))
        .ok_or_else(|| format!("there is no `{name}` on PATH outside the folders that the model can write in"))
}

/// One extension, or a folder of them.
fn search(place: &Path) -> Vec<Found> {
    Some(entries(place)).filter(|entries| !entries.is_empty()).unwrap_or_else(|| children(place))
}

fn children(folder: &Path) -> Vec<Found> {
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
