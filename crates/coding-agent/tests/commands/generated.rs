//! Properties of seeded, generated scripts, with bash as the judge of what they do.

use std::process::{Command, Stdio};

use pirs_coding_agent::commands::{is_covered, risk, suggest};

const PIECES: &[&str] = &[
    " ",
    " ",
    "\n",
    "\t",
    "\r",
    ";",
    "&&",
    "|",
    "'",
    "\"",
    "`",
    "\\",
    "\\\n",
    "#",
    "$",
    "$(",
    "(",
    ")",
    "${a:-",
    "${a#",
    "{",
    "}",
    "[",
    "]",
    "$'",
    "<(",
    "<<E\n",
    "<<'E'\n",
    "\nE\n",
    "E",
    "<<<",
    "2>&1",
    ">",
    "=",
    "==",
    "*",
    "é",
    "a",
    "echo ",
    "echo ",
    "touch x",
    ";touch x;",
    "\ntouch x\n",
    "$(touch x)",
    "`touch x`",
];

fn scripts(start: &'static str) -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..10_000)
        .map(move |_| (0..rng.usize(1..9)).fold(start.to_owned(), |all, _| all + PIECES[rng.usize(..PIECES.len())]))
}

#[test]
fn a_suggestion_covers_its_script_and_nothing_chained_to_it() {
    let mut suggested = 0;
    for script in scripts("git log ").filter(|script| !script.contains("touch")) {
        let Some(rules) = suggest(&script) else { continue };
        let rules: Vec<_> = rules.iter().map(String::as_str).collect();
        suggested += 1;
        assert!(is_covered(&script, &rules), "{script:?} {rules:?}");
        assert_eq!(risk(&script), None, "{script:?}");
        // After these, more text may be a comment, an argument or the body of a here-document.
        if script.contains(['#', '\\']) || script.contains("<<") {
            continue;
        }
        for tail in
            ["; touch x", " && touch x", " || touch x", " | touch x", " & touch x", "\ntouch x", " $(touch x)", " > x"]
        {
            assert!(!is_covered(&format!("{script}{tail}"), &rules), "{script:?} {tail:?}");
        }
    }
    assert!(suggested > 100);
}

#[test]
fn bash_writes_no_file_when_only_echo_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let mut ran = 0;
    for script in scripts("echo ").filter(|script| script.contains(['x', '>']) && is_covered(script, &["echo *"])) {
        Command::new("bash").args(["-c", &script]).current_dir(&folder).stdin(Stdio::null()).output().unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{script:?}");
        ran += 1;
    }
    assert!(ran > 100);
}
