//! `pi install`, `pi update`, `pi remove` and `pi list`.

use std::process::ExitCode;

use coding_agent::config::Config;
use coding_agent::{Error, packages};

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum PackageCommand {
    /// Install or update a package of extensions, skills, prompt templates and themes
    Install(Target),
    /// Fetch packages again, and those that are missing
    Update(Update),
    /// Remove a package
    #[command(alias = "uninstall")]
    Remove(Target),
    /// List the packages
    List,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Target {
    /// npm:NAME[@VERSION], git:HOST/PATH[@REF], a repository's URL, or a local path
    source: String,
    /// For this project only
    #[arg(short, long)]
    local: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Update {
    /// A package, as `pi list` shows it
    #[arg(conflicts_with_all = ["extension", "extensions"])]
    source: Option<String>,
    /// Every package
    #[arg(long)]
    extensions: bool,
    // The rest are upstream's, whose command also replaces the program and its catalog.
    #[arg(long, hide = true)]
    extension: Option<String>,
    #[arg(long, hide = true)]
    all: bool,
    #[arg(long, hide = true)]
    models: bool,
    #[arg(long = "self", alias = "force", hide = true, overrides_with = "itself")]
    itself: bool,
}

const UPDATE_BY_HAND: &str = "pi does not update itself";

pub(crate) fn run(command: &PackageCommand, config: &Config) -> Result<ExitCode, Error> {
    let outcome = match command {
        PackageCommand::Install(Target { source, local }) => {
            let folder = packages::install(config, source, *local)?;
            mention_trust(config, *local);
            format!("Installed {}.", folder.display())
        }
        PackageCommand::Remove(Target { source, local }) => {
            packages::remove(config, source, *local).map(|()| format!("Removed {source}."))?
        }
        PackageCommand::Update(wanted) => update(wanted, config)?,
        PackageCommand::List => list(config),
    };
    output::print(&outcome).map(|()| ExitCode::SUCCESS)
}

fn update(wanted: &Update, config: &Config) -> Result<String, Error> {
    if wanted.models {
        return Err(Error::usage("`pi update --models` is not supported", "run `pi models refresh`"));
    }
    let named = wanted.source.as_deref().or(wanted.extension.as_deref()).filter(|name| !matches!(*name, "self" | "pi"));
    if named.is_none() && !wanted.extensions && !wanted.all {
        let hint = "install a newer release the way you installed this one; `pi update --extensions` updates packages";
        return Err(Error::usage(UPDATE_BY_HAND, hint));
    }
    let mut notices = config.notices.clone();
    notices.extend((wanted.all || wanted.itself).then(|| UPDATE_BY_HAND.into()));
    let mut chosen = packages::configured(config, &mut notices);
    notices.iter().for_each(|notice| tui::report::notice(notice));
    chosen.retain(|package| named.is_none_or(|name| package.is_named(name, &config.folders.cwd)));
    if let Some(name) = named.filter(|_| chosen.is_empty()) {
        return Err(Error::usage(
            format!("the settings have no package {name}"),
            "`pi list` shows those that they have",
        ));
    }
    chosen.retain(|package| package.is_fetched());
    // One that fails does not stop the others. The caller reports the last failure.
    let mut outcome = Ok(if chosen.is_empty() { "There is nothing to fetch." } else { "" }.into());
    for package in &chosen {
        match packages::install(config, package.spelling(), package.is_local) {
            Ok(_) => output::print(&format!("Updated {}.", package.spelling()))?,
            Err(error) => {
                if let Err(earlier) = &outcome {
                    tui::report::error(earlier);
                }
                outcome = Err(error);
            }
        }
    }
    outcome
}

/// After a change to the project's settings.
pub(crate) fn mention_trust(config: &Config, is_local: bool) {
    if is_local && !config.project_is_trusted {
        tui::report::notice("this takes effect once you trust the project; pass --approve or type /trust");
    }
}

fn list(config: &Config) -> String {
    let mut notices = config.notices.clone();
    let all = packages::configured(config, &mut notices);
    notices.iter().for_each(|notice| tui::report::notice(notice));
    if all.is_empty() {
        return "There is no package. Add one with `pi install`.".into();
    }
    let rows = all.iter().map(|package| {
        let place = if package.root.exists() { package.root.display().to_string() } else { "not installed".into() };
        [package.spelling().into(), if package.is_local { "project" } else { "user" }.into(), place]
    });
    output::table(["SOURCE", "SCOPE", "PLACE"], rows)
}
