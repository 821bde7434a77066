//! Errors and notices, on standard error.

use std::io::{self, IsTerminal, Write};

use coding_agent::Error;

use crate::text::inert;

pub fn error(error: &Error) {
    labelled("error", "1;31", &error.message);
    labelled("hint", "1;36", &error.hint.usual);
}

pub fn notice(text: &str) {
    labelled("note", "1;33", text);
}

/// `style` is a list of SGR parameters.
pub(crate) fn paint(style: &str, text: &str) -> String {
    let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if wants_colour && can_draw() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
}

pub(crate) fn can_draw() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// If standard error has gone, there is nowhere left to say so.
pub(crate) fn write(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

fn labelled(label: &str, style: &str, text: &str) {
    write(&format!("{} {}\n", paint(style, &format!("{label}:")), inert(text)));
}
