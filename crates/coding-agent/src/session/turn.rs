//! A run as a child task. It holds none of the session's state, and asks the owner for whatever it needs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent::event::RunEvent;
use agent::host::{CallOutcome, Host, Plan, Recovery};
use agent::queue::Queue;
use agent::run::{Outcome, Run};
use agent::tree::Preamble;
use ai::{AssistantMessage, Context, Conversation, Failure, Message, Model};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::api::ChangeSummary;
use crate::config::{Config, RouterSettings};
use crate::error::Error;
use crate::extension::Extensions;
use crate::mcp::Servers;
use crate::models::{Choice, ModelRegistry, ToolProtocolController};
use crate::routing::Guard;
use crate::runtime::Runtime;
use crate::session::compaction::{CompactionController, Summarised};
use crate::session::context::Size;
use crate::session::own_command::OwnCommand;
use crate::snapshots::Snapshots;

/// More than the calls that run at once, each of which may hold a place while another reports.
const REPORTS_IN_FLIGHT: usize = 64;

/// What changes only in a reload.
#[derive(Clone)]
pub(super) struct Shared {
    pub config: Arc<Config>,
    pub registry: Arc<ModelRegistry>,
    pub snapshots: Arc<Snapshots>,
    pub extensions: Arc<Extensions>,
    pub router: RouterSettings,
    pub mcp: Arc<Servers>,
    pub session_id: String,
    /// Whether what its runs show of a model is saved: not for a worker, or a session that leaves no trace.
    pub keeps_evidence: bool,
}

impl Shared {
    /// One request outside the conversation, with no tools and no retries.
    pub(super) async fn ask_aside(
        &self,
        choice: &Choice,
        system: &str,
        messages: &[Arc<Message>],
    ) -> Result<AssistantMessage, Error> {
        let target = self.registry.target(choice, &self.config.settings).await?;
        let context = Context { system, tools: &[], messages, cache_key: "" };
        let mut response = Conversation::default().send(&self.registry.transport, target, context);
        while response.next().await.is_some() {}
        Ok(response.finish().0)
    }
}

pub(super) enum Work {
    /// Answer so many messages at the history's end.
    Answer(usize),
    /// Only shrink the history, as the owner has been asked to.
    Shrink,
    Summarise(Box<CompactionController>),
    Shell(OwnCommand),
}

pub(super) type PlanReply = oneshot::Sender<Result<(Choice, Runtime), Error>>;

pub(super) enum Report {
    Event(RunEvent),
    Notice(String),
    Plan(PlanReply),
    Fit(Size, oneshot::Sender<Result<Fit, Error>>),
    /// Answered with the history as it now is.
    Shrunk(Option<Box<Summarised>>, oneshot::Sender<Result<Vec<Arc<Message>>, Error>>),
    Commit(Arc<Message>, oneshot::Sender<Result<(), Error>>),
    Take(Queue, oneshot::Sender<Vec<Message>>),
    Recover(Failure, u32, oneshot::Sender<Recovery>),
    /// The model as its server has loaded it, with another window than it was listed with.
    Loaded(Arc<Model>),
    /// The model cannot be reached. Answered with whether the next plan has another.
    Unusable(String, oneshot::Sender<bool>),
    Finished(Box<Finished>),
}

pub(super) enum Fit {
    AsItIs,
    Pruned,
    Summarise(Box<CompactionController>),
}

pub(super) struct Finished {
    /// `None` for work that asks the model nothing of the user's.
    pub outcome: Result<Option<Outcome>, Error>,
    pub changes: Option<ChangeSummary>,
    conversation: Conversation,
}

/// Starts runs, one at a time, and hears from them.
pub(super) struct Turns {
    link: Link,
    reports: mpsc::Receiver<Report>,
    /// Lent to the run, if there is one.
    conversation: Option<Conversation>,
    cancel: CancellationToken,
}

#[derive(Clone)]
struct Link {
    shared: Arc<Shared>,
    reports: mpsc::Sender<Report>,
    protocol: Arc<Mutex<ToolProtocolController>>,
}

