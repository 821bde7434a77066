//! `pi models fitness`: measures models, and shows how they have done at work.

use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::models::{Fitness, ModelRecord, ModelRegistry, Score};
use serde::Serialize;
use serde_json::json;
use tui::report::notice;

use crate::models::probe::named_or_default;
use crate::output;

const HEADINGS: [&str; 7] = ["model", "protocol", "tool calls", "editing", "summarising", "tokens/s", "at work"];

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// [default: the default model]
    models: Vec<String>,
    /// How often each task is tried
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=20))]
    trials: u32,
    /// Send nothing, and show what is known already
    #[arg(long, conflicts_with = "trials")]
    recorded: bool,
    /// Print the results as a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    model: String,
    protocol: &'static str,
    #[serde(flatten)]
    record: ModelRecord,
    rules: Vec<&'static str>,
}

/// A model that cannot be measured does not keep the others from it.
pub(super) async fn run(arguments: &Arguments, config: &Config) -> Result<ExitCode, Error> {
    let (registry, settings, trials) = (ModelRegistry::load(config)?, &config.settings, arguments.trials);
    let mut models = Vec::new();
    for at in 0..arguments.models.len().max(1) {
        models.push(named_or_default(&registry, arguments.models.get(at).map(String::as_str), config).await?);
    }
    let (mut reports, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for model in models {
        if !arguments.recorded {
            notice(&format!("measuring {model} spends tokens: {} short requests", trials * 3));
            registry.loading_notice(&model).inspect(|loading| notice(loading));
            let tell = |round| notice(&format!("trial {} of {trials}", round + 1));
            match registry.measure(&model, settings, trials, tell).await {
                Ok((_, usage)) => notice(&format!("spent {} tokens", usage.total_tokens)),
                Err(error) => {
                    status = crate::fail(&error);
                    continue;
                }
            }
        }
        let (record, protocol) = (registry.host_state.record_of(&model), registry.tool_protocol(&model, settings));
        reports.push(Report { model: model.to_string(), protocol: protocol.name(), rules: record.rules(), record });
    }
    if arguments.json {
        output::print(&json!(reports).to_string())?;
    } else if !reports.is_empty() {
        let rules = reports
            .iter()
            .flat_map(|Report { model, rules, .. }| rules.iter().map(move |rule| format!("{model} is told: {rule}\n")));
        output::print(&(output::table(HEADINGS, reports.iter().map(row)) + &rules.collect::<String>()))?;
    }
    Ok(status)
}

fn row(Report { model, protocol, record, .. }: &Report) -> [String; HEADINGS.len()] {
    let ratio = |score: Score| format!("{}/{}", score.passed, score.tried);
    let mark = |score: Score| format!("{} {}", if score.passes() { "pass" } else { "fail" }, ratio(score));
    let cell = |show: &dyn Fn(Fitness) -> String| record.fitness.map_or("-".into(), show);
    let at_work: Vec<_> = record.tools.iter().map(|(tool, score)| format!("{tool} {}", ratio(*score))).collect();
    [
        model.clone(),
        protocol.to_string(),
        cell(&|fitness| mark(fitness.tool_calls)),
        cell(&|fitness| mark(fitness.editing)),
        cell(&|fitness| mark(fitness.summarising)),
        cell(&|fitness| format!("{:.0}", fitness.tokens_per_second)),
        if at_work.is_empty() { "-".into() } else { at_work.join(", ") },
    ]
}
