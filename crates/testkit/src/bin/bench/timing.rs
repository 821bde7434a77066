//! Clocks, and the rows of the table.

use std::time::{Duration, Instant};

pub(crate) const RUNS: usize = 9;

pub(crate) fn timed(work: impl Fn()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub(crate) fn typical(work: impl Fn()) -> Duration {
    median((0..RUNS).map(|_| timed(&work)).collect())
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub(crate) fn report(figure: &str, time: Duration) {
    println!("| {figure} | {:.2} ms |", time.as_secs_f64() * 1e3);
}

/// Of all processes that this one has waited for, and those that they have.
#[expect(unsafe_code, reason = "rustix has no `getrusage`")]
pub(crate) fn cpu_of_children() -> Duration {
    let mut usage = std::mem::MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the call only fills in the structure, and all zeros is a valid value of it.
    let usage = unsafe {
        libc::getrusage(libc::RUSAGE_CHILDREN, usage.as_mut_ptr());
        usage.assume_init()
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
        .sum()
}

/// A field of a process's status, such as `VmRSS`. Only Linux tells.
pub(crate) fn megabytes(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().nth(1)?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

pub(crate) fn descriptors(pid: u32) -> Option<usize> {
    std::fs::read_dir(format!("/proc/{pid}/fd")).ok().map(Iterator::count)
}
