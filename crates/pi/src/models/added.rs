//! `pi models add`, `remove` and `stop`: the models that pi serves itself.

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::ModelRegistry;
use coding_agent::models::gguf::{Library, NewModel, PROVIDER};
use tui::meter::Meter;

#[derive(Debug, clap::Args)]
pub(crate) struct AddArguments {
    /// A GGUF file, or on Hugging Face: owner/repo, owner/repo:QUANT or owner/repo/FILE.gguf
    source: String,
    /// What to call it [default: its file's name]
    #[arg(long)]
    name: Option<String>,
    /// The window to serve it with [default: the model's own, up to 32768]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1024..))]
    context: Option<u64>,
}

pub(super) async fn add(arguments: &AddArguments, config: &Config) -> Result<String, Error> {
    if let Err(error) = ModelRegistry::load(config)?.server_program() {
        tui::report::notice(&format!("{error}; to use the model, {}", error.hint));
    }
    let model = NewModel { source: &arguments.source, name: arguments.name.as_deref(), window: arguments.context };
    let mut meter = Meter::default();
    let (name, stored) = Library::new(&config.folders).add(model, config, |progress| meter.show(progress)).await?;
    let window = stored.context_window;
    Ok(format!("Added {name}, with a window of {window} tokens. Use it with: pi --model {PROVIDER}/{name}"))
}

pub(super) fn remove(name: &str, config: &Config) -> Result<String, Error> {
    let name = bare(name);
    Ok(match Library::new(&config.folders).remove(name)? {
        Some(kept) => format!("Removed {name}. Its file stays at {}", kept.display()),
        None => format!("Removed {name}, and deleted its download."),
    })
}

pub(super) fn stop(name: Option<&str>, config: &Config) -> Result<String, Error> {
    let library = Library::new(&config.folders);
    let names = match name {
        Some(name) => vec![bare(name).into()],
        None => library.models()?.into_keys().collect(),
    };
    let mut stopped = String::new();
    for name in names {
        if library.stop(&name)? {
            stopped += &format!("Stopped {name}.\n");
        }
    }
    Ok(if stopped.is_empty() { "No server was running.".into() } else { stopped })
}

fn bare(name: &str) -> &str {
    name.strip_prefix(PROVIDER).and_then(|rest| rest.strip_prefix('/')).unwrap_or(name)
}
