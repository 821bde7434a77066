//! The task that owns a session's state. It carries out commands, and serves the run.

mod errands;
mod history;
mod liaison;
mod queries;
mod reload;
mod requests;
mod routing;
mod runs;
mod serve_duty;
mod serving;
mod status;
mod work;

use std::sync::Arc;

use agent::queue::Queue;
use agent::tree::{Entry, EntryKind};
use ai::Message;
use tokio::sync::{mpsc, watch};

use crate::api::{Command, CompactionReason, Event, Prompt, Rewound, SessionEvent, Snapshot};
use crate::archive;
use crate::error::Error;
use crate::grant::approvals::Appeal;
use crate::models::Choice;
use crate::runtime::{Resources, Runtime, Workbench};
use crate::session::answer::AnswerCheck;
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::context::ContextPipeline;
use crate::session::duty::Duty;
use crate::session::journal::Journal;
use crate::session::own_command::OwnCommand;
use crate::session::recovery::ForegroundRecoveryController;
use crate::session::rewind::{Rewind, writing_task};
use crate::session::title::Titler;
use crate::session::turn::{Shared, Turns, Work};
use crate::session::{Request, SessionOptions, prompt};
use crate::tools::bash::{Environment, JobExit};
use crate::tools::delegate::Delegation;
use crate::tools::recall::PathRequest;
use crate::window::Window;
use crate::workers::Crew;

pub(super) use liaison::Liaison;
pub(super) use routing::recorded_pin;
pub(super) use runs::Queues;

