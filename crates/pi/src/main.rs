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
    let Some(command) = &flags.command else { return run_without_command(flags).await };
    flags.account_for_idle(command)?;
    match command {
        Subcommand::Completions { shell } => completions::script(*shell),
        Subcommand::Man => completions::manual(),
        Subcommand::Config { .. } => Err(flags::no_config_screen()),
        // An editor names each session's folder, and may start pi in one that is gone.
        Subcommand::Acp if std::env::current_dir().is_err() => acp::run(flags, for_elsewhere(flags, "/")?).await,
        Subcommand::Acp => acp::run(flags, for_elsewhere(flags, ".")?).await,
        Subcommand::Run(arguments) => unattended::run(arguments, for_elsewhere(flags, ".")?).await,
        Subcommand::Schedule(command) => unattended::schedule(command, for_elsewhere(flags, ".")?).await,
        Subcommand::Doctor => doctor::run(flags, folders(flags, ".")?).await,
        Subcommand::Auth(command) => auth::run(command, &config(flags)?).await,
        Subcommand::Models(command) => models::run(command, &config(flags)?).await,
        Subcommand::Undo(command) => undo::run(command, &config(flags)?, &flags.grant_options()).await,
        Subcommand::Mcp(command) => mcp::run(command, &config(flags)?, &flags.grant_options()).await,
        Subcommand::Packages(command) => packages::run(command, &config(flags)?),
        Subcommand::Harness(command) => harness::run(command, &config(flags)?).await,
        Subcommand::Sessions(arguments) => sessions::run(arguments, &config(flags)?).await,
        Subcommand::Workers(arguments) => workers::run(arguments, &config(flags)?),
        Subcommand::Memory(arguments) => memory::run(arguments, &config(flags)?),
    }
}

async fn run_without_command(flags: &Flags) -> Result<ExitCode, Error> {
    if flags.syntax_notices {
        let mut notices = String::new();
        two_face::acknowledgement::listing().for_syntaxes().iter().for_each(|licence| licence.write_md(&mut notices));
        return output::print(&notices).map(|()| ExitCode::SUCCESS);
    }
    let config = config(flags)?;
    flags.refuse_unknown(&config);
    if !flags.export.is_empty() {
        return sessions::export_page(&flags.export, &config).await;
    } else if let Some(search) = &flags.list_models {
        return models::list::run(search, false, &config).await;
    } else if interactive::is_wanted(flags) {
        return interactive::run(flags, config).await;
    }
    tell_of_ignored(flags, &config);
    match flags.mode {
        Mode::Rpc => rpc::run(flags, config.folders).await,
        Mode::Text | Mode::Json => one_shot::run(flags, config).await,
    }
}

fn folders(flags: &Flags, cwd: &str) -> Result<Folders, Error> {
    let folders = flags.folders(Path::new(cwd))?;
    logging::start(&folders).map(|()| folders)
}

fn config(flags: &Flags) -> Result<Config, Error> {
    Config::load(folders(flags, ".")?, flags.trust())
}

/// For a command that opens its sessions in other folders, so that only the user's settings can be spoken of now.
fn for_elsewhere(flags: &Flags, cwd: &str) -> Result<Folders, Error> {
    let folders = folders(flags, cwd)?;
    if let Ok(own) = Config::load(folders.clone(), Some(false)) {
        tell_of_ignored(flags, &own);
    }
    Ok(folders)
}

/// Once for the process, and not for each session that it opens.
fn tell_of_ignored(flags: &Flags, config: &Config) {
    if let Some(notice) = flags.ignored(config, false) {
        tui::report::notice(&notice);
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
