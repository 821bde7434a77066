//! The interactive screen, end to end in a pseudo-terminal.

mod arguments;
mod asking;
mod commands;
mod drawing;
mod exits;
mod held;
mod images;
mod jobs;
mod keys;
mod lists;
mod queued;
mod quitting;
mod regular;
mod settings;
mod typing;
mod workers;

use std::time::Duration;

use serde_json::json;
use testkit::{Reply, Rig, Screen};

use crate::stage::{PI, bash, rig};

testkit::stage!();

const ESC: &str = "\x1b";
/// Longer than the time in which a new request ignores keys.
const READING: Duration = Duration::from_millis(600);

fn launch(rig: &Rig, args: &[&str]) -> Screen {
    let mut screen = rig.screen(args, 80, 24);
    screen.shows("ctx ");
    screen
}

/// A command that runs until there is a file named `go`.
fn held() -> Reply {
    bash("echo be''gan; until [ -e go ]; do sleep 0.02; done")
}

fn last_prompt(rig: &Rig) -> String {
    rig.server.last().user_texts().pop().expect("a prompt")
}

/// Waits for the text, and for the run to end.
#[track_caller]
fn answers(screen: &mut Screen, text: &str) {
    screen.shows(text);
    screen.hides("escape stops");
}

/// An answer of a hundred rows, `row 1.` to `row 100.`, under a prompt and a blank row.
fn with_numbered_rows(rig: &Rig) -> Screen {
    rig.server.says([Reply::text(&(1..=100).map(|row| format!("row {row}.\n")).collect::<String>())]);
    let mut screen = launch(rig, &["count"]);
    answers(&mut screen, "row 100.");
    screen
}

#[track_caller]
fn starts_with(screen: &mut Screen, text: &str) {
    screen.until(text, |screen| screen.text().trim_start().starts_with(text));
}
