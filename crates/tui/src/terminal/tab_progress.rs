//! The moving bar that some terminals show in their tab (OSC 9;4).

use std::time::{Duration, Instant};

const START: &[u8] = b"\x1b]9;4;3\x07";
const END: &[u8] = b"\x1b]9;4;0\x07";
/// A terminal may take away a bar of which it has not heard for a while.
const RENEWAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct TabProgress {
    /// `None` while there is no bar.
    renew_at: Option<Instant>,
}

impl TabProgress {
    /// The bytes to write, if any.
    pub(crate) fn show(&mut self, is_shown: bool) -> &'static [u8] {
        if !is_shown {
            return if self.renew_at.take().is_some() { END } else { b"" };
        }
        if self.renew_at.is_some_and(|at| Instant::now() < at) {
            return b"";
        }
        self.renew_at = Some(Instant::now() + RENEWAL);
        START
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_renewed_when_that_is_due_and_ended_once() {
        let mut progress = TabProgress { renew_at: Some(Instant::now()) };
        assert_eq!([true, false, false].map(|is_shown| progress.show(is_shown)), [START, END, b""]);
    }
}
