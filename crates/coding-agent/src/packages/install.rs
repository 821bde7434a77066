//! Fetches and removes packages. The settings name a package only while all of it is in place.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use crate::config::{Config, PackageEntry, jsonc};
use crate::disk::{self, Lock};
use crate::error::Error;
use crate::grant::real_path;
use crate::packages::source::Source;

const KEY: &str = "packages";
/// Extensions get pi's own modules from pi, so the peers that name them are not fetched.
const NPM_FLAGS: [&str; 4] = ["--omit=dev", "--legacy-peer-deps", "--no-audit", "--no-fund"];

#[derive(Deserialize)]
struct Listed {
    packages: Option<Vec<PackageEntry>>,
}

/// Returns where the package is. Another version of it is replaced, and its filters stay.
pub fn install(config: &Config, given: &str, is_local: bool) -> Result<PathBuf, Error> {
    let (scope, source) = (scope(config, is_local)?, Source::parse(given, &config.folders.cwd)?);
    let (root, settings) = (source.root(&scope), scope.join("settings.json"));
    jsonc::read::<Listed>(&settings)?;
    let record = |spelling: &str| {
        change(&scope, |entries| match entries.iter_mut().find(|entry| names(entry, &source, &scope)) {
            Some(Value::Object(filtered)) => _ = filtered.insert("source".into(), spelling.into()),
            Some(whole) => *whole = spelling.into(),
            None => entries.push(spelling.into()),
        })
    };
    match &source {
        Source::Local(path) => {
            let hint = "check the path; a package from npm starts with npm:, and a repository with git:";
            path.metadata().map_err(|error| Error { hint: hint.into(), ..Error::unreadable(path, &error) })?;
            record(&relative(path, &real_path(&scope).map_err(|error| Error::unreadable(&scope, &error))?))?;
        }
        Source::Npm { spec, .. } => {
            let fetch = |staging: &Path| {
                // For a bare name, npm would keep to the range that it saved the last time.
                let has_version = spec.trim_start_matches('@').contains('@');
                npm(staging, &["install", "--", &if has_version { spec.clone() } else { format!("{spec}@latest") }])?;
                let is_there = staging.join(root.strip_prefix(scope.join("npm")).unwrap_or(&root)).exists();
                is_there.then_some(()).ok_or_else(|| {
                    Error::failed(format!("npm did not install {spec} under that name"), "check the name")
                })
            };
            Staging::of_npm(&scope)?.commit(fetch, || record(given.trim()))?;
        }
        Source::Git { url, revision, .. } => {
            let fetch = |staging: &Path| {
                git(staging, &["clone", "--quiet", "--", url, "."])?;
                revision.iter().try_for_each(|revision| git(staging, &["checkout", "--quiet", revision, "--"]))?;
                if staging.join("package.json").exists() { npm(staging, &["install"]) } else { Ok(()) }
            };
            Staging::new(&scope, root.clone())?.commit(fetch, || record(given.trim()))?;
            ignore_all(&scope.join("git"));
        }
    }
    Ok(root)
}

/// A local package's files stay.
pub fn remove(config: &Config, given: &str, is_local: bool) -> Result<(), Error> {
    let scope = scope(config, is_local)?;
    let settings = scope.join("settings.json");
    let listed = jsonc::read::<Listed>(&settings)?.packages.unwrap_or_default();
    // A path may be as `pi list` shows it, which is from the settings.
    let base = if listed.iter().any(|entry| entry.source() == given) { &scope } else { &config.folders.cwd };
    let source = Source::parse(given, base)?;
    if !listed.iter().any(|entry| names(&entry.source().into(), &source, &scope)) {
        let message = format!("{} does not name the package {given}", settings.display());
        return Err(Error::usage(message, "`pi list` shows the packages; pass -l for a project's"));
    }
    let record = || change(&scope, |entries| entries.retain(|entry| !names(entry, &source, &scope)));
    let root = source.root(&scope);
    match &source {
        Source::Npm { name, .. } if root.exists() => {
            Staging::of_npm(&scope)?.commit(|staging| npm(staging, &["uninstall", "--", name]), record)
        }
        Source::Git { .. } if root.exists() => {
            record()?;
            fs::remove_dir_all(&root).map_err(|error| Error::unwritable(&root, error))?;
            _ = root.ancestors().skip(1).take_while(|folder| *folder != scope).try_for_each(fs::remove_dir);
            Ok(())
        }
        _ => record(),
    }
}

/// The next state of a folder, which is made beside it and then takes its place whole.
struct Staging {
    /// Holds the new folder and then the old. One that an interrupted pi left is cleared by the next.
    bench: PathBuf,
    target: PathBuf,
    _lock: Lock,
}

