//! A run as a child task. It holds none of the session's state, and asks the owner for whatever it needs.

use std::sync::Arc;

use agent::event::RunEvent;
use agent::host::{Host, Plan};
use agent::queue::Queue;
use agent::run::{Outcome, Run};
use ai::{Conversation, Message};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::error::Error;
use crate::models::{Choice, ModelRegistry};
use crate::runtime::Runtime;

/// More than the calls that run at once, each of which may hold a place while another reports.
const REPORTS_IN_FLIGHT: usize = 64;

/// What never changes in a session's life.
pub(super) struct Shared {
    pub config: Config,
    pub registry: ModelRegistry,
    pub session_id: String,
}

pub(super) enum Report {
    Event(RunEvent),
    Plan(oneshot::Sender<(Choice, Runtime)>),
    Commit(Arc<Message>, oneshot::Sender<Result<(), Error>>),
    Take(Queue, oneshot::Sender<Vec<Message>>),
    Finished(Result<Outcome, Error>, Box<Conversation>),
}

/// Starts runs, one at a time, and hears from them.
pub(super) struct Turns {
    link: Link,
    reports: mpsc::Receiver<Report>,
    /// Lent to the run, if there is one.
    conversation: Option<Box<Conversation>>,
    cancel: CancellationToken,
}

#[derive(Clone)]
struct Link {
    shared: Arc<Shared>,
    reports: mpsc::Sender<Report>,
}

impl Turns {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let (sender, reports) = mpsc::channel(REPORTS_IN_FLIGHT);
        let link = Link { shared, reports: sender };
        Self { link, reports, conversation: Some(Box::default()), cancel: CancellationToken::new() }
    }

    pub(super) fn is_running(&self) -> bool {
        self.conversation.is_none()
    }

    pub(super) fn start(&mut self, history: Vec<Arc<Message>>, prompts: Vec<Message>) {
        let mut conversation = self.conversation.take().expect("only one run is started at a time");
        self.cancel = CancellationToken::new();
        let (link, cancel) = (self.link.clone(), self.cancel.clone());
        tokio::spawn(async move {
            let Shared { config, registry, session_id } = &*link.shared;
            let mut run = Run {
                host: &link,
                transport: &registry.transport,
                conversation: &mut conversation,
                cache_key: session_id,
                retry: config.settings.retry_policy(),
                cancel: &cancel,
                history,
            };
            let outcome = run.answer(prompts).await;
            _ = link.reports.send(Report::Finished(outcome, conversation)).await;
        });
    }

    pub(super) fn cancel(&self) {
        self.cancel.cancel();
    }

    pub(super) async fn next_report(&mut self) -> Report {
        self.reports.recv().await.expect("a sender is kept beside the receiver")
    }

    pub(super) fn finished(&mut self, conversation: Box<Conversation>) {
        self.conversation = Some(conversation);
    }
}

impl Link {
    async fn ask<T>(&self, report: impl FnOnce(oneshot::Sender<T>) -> Report) -> T {
        let (reply, answer) = oneshot::channel();
        _ = self.reports.send(report(reply)).await;
        answer.await.expect("the owner outlives its run")
    }
}

impl Host for Link {
    type Error = Error;

    async fn plan(&self) -> Result<Plan, Error> {
        let (choice, Runtime { preamble, tools }) = self.ask(Report::Plan).await;
        let target = self.shared.registry.target(&choice, &self.shared.config.settings).await?;
        Ok(Plan { target, preamble, tools })
    }

    async fn commit(&self, message: Arc<Message>) -> Result<(), Error> {
        self.ask(|reply| Report::Commit(message, reply)).await
    }

    async fn emit(&self, event: RunEvent) {
        _ = self.reports.send(Report::Event(event)).await;
    }

    async fn take(&self, queue: Queue) -> Vec<Message> {
        self.ask(|reply| Report::Take(queue, reply)).await
    }
}
