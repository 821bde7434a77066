//! File work off the runtime's thread, and the way to stop it.

use std::io;

use agent::tool::{Output, ToolError};
use tokio_util::sync::CancellationToken;

pub(super) async fn run(
    work: impl FnOnce() -> Result<Output, ToolError> + Send + 'static,
) -> Result<Output, ToolError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| format!("The tool failed: {error}."))?
}

/// A reader that fails once the call is cancelled, which ends any scan built on it.
pub(super) struct Cancellable<'a, R>(pub R, pub &'a CancellationToken);

impl<R: io::Read> io::Read for Cancellable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other("cancelled")) } else { self.0.read(buffer) }
    }
}
