//! Sleeps through most of a frame while a fast stream arrives.
//!
//! Each packet wakes the process, and with a fast model that costs more than decoding and drawing together. The
//! kernel can hold the packets until they are wanted for the next frame. An `await` would not do: the runtime wakes
//! for a packet even if no task is waiting for it.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;

/// Wake-ups that are further apart than this cost too little to be worth any delay.
const BUSY_GAP: Duration = Duration::from_micros(2500);
/// So few tell nothing of a rate.
const MIN_WAKE_UPS: u64 = 4;

/// Counts how often the thread has been woken since the last frame.
pub(super) struct Doze {
    since: Instant,
    wake_ups: u64,
}

impl Doze {
    pub(super) fn new() -> Self {
        Self { since: Instant::now(), wake_ups: Handle::current().metrics().worker_park_count(0) }
    }

    /// Blocks every task, until the time is up or a key is pressed. A thread that has not caught up with the stream
    /// has had no wake-ups, and so goes on.
    pub(super) fn after_frame(&mut self, spare: Option<Duration>) {
        let now = Self::new();
        if let Some(spare) = spare.filter(|_| is_busy(now.wake_ups - self.wake_ups, now.since - self.since)) {
            std::thread::park_timeout(spare);
        }
        *self = Self::new();
    }
}

fn is_busy(wake_ups: u64, within: Duration) -> bool {
    wake_ups >= MIN_WAKE_UPS && within.div_duration_f64(BUSY_GAP) <= wake_ups as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fast_stream_that_is_kept_up_with_is_slept_through() {
        let ms = Duration::from_millis;
        assert!(is_busy(40, ms(40)), "1,000 packets a second");
        assert!(is_busy(10, ms(10)), "the same, in what a doze leaves of a frame");
        assert!(!is_busy(4, ms(40)), "100 packets a second");
        assert!(!is_busy(0, ms(40)), "a backlog");
        assert!(!is_busy(1, ms(1)), "two keys in a row");
    }
}
