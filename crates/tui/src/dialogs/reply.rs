//! The channel on which a dialog reports, once.

use tokio::sync::oneshot;

pub(super) struct Reply<T>(Option<oneshot::Sender<T>>);

impl<T> Reply<T> {
    pub(super) fn new(sender: oneshot::Sender<T>) -> Self {
        Self(Some(sender))
    }

    /// Closes the dialog, with or without an outcome.
    pub(super) fn close(&mut self, outcome: Option<T>) {
        if let Some((sender, outcome)) = self.0.take().zip(outcome) {
            // Whoever asked may have stopped waiting.
            _ = sender.send(outcome);
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.0.as_ref().is_none_or(oneshot::Sender::is_closed)
    }
}
