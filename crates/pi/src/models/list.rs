//! `pi models list` and `--list-models`: a table of the models that can be used now.

use std::process::ExitCode;

use ai::Model;
use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::ModelRegistry;
use coding_agent::models::gguf::{self, Library};
use serde_json::{Value, json};

const HEADINGS: [&str; 7] = ["provider", "model", "context", "max-out", "thinking", "images", "$/M in, out"];

pub(crate) async fn run(search: &str, as_json: bool, config: &Config) -> Result<ExitCode, Error> {
    let registry = ModelRegistry::load(config)?;
    let models = registry.available().await;
    if models.is_empty() && !as_json {
        registry.first_available().await?;
    }
    let search = search.to_lowercase();
    let usable =
        models.into_iter().filter_map(|model| model.inspect_err(|error| tui::report::notice(&error.message)).ok());
    let matching = usable.filter(|model| {
        let words = format!("{model} {}", model.name).to_lowercase();
        search.split_whitespace().all(|word| words.contains(word))
    });
    let library = Library::new(&config.folders);
    if as_json {
        return super::say(&Value::from_iter(matching.map(|model| object(&model, &library))).to_string());
    }
    super::say(&crate::output::table(HEADINGS, matching.map(|model| row(&model, &library))))
}

fn object(model: &Model, library: &Library) -> Value {
    let mut object = json!({
        "provider": model.provider, "id": model.id, "name": model.name, "api": model.api.name(),
        "contextWindow": model.context_window, "maxTokens": model.max_tokens,
        "reasoning": model.reasoning, "images": model.takes_images(), "cost": model.cost,
    });
    if let Some(Ok(stored)) = (model.provider == gguf::PROVIDER).then(|| library.find(&model.id)) {
        object["file"] = library.file(&stored).to_string_lossy().into();
        object["running"] = library.is_running(&model.id).into();
    }
    object
}

fn row(model: &Model, library: &Library) -> [String; HEADINGS.len()] {
    let yes_or_no = |flag| if flag { "yes" } else { "no" }.into();
    let state = if model.provider == gguf::PROVIDER && library.is_running(&model.id) { "  running" } else { "" };
    let tokens = |count: u64| match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{}K", count / 1000),
        _ => format!("{}M", (count / 100_000) as f64 / 10.0),
    };
    [
        model.provider.clone(),
        model.id.clone(),
        tokens(model.context_window),
        tokens(model.max_tokens),
        yes_or_no(model.reasoning),
        yes_or_no(model.takes_images()),
        format!("{:.2}, {:.2}{state}", model.cost.input, model.cost.output),
    ]
}
