//! Looks for work that grows faster than its input, and for recursion that grows with it.

use std::time::{Duration, Instant};

use crate::mutation::inflate;
use crate::{Target, rng_of};

/// Each is eight times the one before. The last only confirms a suspicion, since one step may just cross some limit.
const KIBIBYTES: [usize; 3] = [4, 32, 256];
/// Between linear growth and its square, with room for a busy machine.
const MAX_SLOWDOWN: u32 = 24;
/// A busy machine can stall any one of them.
const TRIES: usize = 3;
const TOO_SHORT_TO_TELL: Duration = Duration::from_millis(100);

/// One such check costs as much as hundreds of ordinary ones.
pub fn check_now_and_then(target: &Target, input: &[u8]) {
    let mut rng = rng_of(input);
    if rng.u16(..400) != 0 {
        return;
    }
    let sizes = KIBIBYTES.map(|kibibytes| inflate(input, kibibytes, &mut rng.clone()));
    let time = |input: &[u8]| {
        let started = Instant::now();
        (target.check)(input);
        started.elapsed()
    };
    let is_steep =
        || sizes.windows(2).all(|pair| time(&pair[1]) > TOO_SHORT_TO_TELL.max(time(&pair[0]) * MAX_SLOWDOWN));
    assert!(!(0..TRIES).all(|_| is_steep()), "the time grows too fast with {:?}", String::from_utf8_lossy(&sizes[0]));
}
