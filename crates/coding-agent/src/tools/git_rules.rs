//! The git of a profile that has no shell: a few subcommands, with only the options that start no program, read no
//! file by name, and rewrite no history.

use std::path::{Component, Path};

/// Each subcommand's options that take no value, and those that take one. A last `=` allows a value only after it.
const RULES: [(&str, &[&str], &[&str]); 5] = [
    ("add", &["-A -u -n -v -N --all --update --dry-run --verbose --intent-to-add"], &[]),
    ("commit", &["-a -q -o -s -n --all --quiet --only --signoff --no-verify"], &["-m --message"]),
    (
        "status",
        &[
            "-s -b -z -u -uall -uno --short --branch --long --porcelain --porcelain= --ignored --untracked-files --untracked-files=",
        ],
        &[],
    ),
    (
        "log",
        &[
            DIFF,
            "--oneline --graph --decorate --all --reverse --follow --no-merges --first-parent --pretty= --format= --date=",
        ],
        &["-n -S -G --max-count --skip --since --until --after --before --author --grep"],
    ),
    ("diff", &[DIFF, "--cached --staged --check --quiet --exit-code"], &[]),
];
const DIFF: &str = "-p -w -M --patch --no-patch --stat --stat= --shortstat --numstat --summary --name-only --name-status \
                    --no-color --word-diff --unified= --diff-filter= --no-ext-diff";

pub(crate) fn verbs() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|(verb, ..)| *verb)
}

/// Returns the arguments to run. The error is for the model.
pub(super) fn vet(allowed: &[String], args: &[String], cwd: &Path) -> Result<Vec<String>, String> {
    let args = args.strip_prefix(&["--no-pager".to_owned()]).unwrap_or(args);
    let rule =
        RULES.iter().find(|(verb, ..)| args.first().is_some_and(|first| first == verb && allowed.contains(first)));
    let (verb, plain, valued) =
        rule.ok_or_else(|| format!("Denied: the first argument must be one of {}.", allowed.join(", ")))?;
    let [plain, valued] =
        [plain, valued].map(|lists| Vec::from_iter(lists.iter().flat_map(|list| list.split_whitespace())));
    let refused = |option: &str| {
        format!("Denied: `{option}`. The options of {verb} are {} {}", plain.join(" "), valued.join(" "))
    };
    let (mut words, mut in_options) = (args[1..].iter().map(String::as_str), true);
    while let Some(word) = words.next() {
        let is_count =
            |rest: &str| matches!(*verb, "log" | "diff") && rest.trim_start_matches('U').parse::<u32>().is_ok();
        let needs_value = match word.strip_prefix('-').filter(|_| in_options) {
            // With one of these, `diff` compares any two files.
            None if !stays_in(cwd, word) => return Err(format!("Denied: {word} is outside the repository.")),
            None => false,
            Some("-") => {
                in_options = false;
                continue;
            }
            Some(rest) if plain.contains(&word) || is_count(rest) => false,
            Some(_) if valued.contains(&word) => true,
            Some(rest) if rest.starts_with('-') => match word.split_once('=') {
                Some((name, _)) if valued.contains(&name) || plain.contains(&&word[..=name.len()]) => false,
                _ => return Err(refused(word)),
            },
            Some(letters) => {
                let is_among = |list: &[&str], letter: char| list.contains(&format!("-{letter}").as_str());
                match letters.trim_start_matches(|letter| is_among(&plain, letter)) {
                    "" if !letters.is_empty() => false,
                    rest if rest.starts_with(|letter| is_among(&valued, letter)) => rest.len() == 1,
                    _ => return Err(refused(word)),
                }
            }
        };
        if needs_value {
            words.next();
        }
    }
    // A configured driver may run a script that the model has edited.
    let drivers = ["--no-ext-diff", "--no-textconv"].into_iter().filter(|_| matches!(*verb, "log" | "diff"));
    Ok([*verb].into_iter().chain(drivers).map(String::from).chain(args[1..].iter().cloned()).collect())
}

fn stays_in(cwd: &Path, word: &str) -> bool {
    cwd.join(word).starts_with(cwd) && !Path::new(word).components().any(|part| part == Component::ParentDir)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vetted(line: &str) -> Result<Vec<String>, String> {
        vet(&Vec::from_iter(verbs().map(Into::into)), &shlex::split(line).unwrap(), Path::new("/repo"))
    }

    #[test]
    fn ordinary_work_is_allowed() {
        let lines = "add -A|add -- -odd /repo/a|commit -am 'fix ../x'|commit -m --amend -- a|commit -mfix|status -sb|\
                     --no-pager log --oneline -5 a..b|log -n 3 --format=%s --since yesterday|diff --cached -U2 HEAD~1";
        lines.split('|').for_each(|line| assert!(vetted(line).is_ok(), "{line}: {:?}", vetted(line)));
    }

    #[test]
    fn all_else_is_denied() {
        let lines = "|push|x|-c alias.x=!id x|-C / status|--exec-path=. status|add -f .env|add -p|add -Ae|commit --amend|\
                     commit --amen|commit -F .env|commit -aF .env|commit -aSkey|commit --trailer a:b|commit -v|status -v|\
                     log --output=x|log --output x|log --ext-diff|log --show-signature|log --format --output=x|\
                     diff --textconv|diff --no-index a b|diff /etc/passwd a|diff -- a ../b|diff -O/x|diff -|log --help";
        lines.split('|').for_each(|line| assert!(vetted(line).is_err(), "{line}"));
    }
}
