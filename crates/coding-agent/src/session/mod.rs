//! [`AgentSession`], the one facade, and the task behind it that owns a session's state.

mod answer;
mod approvals;
mod audience;
mod journal;
mod open;
mod owner;
mod prompt;
mod turn;

use tokio::sync::{mpsc, oneshot};

use crate::api::{Command, Numbered, Snapshot};
use crate::config::Config;
use crate::error::Error;

pub use crate::archive::SessionChoice;
pub use crate::resources::system_prompt::PromptOptions;
pub use answer::check_output_schema;
pub use open::SessionOptions;
pub use prompt::MAX_ATTACHMENT_BYTES;

/// A cheap handle. The session closes when [`close`](Self::close) is called or the last handle is dropped.
#[derive(Debug, Clone)]
pub struct AgentSession(mpsc::Sender<Request>);

/// The events after a snapshot. A run waits for its slowest listener, so none is ever missed.
pub type Events = mpsc::Receiver<Numbered>;

enum Request {
    Command(Command, oneshot::Sender<Result<(), Error>>),
    Subscribe(oneshot::Sender<(Snapshot, Events)>),
    Close(oneshot::Sender<()>),
}

impl AgentSession {
    pub async fn open(config: Config, options: SessionOptions) -> Result<Self, Error> {
        let (requests, inbox) = mpsc::channel(16);
        tokio::spawn(open::owner(config, options).await?.serve(inbox));
        Ok(Self(requests))
    }

    /// Returns once the command is accepted. What comes of it arrives as events.
    pub async fn send(&self, command: Command) -> Result<(), Error> {
        self.ask(|reply| Request::Command(command, reply)).await?
    }

    pub async fn subscribe(&self) -> Result<(Snapshot, Events), Error> {
        self.ask(Request::Subscribe).await
    }

    /// Stops any run, and returns once all is saved and every process has ended.
    pub async fn close(&self) {
        _ = self.ask(Request::Close).await;
    }

    async fn ask<T>(&self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        // If this fails the reply is dropped with it, and that is reported below.
        _ = self.0.send(request(reply)).await;
        answer.await.map_err(|_| Error::failed("the session is closed", "open it again"))
    }
}
