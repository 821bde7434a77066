//! `pi install`, `pi remove` and `pi list`.

use std::process::ExitCode;

use coding_agent::config::Config;
use coding_agent::{Error, packages};

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum PackageCommand {
    /// Install or update a package of extensions, skills, prompt templates and themes
    Install(Target),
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
        PackageCommand::List => list(config),
    };
    output::print(&outcome).map(|()| ExitCode::SUCCESS)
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