impl Turns {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        let (sender, reports) = mpsc::channel(REPORTS_IN_FLIGHT);
        let link = Link { shared, reports: sender, protocol: Arc::default() };
        Self { link, reports, conversation: Some(Conversation::default()), cancel: CancellationToken::new() }
    }

    /// Between runs.
    pub(super) fn rebase(&mut self, shared: Arc<Shared>) {
        self.link.shared = shared;
    }

    pub(super) fn is_running(&self) -> bool {
        self.conversation.is_none()
    }

    pub(super) fn start(&mut self, mut history: Vec<Arc<Message>>, work: Work) {
        let mut conversation = self.conversation.take().expect("only one run is started at a time");
        self.cancel = CancellationToken::new();
        *self.link.protocol() = ToolProtocolController::new(&self.link.shared.config.settings);
        let (link, cancel) = (self.link.clone(), self.cancel.clone());
        tokio::spawn(async move {
            let Shared { registry, session_id, snapshots, .. } = &*link.shared;
            let aside =
                |done: Option<Result<(), Error>>| done.map_or(Ok(Some(Outcome::Cancelled)), |done| done.map(|()| None));
            let outcome = match work {
                Work::Shrink => {
                    aside(cancel.run_until_cancelled(link.plan(&mut history)).await.map(|plan| plan.map(drop)))
                }
                Work::Summarise(job) => aside(cancel.run_until_cancelled(link.shrink(Some(job), &mut history)).await),
                Work::Shell(command) => aside(Some(command.run(&link, cancel).await)),
                Work::Answer(prompts) => {
                    let (transport, conversation, cancel) = (&registry.transport, &mut conversation, &cancel);
                    Run { host: &link, transport, conversation, cache_key: session_id, cancel, history }
                        .answer(prompts)
                        .await
                        .map(Some)
                }
            };
            let evidence = link.protocol().take_evidence();
            for each in evidence.into_iter().filter(|_| link.shared.keeps_evidence) {
                each.save(&registry.host_state).await;
            }
            let changes = snapshots.finish().await;
            _ = link.reports.send(Report::Finished(Box::new(Finished { outcome, changes, conversation }))).await;
        });
    }

    pub(super) fn cancel(&self) {
        self.cancel.cancel();
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    pub(super) async fn next_report(&mut self) -> Report {
        self.reports.recv().await.expect("a sender is kept beside the receiver")
    }

    pub(super) fn finished(&mut self, finished: &mut Finished) {
        self.conversation = Some(std::mem::take(&mut finished.conversation));
    }
}

pub(super) fn size(preamble: &Preamble, messages: &[Arc<Message>]) -> Size {
    let context = Context { system: &preamble.system, tools: &preamble.tools, messages, cache_key: "" };
    Size { total: context.estimated_tokens(), preamble: context.preamble_tokens() }
}

impl Link {
    fn protocol(&self) -> MutexGuard<'_, ToolProtocolController> {
        self.protocol.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn ask<T>(&self, report: impl FnOnce(oneshot::Sender<T>) -> Report) -> T {
        let (reply, answer) = oneshot::channel();
        _ = self.reports.send(report(reply)).await;
        answer.await.expect("the owner outlives its run")
    }

    async fn current_plan(&self) -> Result<Plan, Error> {
        loop {
            self.shared.mcp.settle().await;
            let (choice, Runtime { preamble, tools }) = self.ask(Report::Plan).await?;
            if let Some(notice) = self.shared.registry.loading_notice(&choice.model) {
                _ = self.reports.send(Report::Notice(notice)).await;
            }
            if let Some(served) = self.shared.registry.load_model(&choice.model).await {
                _ = self.reports.send(Report::Loaded(served)).await;
                continue;
            }
            match self.shared.registry.target(&choice, &self.shared.config.settings).await {
                Ok(target) => return Ok(Plan { target, preamble, tools }),
                Err(error) if self.ask(|reply| Report::Unusable(error.message.clone(), reply)).await => {}
                Err(error) => return Err(error),
            }
        }
    }

    async fn shrink(
        &self,
        job: Option<Box<CompactionController>>,
        history: &mut Vec<Arc<Message>>,
    ) -> Result<(), Error> {
        let mut summarised = None;
        if let Some(job) = job {
            let Plan { target, preamble, .. } = self.current_plan().await?;
            summarised = Some(Box::new(job.run(&self.shared, &target, &preamble).await));
        }
        *history = self.ask(|reply| Report::Shrunk(summarised, reply)).await?;
        Ok(())
    }
}

impl Host for Link {
    type Error = Error;

    async fn plan(&self, history: &mut Vec<Arc<Message>>) -> Result<Plan, Error> {
        let plan = self.current_plan().await?;
        self.protocol().begin_turn(&plan.target, &self.shared.registry.host_state)?;
        let size = size(&plan.preamble, history);
        match self.ask(|reply| Report::Fit(size, reply)).await? {
            Fit::AsItIs => return Ok(plan),
            Fit::Pruned => self.shrink(None, history).await?,
            Fit::Summarise(job) => self.shrink(Some(job), history).await?,
        }
        self.current_plan().await
    }

    async fn recover(&self, failure: &Failure, attempt: u32) -> Recovery {
        self.ask(|reply| Report::Recover(failure.clone(), attempt, reply)).await
    }

    async fn commit(&self, message: Arc<Message>) -> Result<(), Error> {
        if matches!(*message, Message::User(_)) {
            self.protocol().start_afresh();
        }
        self.ask(|reply| Report::Commit(message, reply)).await
    }

    async fn emit(&self, event: RunEvent) {
        let awaited = self.shared.extensions.follow(&event);
        _ = self.reports.send(Report::Event(event)).await;
        if let Some((name, event)) = awaited {
            self.shared.extensions.tell(name, event).await;
        }
    }

    async fn shape(&self, history: &[Arc<Message>]) -> Option<Vec<Arc<Message>>> {
        self.shared.extensions.shape(history).await
    }

    fn are_final(&self, results: &[Arc<Message>]) -> bool {
        self.shared.extensions.ends_run(results)
    }

    fn review(&self, called: &CallOutcome) -> Option<String> {
        // A call that the router held back says nothing of the model.
        (!Guard::gave(called.result)).then(|| self.protocol().review(called))?
    }

    async fn take(&self, queue: Queue) -> Vec<Message> {
        self.ask(|reply| Report::Take(queue, reply)).await
    }
}
