//! Runs the target that `FUZZ_TARGET` names under libFuzzer. Without it, lists the targets.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use pirs_fuzz::mutation::mutate;
use pirs_fuzz::{TARGETS, Target, growth};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").ok();
    TARGETS.iter().find(|target| Some(target.name) == name.as_deref()).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(if name.is_some() { 2 } else { 0 })
    })
});
static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| (TARGET.samples)());

fn fill_corpus() {
    let samples = SAMPLES.iter().enumerate();
    let Some(corpus) = env::var_os("FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, sample) in samples {
        fs::write(corpus.join(format!("sample-{number}")), sample).unwrap();
    }
}

fuzz_target!(init: fill_corpus(), |input: &[u8]| {
    (TARGET.check)(input);
    growth::check_now_and_then(&TARGET, input);
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return fuzzer_mutate(buffer, size, max_size);
    }
    let mutant = mutate(&buffer[..size], &SAMPLES, &mut rng);
    let size = mutant.len().min(max_size);
    buffer[..size].copy_from_slice(&mutant[..size]);
    size
});
