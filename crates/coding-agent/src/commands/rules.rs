//! Matches scripts against remembered rules, and proposes the rules to remember.
//!
//! A rule is shell words. A last, unquoted `*` stands for any further words, and is all that a computed word matches.

use std::collections::HashSet;

use super::arguments::{Arguments, Fit, names, operand_terms};
use super::launch::{Launch, launch};
use super::programs::{Kind, Program};
use super::script::{Part, Script};
use super::word::{Word, lists};

/// How many wrappers and nested scripts are followed.
pub(super) const MAX_LAYERS: usize = 16;

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    words: Vec<String>,
    is_open: bool,
}

impl Rules {
    /// A rule that is not shell words matches nothing.
    pub(super) fn new(rules: &[impl AsRef<str>]) -> Self {
        let parse = |rule: &str| {
            let fixed = rule.trim_end().strip_suffix('*').filter(|fixed| fixed.is_empty() || fixed.ends_with(' '));
            Some(Rule { words: shlex::split(fixed.unwrap_or(rule))?, is_open: fixed.is_some() })
        };
        Self(
            rules
                .iter()
                .map(AsRef::as_ref)
                .filter(|rule| !rule.trim_start().starts_with('#'))
                .filter_map(parse)
                .collect(),
        )
    }

    pub(super) fn allow_everything(&self) -> bool {
        self.0.iter().any(|rule| rule.is_open && rule.words.is_empty())
    }

    pub(super) fn allow(&self, words: &[Word]) -> bool {
        self.0.iter().any(|rule| {
            (words.len() == rule.words.len() || rule.is_open && words.len() > rule.words.len())
                && rule.words.iter().zip(words).all(|(expected, word)| !word.is_computed && word.text == *expected)
        })
    }
}

/// Whether every simple command matches a rule, and the script does nothing besides running them.
/// The rule `*` covers any script.
pub fn is_covered(script: &str, rules: &[impl AsRef<str>]) -> bool {
    let rules = Rules::new(rules);
    rules.allow_everything()
        || plain_parts(script).is_some_and(|parts| parts.iter().all(|part| rules.allow(&part.words)))
}

/// Whether the text is one simple command, so that as a rule it can match something.
pub(crate) fn is_rule(text: &str) -> bool {
    !text.trim().is_empty() && is_covered(text, &[text])
}

/// The rules that "always allow" would remember. None if no rule, or only too wide a rule, covers some part.
pub fn suggest(script: &str) -> Option<Vec<String>> {
    let mut rules = plain_parts(script)?.iter().map(rule_for).collect::<Option<Vec<_>>>()?;
    let mut seen = HashSet::new();
    rules.retain(|rule| seen.insert(rule.clone()));
    rules.iter().all(|rule| is_rule(rule)).then_some(rules)
}

fn plain_parts(script: &str) -> Option<Vec<Part>> {
    let script = Script::parse(script);
    (!script.has_effects && script.unread.is_empty()).then_some(script.parts)
}

fn rule_for(part: &Part) -> Option<String> {
    if runs_its_input(part) {
        return None;
    }
    let length = subcommand_length(&part.words);
    let fixed = &part.words[..length.unwrap_or(part.words.len())];
    let quoted = fixed.iter().map(quote).collect::<Option<Vec<_>>>()?.join(" ");
    Some(if length.is_some() { quoted + " *" } else { quoted })
}

fn quote(word: &Word) -> Option<String> {
    // Quoted, these would be right too, but harder to read.
    let is_bare = |char: char| char.is_alphanumeric() || "-_./:=@~+,%^".contains(char);
    match &word.text {
        _ if word.is_computed => None,
        text if !text.is_empty() && text.chars().all(is_bare) => Some(text.clone()),
        text => shlex::try_quote(text).ok().map(String::from),
    }
}

/// The words of such a command say nothing about what it will do the next time.
fn runs_its_input(part: &Part) -> bool {
    let mut words = part.words.clone();
    for _ in 0..MAX_LAYERS {
        match launch(&words) {
            Some(Launch::Command(inner)) => words = inner,
            Some(Launch::Script(_)) => return false,
            Some(Launch::Input) => return true,
            None => {
                let interpreter = words.first().and_then(Program::named).filter(|it| it.kind == Kind::Interpreter);
                return interpreter.is_some_and(|program| Arguments::of(program, &words).operands.is_empty())
                    && (part.input.is_some() || words.len() == 1 || words[1].text == "-");
            }
        }
    }
    true
}

/// The fewest leading words after which anything may follow without adding a hazard.
fn subcommand_length(words: &[Word]) -> Option<usize> {
    let program = Program::named(words.first()?).filter(|program| program.kind == Kind::HasSubcommands)?;
    let arguments = Arguments::of(program, words);
    let is_subcommand = |word: &&Word| !word.is_computed && word.text.starts_with(char::is_alphabetic);
    let path: Vec<_> = words[1..].iter().take_while(is_subcommand).take(2).collect();
    if lists(program.open_ended, &path.first()?.text) {
        return None;
    }
    let approved = program.hazards().find(|pattern| arguments.fit(pattern) == Fit::Yes);
    let depth = (1..=path.len()).find(|&depth| match approved {
        Some(pattern) => operand_terms(pattern).count() == depth,
        None => !program.hazards().chain(program.wraps.iter().copied()).any(|pattern| {
            let mut terms = operand_terms(pattern).take_while(|term| *term != "...").zip(&path[..depth]);
            terms.all(|(term, word)| names(term, word))
        }),
    })?;
    Some(1 + depth)
}
