//! `pi models`: the models that pi can use, and those that it serves itself.

mod added;
mod fitness;
pub(crate) mod list;
mod probe;

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::{CATALOG_SOURCE, refresh_catalog};

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum ModelsCommand {
    /// Show the models that can be used now
    List {
        /// Words that the provider, id or name must hold
        search: Vec<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Add a GGUF model, which pi then serves with llama-server whenever it is used
    Add(added::AddArguments),
    /// Forget an added model, and delete its file if pi downloaded that
    Remove { name: String },
    /// Stop an added model's server now
    Stop {
        /// [default: all of them]
        name: Option<String>,
    },
    /// Update the built-in providers' models, limits and prices
    Refresh {
        /// A catalog in the format of models.dev
        #[arg(long, value_name = "URL", default_value = CATALOG_SOURCE)]
        from: String,
    },
    /// Find out how a model can call tools, and use that from now on. Spends tokens
    Probe(probe::Arguments),
    /// Measure tool calls, editing, summarising and speed. Spends tokens
    Fitness(fitness::Arguments),
}

pub(crate) async fn run(command: &ModelsCommand, config: &Config) -> Result<ExitCode, Error> {
    match command {
        ModelsCommand::List { search, json } => list::run(&search.join(" "), *json, config).await,
        ModelsCommand::Add(arguments) => say(&added::add(arguments, config).await?),
        ModelsCommand::Remove { name } => say(&added::remove(name, config)?),
        ModelsCommand::Stop { name } => say(&added::stop(name.as_deref(), config)?),
        ModelsCommand::Refresh { from } => {
            let (models, providers) = refresh_catalog(config, from).await?;
            say(&format!("Catalog refreshed. Providers: {providers}; models: {models}."))
        }
        ModelsCommand::Probe(arguments) => probe::run(arguments, config).await,
        ModelsCommand::Fitness(arguments) => fitness::run(arguments, config).await,
    }
}

fn say(text: &str) -> Result<ExitCode, Error> {
    output::print(text).map(|()| ExitCode::SUCCESS)
}
