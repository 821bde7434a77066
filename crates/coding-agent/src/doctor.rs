//! Checks all that a session leans on. A fault in one thing never hides the state of another.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use crate::api::Reach;
use crate::config::{Config, Folders};
use crate::error::Error;
use crate::git::Git;
use crate::grant::{Approvals, Grant, GrantOptions, Secrets};
use crate::models::ModelRegistry;
use crate::process::search_path;
use crate::store::Store;
use crate::{extension, mcp, sandbox};

pub use crate::diagnosis::{Diagnosis, Health};

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
const OLDEST_GIT: (u32, u32) = (2, 38);

/// Asks no model, starts no extension or MCP server, and contacts only the model servers that the user has named.
/// `ignored` tells what in the settings and flags has no effect.
pub async fn examine(
    folders: Folders,
    approve: Option<bool>,
    options: &GrantOptions,
    ignored: impl Fn(&Config) -> Option<String>,
) -> Result<Vec<Diagnosis>, Error> {
    let mut found = Vec::new();
    let (config, grant) = settings(folders, approve, options, &mut found)?;
    let hint = "remove it, unless upstream shares this folder; see docs/switching.md";
    found.extend(ignored(&config).map(|notice| Diagnosis::doubtful("settings", Error::usage(notice, hint))));
    let grant = Arc::new(grant);
    match ModelRegistry::load(&config) {
        Ok(mut registry) => {
            registry.report_secrets_to(grant.secrets.clone());
            registry.guard_programs_by(grant.clone());
            found.extend(registry.examine(&config.settings).await);
        }
        Err(error) => found.push(Diagnosis::broken("models", error)),
    }
    found.extend(mcp::examine(&config, &grant));
    found.push(Diagnosis::of("sandbox", confinement(&grant).await));
    found.push(git(&grant).await);
    found.extend(shell(&config));
    let mut notices = Vec::new();
    let scripts = extension::scripts(&config, &grant, &mut notices);
    found.extend(notices.iter().map(|notice| Diagnosis::noticed("settings", Health::Doubtful, notice)));
    found.push(node(scripts, &grant).await);
    found.push(Diagnosis::of("store", Store::examine(&config.folders.state())));
    let texts = found.iter_mut().flat_map(|each| each.fix.iter_mut().chain([&mut each.text]));
    texts.for_each(|text| mask(text, &grant.secrets));
    Ok(found)
}

/// Falls back on the user's settings alone, and then on none. Fails only if the flags are at fault.
fn settings(
    folders: Folders,
    approve: Option<bool>,
    options: &GrantOptions,
    found: &mut Vec<Diagnosis>,
) -> Result<(Config, Grant), Error> {
    let compile = |mut config: Config| {
        let mut notices = std::mem::take(&mut config.notices);
        Grant::compile(&config, options, Approvals::default(), &mut notices).map(|grant| (config, grant, notices))
    };
    let load = |approve| Config::load(folders.clone(), approve).and_then(compile);
    let (config, grant, notices) = match load(approve) {
        Ok(loaded) => {
            found.push(Diagnosis::sound("settings", folders.agent.display().to_string()));
            loaded
        }
        Err(mut error) => {
            let own = load(Some(false));
            let left_out = if own.is_ok() { "this project's settings" } else { "any settings" };
            error.message += &format!("\nThe other checks are made without {left_out}.");
            found.push(Diagnosis::broken("settings", error));
            own.or_else(|_| compile(Config::without_settings(folders.clone())))?
        }
    };
    found.extend(notices.iter().map(|notice| Diagnosis::noticed("settings", Health::Doubtful, notice)));
    Ok((config, grant))
}

