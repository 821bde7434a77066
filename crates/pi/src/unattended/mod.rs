//! `pi run` and `pi schedule`.

mod generate;

use std::path::PathBuf;
use std::process::ExitCode;

use coding_agent::config::Folders;
use coding_agent::unattended::{Manifest, Report, Runner, Slot, SlotState, TaskSpec};
use coding_agent::{Error, ErrorKind};
use serde::Serialize;
use serde_json::json;
use tui::report::notice;

use crate::output::{self, word};
use crate::signals::unless_interrupted;

#[derive(Debug, clap::Args)]
pub(crate) struct RunArguments {
    /// The task, as JSON
    #[arg(value_name = "TASK.json", required_unless_present_any = ["from_hub", "schema"])]
    file: Option<PathBuf>,
    /// Take the next task from the hub
    #[arg(long, conflicts_with = "file")]
    from_hub: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print the JSON Schema of a task
    #[arg(long, exclusive = true)]
    schema: bool,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum ScheduleCommand {
    /// Find out whether each agent could run here; no model is asked
    Check(Repos),
    /// List the slots that are due
    Due(Repos),
    /// Run the slots that are due
    Run(Repos),
    /// Print what has something else call `pi schedule run` regularly
    Generate(generate::Arguments),
    /// Print the JSON Schema of the manifest
    Schema,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Repos {
    #[arg(value_name = "REPO", default_value = ".")]
    folders: Vec<PathBuf>,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

/// One repository's or agent's trouble does not keep the others from running.
#[derive(Default)]
struct Troubles(Vec<Error>);

pub(crate) async fn run(arguments: &RunArguments, folders: Folders) -> Result<ExitCode, Error> {
    if arguments.schema {
        return output::print(&format!("{:#}", TaskSpec::schema())).map(|()| ExitCode::SUCCESS);
    }
    let print =
        |report: &Report| output::deliver(&if arguments.json { json!(report).to_string() } else { shown(report) });
    let ran = async {
        let runner = Runner::new(folders, notice)?;
        match &arguments.file {
            Some(file) => runner.run_file(file).await.map(Some),
            None => runner.run_from_hub().await,
        }
    };
    unless_interrupted(async {
        match ran.await {
            Ok(Some(report)) => print(&report).map(|()| ExitCode::from(u8::from(!report.completed))),
            Ok(None) => {
                output::print(if arguments.json { "null" } else { "The hub has no task." }).map(|()| ExitCode::SUCCESS)
            }
            Err(error) if arguments.json => {
                print(&Report { reason: Some(error.with_next_step()), ..Report::default() }).and(Err(error))
            }
            Err(error) => Err(error),
        }
    })
    .await
}

pub(crate) async fn schedule(command: &ScheduleCommand, folders: Folders) -> Result<ExitCode, Error> {
    match command {
        ScheduleCommand::Schema => output::print(&format!("{:#}", Manifest::schema())).map(|()| ExitCode::SUCCESS),
        ScheduleCommand::Generate(arguments) => generate::run(arguments, &folders).map(|()| ExitCode::SUCCESS),
        ScheduleCommand::Check(repos) => check(repos, &Runner::new(folders, notice)?).await,
        ScheduleCommand::Due(repos) => due(repos, &Runner::new(folders, notice)?).await,
        ScheduleCommand::Run(repos) => unless_interrupted(run_due(repos, &Runner::new(folders, notice)?)).await,
    }
}

async fn check(repos: &Repos, runner: &Runner) -> Result<ExitCode, Error> {
    let ((slots, mut troubles), mut able) = (repos.slots(runner, true), Vec::new());
    for slot in slots {
        able.extend(troubles.note(slot.check_sandbox().await).map(|()| slot));
    }
    output::print(&if repos.json { troubles.beside("agents", &able) } else { lines(&able, "can run") })?;
    Ok(troubles.status())
}

async fn due(repos: &Repos, runner: &Runner) -> Result<ExitCode, Error> {
    let ((slots, mut troubles), mut due) = (repos.slots(runner, false), Vec::new());
    for slot in slots {
        match troubles.note(runner.state_of(&slot).await) {
            Some(SlotState::Due) => due.push(slot),
            Some(SlotState::GivenUp) => {
                notice(&format!("{} has failed too often, and waits for its next slot", slot.agent))
            }
            _ => {}
        }
    }
    output::print(&if repos.json { troubles.beside("due", &due) } else { lines(&due, "is due") })?;
    Ok(troubles.status())
}

async fn run_due(repos: &Repos, runner: &Runner) -> Result<ExitCode, Error> {
    let ((mut slots, mut troubles), mut reports) = (repos.slots(runner, false), Vec::new());
    runner.in_running_order(&mut slots);
    for slot in &slots {
        let Some(report) = troubles.note(runner.run_slot(slot).await).flatten() else { continue };
        if !repos.json {
            output::deliver(&shown(&report))?;
        }
        reports.push(report);
    }
    if repos.json {
        output::deliver(&troubles.beside("runs", &reports))?;
    }
    let status = troubles.status();
    let has_failed = status == ExitCode::SUCCESS && reports.iter().any(|report| !report.completed);
    Ok(if has_failed { ExitCode::FAILURE } else { status })
}

impl Repos {
    fn slots(&self, runner: &Runner, with_disabled: bool) -> (Vec<Slot>, Troubles) {
        let (mut slots, mut troubles) = (Vec::new(), Troubles::default());
        for folder in &self.folders {
            let found = troubles.note(runner.slots(folder, with_disabled)).unwrap_or_default();
            slots.extend(found.into_iter().filter_map(|slot| troubles.note(slot)));
        }
        (slots, troubles)
    }
}

impl Troubles {
    fn note<T>(&mut self, outcome: Result<T, Error>) -> Option<T> {
        outcome.inspect_err(tui::report::error).map_err(|error| self.0.push(error)).ok()
    }

    /// As JSON, with what was found in spite of them.
    fn beside(&self, key: &str, found: impl Serialize) -> String {
        let errors: Vec<_> = self.0.iter().map(Error::with_next_step).collect();
        json!({key: found, "errors": errors}).to_string()
    }

    fn status(&self) -> ExitCode {
        let statuses = self.0.iter().map(|error| if error.kind == ErrorKind::Failed { 1 } else { 2 });
        ExitCode::from(statuses.max().unwrap_or(0))
    }
}

fn lines(slots: &[Slot], state: &str) -> String {
    let line = |Slot { repo, agent, slot, .. }: &Slot| {
        format!("{}: {agent} {state} (slot of {})\n", repo.display(), slot.strftime("%F %R"))
    };
    slots.iter().map(line).collect()
}

fn shown(report: &Report) -> String {
    let Report { id, status, commits, pushed, kept, session_id, usage, reason, .. } = report;
    let short: Vec<_> = commits.iter().map(|commit| &commit[..commit.len().min(12)]).collect();
    let lines = [
        Some(format!("{id}: {}{}", word(status), if *pushed { ", and pushed" } else { "" })),
        reason.as_ref().map(|reason| format!("  reason:  {reason}")),
        (!short.is_empty()).then(|| format!("  commits: {}", short.join(" "))),
        kept.as_ref().map(|branch| format!("  kept:    git log -p {branch}")),
        session_id.as_ref().map(|id| format!("  session: pi --session {id}")),
        Some(format!("  spent:   {} tokens, ${:.4}", usage.tokens, usage.cost)),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}
