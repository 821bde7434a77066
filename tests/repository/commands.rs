//! Each `pi` command in a shell block gets past the flag parser.

use crate::pages::Page;
use crate::stage::*;

/// Carries nothing out: a bad `PI_LOG` stops pi just after it has read its flags.
pub(crate) fn refusal(rig: &testkit::Rig, arguments: &[&str]) -> Option<String> {
    let run = |arguments: &[&str]| testkit::Run::of(rig.command(arguments).env("PI_LOG", "a=b=c"));
    let whole = run(arguments);
    if whole.code != 0 && !whole.err.contains("PI_LOG is not a valid filter") {
        return Some(whole.err);
    }
    // An unknown flag gets that far, since it may be an extension's. Asking for help does not forgive it.
    let flags = arguments.iter().copied().take_while(|word| *word != "--");
    Some(run(&flags.chain(["--help"]).collect::<Vec<_>>())).filter(|run| run.code != 0).map(|run| run.err)
}

/// The arguments of each `pi` in the line's pipelines and lists, without redirections.
pub(crate) fn calls(line: &str) -> Vec<Vec<String>> {
    if !line.contains("pi") {
        return Vec::new();
    }
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is left open in {line}"));
    let commands = words.split(|word| ["|", "&&", "||", ";"].contains(&word.as_str()));
    let calls = commands.filter_map(|command| {
        let mut words = command.iter().skip_while(|word| word.contains('='));
        let is_pi = words.next()? == "pi";
        is_pi.then(|| words.take_while(|word| !word.trim_start_matches('2').starts_with(['<', '>'])).cloned().collect())
    });
    calls.collect()
}

#[test]
fn every_command_is_accepted() {
    let (rig, mut count) = (rig(), 0);
    assert_fails(&testkit::Run::of(rig.command(&["list"]).env("PI_LOG", "a=b=c")), 2, &["PI_LOG"]);
    for page in Page::all() {
        for call in page.shell_script().lines().flat_map(calls) {
            let arguments: Vec<_> = call.iter().map(String::as_str).collect();
            assert_eq!(refusal(&rig, &arguments), None, "{}: pi {call:?}", page.name());
            count += 1;
        }
    }
    assert!(count > 25, "only {count} commands were found");
}

#[test]
fn a_wrong_command_is_noticed() {
    let rig = rig();
    for wrong in [&["--no-such-flag"][..], &["-c", "--no-session"], &["mcp", "add"], &["models", "frob"]] {
        assert!(refusal(&rig, wrong).is_some(), "{wrong:?}");
    }
    assert_eq!(calls("git diff | A=b pi -p 'a | b' > out  # pi -x"), [["-p", "a | b"]]);
}
