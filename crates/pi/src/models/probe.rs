//! `pi models probe`: finds out how a model can call tools.

use std::process::ExitCode;
use std::sync::Arc;

use ai::Model;
use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::{ModelRecord, ModelRegistry, ProbeStep, ProbedProtocol};
use serde_json::json;
use tui::report::notice;

use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// [default: the default model]
    model: Option<String>,
    /// Send nothing, and forget the model's verdict, fitness, learned rules and success rates
    #[arg(long)]
    reset: bool,
    /// Print the result as a JSON object
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(arguments: &Arguments, config: &Config) -> Result<ExitCode, Error> {
    let (registry, settings) = (ModelRegistry::load(config)?, &config.settings);
    let model = named_or_default(&registry, arguments.model.as_deref(), config).await?;
    if arguments.reset {
        registry.host_state.change(&model, |record| *record = ModelRecord::default()).await?;
        let report = json!({"model": model.to_string(), "reset": true}).to_string();
        output::print(&if arguments.json { report } else { format!("Forgot all that was known of {model}.") })?;
        return Ok(ExitCode::SUCCESS);
    }
    notice(&format!("probing {model} spends tokens: up to 10 short requests"));
    registry.loading_notice(&model).inspect(|loading| notice(loading));
    let tell: fn(&ProbeStep) = if arguments.json { |_| {} } else { print_step };
    let probe = registry.probe(&model, settings, tell).await?;
    let in_use = registry.tool_protocol(&model, settings).name();
    if arguments.json {
        let mut report = json!({"model": model.to_string(), "protocol": in_use});
        ai::json::merge(&mut report, json!(probe));
        output::print(&report.to_string())?;
    }
    let found = match probe.verdict {
        ProbedProtocol::Native => "native",
        ProbedProtocol::Text(dialect) => dialect.name(),
        ProbedProtocol::None => {
            let hint = "use it with --no-tools, or pick a model that was trained to call tools";
            return Err(Error::failed(format!("{model} made no correct tool call in any protocol"), hint));
        }
    };
    if found != in_use {
        notice(&format!("{found} works, but your settings, models.json or environment ask for {in_use}"));
    }
    if !arguments.json {
        output::print(&format!("{model} will use {in_use} calls. Spent {} tokens.", probe.usage.total_tokens))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_step(ProbeStep { protocol, passed, refusal }: &ProbeStep) {
    let why = refusal.as_ref().map(|refusal| format!(": {refusal}")).unwrap_or_default();
    _ = output::print(&format!("{protocol:14}{}{why}", if *passed { "works" } else { "fails" }));
}

pub(super) async fn named_or_default(
    registry: &ModelRegistry,
    pattern: Option<&str>,
    config: &Config,
) -> Result<Arc<Model>, Error> {
    let (model, _) = match pattern {
        Some(pattern) => registry.find(None, pattern, config.settings.default_provider.as_deref()).await?,
        None => registry.usual(&config.settings).await?,
    };
    Ok(model)
}
