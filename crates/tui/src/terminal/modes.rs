//! Switches the terminal's modes on, and off again on every way out.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use coding_agent::Error;
use coding_agent::config::TuiMode;

use crate::terminal::write;

/// Saves the title, and turns on bracketed paste and unambiguous keys. The keys' mode is kept for each screen.
const ON: &str = "\x1b[22;0t\x1b[?2004h\x1b[>1u";
/// Also ends any frame that was cut short, and shows the cursor.
const OFF: &str = "\x1b[?2026l\x1b[<u\x1b[?2004l\x1b[0m\x1b[?7h\x1b[?25h\x1b[23;0t";
/// The alternate screen, and reports of clicks, drags and the wheel.
const FULLSCREEN_ON: &str = "\x1b[?1049h\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const FULLSCREEN_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?1049l";

// A panic hook can reach only statics.
static IS_ON: AtomicBool = AtomicBool::new(false);
static IS_FULLSCREEN: AtomicBool = AtomicBool::new(false);

/// The terminal is ours until this is dropped.
pub(crate) struct Modes(());

impl Modes {
    pub(crate) fn enter(mode: TuiMode) -> Result<Self, Error> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
            }));
        });
        crossterm::terminal::enable_raw_mode().map_err(|error| {
            Error::failed(format!("cannot use this terminal: {error}"), "pass -p to do without one")
        })?;
        IS_FULLSCREEN.store(mode == TuiMode::Fullscreen, Ordering::SeqCst);
        IS_ON.store(true, Ordering::SeqCst);
        write([if mode == TuiMode::Fullscreen { FULLSCREEN_ON } else { "" }, ON].concat().as_bytes());
        Ok(Self(()))
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_ON.swap(false, Ordering::SeqCst) {
        write([OFF, if IS_FULLSCREEN.load(Ordering::SeqCst) { FULLSCREEN_OFF } else { "" }].concat().as_bytes());
        _ = crossterm::terminal::disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It runs itself again in a terminal, and panics there.
    #[test]
    fn a_panic_restores_the_terminal_before_it_is_reported() {
        if std::env::var_os("IN_TERMINAL").is_some() {
            // A release build aborts, and so drops nothing.
            std::mem::forget(Modes::enter(TuiMode::Fullscreen).unwrap());
            panic!("on purpose");
        }
        let program = std::env::current_exe().unwrap();
        let mut rig = testkit::Rig::new(program.to_str().unwrap(), testkit::Wire::Completions);
        rig.env("IN_TERMINAL", "1");
        let mut screen = rig.screen(&["--nocapture", "a_panic_restores"], 80, 40);
        assert!(!screen.exit().success());
        assert!(screen.has_written(FULLSCREEN_ON) && screen.is_restored() && screen.text().contains("on purpose"));
    }
}