/// Found by entering the sandbox.
async fn confinement(grant: &Grant) -> Result<String, Error> {
    if !grant.is_confined() {
        return Ok("off; commands and file tools have your full authority".into());
    }
    let mut lines = vec![grant.mode().name().to_owned()];
    lines.extend(grant.writable_places().iter().map(|place| format!("writable: {}", place.display())));
    lines.push(format!("network: {}", if grant.reach() == Reach::Sandbox { "loopback only" } else { "open" }));
    let enforcement = sandbox::probe(grant).await.map_err(|reason| {
        Error::failed(
            format!("{}\nnot enforced on commands: {reason}\nEach command needs approval.", lines.join("\n")),
            "use macOS, or Linux 5.13 or later with Landlock, outside any other pi's sandbox; or pass --sandbox off",
        )
    })?;
    lines.push(format!("enforced by: {}", enforcement.mechanisms.join(", ")));
    lines.extend(enforcement.gaps.iter().map(|gap| format!("limit: {gap}")));
    lines.extend(enforcement.exposed.iter().map(|path| format!("limit: Commands can read {}.", path.display())));
    Ok(lines.join("\n"))
}

async fn git(grant: &Grant) -> Diagnosis {
    let found = match Git::find(|path| grant.is_confined() && grant.is_open_to_models(path)) {
        Some(git) => version(git.command(Path::new("/")).into(), |version| version >= OLDEST_GIT).await,
        None => Err("there is no `git` on PATH outside the folders that the model can write in".into()),
    };
    let lacking = |reason| {
        let hint = format!("install git {}.{} or later, which worktrees and `pi run` need", OLDEST_GIT.0, OLDEST_GIT.1);
        Diagnosis::doubtful("git", Error::usage(reason, hint))
    };
    found.map_or_else(lacking, |text| Diagnosis::sound("git", text))
}

/// `None` unless the settings name one.
fn shell(config: &Config) -> Option<Diagnosis> {
    let named = config.settings.shell()?;
    let program = if named.components().count() > 1 { config.folders.cwd.join(&named) } else { named.clone() };
    let missing = || {
        Error::usage(
            format!("there is no program {}", named.display()),
            "correct `shellPath` in settings.json, or remove it",
        )
    };
    let found = search_path::find(&program.to_string_lossy(), |_| false);
    Some(Diagnosis::of("shell", found.map(|path| path.display().to_string()).ok_or_else(missing)))
}

async fn node(scripts: Result<Vec<PathBuf>, Error>, grant: &Grant) -> Diagnosis {
    // The host needs `module.registerHooks`, which each of these two lines of releases gained in its own time.
    let has_hooks = |version| ((22, 15)..(23, 0)).contains(&version) || version >= (23, 5);
    let found = match extension::find_node(grant) {
        Ok(node) => version(Command::new(node), has_hooks).await,
        Err(reason) => Err(reason),
    };
    match (found, scripts) {
        (_, Err(error)) => Diagnosis::broken("extensions", error),
        (Ok(text), _) => Diagnosis::sound("node", text),
        (Err(reason), Ok(scripts)) => match scripts.first() {
            Some(script) => {
                let message = format!("{reason}, so {} cannot load", script.display());
                Diagnosis::broken("node", Error::usage(message, extension::GET_NODE))
            }
            None => {
                let hint = format!("for TypeScript and JavaScript extensions, {}", extension::GET_NODE);
                Diagnosis::doubtful("node", Error::usage(reason, hint))
            }
        },
    }
}

/// `suffices` is given the major and minor version. The error is a reason.
async fn version(mut command: Command, suffices: impl Fn((u32, u32)) -> bool) -> Result<String, String> {
    let program = command.as_std().get_program().display().to_string();
    let running = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(VERSION_TIMEOUT, running).await.unwrap_or_else(|late| Err(late.into()));
    let output = output.map_err(|error| format!("{program} does not run: {error}"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut numbers = printed.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
    match numbers.next().zip(numbers.next()) {
        Some((major, minor)) if suffices((major, minor)) => Ok(format!("{major}.{minor}, at {program}")),
        Some((major, minor)) => Err(format!("{program} is version {major}.{minor}, which is too old")),
        None => Err(format!("{program} does not tell its version")),
    }
}

/// People paste this report into public places. Besides keys, an address may hold a user's name and password.
fn mask(text: &mut String, secrets: &Secrets) {
    secrets.mask(text);
    let without_login = |word: &str| {
        let (scheme, rest) = word.split_once("://")?;
        Some(format!("{scheme}://{}", rest.rsplit_once('@')?.1))
    };
    let words = text.split_inclusive(char::is_whitespace);
    *text = words.map(|word| without_login(word).unwrap_or_else(|| word.into())).collect();
}
