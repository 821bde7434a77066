//! The models that were added: where their files are, and which of those files are pi's to delete.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ai::Transport;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{Config, Folders, jsonc};
use crate::error::Error;
use crate::models::gguf::UNSTARTED;
use crate::models::gguf::download::{self, Downloaded};
use crate::models::gguf::header::{Header, parts, stem};
use crate::models::gguf::hub::{Hub, Wanted};
use crate::process::service::Service;

/// The window takes memory whether or not it is filled, so a model's longest is given only on request.
const DEFAULT_WINDOW: u64 = 32_768;
const MAX_NAME_BYTES: usize = 128;

#[derive(Debug, Clone)]
pub struct Library {
    folder: PathBuf,
}

pub struct NewModel<'a> {
    /// A path, or a name on Hugging Face.
    pub source: &'a str,
    pub name: Option<&'a str>,
    pub window: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    /// The file, or the first of its parts. That of a download is relative to the downloads' folder.
    path: PathBuf,
    pub context_window: u64,
    #[serde(default)]
    reasoning: bool,
}

impl Library {
    pub fn new(folders: &Folders) -> Self {
        Self { folder: folders.agent.join("gguf") }
    }

    pub fn models(&self) -> Result<BTreeMap<String, Stored>, Error> {
        let mut models: BTreeMap<String, Stored> = jsonc::read(&self.index())?;
        // A name is also that of a folder.
        models.retain(|name, _| is_name(name));
        Ok(models)
    }

    pub fn file(&self, stored: &Stored) -> PathBuf {
        self.downloads().join(&stored.path)
    }

    /// Returns the model's name and record. Adding a file again under its name changes its window.
    pub async fn add(
        &self,
        model: NewModel<'_>,
        config: &Config,
        mut progress: impl FnMut(Downloaded),
    ) -> Result<(String, Stored), Error> {
        let NewModel { source, name, window } = model;
        let given = config.folders.cwd.join(Folders::expand_home(source));
        let (name, path, earlier) = match Wanted::parse(source).filter(|_| !given.is_file()) {
            None => self.claim(name, first_part(&given)?)?,
            Some(wanted) => {
                let transport = Transport::new(config.settings.transport_options());
                let hub = Hub::new(&transport, &wanted)?;
                let (files, repo) = (hub.files().await?, Path::new(wanted.repo));
                let claimed = self.claim(name, repo.join(&files[0].path))?;
                for file in &files {
                    download::fetch(&hub, file, &self.downloads().join(repo).join(&file.path), &mut progress).await?;
                }
                claimed
            }
        };
        let header = Header::read(&self.downloads().join(&path))?;
        if header.architecture == "clip" {
            return Err(Error::usage(format!("{source} is an image projector"), "add the model that it belongs to"));
        }
        let usual = header.window.filter(|trained| *trained > 0).unwrap_or(DEFAULT_WINDOW).min(DEFAULT_WINDOW);
        let context_window = window.or(earlier.as_ref().map(|earlier| earlier.context_window)).unwrap_or(usual);
        if let Some(trained) = header.window.filter(|trained| (1..context_window).contains(trained)) {
            let message = format!("{name} was trained for a window of {trained} tokens, and is served with no more");
            return Err(Error::usage(message, format!("give --context {trained} or less")));
        }
        let stored = Stored { path, context_window, reasoning: header.chat_template.contains("enable_thinking") };
        jsonc::save(&self.index(), &name, Some(&json!(stored)))?;
        if earlier.is_some_and(|earlier| earlier != stored) {
            self.stop(&name)?;
        }
        Ok((name, stored))
    }

    /// Returns the model's file if that is kept: it is the user's, or another model's too.
    pub fn remove(&self, name: &str) -> Result<Option<PathBuf>, Error> {
        let (stored, mut others) = (self.find(name)?, self.models()?);
        others.remove(name);
        self.stop(name)?;
        let file = self.file(&stored);
        let is_shared = others.values().any(|other| self.file(other).canonicalize().ok() == file.canonicalize().ok());
        let is_download = stored.path.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        let is_kept = !is_download || is_shared;
        for part in if is_kept { Vec::new() } else { parts(&file.to_string_lossy()) } {
            match fs::remove_file(&part) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::unwritable(part.as_ref(), error));
                }
                _ => {}
            }
        }
        jsonc::save(&self.index(), name, None)?;
        Ok(is_kept.then_some(file))
    }

    /// Returns whether its server ran.
    pub fn stop(&self, name: &str) -> Result<bool, Error> {
        self.find(name)?;
        self.service(name).stop().map_err(|error| {
            Error::failed(format!("cannot stop the server of {name}: {error}"), "end each pi that uses it")
        })
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.service(name).address::<Value>().is_some()
    }

    /// The models in the shape of a models.json entry.
    pub(in crate::models) fn definition(&self) -> Result<Value, Error> {
        let models = self.models()?.into_iter().map(
            |(name, stored)| json!({"id": name, "contextWindow": stored.context_window, "reasoning": stored.reasoning}),
        );
        Ok(json!({"api": "openai-completions", "baseUrl": UNSTARTED, "models": models.collect::<Vec<_>>()}))
    }

    pub fn find(&self, name: &str) -> Result<Stored, Error> {
        let unknown = || Error::usage(format!("no model named `{name}` was added"), "see `pi models list gguf`");
        self.models()?.remove(name).ok_or_else(unknown)
    }

    pub(super) fn service(&self, name: &str) -> Service {
        Service { folder: self.folder.join("servers").join(name) }
    }

    /// The name for a file, if no other file has it, and what is already stored under it.
    fn claim(&self, name: Option<&str>, path: PathBuf) -> Result<(String, PathBuf, Option<Stored>), Error> {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let from_file = stem(&file).to_lowercase().replace(|c| !is_name_character(c), "-");
        let name = name.unwrap_or(from_file.trim_matches(['-', '.', '_']));
        if !is_name(name) {
            let hint = "give --name one that starts with a letter or digit, and has only those, `.`, `-` and `_`";
            return Err(Error::usage(format!("`{name}` cannot be a model's name"), hint));
        }
        match self.models()?.remove(name) {
            Some(other) if other.path != path => Err(Error::usage(
                format!("the name {name} is taken by {}", self.file(&other).display()),
                format!("choose another with --name, or run `pi models remove {name}`"),
            )),
            earlier => Ok((name.into(), path, earlier)),
        }
    }

    fn index(&self) -> PathBuf {
        self.folder.join("models.json")
    }

    fn downloads(&self) -> PathBuf {
        self.folder.join("downloads")
    }
}

/// Links keep their names, since parts are found by name and the hub's own cache is made of links.
fn first_part(given: &Path) -> Result<PathBuf, Error> {
    let refused = |what: String| Error::usage(what, "give a GGUF file, or a Hugging Face name such as owner/repo");
    let real = given.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(given.file_name()?)));
    let real = real.filter(|real| real.is_file());
    let real = real.ok_or_else(|| refused(format!("there is no file {}", given.display())))?;
    let parts = parts(real.to_str().ok_or_else(|| refused(format!("the path {} is not UTF-8", real.display())))?);
    match parts.iter().find(|part| !Path::new(part).is_file()) {
        Some(part) => Err(Error::usage(format!("{part} is missing"), "put all parts of the model in one folder")),
        None => Ok(parts[0].clone().into()),
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && name.starts_with(char::is_alphanumeric) && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "-_.".contains(character)
}
