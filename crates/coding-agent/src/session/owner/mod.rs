//! The task that owns a session's state, and its loop. Each module here holds one of its jobs.

mod assembly;
mod branches;
mod commands;
mod errands;
mod extension_calls;
mod extension_queries;
mod liaison;
mod model;
mod reload;
mod routing;
mod runs;
mod serve_duty;
mod serving;
mod settling;
mod shrinking;
mod status;
mod work;

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::api::{CompactionReason, Event, SessionEvent};
use crate::grant::approvals::Appeal;
use crate::models::Choice;
use crate::runtime::{Resources, Runtime, Workbench};
use crate::session::answer::AnswerCheck;
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::context::ContextPipeline;
use crate::session::duty::Duty;
use crate::session::journal::Journal;
use crate::session::recovery::ForegroundRecoveryController;
use crate::session::title::Titler;
use crate::session::turn::{Shared, Turns};
use crate::session::{Request, SessionOptions};
use crate::tools::bash::{Environment, JobExit};
use crate::tools::delegate::Delegation;
use crate::tools::recall::PathRequest;
use crate::workers::Crew;

pub(super) use assembly::{Parts, RootParts};
pub(super) use liaison::Liaison;
pub(super) use routing::Router;

pub(super) struct Owner {
    pub shared: Arc<Shared>,
    pub journal: Journal,
    pub choice: Choice,
    pub runtime: Runtime,
    pub bench: Workbench,
    pub resources: Resources,
    pub environment: watch::Sender<Environment>,
    pub inbox: Inbox,
    pub queues: runs::Queues,
    pub turns: Turns,
    pub desk: ApprovalDesk,
    pub context: ContextPipeline,
    pub compacting: Option<CompactionReason>,
    pub recovery: ForegroundRecoveryController,
    pub router: Router,
    pub titler: Titler,
    pub answer: Option<AnswerCheck>,
    pub audience: Audience,
    pub notices: Vec<String>,
    /// A root has a crew, and a worker has a duty.
    pub crew: Option<Crew>,
    pub rest: settling::Rest,
    pub duty: Option<Duty>,
    pub liaison: Liaison,
    /// What a root was opened with, for a reload.
    pub options: Option<Arc<SessionOptions>>,
}

/// What tools send to the session.
pub(super) struct Inbox {
    pub appeals: mpsc::UnboundedReceiver<Appeal>,
    pub job_exits: mpsc::UnboundedReceiver<JobExit>,
    pub recalls: mpsc::Receiver<PathRequest>,
    pub delegations: mpsc::UnboundedReceiver<Delegation>,
    pub mcp_news: Option<watch::Receiver<()>>,
}

impl Owner {
    pub(super) async fn serve(mut self, mut requests: mpsc::Receiver<Request>) {
        self.greet_extensions();
        self.advance();
        let closed = loop {
            self.tend();
            let is_behind = self.audience.is_behind();
            tokio::select! {
                biased;
                request = requests.recv() => match request {
                    Some(Request::Close(reply)) => break Some(reply),
                    Some(request) => self.serve_request(request).await,
                    None => break None,
                },
                Some(exit) = self.inbox.job_exits.recv() => self.note_job_exit(exit),
                Some(reply) = self.inbox.recalls.recv() => self.recall(reply),
                Some(titled) = self.titler.next() => self.take_title(titled),
                Some(()) = async { self.inbox.mcp_news.as_mut()?.changed().await.ok() }, if !is_behind => {
                    self.publish(SessionEvent::CommandsChanged);
                }
                () = self.audience.catch_up(), if is_behind => {}
                news = self.liaison.next(), if !is_behind => self.hear_liaison(news).await,
                report = self.turns.next_report(), if !is_behind => self.hear(report).await,
                Some(call) = self.inbox.delegations.recv(), if !is_behind => self.delegate(call).await,
                Some(reports) = async { Some(self.crew.as_mut()?.next().await) }, if !is_behind => {
                    self.crew.as_mut().expect("it has just reported").hear(reports, self.journal.spent);
                    self.research_if_idle().await;
                    self.advance();
                }
                Some(appeal) = self.inbox.appeals.recv(), if !is_behind => {
                    // What the user edits while they think it over is not the command's doing.
                    if matches!(appeal, Appeal::Ask(..)) && self.desk.can_ask {
                        self.shared.snapshots.pause().await;
                    }
                    self.consider(appeal);
                }
            }
        };
        self.wind_up().await;
        drop(self);
        if let Some(reply) = closed {
            _ = reply.send(());
        }
    }

    async fn wind_up(&mut self) {
        self.liaison.is_closing = true;
        if self.turns.is_running() || !self.liaison.errands.is_empty() {
            self.shared.extensions.stop_those_that_hang();
        }
        self.abort();
        self.inbox.delegations.close();
        while self.inbox.delegations.try_recv().is_ok() {}
        if let Some(crew) = &mut self.crew {
            crew.close().await;
            self.step();
        }
        while self.turns.is_running() {
            tokio::select! {
                biased;
                Some(incoming) = self.liaison.inbox.recv() => self.hear_extension(incoming).await,
                report = self.turns.next_report() => self.hear(report).await,
            }
        }
        self.dismiss_extensions().await;
        tokio::join!(self.bench.shell.sandbox.close(), self.bench.mcp.close());
        self.consider_waiting_appeals();
        // Or a resumed session would take its jobs for alive, and stop process ids that others have by then.
        let late_exits = std::iter::from_fn(|| self.inbox.job_exits.try_recv().ok()).filter_map(|exit| exit.notice);
        for exit in self.queues.context.take().into_iter().chain(late_exits) {
            self.journal.stage_message(exit);
        }
        // A last try at whatever a full disk kept out. That failure has been reported already.
        _ = self.journal.save_if_stored();
    }

    fn note_job_exit(&mut self, exit: JobExit) {
        if let Some(note) = exit.notice {
            _ = self.queues.context.push(note);
        }
        self.publish(exit.event);
    }

    fn consider(&mut self, appeal: Appeal) {
        match &mut self.duty {
            Some(duty) => duty.pass_on(appeal),
            None => {
                let event = self.desk.hear(appeal, None);
                self.publish_all(event);
            }
        }
    }

    fn consider_waiting_appeals(&mut self) {
        while let Ok(appeal) = self.inbox.appeals.try_recv() {
            self.consider(appeal);
        }
    }

    fn publish(&mut self, event: SessionEvent) {
        self.liaison.is_stopping &= !matches!(event, SessionEvent::AgentSettled { .. });
        self.pass_to_extensions(&event);
        self.audience.publish(Event::Session(event));
    }

    fn publish_all(&mut self, events: impl IntoIterator<Item = SessionEvent>) {
        events.into_iter().for_each(|event| self.publish(event));
    }

    fn notify(&mut self, message: String) {
        self.publish(SessionEvent::Notice { message });
    }
}
