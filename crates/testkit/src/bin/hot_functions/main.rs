//! Prints the functions that everyday work runs, in a release build of pi that has its symbols.
//! docs/performance.md has the steps.

use std::process::ExitCode;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod tracer;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod work;

fn main() -> ExitCode {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        [binary] => work::print_functions(binary),
        // The work starts this program again in place of pi.
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        [flag, list, binary, args @ ..] if flag == tracer::FLAG => tracer::run(list, binary, args),
        _ => {
            eprintln!("usage: hot_functions BINARY (on x86-64 Linux)");
            ExitCode::from(2)
        }
    }
}
