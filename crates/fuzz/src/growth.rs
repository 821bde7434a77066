//! Looks for work that grows faster than its input, and for recursion that grows with it.

use std::time::{Duration, Instant};

use crate::mutation::inflate;
use crate::{Target, rng_of};

const BYTES: usize = 32 << 10;
const FACTOR: usize = 8;
/// Between linear growth and its square, with room for a busy machine.
const MAX_SLOWDOWN: u32 = 24;
const TOO_SHORT_TO_TELL: Duration = Duration::from_millis(100);

/// One such check costs as much as hundreds of ordinary ones.
pub fn check_now_and_then(target: &Target, input: &[u8]) {
    let mut rng = rng_of(input);
    if rng.u16(..400) != 0 {
        return;
    }
    let [small, large] = [BYTES / FACTOR, BYTES].map(|bytes| inflate(input, bytes, &mut rng.clone()));
    let time = |input: &[u8]| {
        let started = Instant::now();
        (target.check)(input);
        started.elapsed()
    };
    let is_steep = |_| time(&large) > TOO_SHORT_TO_TELL.max(time(&small) * MAX_SLOWDOWN);
    assert!(!(0..4).all(is_steep), "the time grows too fast with {:?}", String::from_utf8_lossy(&small));
}
