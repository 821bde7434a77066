//! Reads the command line, with the forms that clap does not know: upstream's short flags, and extensions' flags.

use std::ffi::OsString;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};
use coding_agent::config::Config;

use crate::flags::{Flags, lacking};

/// Upstream's short flags of several letters, which clap would read as one flag for each letter.
const LONG_SHORTS: [(&str, &str); 8] = [
    ("-ne", "--no-extensions"),
    ("-ns", "--no-skills"),
    ("-np", "--no-prompt-templates"),
    ("-xt", "--exclude-tools"),
    ("-nt", "--no-tools"),
    ("-nbt", "--no-builtin-tools"),
    ("-nc", "--no-context-files"),
    ("-na", "--no-approve"),
];

impl Flags {
    /// Exits on bad usage, and after printing the help or the version.
    pub(crate) fn read() -> Self {
        let mut words: Vec<_> = Self::command_line().collect();
        // An editor's settings put the flags after `acp`, and they are the flags of any session.
        if matches!(&words[..], [_, first, next, ..] if first == "acp" && next.as_encoded_bytes().starts_with(b"-")) {
            words[1..].rotate_left(1);
        }
        let mut first_refusal = None::<clap::Error>;
        loop {
            match Self::try_parse_from(&words) {
                Ok(flags) => {
                    if let Some(refusal) = first_refusal.as_ref().filter(|_| !flags.opens_session()) {
                        exit(&words, refusal);
                    }
                    return Self { words_read: words, refusal: first_refusal, ..flags };
                }
                Err(refusal) if leave_to_extensions(&mut words, &refusal).is_some() => {
                    first_refusal.get_or_insert(refusal);
                }
                Err(refusal) => exit(&words, &first_refusal.unwrap_or(refusal)),
            }
        }
    }

    /// Exits if a flag is unknown to pi, and no extension will be asked about it.
    pub(crate) fn refuse_unknown(&self, config: &Config) {
        if let Some(refusal) = &self.refusal
            && !self.may_have_extensions(config)
        {
            refusal.exit();
        }
    }

    fn command_line() -> impl Iterator<Item = OsString> {
        let mut in_flags = true;
        std::env::args_os().map(move |word| {
            in_flags &= word != "--";
            LONG_SHORTS
                .iter()
                .find(|(short, _)| in_flags && word == *short)
                .map_or(word, |(_, long)| OsString::from(long))
        })
    }
}

fn exit(words: &[OsString], refusal: &clap::Error) -> ! {
    let Some(error) = lacking::explain(words, refusal) else { refusal.exit() };
    tui::report::error(&error);
    std::process::exit(refusal.exit_code())
}

/// Respells the flag that was refused as `--flag`. As in upstream, the word after it is its value.
fn leave_to_extensions(words: &mut Vec<OsString>, refusal: &clap::Error) -> Option<()> {
    let unknown = refusal.get(ContextKind::InvalidArg).filter(|_| refusal.kind() == ErrorKind::UnknownArgument)?;
    let unknown = unknown.to_string();
    let name = unknown.strip_prefix("--").filter(|name| !name.is_empty() && *name != "flag")?;
    let is_it = |word: &OsString| word.to_str().and_then(|word| word.split('=').next()) == Some(&unknown);
    let at = words.iter().position(is_it)?;
    // A last `acp` is the subcommand.
    let is_value = |word: &&str| !word.starts_with(['-', '@']) && (*word != "acp" || at + 2 < words.len());
    let next = words.get(at + 1).and_then(|word| word.to_str()).filter(is_value);
    let (flag, last) = match next.filter(|_| words[at] == *unknown) {
        Some(value) => (format!("{name}={value}"), at + 1),
        None => (words[at].to_str()?[2..].into(), at),
    };
    words.splice(at..=last, [format!("--flag={flag}").into()]);
    Some(())
}
