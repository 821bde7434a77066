//! The task that owns a session's state. It carries out commands, and serves the run.

use std::sync::Arc;

use agent::queue::{Queue, Waiting};
use agent::run::Outcome;
use agent::tree::EntryKind;
use ai::Message;
use tokio::sync::{mpsc, watch};

use crate::api::{Command, Event, Prompt, SessionEvent, Snapshot};
use crate::error::Error;
use crate::grant::approvals::Appeal;
use crate::models::Choice;
use crate::runtime::{Resources, Runtime, Workbench};
use crate::session::answer::AnswerCheck;
use crate::session::approvals::ApprovalDesk;
use crate::session::audience::Audience;
use crate::session::journal::Journal;
use crate::session::turn::{Report, Shared, Turns};
use crate::session::{Request, prompt};
use crate::tools::bash::Environment;

pub(super) struct Owner {
    pub shared: Arc<Shared>,
    pub journal: Journal,
    pub choice: Choice,
    pub runtime: Runtime,
    pub bench: Workbench,
    pub resources: Resources,
    pub desk: ApprovalDesk,
    pub appeals: mpsc::UnboundedReceiver<Appeal>,
    pub environment: watch::Sender<Environment>,
    pub job_exits: mpsc::UnboundedReceiver<Message>,
    pub queues: Queues,
    pub answer: Option<AnswerCheck>,
    pub turns: Turns,
    pub audience: Audience,
    pub notices: Vec<String>,
}

pub(super) struct Queues {
    pub steering: Waiting,
    pub follow_up: Waiting,
    /// These ride along with the next request, and never cause one.
    pub job_exits: Waiting,
}

impl Owner {
    pub(super) async fn serve(mut self, mut requests: mpsc::Receiver<Request>) {
        let closed = loop {
            let is_behind = self.audience.is_behind();
            tokio::select! {
                biased;
                request = requests.recv() => match request {
                    Some(Request::Command(command, reply)) => _ = reply.send(self.carry_out(command).await),
                    Some(Request::Subscribe(reply)) => _ = reply.send((self.snapshot(), self.audience.join())),
                    Some(Request::Close(reply)) => break Some(reply),
                    None => break None,
                },
                Some(exit) = self.job_exits.recv() => { _ = self.queues.job_exits.push(exit) }
                () = self.audience.catch_up(), if is_behind => {}
                report = self.turns.next_report(), if !is_behind => self.hear(report),
                Some(appeal) = self.appeals.recv(), if !is_behind => self.consider(appeal),
            }
        };
        self.abort();
        while self.turns.is_running() {
            let report = self.turns.next_report().await;
            self.hear(report);
        }
        self.bench.shell.sandbox.close().await;
        self.consider_waiting_appeals();
        // Or a resumed session would take its jobs for alive, and stop process ids that others have by then.
        let late_exits = std::iter::from_fn(|| self.job_exits.try_recv().ok());
        for exit in self.queues.job_exits.take().into_iter().chain(late_exits) {
            self.journal.stage(EntryKind::Message { message: exit.into() });
        }
        // A last try at whatever a full disk kept out. That failure has been reported already.
        _ = self.journal.save_if_stored();
        drop(self);
        closed.map(|reply| reply.send(()));
    }

