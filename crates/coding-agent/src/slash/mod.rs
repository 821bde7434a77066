//! The slash commands. Help, completion and every front end read this one table.

mod translate;

use crate::config::spelling;
use crate::error::Error;

pub use translate::{GOAL_USAGE, Translation, translate};

#[derive(Debug, PartialEq, Eq)]
pub struct Slash {
    pub name: &'static str,
    pub arguments: &'static str,
    pub about: &'static str,
}

const fn slash(name: &'static str, arguments: &'static str, about: &'static str) -> Slash {
    Slash { name, arguments, about }
}

pub const COMMANDS: &[Slash] = &[
    slash("help", "", "List the commands"),
    slash("model", "[pattern|auto]", "Choose the model"),
    slash("thinking", "[level]", "Choose how hard the model thinks"),
    slash("scoped-models", "[patterns]", "Choose the models to cycle through"),
    slash("settings", "[key] [value]", "Change common settings"),
    slash("login", "[provider]", "Store an API key, or sign in"),
    slash("logout", "[provider]", "Remove a stored key or login"),
    slash("new", "", "Start a new session"),
    slash("resume", "[words]", "Find an earlier session and continue it"),
    slash("name", "[name]", "Name this session"),
    slash("session", "", "Show this session's id, tokens and cost"),
    slash("tree", "", "Go on from any point in this session"),
    slash("fork", "", "Start a new session from an earlier prompt"),
    slash("clone", "", "Continue in a copy of this session"),
    slash("compact", "[focus]", "Summarise the older part of the conversation"),
    slash("context", "", "Show what fills the context window"),
    slash("undo", "[both|files|conversation]", "Take back the last prompt and its changes"),
    slash("redo", "", "Bring back what was undone"),
    slash("diff", "[all]", "Review the agent's changes"),
    slash("plan", "[task]", "Stay read-only until you accept a plan"),
    slash("sandbox", "[mode]", "Show or change what commands may do"),
    slash("profile", "[name]", "Choose a resource profile"),
    slash("mcp", "[login|logout|reconnect server]", "Show the MCP servers, or sign in to one"),
    slash("jobs", "[id]", "List and stop background jobs"),
    slash("goal", "[text] [--until command]", "Keep the model at work until a goal is reached"),
    slash("workers", "", "See, steer and stop the workers"),
    slash("review", "[focus]", "Have a worker review the uncommitted changes"),
    slash("research", "[question]", "Have a worker look into a question"),
    slash("memory", "[accept|reject|rollback]", "Review what the model would remember"),
    slash("copy", "", "Copy the last answer"),
    slash("export", "[file]", "Write this session to a file"),
    slash("import", "<file>", "Continue the session in a JSONL file"),
    slash("init", "", "Have the model write AGENTS.md"),
    slash("reload", "", "Read the keys, profile, resources and extensions again"),
    slash("trust", "[yes|no]", "Decide whether to use this project's .pi folder"),
    slash("hotkeys", "", "List the keys"),
    slash("quit", "", "Leave pi"),
];

/// Upstream's commands that pi lacks, and what to do instead. The user's own may have these names.
const LACKING: [(&str, &str); 6] = [
    ("share", "/export writes a page that you can pass on"),
    ("bug", "pi uploads nothing; put what `pi doctor` prints in your report"),
    ("changelog", "see CHANGELOG.md, which comes with pi's source"),
    ("llama", "`pi models add`, `list` and `stop` look after local models, and /model chooses one"),
    ("debug", "start pi with PI_LOG=debug, and read logs/pi.log in the agent folder"),
    ("radius", "/login lists the providers that pi has"),
];

/// What other programs call a command that pi has.
const SYNONYMS: [(&str, &str); 4] = [("exit", "quit"), ("clear", "new"), ("config", "settings"), ("cost", "session")];

/// Common names for a template or an extension's command, which the user's own keeps.
const YIELDING: [&str; 6] = ["plan", "goal", "memory", "research", "review", "workers"];

impl Slash {
    /// `own` holds the name and description of each of the user's commands.
    pub fn gives_way_to(&self, own: &[(String, String)]) -> bool {
        YIELDING.contains(&self.name) && own.iter().any(|(name, _)| name == self.name)
    }
}

/// Those that can be called beside the user's own.
pub fn built_in(own: &[(String, String)]) -> impl Iterator<Item = &'static Slash> {
    COMMANDS.iter().filter(|command| !command.gives_way_to(own))
}

/// The built-in command that the text calls, and its argument.
pub fn parse(text: &str) -> Option<(&'static Slash, &str)> {
    let (name, argument) = split(text)?;
    Some((COMMANDS.iter().find(|command| command.name == name)?, argument))
}

/// Refuses text that looks like a command but is none of the table's or of `others`. A path is no command.
pub fn refuse_unknown<'a>(text: &str, others: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let Some((name, _)) = split(text) else { return Ok(()) };
    let known: Vec<_> = COMMANDS.iter().map(|command| command.name).chain(others).collect();
    if known.contains(&name) || name.contains('/') || !name.is_empty() && std::path::Path::new("/").join(name).exists()
    {
        return Ok(());
    }
    refuse_lacking(text)?;
    let synonym = SYNONYMS.iter().find(|(other, _)| *other == name).map(|(_, ours)| *ours);
    let closest =
        synonym.or_else(|| spelling::closest(name, &known)).map(|closest| format!("did you mean /{closest}?"));
    let hint = closest.unwrap_or_else(|| "/help lists them; to send this as it is, put a space in front".into());
    Err(Error::usage(format!("there is no command /{name}"), hint))
}

fn refuse_lacking(text: &str) -> Result<(), Error> {
    let lacking = split(text).and_then(|(name, _)| LACKING.iter().find(|(lacking, _)| *lacking == name));
    lacking.map_or(Ok(()), |(name, hint)| Err(Error::usage(format!("/{name} is not supported"), *hint)))
}

pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let call = text.strip_prefix('/')?;
    Some(call.split_once(char::is_whitespace).map_or((call, ""), |(name, argument)| (name, argument.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_refused_but_a_path_or_a_template_is_not() {
        let check = |text| refuse_unknown(text, ["tidy"].into_iter()).map_err(|error| error.hint.usual);
        assert!(check("/modle opus").unwrap_err().contains("did you mean /model?"));
        assert!(check("/exit").unwrap_err().contains("did you mean /quit?"));
        assert!(check("/").is_err() && check("/zzzz").is_err());
        for text in ["/tidy src", "/usr/bin/env is missing", "/tmp is full", " /modle", "plain"] {
            assert_eq!(check(text), Ok(()), "{text}");
        }
        assert_eq!(
            parse("/compact  the tests\n").map(|(slash, rest)| (slash.name, rest)),
            Some(("compact", "the tests"))
        );
    }
}
