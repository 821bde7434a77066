//! Signals that end a run.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use coding_agent::Error;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// A write past the limit then fails like one to a full disk, and can be reported.
pub(crate) fn survive_file_size_limit() {
    _ = signal(SignalKind::from_raw(SIGXFSZ));
}

/// The first signal is the caller's to handle. A second, or any after [`release`](Self::release), ends the process.
pub(crate) struct Interrupts {
    signals: Vec<(i32, Signal)>,
    is_fatal: Arc<AtomicBool>,
}

impl Interrupts {
    pub(crate) fn catch() -> Result<Self, Error> {
        let is_fatal = Arc::new(AtomicBool::new(false));
        let catch = |number| {
            signal_hook::flag::register_conditional_shutdown(number, 128 + number, is_fatal.clone())?;
            Ok((number, signal(SignalKind::from_raw(number))?))
        };
        let signals = [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|number| !is_ignored(*number)).map(catch);
        let signals = signals.collect::<std::io::Result<_>>();
        let signals = signals.map_err(|error| {
            Error::failed(format!("cannot handle signals: {error}"), "check the limit on open files")
        })?;
        Ok(Self { signals, is_fatal })
    }

    /// The exit status for the next signal.
    pub(crate) async fn next(&mut self) -> ExitCode {
        let arrived = std::future::poll_fn(|context| {
            let mut ready = self
                .signals
                .iter_mut()
                .filter_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            ready.next().map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        });
        let number = arrived.await;
        self.release();
        ExitCode::from(128 + number as u8)
    }

    pub(crate) fn release(&self) {
        self.is_fatal.store(true, Ordering::SeqCst);
    }
}

/// For work that can be dropped at any point.
pub(crate) async fn unless_interrupted(work: impl Future<Output = Result<ExitCode, Error>>) -> Result<ExitCode, Error> {
    let mut interrupts = Interrupts::catch()?;
    tokio::select! {
        biased;
        status = interrupts.next() => Ok(status),
        done = work => done,
    }
}

/// Ends this process as the loss of its terminal would, or under `nohup` as `kill` would.
pub(crate) fn hang_up() {
    _ = signal_hook::low_level::raise(if is_ignored(SIGHUP) { SIGTERM } else { SIGHUP });
}

/// `nohup` asks for a run that outlives its terminal.
#[expect(unsafe_code, reason = "no safe call reads a signal's disposition")]
fn is_ignored(number: i32) -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, `sigaction` only fills in the old one, and all zeros is a valid value of it.
    let handler = unsafe {
        libc::sigaction(number, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    };
    number == SIGHUP && handler == libc::SIG_IGN
}
