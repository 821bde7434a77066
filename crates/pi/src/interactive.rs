//! Hands the command line over to the interactive screen.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::api::FrontEnd;
use coding_agent::config::Config;

use crate::flags::{Flags, Mode};
use crate::signals::Interrupts;
use crate::{detach, input};

pub(crate) fn is_wanted(flags: &Flags) -> bool {
    !flags.print && flags.mode == Mode::Text && io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub(crate) async fn run(flags: &Flags, config: Config) -> Result<ExitCode, Error> {
    if std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        return Err(Error::usage("this terminal cannot move its cursor (TERM is dumb)", "pass -p, or use another"));
    }
    if !flags.until.is_empty() && flags.words.is_empty() {
        let hint = "give the task as a prompt, or type /goal TEXT --until COMMAND on the screen";
        return Err(Error::usage("--until needs a prompt to make a goal of", hint));
    }
    if flags.output_schema.is_some() && flags.words.is_empty() {
        return Err(Error::usage("--output-schema needs a prompt to apply to", "give one, and pass -p for a script"));
    }
    let launch = flags.launch(config.folders.clone(), FrontEnd::Tui);
    let start = tui::app::StartOptions {
        mode: flags.tui_mode,
        theme: flags.use_theme.clone(),
        name: flags.name.clone(),
        prompts: if flags.words.is_empty() { Vec::new() } else { input::prompts(flags)? },
        until: flags.until.clone(),
        picks_session: flags.resume,
        notice: flags.ignored(&config, true),
    };
    let mut interrupts = Interrupts::catch()?;
    let (status, unfinished) = tui::app::run(config, launch, start, interrupts.next()).await?;
    unfinished.map_or(Ok(()), |unfinished| detach::go_on(flags, unfinished)).map(|()| status)
}