    async fn carry_out(&mut self, command: Command) -> Result<(), Error> {
        match command {
            Command::Prompt(_) if self.turns.is_running() => {
                return Err(Error::usage(
                    "the session is busy with another prompt",
                    "steer it, queue a follow-up, or abort it",
                ));
            }
            Command::Prompt(prompt) | Command::Steer(prompt) => return self.submit(prompt, Queue::Steering),
            Command::FollowUp(prompt) => return self.submit(prompt, Queue::FollowUp),
            Command::Abort => self.abort(),
            Command::Answer(id, answer) => {
                let resolved = self.desk.answer(id, answer, &mut self.journal, &self.bench.grant.approvals)?;
                self.publish(resolved);
            }
            Command::SetModel(pattern) => {
                let registry = &self.shared.registry;
                let (model, thinking) = registry.find(None, &pattern, Some(&self.choice.model.provider)).await?;
                registry.credentials(&model.provider, Some(&model.id)).await?;
                self.change_choice(Choice { model, wanted_thinking: thinking.or(self.choice.wanted_thinking) });
            }
            Command::SetThinking(level) => {
                self.change_choice(Choice { wanted_thinking: Some(level), ..self.choice.clone() })
            }
            Command::SetName(name) => {
                self.journal.stage_change(EntryKind::SessionInfo { name: Some(name.clone()) });
                self.journal.save_if_stored()?;
                self.publish(SessionEvent::SessionInfoChanged { name });
            }
        }
        self.journal.save_if_stored()
    }

    fn submit(&mut self, mut prompt: Prompt, queue: Queue) -> Result<(), Error> {
        prompt.text = self.resources.expand(prompt.text)?;
        let answer = prompt.output_schema.as_ref().map(AnswerCheck::new).transpose()?;
        let message = prompt::message(prompt, &self.shared.config.folders.cwd, &self.bench.seen)?;
        if !self.turns.is_running() {
            self.start(vec![message]);
        } else if self.queues.of(queue).push(message) {
            self.publish_queues();
        } else {
            return Err(Error::usage(
                format!("{} messages are queued already", Waiting::CAPACITY),
                "wait for some to land",
            ));
        }
        self.answer = answer.or(self.answer.take());
        Ok(())
    }

    fn start(&mut self, prompts: Vec<Message>) {
        let mut pending = self.queues.job_exits.take();
        pending.extend(prompts);
        self.turns.start(self.journal.tree.messages(), pending);
    }

    fn abort(&mut self) {
        self.turns.cancel();
        if self.queues.steering.take_all().len() + self.queues.follow_up.take_all().len() > 0 {
            self.publish_queues();
        }
    }

    fn hear(&mut self, report: Report) {
        match report {
            Report::Event(event) => self.audience.publish(Event::Run(event)),
            Report::Plan(reply) => _ = reply.send((self.choice.clone(), self.runtime.clone())),
            Report::Commit(message, reply) => {
                self.journal.stage(EntryKind::Message { message });
                _ = reply.send(self.journal.save());
            }
            Report::Take(queue, reply) => _ = reply.send(self.take(queue)),
            Report::Finished(outcome, conversation) => {
                self.turns.finished(conversation);
                self.consider_waiting_appeals();
                self.desk.withdraw_all().for_each(|withdrawn| self.publish(withdrawn));
                // What was queued as the run ended, or behind one that failed, still gets its turn.
                let queued = [Queue::Steering, Queue::FollowUp].into_iter().map(|queue| self.dequeue(queue));
                match queued.into_iter().find(|messages| !messages.is_empty()) {
                    Some(messages) => self.start(messages),
                    None => self.settle(outcome),
                }
            }
        }
    }

    fn consider(&mut self, appeal: Appeal) {
        self.desk.hear(appeal).into_iter().for_each(|event| self.publish(event));
    }

    fn consider_waiting_appeals(&mut self) {
        while let Ok(appeal) = self.appeals.try_recv() {
            self.consider(appeal);
        }
    }

    fn take(&mut self, queue: Queue) -> Vec<Message> {
        let mut messages = self.dequeue(queue);
        let last = self.journal.last_message();
        if let (Queue::FollowUp, true, Some(check), Some(Message::Assistant(reply))) =
            (queue, messages.is_empty(), &mut self.answer, last)
        {
            messages.extend(check.correction(&reply.text()));
        }
        if !messages.is_empty() || matches!(last, Some(Message::ToolResult(_))) {
            messages.splice(..0, self.queues.job_exits.take());
        }
        messages
    }

