//! `pi models`: the models that pi can use, and those that it serves itself.

pub(crate) mod list;

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::Config;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum ModelsCommand {
    /// Show the models that can be used now
    List {
        /// Words that the provider, id or name must hold
        search: Vec<String>,
    },
}

pub(crate) async fn run(command: &ModelsCommand, config: &Config) -> Result<ExitCode, Error> {
    match command {
        ModelsCommand::List { search } => list::run(&search.join(" "), config).await,
    }
}
