//! Which flags were on the command line, and what is said of those that a subcommand has no use for.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, CommandFactory};
use coding_agent::Error;

use crate::flags::{Flags, Subcommand};

const ALWAYS_HEEDED: [&str; 2] = ["agent-dir", "offline"];

pub(crate) struct Given {
    /// The long form, without its dashes.
    pub name: String,
    /// Empty for a switch.
    pub values: Vec<OsString>,
    flag: Arg,
}

impl Flags {
    /// Those of pi itself, and not of a subcommand.
    pub(crate) fn given(&self) -> Vec<Given> {
        let mut command = Self::command();
        let matches = command.try_get_matches_from_mut(&self.words_read).expect("they have been read before");
        let is_given = |flag: &&Arg| {
            matches.ids().any(|id| id == flag.get_id())
                && matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let given = command.get_arguments().filter(is_given).filter_map(|flag| {
            let values = matches.get_raw(flag.get_id().as_str()).filter(|_| flag.get_action().takes_values());
            let values = values.into_iter().flatten().map(Into::into).collect();
            Some(Given { name: flag.get_long()?.into(), values, flag: flag.clone() })
        });
        given.collect()
    }

    /// Most get only a notice, since an alias for `pi` may hold them.
    pub(crate) fn account_for_idle(&self, command: &Subcommand) -> Result<(), Error> {
        if self.print || !self.words.is_empty() {
            let hint = "to send the command's name as a prompt, put `--` before the prompts";
            return Err(Error::usage("a prompt and a command cannot be given together", hint));
        }
        let idle = self.given().into_iter().filter(|given| !given.is_heeded_by(command));
        let names = idle.map(|given| format!("--{}", given.name)).collect::<Vec<_>>().join(", ");
        if names.is_empty() {
            return Ok(());
        }
        let message = format!("this command has no use for {names}");
        // Whoever passes `--sandbox read-only` or a budget must not get a run without it.
        if matches!(command, Subcommand::Run(_) | Subcommand::Schedule(_)) {
            return Err(Error::usage(message, "the task and unattended.json decide a run's model, tools and budget"));
        }
        tui::report::notice(&message);
        Ok(())
    }
}

impl Given {
    fn is_heeded_by(&self, command: &Subcommand) -> bool {
        let shapes_grant = matches!(self.flag.get_help_heading(), Some("Sandbox" | "Tools"))
            || self.name.starts_with("resource-profile");
        match command {
            _ if ALWAYS_HEEDED.contains(&self.name.as_str()) => true,
            Subcommand::Acp => self.name != "name",
            Subcommand::Doctor | Subcommand::Config { .. } => true,
            Subcommand::Run(_) | Subcommand::Schedule(_) => self.name == "no-approve",
            Subcommand::Undo(_) | Subcommand::Mcp(_) if shapes_grant => true,
            _ => self.flag.is_global_set() && !shapes_grant,
        }
    }
}