    fn dequeue(&mut self, queue: Queue) -> Vec<Message> {
        let messages = self.queues.of(queue).take();
        if !messages.is_empty() {
            self.publish_queues();
        }
        messages
    }

    fn settle(&mut self, outcome: Result<Outcome, Error>) {
        let reply = self.journal.last_message().and_then(Message::as_assistant);
        let text =
            reply.filter(|reply| reply.is_complete() && reply.tool_calls().next().is_none()).map(|reply| reply.text());
        let aborted = outcome == Ok(Outcome::Cancelled);
        let check = self.answer.take();
        let (answer, error) = match (outcome, &check) {
            (Ok(Outcome::Done), Some(check)) => match check.accept(&text.unwrap_or_default()) {
                Ok(json) => (Some(json), None),
                Err(error) => (None, Some(error)),
            },
            (Ok(Outcome::Done), None) => (text, None),
            (Ok(Outcome::Cancelled), _) => (None, None),
            (Ok(Outcome::Failed(failure)), _) => (None, Some(failure.into())),
            (Ok(Outcome::CutOff), _) => {
                let hint = "ask for the rest with -c, or raise the model's maxTokens in models.json";
                (
                    text.filter(|_| check.is_none()),
                    Some(Error::failed("the reply was cut off at the model's output limit", hint)),
                )
            }
            // An answer that could not be saved is still worth having.
            (Err(error), _) => (text.filter(|_| check.is_none()), Some(error)),
        };
        self.publish(SessionEvent::AgentSettled { aborted, answer, error });
    }

    fn change_choice(&mut self, choice: Choice) {
        let settings = &self.shared.config.settings;
        let (before, level) = (self.choice.thinking(settings), choice.thinking(settings));
        self.choice = choice;
        self.record_choice();
        if level != before {
            self.publish(SessionEvent::ThinkingLevelChanged { level });
        }
    }

    /// Tells the log, and the commands that start from now on, which model is at work.
    pub(super) fn record_choice(&mut self) {
        let (model, config) = (&self.choice.model, &self.shared.config);
        self.journal
            .stage_change(EntryKind::ModelChange { provider: model.provider.clone(), model_id: model.id.clone() });
        if let Some(thinking_level) = self.choice.wanted_thinking {
            self.journal.stage_change(EntryKind::ThinkingLevelChange { thinking_level });
        }
        let variables = [
            ("PI_SESSION_ID", self.journal.header.id.as_str()),
            ("PI_PROVIDER", &model.provider),
            ("PI_MODEL", &model.id),
            ("PI_REASONING_LEVEL", self.choice.thinking(&config.settings).name()),
            ("PI_CODING_AGENT_DIR", &config.folders.agent.to_string_lossy()),
        ];
        self.environment.send_replace(variables.map(|(name, value)| (name.into(), value.into())).into());
    }

    fn snapshot(&self) -> Snapshot {
        let name =
            self.journal.tree.latest(|kind| if let EntryKind::SessionInfo { name } = kind { Some(name) } else { None });
        Snapshot {
            last_event: self.audience.last_event,
            header: self.journal.header.clone(),
            name: name.cloned().flatten(),
            model: self.choice.model.clone(),
            thinking: self.choice.thinking(&self.shared.config.settings),
            messages: self.journal.tree.messages(),
            is_running: self.turns.is_running(),
            approvals: self.desk.pending(),
            notices: self.notices.clone(),
        }
    }

    fn publish_queues(&mut self) {
        let (steering, follow_up) = (self.queues.steering.texts(), self.queues.follow_up.texts());
        self.publish(SessionEvent::QueueUpdate { steering, follow_up });
    }

    fn publish(&mut self, event: SessionEvent) {
        self.audience.publish(Event::Session(event));
    }
}

impl Queues {
    fn of(&mut self, queue: Queue) -> &mut Waiting {
        match queue {
            Queue::Steering => &mut self.steering,
            Queue::FollowUp => &mut self.follow_up,
        }
    }
}
