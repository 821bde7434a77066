//! A short run of each target, the same every time.

use std::panic::catch_unwind;

use fastrand::Rng;
use pirs_fuzz::TARGETS;
use pirs_fuzz::mutation::mutate;

#[test]
fn the_properties_hold_of_the_samples_and_their_mutants() {
    for target in &TARGETS {
        let (samples, mut rng) = ((target.samples)(), Rng::with_seed(1));
        // These two work on files.
        let mutants = if matches!(target.name, "import" | "edit") { 40 } else { 400 };
        for (number, sample) in samples.iter().cycle().take(samples.len() + mutants).enumerate() {
            let changes = if number < samples.len() { 0 } else { rng.usize(1..5) };
            let input = (0..changes).fold(sample.clone(), |input, _| mutate(&input, &samples, &mut rng));
            assert!(catch_unwind(|| (target.check)(&input)).is_ok(), "{}: \"{}\"", target.name, input.escape_ascii());
        }
    }
}
