//! `pi harness`: lists the other agents that can be workers, and probes one.

use std::process::ExitCode;
use std::time::Duration;

use coding_agent::Error;
use coding_agent::config::Config;
use coding_agent::harness::{self, Capability, Finding, HarnessListing, Harnesses, ProbeOptions};
use serde_json::json;
use tui::report::notice;

use crate::output::{self, word};
use crate::signals::unless_interrupted;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum HarnessCommand {
    /// Show each harness, and what it has been seen to do
    List {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Find out what a harness really does; this spends its tokens
    Probe(ProbeArguments),
}

#[derive(Debug, clap::Args)]
pub(crate) struct ProbeArguments {
    name: String,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// How long to wait for each thing. The long turn lasts a quarter of it
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..=2000))]
    timeout: u64,
    /// Leave out the adapter's workarounds, and store nothing
    #[arg(long)]
    raw: bool,
}

pub(crate) async fn run(command: &HarnessCommand, config: &Config) -> Result<ExitCode, Error> {
    config.notices.iter().for_each(|text| notice(text));
    match command {
        HarnessCommand::List { json } => list(*json, config).map(|()| ExitCode::SUCCESS),
        HarnessCommand::Probe(arguments) => unless_interrupted(probe(arguments, config)).await,
    }
}

fn list(as_json: bool, config: &Config) -> Result<(), Error> {
    let all = Harnesses::names(config).into_iter().map(|name| Ok(Harnesses::default().get(config, name)?.listing()));
    let all = all.collect::<Result<Vec<_>, Error>>()?;
    if as_json {
        return output::print(&json!({"harnesses": all}).to_string());
    }
    let row = |each: &HarnessListing| {
        let verified = Capability::ALL.into_iter().filter(|capability| each.capabilities.has(*capability));
        let state = match (each.installed, each.is_probed) {
            (false, _) => each.install.as_ref().map_or("not installed".into(), |how| format!("not installed: {how}")),
            (true, false) => format!("not probed: pi harness probe {}", each.name),
            (true, true) => format!(
                "{} of {} verified; approvals {}; {} at once",
                verified.count(),
                Capability::ALL.len(),
                word(each.capabilities.approvals),
                each.capabilities.max_concurrent
            ),
        };
        let version = |version: Option<&str>| version.unwrap_or("-").to_owned();
        [each.name.clone(), version(each.pinned_version), version(each.probed_version.as_deref()), state]
    };
    output::print(&output::table(["harness", "pinned", "probed", "state"], all.iter().map(row)))
}

async fn probe(arguments: &ProbeArguments, config: &Config) -> Result<ExitCode, Error> {
    let ProbeArguments { name, json: as_json, timeout, raw } = arguments;
    let harness = Harnesses::default().get(config, name)?;
    notice(&format!("probing {name} spends its tokens: about 25 short turns, in a scratch folder"));
    let progress = |capability, Finding { result, evidence }: &Finding| {
        let line = format!("{:22}{:13}{evidence}", word(capability), word(result));
        if *as_json { notice(&line) } else { _ = output::print(&line) }
    };
    let options = ProbeOptions { timeout: Duration::from_secs(*timeout), is_raw: *raw };
    let report = harness::probe(&harness, config, &options, progress).await?;
    if *as_json {
        let mut printed = json!(report);
        printed["error"] = json!(report.error.as_ref().map(Error::with_next_step));
        output::print(&printed.to_string())?;
    }
    if let Some((pinned, found)) = harness.listing().pinned_version.zip(report.version).filter(|(a, b)| a != b) {
        notice(&format!("this is version {found} of {name}; its adapter was written for {pinned}"));
    }
    report.error.map_or(Ok(ExitCode::SUCCESS), |error| Err(Error::failed(error.message, error.hint)))
}
