//! The next steps that read differently on the screen. An error's own hint is worded for the command line.

pub(crate) const LIST_TASKS: &str = "list the tasks to see how they stand";
pub(crate) const ASK_FOR_THE_REST: &str = "ask for the rest with -c";
pub(crate) const PROMPT_AGAIN: &str = "go on with -c and a prompt";

const ON_SCREEN: [(&str, &str); 8] = [
    (LIST_TASKS, "/workers shows how the tasks stand"),
    (ASK_FOR_THE_REST, "ask for the rest"),
    (PROMPT_AGAIN, "send a prompt to go on"),
    // A provider's name follows, and `ai` writes this one too.
    ("run `pi auth login", "type `/login"),
    (" with --model", " with /model"),
    ("try again with -c", "try again"),
    (" and go on with -c", ""),
    (", then go on with -c", ""),
];

pub fn on_screen(hint: &str) -> String {
    ON_SCREEN.iter().fold(hint.into(), |hint, (usual, shown)| hint.replace(usual, shown))
}
