//! Hands the command line over to the interactive screen.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use coding_agent::Error;
use coding_agent::api::FrontEnd;
use coding_agent::config::Config;
use coding_agent::session::SessionOptions;
use tui::desk::Launch;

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
    let launch = Launch {
        folders: config.folders.clone(),
        trust: flags.trust(),
        options: SessionOptions { can_ask: true, front_end: FrontEnd::Tui, ..flags.session_options() },
        scoped_models: Some(flags.models.clone()).filter(|patterns| !patterns.is_empty()),
        is_planning: false,
    };
    let start = tui::app::Start {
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
    unfinished.map_or(Ok(()), detach::go_on).map(|()| status)
}
