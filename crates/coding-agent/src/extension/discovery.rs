//! Which extensions there are, and how a program among them is started.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::profile::Kind;
use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::extension::peer::Program;
use crate::grant::Grant;
use crate::process::search_path;
use crate::resources::{self, Sources, is_program};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Declaration {
    command: Vec<String>,
}

/// The admitted entry files, in order of rank. A withheld one is never started or imported.
pub(super) fn find(
    config: &Config,
    sources: &Sources,
    grant: &Grant,
    notices: &mut Vec<String>,
) -> Result<Vec<PathBuf>, Error> {
    let found = resources::find(Kind::Extensions, config, sources, grant, notices)?;
    Ok(found.into_iter().map(|file| file.path).collect())
}

/// Those that a start with no flags would need Node for.
pub(crate) fn scripts(config: &Config, grant: &Grant, notices: &mut Vec<String>) -> Result<Vec<PathBuf>, Error> {
    let found = find(config, &Sources::default(), grant, notices)?;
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
