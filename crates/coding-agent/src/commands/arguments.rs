//! Sorts a command's arguments into options and operands, and matches them against patterns.
//!
//! A pattern is a list of terms, each with alternatives between `|`. Terms that start with `-` are options that must
//! be present, and those with `!` must be absent. The others are the leading operands, where `...` skips any number
//! and a `*` at either end stands for any text.

use super::programs::{Kind, Program};
use super::word::{Word, lists};

#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub options: Vec<&'a str>,
    /// Each with its place in the command.
    pub operands: Vec<(usize, &'a Word)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
pub(super) enum Fit {
    No,
    /// It depends on a computed subcommand.
    Maybe,
    Yes,
}

impl<'a> Arguments<'a> {
    pub(super) fn of(program: &Program, words: &'a [Word]) -> Self {
        let mut arguments = Self::default();
        let mut rest = words.iter().enumerate().skip(1);
        while let Some((place, word)) = rest.next() {
            let text = word.text.as_str();
            if text == "--" {
                arguments.operands.extend(&mut rest);
            } else if text.starts_with(['-', '+']) {
                arguments.options.push(text);
                let ends_cluster = program.kind == Kind::Shell && in_cluster(text, "-o") && text.ends_with('o');
                if lists(program.valued, text) || ends_cluster {
                    rest.next();
                }
            } else {
                arguments.operands.push((place, word));
            }
        }
        arguments
    }

    pub(super) fn fit(&self, pattern: &str) -> Fit {
        let mut operands = self.operands.iter().map(|(_, word)| word);
        let (mut fit, mut skips) = (Fit::Yes, false);
        for term in pattern.split(' ').chain(["!--help"]) {
            let is_met = if let Some(absent) = term.strip_prefix('!') {
                !self.any_option(absent, |given, option| given == option || in_cluster(given, option))
            } else if term.starts_with('-') {
                self.any_option(term, |given, option| abbreviates(given, option) || in_cluster(given, option))
            } else if term == "..." {
                skips = true;
                true
            } else if skips {
                operands.any(|word| names(term, word))
            } else {
                operands.next().is_some_and(|word| {
                    if word.is_computed {
                        fit = Fit::Maybe;
                    }
                    word.is_computed || names(term, word)
                })
            };
            if !is_met {
                return Fit::No;
            }
        }
        fit
    }

    fn any_option(&self, term: &str, is: impl Fn(&str, &str) -> bool) -> bool {
        term.split('|').any(|option| self.options.iter().any(|given| is(given, option)))
    }
}

/// The terms of a pattern that stand for operands.
pub(super) fn operand_terms(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split_whitespace().filter(|term| !term.starts_with(['-', '!']))
}

pub(super) fn names(term: &str, word: &Word) -> bool {
    // A folder is the same with a slash, or with all that it holds.
    let text = word.text.trim_end_matches(['/', '*']);
    term.split('|').any(|name| match (name.strip_prefix('*'), name.strip_suffix('*')) {
        (Some(end), _) => text.ends_with(end),
        (_, Some(start)) => text.starts_with(start),
        _ => name == text || name == "_",
    })
}

/// Whether `given` is one or more short options, with `option` among them.
pub(super) fn in_cluster(given: &str, option: &str) -> bool {
    let letters = given.strip_prefix('-').filter(|letters| letters.bytes().all(|byte| byte.is_ascii_alphabetic()));
    option.len() == 2 && letters.is_some_and(|letters| letters.contains(&option[1..]))
}

fn abbreviates(given: &str, option: &str) -> bool {
    let name = given.split('=').next().unwrap_or_default();
    name.len() > "--x".len() && option.starts_with(name)
}
