//! Sees through a command whose job is to run another.

use super::arguments::{Arguments, in_cluster, names};
use super::programs::{Kind, Program};
use super::word::Word;

pub(super) enum Launch {
    Command(Vec<Word>),
    Script(String),
    /// A shell that runs its standard input.
    Input,
}

pub(super) fn launch(words: &[Word]) -> Option<Launch> {
    let first = words.first()?;
    let program = Program::named(first)?;
    let arguments = Arguments::of(program, words);
    let operand = arguments.operands.first();
    let options_end = operand.map_or(words.len(), |&(place, _)| place);
    let has_option = |option| words[..options_end].iter().any(|word| in_cluster(&word.text, option));
    match (program.kind, first.program()) {
        (Kind::Eval, _) => return Some(Launch::Script(join(&words[options_end..]))),
        (Kind::Shell, _) if has_option("-c") => return operand.map(|(_, script)| Launch::Script(script.text.clone())),
        (Kind::Shell, _) if has_option("-s") || operand.is_none_or(|(_, file)| file.text == "/dev/stdin") => {
            return Some(Launch::Input);
        }
        (_, "python") if has_option("-m") => return Some(Launch::Command(words[options_end..].to_vec())),
        (_, "command") if has_option("-v") || has_option("-V") => return None,
        (_, "git") if let Some(expanded) = expand_alias(words, options_end) => return Some(expanded),
        _ => {}
    }

    let rest = program.wraps.iter().find_map(|lead| {
        let mut operands = arguments.operands.iter();
        let leads = lead.split_whitespace().all(|term| operands.next().is_some_and(|(_, word)| names(term, word)));
        leads.then_some(operands)
    });
    let is_preamble = |text: &str| matches!(text, "{" | "!") || text.split(' ').next().is_some_and(|t| t.contains('='));
    let &(start, inner) = rest?.find(|(_, word)| !is_preamble(&word.text))?;
    // As in `env -S 'a b'` and `npx -c 'a b'`.
    if inner.text.contains(' ') && Program::named(inner).is_none() {
        return Some(Launch::Script(join(&words[start..])));
    }
    let mut command = words[start..].to_vec();
    if first.program() == "xargs" {
        command.push(Word::new("$input"));
    }
    Some(Launch::Command(command))
}

/// What `git -c alias.name=value name` runs.
fn expand_alias(words: &[Word], subcommand: usize) -> Option<Launch> {
    let key = format!("alias.{}", words.get(subcommand)?.text);
    let mut settings = words[..subcommand].iter().rev().filter_map(|word| word.text.split_once('='));
    let (_, value) = settings.find(|(name, _)| name.eq_ignore_ascii_case(&key))?;
    let rest = &words[subcommand + 1..];
    Some(match value.strip_prefix('!') {
        Some(script) => Launch::Script(format!("{script} {}", join(rest))),
        None => {
            let expansion: Vec<_> = value.split_whitespace().map(Word::new).collect();
            Launch::Command([&words[..subcommand], &expansion, rest].concat())
        }
    })
}

fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}
