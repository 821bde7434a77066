//! The `pi` binary: reads the command line, and hands over to a front end.

mod acp;
mod auth;
mod completions;
mod detach;
mod doctor;
mod flags;
mod harness;
mod input;
mod interactive;
mod logging;
mod mcp;
mod memory;
mod models;
mod one_shot;
mod output;
mod packages;
mod parent;
mod remote;
mod rpc;
mod sessions;
mod signals;
mod unattended;
mod undo;
mod workers;

use std::path::Path;
use std::process::ExitCode;

use coding_agent::config::{Config, Folders};
use coding_agent::{Error, ErrorKind, sandbox, session};

use crate::flags::{Flags, Mode, Subcommand};

fn main() -> ExitCode {
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return fail(&Error::failed(format!("cannot start: {error}"), "check the limit on open files")),
    };
    let name = std::env::args_os().next().unwrap_or_default();
    let status = if let Some(served) = runtime.block_on(sandbox::run_helper(&name)) {
        served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    } else if name == session::WORKER_PROCESS {
        runtime.block_on(async {
            signals::survive_file_size_limit();
            session::serve_parent().await.map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
        })
    } else {
        let flags = Flags::read();
        runtime.block_on(run(&flags)).unwrap_or_else(|error| {
            if flags.mode == Mode::Json {
                output::print_error_event(&error);
            }
            fail(&error)
        })
    };
    // A thread may still be stuck writing to a pipe that nobody reads.
    runtime.shutdown_background();
    status
}

async fn run(flags: &Flags) -> Result<ExitCode, Error> {
    signals::survive_file_size_limit();
    parent::follow();
    match flags.command {
        Some(Subcommand::Completions { shell }) => completions::script(shell),
        Some(Subcommand::Man) => completions::manual(),
        Some(Subcommand::Config { .. }) => Err(flags::no_config_screen()),
        _ => run_with_folders(flags).await,
    }
}

async fn run_with_folders(flags: &Flags) -> Result<ExitCode, Error> {
    // An editor names each session's folder, and may start pi in one that is gone or has broken settings.
    let is_acp = matches!(flags.command, Some(Subcommand::Acp));
    let cwd = if is_acp && std::env::current_dir().is_err() { "/" } else { "." };
    let folders = flags.folders(Path::new(cwd))?;
    logging::start(&folders)?;
    // These open their sessions in other folders, so only the owner's settings can be spoken of here.
    if matches!(flags.command, Some(Subcommand::Acp | Subcommand::Run(_) | Subcommand::Schedule(_))) {
        let own = Config::load(folders.clone(), Some(false)).ok();
        own.and_then(|own| flags.ignored(&own, false)).inspect(|notice| tui::report::notice(notice));
    }
    match &flags.command {
        Some(Subcommand::Acp) => acp::run(flags, folders).await,
        Some(Subcommand::Run(arguments)) => unattended::run(arguments, folders).await,
        Some(Subcommand::Schedule(command)) => unattended::schedule(command, folders).await,
        Some(Subcommand::Doctor) => doctor::run(flags, folders).await,
        _ => run_in_this_folder(flags, folders).await,
    }
}

async fn run_in_this_folder(flags: &Flags, folders: Folders) -> Result<ExitCode, Error> {
    let config = Config::load(folders, flags.trust())?;
    flags.refuse_unknown(&config);
    tell_of_ignored(flags, &config);
    match (&flags.command, &flags.list_models) {
        (Some(Subcommand::Acp | Subcommand::Doctor | Subcommand::Run(_) | Subcommand::Schedule(_)), _)
        | (Some(Subcommand::Completions { .. } | Subcommand::Man | Subcommand::Config { .. }), _) => {
            unreachable!("these need no settings of this folder")
        }
        (Some(Subcommand::Auth(command)), _) => auth::run(command, &config).await,
        (Some(Subcommand::Models(command)), _) => models::run(command, &config).await,
        (Some(Subcommand::Undo(command)), _) => undo::run(command, &config, &flags.grant_options()).await,
        (Some(Subcommand::Mcp(command)), _) => mcp::run(command, &config, &flags.grant_options()).await,
        (Some(Subcommand::Packages(command)), _) => packages::run(command, &config),
        (Some(Subcommand::Harness(command)), _) => harness::run(command, &config).await,
        (Some(Subcommand::Sessions(arguments)), _) => sessions::run(arguments, &config).await,
        (Some(Subcommand::Workers(arguments)), _) => workers::run(arguments, &config),
        (Some(Subcommand::Memory(arguments)), _) => memory::run(arguments, &config),
        (None, _) if !flags.export.is_empty() => sessions::export_page(&flags.export, &config).await,
        (None, Some(search)) => models::list::run(search, false, &config).await,
        (None, None) if flags.mode == Mode::Rpc => rpc::run(flags, config.folders).await,
        (None, None) if interactive::is_wanted(flags) => interactive::run(flags, config).await,
        (None, None) => one_shot::run(flags, config).await,
    }
}

/// Once for the process, and not for each session that it opens. The screen shows the notice by itself.
fn tell_of_ignored(flags: &Flags, config: &Config) {
    if flags.opens_session() && !interactive::is_wanted(flags) {
        flags.ignored(config, false).inspect(|notice| tui::report::notice(notice));
    }
}

fn fail(error: &Error) -> ExitCode {
    tracing::error!(%error, "exiting");
    tui::report::error(error);
    ExitCode::from(match error.kind {
        ErrorKind::Failed => 1,
        ErrorKind::Usage | ErrorKind::NoKey => 2,
    })
}
