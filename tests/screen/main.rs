//! The interactive screen, end to end in a pseudo-terminal.

mod asking;
mod commands;
mod drawing;
mod exits;
mod held;
mod images;
mod jobs;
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
