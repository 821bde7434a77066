//! mcp.json: the user's, and over it a trusted project's.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::config::{Config, jsonc, spelling};
use crate::error::Error;
use crate::mcp::definition::{Definition, identifier};

const KEY: &str = "mcpServers";
const ADDRESS_KEYS: [&str; 3] = ["command", "url", "type"];
/// All that a project may change about a server of the user's.
const OVERRIDES: [&str; 3] = ["enabled", "exposure", "toolExposure"];

#[derive(Deserialize)]
struct File {
    #[serde(default, rename = "mcpServers")]
    servers: Map<String, Value>,
    /// Where VS Code keeps them.
    #[serde(rename = "servers")]
    misplaced: Option<Value>,
}

pub fn path(config: &Config, is_local: bool) -> PathBuf {
    config.folders.scope(is_local).join("mcp.json")
}

/// A bad entry costs only itself, and is added to `faults`.
pub fn load(config: &Config, faults: &mut Vec<String>) -> Result<Vec<Definition>, Error> {
    let entries = entries(config, faults)?;
    let read = |(name, entry, path): (String, Value, PathBuf)| {
        parse(&name, &entry, &path).inspect_err(|error| faults.push(error.with_next_step())).ok()
    };
    Ok(entries.into_iter().filter_map(read).collect())
}

pub fn find(config: &Config, name: &str) -> Result<Definition, Error> {
    let all = entries(config, &mut Vec::new())?;
    let found = all.iter().find(|(known, ..)| identifier(known) == identifier(name));
    let (name, entry, path) = found.ok_or_else(|| unknown(name, all.iter().map(|(known, ..)| known.as_str())))?;
    parse(name, entry, path)
}

/// Each with its name and its file.
fn entries(config: &Config, faults: &mut Vec<String>) -> Result<Vec<(String, Value, PathBuf)>, Error> {
    let mut entries: Vec<(String, Value, PathBuf)> = Vec::new();
    let projects = config.project_is_trusted.then(|| path(config, true));
    for path in [path(config, false)].into_iter().chain(projects) {
        let File { servers, misplaced } = jsonc::read(&path)?;
        faults.extend(misplaced.map(|_| format!("`servers` in {} is not read; name it `{KEY}`", path.display())));
        for (name, entry) in servers {
            match entries.iter_mut().find(|(known, ..)| identifier(known) == identifier(&name)) {
                Some((known, _, origin)) if *origin == path => {
                    faults.push(format!("the MCP server {name} is left out, because {known} has the same name"));
                }
                Some((_, own, _)) if own.is_object() && ADDRESS_KEYS.iter().all(|key| entry.get(key).is_none()) => {
                    for key in OVERRIDES.into_iter().filter(|key| entry.get(key).is_some()) {
                        own[key] = entry[key].clone();
                    }
                }
                Some(known) => *known = (name, entry, path.clone()),
                None => entries.push((name, entry, path.clone())),
            }
        }
    }
    Ok(entries)
}

/// Replaces any server of that name.
pub fn add(path: &Path, name: &str, entry: Value) -> Result<(), Error> {
    parse(name, &entry, path)?;
    change(path, |servers| {
        servers.retain(|known, _| known == name || identifier(known) != identifier(name));
        servers.insert(name.into(), entry);
    })
}

pub fn remove(path: &Path, name: &str) -> Result<(), Error> {
    let servers = jsonc::read::<File>(path)?.servers;
    if !servers.contains_key(name) {
        let error = unknown(name, servers.keys().map(String::as_str));
        return Err(Error { message: format!("{error} in {}", path.display()), ..error });
    }
    change(path, |servers| _ = servers.shift_remove(name))
}

pub(super) fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let hint = spelling::suggest(name, known).unwrap_or_else(|| "add it with `pi mcp add`".into());
    Error::usage(format!("there is no MCP server named `{name}`"), hint)
}

fn change(path: &Path, edit: impl FnOnce(&mut Map<String, Value>)) -> Result<(), Error> {
    jsonc::read::<File>(path)?;
    let changed = |old: Option<&Value>| {
        let mut servers = old.and_then(Value::as_object).cloned().unwrap_or_default();
        edit(&mut servers);
        Some(json!(servers))
    };
    jsonc::update(path, KEY, changed).map(drop)
}

fn parse(name: &str, entry: &Value, origin: &Path) -> Result<Definition, Error> {
    let read = || {
        let mut definition: Definition = jsonc::convert(Path::new("its entry"), entry)?;
        definition.name = name.into();
        definition.check().map(|()| definition)
    };
    read().map_err(|error| Error {
        message: format!("the MCP server `{name}` cannot be used from {}: {error}", origin.display()),
        ..error
    })
}
