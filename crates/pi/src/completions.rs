//! `pi completions` and `pi man`, which are made from the definitions of the flags.

use std::io;
use std::process::ExitCode;

use clap::builder::Resettable::Reset;
use clap::{Arg, Command, CommandFactory, ValueEnum};
use clap_complete::aot::{Bash, Fish, Zsh, generate};
use clap_mangen::Man;
use coding_agent::Error;

use crate::flags::Flags;
use crate::output;

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum ShellKind {
    Bash,
    Zsh,
    Fish,
}

pub(crate) fn script(shell: ShellKind) -> Result<ExitCode, Error> {
    let (mut command, mut script) = (completable(), Vec::new());
    match shell {
        ShellKind::Bash => generate(Bash, &mut command, "pi", &mut script),
        ShellKind::Zsh => generate(Zsh, &mut command, "pi", &mut script),
        ShellKind::Fish => {
            generate(Fish, &mut command, "pi", &mut script);
            script.extend(fish_additions(&command).bytes());
        }
    }
    print(&script)
}

/// Replaces the generator's search for the subcommand, which fails while a flag awaits its value and takes a prompt for
/// one. The `-h` serves as that value. The generator also leaves out the values of positional arguments.
fn fish_additions(command: &Command) -> String {
    let subcommands = command.get_subcommands().flat_map(Command::get_name_and_visible_aliases);
    let subcommands = subcommands.collect::<Vec<_>>().join(" ");
    format!(
        "
function __fish_pi_needs_command
    argparse -s (__fish_pi_global_optspecs) -- (commandline -opc)[2..] -h 2>/dev/null
    contains -- \"$argv[1]\" {subcommands}; or return 0
    echo $argv[1]
    return 1
end
complete -c pi -n '__fish_pi_using_subcommand completions' -f -a 'bash zsh fish'
"
    )
}

fn completable() -> Command {
    let mut all = Flags::command();
    all.build();
    // Without the prompts, for the first of which zsh would take a subcommand's name.
    visible(&all, |argument| !argument.is_positional())
}

/// A copy without what is hidden, which the generators would offer.
fn visible(command: &Command, is_wanted: fn(&Arg) -> bool) -> Command {
    let arguments = command.get_arguments().filter(|argument| is_wanted(argument) && !argument.is_hide_set());
    let subcommands = command.get_subcommands().filter(|command| !command.is_hide_set());
    Command::new(command.get_name().to_owned())
        .about(command.get_about().cloned().unwrap_or_default())
        .visible_aliases(command.get_visible_aliases().map(String::from))
        .version(env!("CARGO_PKG_VERSION"))
        .disable_version_flag(true)
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .args(arguments.map(plain))
        .subcommands(subcommands.map(|command| visible(command, |_| true)))
}

/// Without the rules that may name what is hidden, and without colons in its value's name, at which zsh would split it.
fn plain(argument: &Arg) -> Arg {
    let names = argument.get_value_names().unwrap_or_default().iter().map(|name| name.replace(':', " "));
    argument.clone().conflicts_with(Reset).requires(Reset).value_names(names)
}

pub(crate) fn manual() -> Result<ExitCode, Error> {
    print(&page().map_err(output::unwritable)?)
}

/// One page for all commands, so that there is one file to install.
fn page() -> io::Result<Vec<u8>> {
    let (command, mut page) = (Flags::command(), Vec::new());
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    page.extend(b".SH SYNOPSIS\n\\fBpi\\fR [\\fIOPTIONS\\fR] [\\fIPROMPT\\fR]...\n.br\n\\fBpi\\fR \\fICOMMAND\\fR\n");
    man.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    describe_subcommands(&command, "pi", &mut page)?;
    page.extend(format!(".SH NOTES\n{}\n", command.get_after_help().cloned().unwrap_or_default()).bytes());
    Ok(page)
}

fn describe_subcommands(parent: &Command, path: &str, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{path} {}", command.get_name());
        // Its arguments are defined only now. Built apart from pi itself, it does not repeat the global flags.
        let mut command = command.clone().disable_help_flag(true).disable_help_subcommand(true);
        command.build();
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        page.extend(format!(".SS {path}\n").bytes());
        let lines = sections.split_inclusive(|byte| *byte == b'\n');
        page.extend(lines.filter(|line| !line.starts_with(b".SH")).flatten());
        describe_subcommands(&command, &path, page)?;
    }
    Ok(())
}

fn print(text: &[u8]) -> Result<ExitCode, Error> {
    output::print(&String::from_utf8_lossy(text)).map(|()| ExitCode::SUCCESS)
}
