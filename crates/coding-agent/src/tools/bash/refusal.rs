//! Tells from a command's output whether the sandbox refused it a file. The kernel tells only the command.

use std::path::PathBuf;

use crate::api::Reach;
use crate::config::SandboxMode;
use crate::grant::approvals::flag;
use crate::grant::{Grant, real_path};

/// How a refusal reads, though it is not the only thing that reads so.
const REFUSALS: [&str; 6] = [
    "Read-only file system",
    "Permission denied",
    "Operation not permitted",
    "Device or resource busy",
    "EROFS",
    "EACCES",
];
const HOW_TO_ASK: &str = "To ask the user, call again with access \"full\".";

/// Returns a note for the model, and tells the user which flag would help.
pub(super) fn explain(grant: &Grant, reach: Reach, output: &str, has_failed: bool) -> Option<String> {
    if reach == Reach::Full {
        return None;
    }
    let mut is_likely = false;
    for line in output.lines().filter(|line| REFUSALS.iter().any(|words| line.contains(words))) {
        let (path, verb, name) = match last_path(grant, line) {
            Some(path) if grant.is_hidden(&path) => (path, "reading", "--allow-read"),
            Some(path) if grant.why_not_writable(&path).is_some() => (path, "writing", "--allow-write"),
            // The file's own mode is the cause, as with a script that is not executable.
            Some(_) if line.ends_with("Permission denied") => continue,
            // A command that went well may just have printed source code or a log.
            _ => {
                is_likely |= has_failed || REFUSALS.iter().any(|words| line.ends_with(&format!(": {words}")));
                continue;
            }
        };
        let shown = grant.display(&path);
        // Commands can be given only what exists.
        let existing = path.ancestors().find(|path| path.exists()).unwrap_or(&path);
        let is_denied = grant.denied.matches(&path);
        let remedy = if is_denied { "--sandbox off".into() } else { flag(name, &grant.display(existing)) };
        grant.approvals.tell(format!("the sandbox keeps commands from {verb} {shown}; `{remedy}` would allow it"));
        return Some(format!("The sandbox keeps commands from {verb} {shown}. {HOW_TO_ASK}"));
    }
    is_likely.then(|| {
        let notice = "the sandbox may have refused a command; `--allow-write PATH` or `--sandbox off` would allow it";
        grant.approvals.tell(notice.into());
        let writable = match grant.mode() {
            SandboxMode::ReadOnly => "$TMPDIR",
            _ => "the workspace and temporary folders, and there not to git's hooks or .pi",
        };
        format!("If the sandbox caused this: it hides credentials, and allows writes only in {writable}. {HOW_TO_ASK}")
    })
}

/// A message starts with the program's name, so that word is passed over.
fn last_path(grant: &Grant, line: &str) -> Option<PathBuf> {
    let words = line.split(|c: char| c.is_whitespace() || ":,'\"`‘’".contains(c)).skip(1);
    let is_path =
        |word: &&str| word.trim_matches('/').contains('/') || word.contains('.') && grant.cwd().join(word).exists();
    real_path(&grant.cwd().join(words.filter(is_path).last()?)).ok()
}
