//! The next steps that read differently on the screen. An error's own hint is worded for the command line.

pub(crate) const LIST_TASKS: &str = "list the tasks to see how they stand";

const ON_SCREEN: [(&str, &str); 4] = [
    (LIST_TASKS, "/workers shows how the tasks stand"),
    // A provider's name follows.
    ("run `pi auth login", "type `/login"),
    (" with --model", " with /model"),
    // The session is still open there, so each hint that resumes one must also read well without this.
    (" with -c", ""),
];

pub fn on_screen(hint: &str) -> String {
    ON_SCREEN.iter().fold(hint.into(), |hint, (usual, shown)| hint.replace(usual, shown))
}