impl Staging {
    fn new(scope: &Path, target: PathBuf) -> Result<Self, Error> {
        let bench = scope.join("tmp/install");
        let prepare = || {
            disk::create_private(&scope.join("tmp"))?;
            let lock = Lock::wait_for_folder(&scope.join("tmp"))?;
            _ = fs::remove_dir_all(&bench);
            fs::create_dir_all(bench.join("new")).map(|()| lock)
        };
        let _lock = prepare().map_err(|error| Error::unwritable(&bench, error))?;
        Ok(Self { bench, target, _lock })
    }

    /// All npm packages share a folder, so the staging starts as a copy of that.
    fn of_npm(scope: &Path) -> Result<Self, Error> {
        let target = scope.join("npm");
        let staging = Self::new(scope, target.canonicalize().unwrap_or(target))?;
        let new = staging.bench.join("new");
        if staging.target.exists() {
            run(Command::new("cp").arg("-RPp").arg(staging.target.join(".")).arg(&new))?;
        }
        if !new.join("package.json").exists() {
            let written = fs::write(new.join("package.json"), r#"{"name": "pi-extensions", "private": true}"#);
            written.map_err(|error| Error::unwritable(&new, error))?;
        }
        ignore_all(&new);
        Ok(staging)
    }

    /// If any step fails, the folder and the settings are as they were.
    fn commit(
        self,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
        record: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (new, old, target) = (self.bench.join("new"), self.bench.join("old"), &self.target);
        fill(&new)?;
        let failed = |error| Error::unwritable(target, error);
        fs::create_dir_all(target.parent().unwrap_or(target)).map_err(failed)?;
        if target.exists() {
            fs::rename(target, &old).map_err(failed)?;
        }
        fs::rename(&new, target).map_err(failed).and_then(|()| record()).inspect_err(|_| {
            _ = fs::rename(target, &new);
            _ = fs::rename(&old, target);
        })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.bench);
    }
}

/// npm would run what a project's own files in `.pi` tell it to.
fn scope(config: &Config, is_local: bool) -> Result<PathBuf, Error> {
    let scope = config.folders.scope(is_local);
    let has_files = || ["settings.json", "npm", "git"].iter().any(|name| scope.join(name).symlink_metadata().is_ok());
    if is_local && !config.project_is_trusted && has_files() {
        return Err(Error::usage("this project is not trusted", "look at its .pi folder, and pass --approve"));
    }
    Ok(scope)
}

fn names(entry: &Value, source: &Source, scope: &Path) -> bool {
    let spelling = entry.get("source").unwrap_or(entry).as_str().unwrap_or_default();
    Source::parse(spelling, scope).is_ok_and(|named| named.is_same_package(source))
}

fn change(scope: &Path, edit: impl FnOnce(&mut Vec<Value>)) -> Result<(), Error> {
    let changed = |old: Option<&Value>| {
        let mut entries = old.and_then(Value::as_array).cloned().unwrap_or_default();
        edit(&mut entries);
        Some(entries.into())
    };
    jsonc::update(&scope.join("settings.json"), KEY, changed).map(drop)
}

/// It starts with a dot, so that no folder's name makes it another kind of source.
fn relative(path: &Path, base: &Path) -> String {
    let shared = base.ancestors().enumerate().find_map(|(up, folder)| Some((up, path.strip_prefix(folder).ok()?)));
    let (up, rest) = shared.unwrap_or((0, path));
    format!("{}{}", if up == 0 { "./".into() } else { "../".repeat(up) }, rest.display())
}

/// Keeps what was fetched out of the project's repository.
fn ignore_all(folder: &Path) {
    _ = File::create_new(folder.join(".gitignore")).and_then(|mut file| io::Write::write_all(&mut file, b"*\n"));
}

fn npm(folder: &Path, words: &[&str]) -> Result<(), Error> {
    // Through a link, npm would write wrong paths into its lock file.
    let folder = folder.canonicalize().map_err(|error| Error::unreadable(folder, &error))?;
    run(Command::new("npm")
        .arg(words[0])
        .args(NPM_FLAGS)
        .arg("--prefix")
        .arg(&folder)
        .args(&words[1..])
        .current_dir(folder))
}

fn git(folder: &Path, words: &[&str]) -> Result<(), Error> {
    let mut command = Command::new("git");
    // Inside a hook these name the user's own repository.
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().for_each(|name| _ = command.env_remove(name));
    run(command.args(["-c", "advice.detachedHead=false"]).args(words).current_dir(folder))
}

/// In the user's terminal, where it may have to ask for a password.
fn run(command: &mut Command) -> Result<(), Error> {
    let program = command.get_program().display().to_string();
    match command.stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::failed(
            format!("{program} failed ({status}), so nothing was changed"),
            "see what it printed above",
        )),
        Err(error) => Err(Error::failed(format!("cannot run {program}: {error}"), format!("install {program}"))),
    }
}