pub(super) struct Owner {
    pub shared: Arc<Shared>,
    pub journal: Journal,
    pub choice: Choice,
    pub runtime: Runtime,
    pub bench: Workbench,
    pub resources: Resources,
    pub environment: watch::Sender<Environment>,
    pub inbox: Inbox,
    pub queues: Queues,
    pub turns: Turns,
    pub desk: ApprovalDesk,
    pub context: ContextPipeline,
    pub compacting: Option<CompactionReason>,
    pub recovery: ForegroundRecoveryController,
    pub router: routing::Router,
    pub titler: Titler,
    pub answer: Option<AnswerCheck>,
    pub audience: Audience,
    pub notices: Vec<String>,
    /// A root has a crew, and a worker has a duty.
    pub crew: Option<Crew>,
    pub rest: work::Rest,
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
                Some((title, usage)) = self.titler.next() => {
                    self.journal.spent.add(usage.into());
                    // One that cannot be saved now goes with the next entry.
                    _ = self.name().is_none().then(|| self.set_name(title));
                }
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
        closed.map(|reply| reply.send(()));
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
            self.journal.stage(EntryKind::Message { message: exit.into() });
        }
        // A last try at whatever a full disk kept out. That failure has been reported already.
        _ = self.journal.save_if_stored();
    }

    fn note_job_exit(&mut self, exit: JobExit) {
        exit.notice.map(|notice| self.queues.context.push(notice));
        self.publish(exit.event);
    }

    fn recall(&mut self, reply: PathRequest) {
        _ = reply.send(self.journal.load_all().map(|()| self.journal.tree.path().cloned().collect()));
    }

    async fn serve_request(&mut self, request: Request) {
        match request {
            Request::Command(command, reply) => _ = reply.send(self.carry_out(command).await),
            Request::Subscribe(reply) => {
                _ = reply.send((self.snapshot(), self.audience.join()));
                self.liaison.showcase.note_listener();
            }
            Request::MayLeave(departure, reply) => self.ask_leave(departure, reply),
            Request::HearInput(prompt, queue, reply) => self.offer_input(prompt, queue, reply),
            Request::Status(reply) => _ = reply.send(self.status()),
            Request::Mcp(reply) => _ = reply.send(self.bench.mcp.clone()),
            Request::Board(reply) => _ = reply.send(self.board()),
            Request::Transcript(task, cursor, reply) => _ = reply.send(self.transcript(&task, cursor)),
            Request::TakeQueued(reply) => _ = reply.send(self.take_queued()),
            Request::Entries(reply) => _ = reply.send(self.entries()),
            Request::Fork(up_to, reply) => _ = reply.send(self.fork(up_to)),
            Request::Rewind { undo, preview, reply } => _ = reply.send(self.rewind(undo, preview).await),
            Request::Diff { whole_session, reply } => {
                _ = reply.send(
                    Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots }.diff(whole_session).await,
                );
            }
            Request::Lend(reply) => _ = reply.send((self.shared.clone(), self.bench.shell.clone())),
            Request::Note(note, reply) => _ = reply.send(self.add_note(*note)),
            Request::Close(_) => {}
        }
    }

    async fn carry_out(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Prompt(prompt) if self.extension_command(&prompt.text).is_some() => {
                return self.receive(prompt, Queue::Steering);
            }
            Command::Prompt(prompt) => return self.require_idle().and_then(|()| self.receive(prompt, Queue::Steering)),
            Command::Steer(prompt) => return self.receive(prompt, Queue::Steering),
            Command::FollowUp(prompt) => return self.receive(prompt, Queue::FollowUp),
            Command::Enqueue(queue, prompt) => return self.enqueue(prompt, queue),
            Command::SetSwitches(switches) => self.set_switches(switches),
            Command::AddContext(context) => {
                let content = self.message(context)?.input().to_vec();
                let message = ai::CustomMessage {
                    custom_type: "context".into(),
                    content,
                    display: true,
                    timestamp: ai::now_ms(),
                };
                if !self.queues.context.push(Message::Custom(message)) {
                    return Err(Error::usage("too much context is queued already", "send a prompt first"));
                }
                return Ok(());
            }
            Command::Abort => self.abort(),
            Command::Compact { focus } => self.compact(focus),
            Command::Branch { to, summarise } => self.branch(to, summarise)?,
            Command::Label { entry, label } => self.label(entry, label)?,
            Command::Answer(id, answer) => {
                self.shared.snapshots.resume().await;
                let resolved = self.desk.answer(id, answer, &mut self.journal, &self.bench.grant.approvals)?;
                self.publish(resolved);
            }
            Command::Reply(id, answer) => self.desk.reply(id, answer).map(|resolved| self.publish(resolved))?,
            Command::Shell { command, private } => {
                self.require_idle()?;
                let bash = self.bench.users_bash(private);
                self.turns.start(Vec::new(), Work::Shell(OwnCommand { bash, command, private }));
            }
            Command::Background => self.bench.shell.jobs.take_foreground(&self.bench.shell.logs)?,
            Command::StopJob(id) => self.bench.shell.jobs.stop(id)?,
            Command::Work(command) => return self.direct(command).await,
            Command::AnswerDialog(id, answer) => {
                self.liaison.showcase.answer(id, answer).map(|closed| self.publish(closed))?
            }
            Command::Reload => self.want_reload(),
            Command::ShowServers => self.publish(SessionEvent::Notice { message: self.bench.mcp.summary() }),
            Command::SetModel(pattern) => self.set_model(&pattern).await?,
            Command::SetThinking(level) => {
                self.router.default.iter_mut().for_each(|default| default.wanted_thinking = Some(level));
                self.change_choice(Choice { wanted_thinking: Some(level), ..self.choice.clone() })
            }
            Command::SetName(name) => self.set_name(name)?,
        }
        self.journal.save_if_stored()
    }

    fn set_name(&mut self, name: String) -> Result<(), Error> {
        if self.name().as_ref() != Some(&name) {
            self.journal.stage(EntryKind::SessionInfo { name: Some(name.clone()) });
        }
        self.journal.save_if_stored()?;
        self.publish(SessionEvent::SessionInfoChanged { name });
        Ok(())
    }

    fn message(&mut self, prompt: Prompt) -> Result<Message, Error> {
        let attaches_file = prompt.attachments.iter().any(|attachment| attachment.path.is_some());
        let message = prompt::message(prompt, &self.shared.config.folders.cwd, &self.bench.seen)?;
        if attaches_file {
            self.record_seen_files();
        }
        Ok(message)
    }

    fn record_seen_files(&mut self) {
        if let Some(entry) = self.bench.seen.entry() {
            self.journal.stage(entry);
        }
    }

    fn require_idle(&self) -> Result<(), Error> {
        match self.turns.is_running() {
            true => {
                Err(Error::usage("the session is busy with another prompt", "steer it, queue a follow-up, or abort it"))
            }
            false => Ok(()),
        }
    }

    fn entries(&mut self) -> Result<Vec<Arc<Entry>>, Error> {
        self.journal.load_all().map(|()| self.journal.tree.entries().into())
    }

    fn fork(&mut self, up_to: Option<String>) -> Result<String, Error> {
        up_to.iter().try_for_each(|id| self.require_entry(id))?;
        self.journal.save_if_stored()?;
        let last = up_to.or_else(|| Some(self.journal.tree.leaf()?.id.clone()));
        archive::copy(&self.shared.config.folders, &self.shared.session_id, last.as_deref(), None)
    }

    async fn rewind(&mut self, undo: Option<crate::api::UndoScope>, preview: bool) -> Result<Rewound, Error> {
        self.require_idle()?;
        if let Some(task) = self.crew.as_ref().and_then(|crew| writing_task(&crew.state)) {
            let message = format!("the worker on task {task} may be changing files");
            return Err(Error::usage(message, "wait for it, or interrupt or cancel it, and try again"));
        }
        let mut rewind = Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots };
        let rewound = match undo {
            Some(scope) => rewind.undo(scope, preview).await?,
            None => rewind.redo(preview).await?,
        };
        if !preview {
            self.moved();
        }
        Ok(rewound)
    }

    pub(super) fn aim_snapshots(&mut self) {
        Rewind { journal: &mut self.journal, snapshots: &self.shared.snapshots }.aim();
    }

    fn consider(&mut self, appeal: Appeal) {
        match &mut self.duty {
            Some(duty) => duty.pass_on(appeal),
            None => self.desk.hear(appeal, None).into_iter().for_each(|event| self.publish(event)),
        }
    }

    fn consider_waiting_appeals(&mut self) {
        while let Ok(appeal) = self.inbox.appeals.try_recv() {
            self.consider(appeal);
        }
    }

    fn change_choice(&mut self, choice: Choice) {
        self.adopt(choice);
        self.record_choice();
    }

    /// Makes a model the one at work, also for the commands that start from now on.
    pub(super) fn adopt(&mut self, choice: Choice) {
        let config = &self.shared.config;
        let (before, level) = (self.choice.thinking(&config.settings), choice.thinking(&config.settings));
        let variables = [
            ("PI_SESSION_ID", self.journal.header.id.as_str()),
            ("PI_PROVIDER", &choice.model.provider),
            ("PI_MODEL", &choice.model.id),
            ("PI_REASONING_LEVEL", level.name()),
            ("PI_CODING_AGENT_DIR", &config.folders.agent.to_string_lossy()),
        ];
        self.environment.send_replace(variables.map(|(name, value)| (name.into(), value.into())).into());
        let taught = self.bench.system.learned.clone();
        if choice.model != self.choice.model {
            self.announce_model(&choice.model);
            self.context.forget_window();
            let prompt = &mut self.bench.system.learned;
            self.shared.registry.teach(prompt, &choice.model, &config.settings, &self.journal.tree);
        }
        let window = Window::of(&choice.model);
        let is_resized = window != Window::of(&self.choice.model);
        self.choice = choice;
        if is_resized || taught != self.bench.system.learned {
            self.refresh_runtime();
            self.runtime
                .crowding(window)
                .into_iter()
                .for_each(|message| self.publish(SessionEvent::Notice { message }));
        }
        if level != before {
            self.publish(SessionEvent::ThinkingLevelChanged { level });
        }
    }

    fn record_choice(&mut self) {
        self.record_model();
        self.record_pin();
    }

    pub(super) fn record_model(&mut self) {
        let Choice { model, wanted_thinking } = self.own_choice().clone();
        self.journal
            .stage_change(EntryKind::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() });
        if let Some(thinking_level) = wanted_thinking {
            self.journal.stage_change(EntryKind::ThinkingLevelChange { thinking_level });
        }
    }

    /// `recall` is offered once there is something to recall. By then the cached prefix is lost anyway.
    pub(super) fn refresh_runtime(&mut self) {
        self.runtime = Runtime::build(&self.bench, Window::of(&self.choice.model), self.journal.hides_messages());
        self.journal.stage_change(EntryKind::Preamble(self.runtime.preamble.clone()));
    }

    fn all_tools(&self) -> Vec<ai::ToolSpec> {
        let tools = self.bench.tools(Window::of(&self.choice.model), self.journal.hides_messages());
        tools.iter().map(|tool| tool.spec().clone()).collect()
    }

    /// Before any extension has changed it.
    fn own_system(&self) -> String {
        self.bench.system.text(Window::of(&self.choice.model))
    }

    /// The latest given on any branch.
    fn name(&self) -> Option<String> {
        let mut entries = self.journal.tree.entries().iter().rev();
        entries.find_map(
            |entry| if let EntryKind::SessionInfo { name } = &entry.kind { Some(name.clone()) } else { None },
        )?
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot {
            last_event: self.audience.last_event,
            header: self.journal.header.clone(),
            name: self.name(),
            model: self.choice.model.clone(),
            thinking: self.choice.thinking(&self.shared.config.settings),
            messages: self.journal.tree.messages(),
            is_running: self.is_busy(),
            approvals: self.desk.pending(),
            dialogs: self.liaison.showcase.dialogs(),
            displays: self.liaison.showcase.displays(),
            notices: self.notices.clone(),
        }
    }

    fn publish(&mut self, event: SessionEvent) {
        self.liaison.is_stopping &= !matches!(event, SessionEvent::AgentSettled { .. });
        self.pass_to_extensions(&event);
        self.audience.publish(Event::Session(event));
    }
}
