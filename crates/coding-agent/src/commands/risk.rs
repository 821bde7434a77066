//! Finds the commands that publish something or destroy git history.

use std::fmt;
use std::sync::LazyLock;

use super::arguments::{Arguments, Fit};
use super::grammar::MAX_BYTES;
use super::launch::{Launch, launch};
use super::programs::{PROGRAMS, Program};
use super::rules::{MAX_LAYERS, Rules};
use super::script::Script;
use super::word::Word;

/// Displays as the end of "This command …".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Risk {
    Publishes,
    DestroysHistory,
    Unclear,
}

impl fmt::Display for Risk {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Publishes => "publishes, or changes what is published",
            Self::DestroysHistory => "destroys git history or uncommitted work",
            Self::Unclear => "could not be fully read, and may publish or destroy git history",
        })
    }
}

/// The script's first certain risk, or else [`Risk::Unclear`] if it may have one.
pub fn risk(script: &str) -> Option<Risk> {
    unapproved_risk(script, &[""; 0])
}

/// Like [`risk`], but passes over the commands that match a rule.
pub fn unapproved_risk(script: &str, rules: &[impl AsRef<str>]) -> Option<Risk> {
    mentions(script).next()?;
    let rules = Rules::new(rules);
    if rules.allow_everything() {
        return None;
    }
    let mut mentioned = Vec::new();
    for name in mentions(script) {
        if !mentioned.contains(&name) {
            mentioned.push(name);
        }
    }
    let mut search = Search { rules, mentioned, bytes_left: 4 * MAX_BYTES, is_unclear: false, runs_data: false };
    search
        .script(script, 0)
        .or_else(|| (search.is_unclear || search.runs_data && looks_risky(script)).then_some(Risk::Unclear))
}

struct Search {
    rules: Rules,
    mentioned: Vec<&'static str>,
    /// Shared by all nested scripts, which could otherwise multiply the work.
    bytes_left: usize,
    is_unclear: bool,
    /// Something runs text that may come from anywhere in the script, as in `echo … | sh`.
    runs_data: bool,
}

impl Search {
    fn script(&mut self, source: &str, layer: usize) -> Option<Risk> {
        let Some(bytes_left) = self.bytes_left.checked_sub(source.len()) else {
            self.runs_data = true;
            return None;
        };
        self.bytes_left = bytes_left;
        let script = Script::parse(source);
        self.is_unclear |= script.unread.iter().any(|text| looks_risky(text));
        script.parts.iter().find_map(|part| self.command(&part.words, part.input.as_deref(), layer))
    }

    fn command(&mut self, words: &[Word], input: Option<&str>, layer: usize) -> Option<Risk> {
        let first = words.first()?;
        if layer > MAX_LAYERS {
            self.runs_data = true;
            return None;
        }
        match (launch(words), input) {
            // A rule for a shell does not approve what it is fed.
            (Some(Launch::Input), Some(input)) => return self.script(input, layer + 1),
            (Some(Launch::Input), None) => self.runs_data = true,
            _ if self.rules.allow(words) => {}
            (Some(Launch::Command(inner)), _) => return self.command(&inner, input, layer + 1),
            (Some(Launch::Script(inner)), _) => return self.script(&inner, layer + 1),
            (None, _) => match Program::named(first).map(|program| judge(program, words)) {
                Some(Some(Risk::Unclear)) => self.is_unclear = true,
                Some(risk) => return risk,
                None if first.is_computed => {
                    self.runs_data = true;
                    let mut candidates = self.mentioned.iter().filter_map(|name| Program::named(&Word::new(name)));
                    self.is_unclear |= candidates.any(|it| judge(it, words).is_some_and(|risk| risk != Risk::Unclear));
                }
                None => {}
            },
        }
        None
    }
}

fn judge(program: &Program, words: &[Word]) -> Option<Risk> {
    let arguments = Arguments::of(program, words);
    let fit = |patterns: &[&str]| patterns.iter().map(|pattern| arguments.fit(pattern)).max().unwrap_or(Fit::No);
    match (fit(program.publishes), fit(program.destroys_history)) {
        (Fit::Yes, _) => Some(Risk::Publishes),
        (_, Fit::Yes) => Some(Risk::DestroysHistory),
        (Fit::No, Fit::No) => None,
        _ => Some(Risk::Unclear),
    }
}

/// For text without a syntax tree: whether any stretch of it reads like a risky command.
fn looks_risky(text: &str) -> bool {
    const MAX_WORDS: usize = 64;
    let text = text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
    text.split([';', '&', '|', '\n', '(', ')', '`']).filter(|stretch| mentions(stretch).next().is_some()).any(
        |stretch| {
            let words: Vec<_> =
                stretch.split([' ', '\t', '=', '<', '>']).filter(|it| !it.is_empty()).map(Word::new).collect();
            (0..words.len()).any(|start| {
                let command = &words[start..words.len().min(start + MAX_WORDS)];
                Program::named(&command[0]).is_some_and(|program| judge(program, command).is_some())
            })
        },
    )
}

/// The hazardous programs that the text names, however it quotes them. This is all that most commands pay for.
fn mentions(text: &str) -> impl Iterator<Item = &'static str> {
    // A name is compared as one integer, which holds its last eight letters.
    fn pack(packed: u64, letter: u8) -> u64 {
        packed << 8 | u64::from(letter)
    }
    static NAMES: LazyLock<(Vec<u64>, Vec<&str>)> = LazyLock::new(|| {
        let hazardous = PROGRAMS.iter().filter(|program| program.hazards().next().is_some());
        hazardous.flat_map(|program| program.names.split(' ')).map(|name| (name.bytes().fold(0, pack), name)).unzip()
    });
    let (keys, names) = &*NAMES;
    let (mut word, mut previous) = (0, 0);
    text.bytes().chain(*b" ").filter_map(move |byte| {
        match (std::mem::replace(&mut previous, byte), byte) {
            (_, b'a'..=b'z') => word = pack(word, byte),
            (_, b'\'' | b'"' | b'\\') | (b'\\', b'\n') => {}
            _ if word == 0 => {}
            _ => {
                let ended = std::mem::take(&mut word);
                return keys.iter().position(|&key| key == ended).map(|index| names[index]);
            }
        }
        None
    })
}
