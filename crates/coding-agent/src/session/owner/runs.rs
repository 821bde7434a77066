//! The owner's part in a run: taking prompts, and serving the run's requests.

use std::sync::Arc;

use agent::host::Recovery;
use agent::queue::{Queue, Waiting};
use agent::run::Outcome;
use agent::tree::{Entry, EntryKind};
use ai::{Failure, Message};

use crate::api::{Event, Prompt, RoutingOutcome, SessionEvent};
use crate::error::Error;
use crate::memory::reflection;
use crate::session::answer::AnswerCheck;
use crate::session::owner::Owner;
use crate::session::recovery::{Remedy, is_outage};
use crate::session::rewind::is_prompt;
use crate::session::turn::{PlanReply, Report, Work};
use crate::tools::memory;
use crate::window::Window;
use crate::workers::Crew;

pub(in crate::session) struct Queues {
    pub steering: Waiting,
    pub follow_up: Waiting,
    /// Such as a job's exit. These ride along with the next request, and never cause one.
    pub context: Waiting,
    /// The run was started with steering from the queue, so its first request gets no more.
    pub is_steered: bool,
}

impl Owner {
    pub(super) fn submit(&mut self, mut prompt: Prompt, queue: Queue) -> Result<(), Error> {
        prompt.text = self.resources.expand(prompt.text)?;
        let answer = prompt.output_schema.as_ref().map(AnswerCheck::new).transpose()?;
        let message = self.message(prompt)?;
        if self.turns.is_running() { self.line_up(message, queue) } else { self.start(vec![message]) }?;
        self.answer = answer.or(self.answer.take());
        Ok(())
    }

    pub(super) fn enqueue(&mut self, mut prompt: Prompt, queue: Queue) -> Result<(), Error> {
        prompt.text = self.resources.expand(prompt.text)?;
        self.message(prompt).and_then(|message| self.line_up(message, queue))
    }

    /// A message that starts nothing. During a run it rides along with the next request.
    pub(super) fn add_note(&mut self, note: Message) -> Result<(), Error> {
        if !self.turns.is_running() {
            return self.commit(note.into());
        }
        let is_queued = self.queues.context.push(note);
        is_queued.then_some(()).ok_or_else(|| Error::usage("too much context is queued already", "wait for the run"))
    }

    fn line_up(&mut self, message: Message, queue: Queue) -> Result<(), Error> {
        if !self.queues.of(queue).push(message) {
            return Err(Error::usage(
                format!("{} messages are queued already", Waiting::CAPACITY),
                "wait for some to land",
            ));
        }
        self.publish_queues();
        self.crew.iter_mut().filter(|_| queue == Queue::Steering).for_each(Crew::end_waits);
        Ok(())
    }

    /// One transaction: if the prompts cannot be saved, the context that was waiting for them goes on waiting.
    pub(super) fn start(&mut self, mut prompts: Vec<Message>) -> Result<(), Error> {
        prompts.extend(self.cue(&prompts));
        let (bulletins, delivery) = self.crew.as_ref().and_then(Crew::bulletins).unzip();
        let model = &self.choice.model;
        let may_be_small = Window::of(model).is_small() || self.shared.registry.is_unloaded(model);
        let is_first_in_small = may_be_small && self.history().is_empty();
        let overview = is_first_in_small.then(|| self.bench.overview()).flatten();
        let context = overview.into_iter().chain(self.queues.context.iter().cloned());
        let messages: Vec<_> = context.chain(bulletins).chain(prompts).collect();
        let entries: Vec<_> = self.deliver(delivery, |journal| {
            messages.into_iter().map(|message| journal.stage_message(message)).collect()
        })?;
        self.stir();
        self.queues.context.take_all();
        entries.iter().for_each(|entry| self.note_stored(entry));
        if !entries.iter().any(|entry| is_prompt(entry)) {
            self.aim_snapshots();
            self.open_record();
        }
        self.recovery.begin_run();
        self.liaison.is_stopping = false;
        self.router.expect_run();
        self.turns.start(self.history(), Work::Answer(entries.len()));
        Ok(())
    }

    /// What asks the root for a note, if one of these prompts corrects it.
    fn cue(&self, prompts: &[Message]) -> Option<Message> {
        let can_propose = self.crew.is_some() && self.runtime.tools.iter().any(|tool| tool.spec().name == memory::NAME);
        let replies = |kind: &EntryKind| Some(kind.message()?.as_assistant()?.text());
        let last_reply = (can_propose && !prompts.is_empty()).then(|| self.journal.tree.latest(replies))??;
        prompts.iter().find_map(|prompt| reflection::cue(prompt, &last_reply))
    }

    pub(super) fn abort(&mut self) {
        self.call_off_errands();
        self.context.withdraw_demand();
        self.take_queued();
        self.stop_root();
    }

    /// Ends its run, or else its wait for workers or for a goal's checks.
    pub(super) fn stop_root(&mut self) {
        self.turns.cancel();
        if !self.turns.is_running() && (self.is_waiting() || self.is_judging_goal()) {
            self.stay_put(Ok(Some(Outcome::Cancelled)));
        }
    }

    pub(super) fn take_queued(&mut self) -> Vec<Prompt> {
        let queued = [self.queues.steering.take_all(), self.queues.follow_up.take_all()].concat();
        if !queued.is_empty() {
            self.publish_queues();
        }
        queued.iter().map(|message| message.input().into()).collect()
    }

    pub(super) async fn hear(&mut self, report: Report) {
        match report {
            Report::Notice(message) => self.notify(message),
            Report::Event(event) => {
                self.note_call(&event);
                self.duty.iter().for_each(|duty| duty.note_event(&event));
                self.audience.publish(Event::Run(event));
            }
            Report::Plan(reply) => self.plan(reply).await,
            Report::Loaded(model) => self.note_loaded(model),
            Report::Unusable(cause, reply) => _ = reply.send(self.route_past(&cause)),
            Report::Fit(size, reply) => _ = reply.send(self.fit(size)),
            Report::Shrunk(summarised, reply) => _ = reply.send(self.shrunk(summarised)),
            Report::Commit(message, reply) => _ = reply.send(self.commit(message)),
            Report::Take(queue, reply) => _ = reply.send(self.take(queue)),
            Report::Recover(failure, attempt, reply) => _ = reply.send(self.recover(&failure, attempt).await),
            Report::Finished(finished) => self.finish(*finished),
        }
    }

    pub(super) fn history(&self) -> Vec<Arc<Message>> {
        self.journal.tree.context().into_iter().map(|each| each.message).collect()
    }

    async fn plan(&mut self, reply: PlanReply) {
        if let Some(duty) = &mut self.duty {
            if duty.hold(reply, &self.journal) {
                self.turns.cancel();
            }
            return;
        }
        let spent = self.journal.spent;
        let within_budget =
            self.crew.as_mut().map_or(Ok(()), |crew| crew.check_budget(spent).and_then(|()| crew.check_rounds(spent)));
        if within_budget.is_err() {
            self.step();
        }
        _ = reply.send(match within_budget.and_then(|()| self.take_up_mcp_tools()) {
            Ok(()) => {
                let runtime = self.route().await;
                Ok((self.choice.clone(), runtime))
            }
            Err(error) => Err(error),
        });
    }

    /// A change of the tools is recorded before the request that shows it.
    fn take_up_mcp_tools(&mut self) -> Result<(), Error> {
        if !self.bench.mcp.take_change() {
            return Ok(());
        }
        self.refresh_runtime();
        self.journal.save_if_stored()
    }

    pub(super) fn commit(&mut self, message: Arc<Message>) -> Result<(), Error> {
        let entry = self.journal.stage_message(message.clone());
        let mut delivery = None;
        if let Message::ToolResult(result) = &*message {
            self.note_steps(result);
            delivery = self.crew.as_ref().and_then(|crew| crew.delivered_by(result));
        }
        self.deliver(delivery, |_| {}).map(|()| self.note_stored(&entry))
    }

    fn note_stored(&mut self, entry: &Entry) {
        let Some(message) = entry.kind.message() else { return };
        self.router.note_stored(&message);
        match &*message {
            Message::User(_) if self.duty.is_none() => {
                self.crew.iter_mut().for_each(Crew::note_prompt);
                if self.journal.is_stored() {
                    self.shared.snapshots.aim(&self.shared.session_id, Some(&entry.id));
                    self.open_record();
                }
            }
            Message::Assistant(reply) if reply.is_complete() => self.note_answer(&reply.usage),
            _ => {}
        }
    }

    fn open_record(&self) {
        if self.runtime.tools.iter().any(|tool| !tool.is_read_only()) {
            self.shared.snapshots.reopen();
        }
    }

    async fn recover(&mut self, failure: &Failure, attempt: u32) -> Recovery {
        // A worker keeps its model, and its waits are stored, so the crew retries it.
        if is_outage(failure) && self.duty.is_some() {
            return Recovery::GiveUp;
        } else if self.route_past_failure(failure, attempt) {
            return Recovery::Changed;
        }
        match self.recovery.decide(failure, attempt, &self.choice, self.duty.is_none(), &self.shared).await {
            Remedy::Same(recovery) => recovery,
            Remedy::Compact
                if self.context.overflowed(
                    failure.kind,
                    &self.journal.tree,
                    &self.choice.model,
                    &self.shared.config.settings,
                ) =>
            {
                Recovery::Changed
            }
            Remedy::Compact => Recovery::GiveUp,
            Remedy::Switch { to, notice } => {
                // Not recorded as the session's model, so that the next start tries the user's first choice again.
                self.end_routing(RoutingOutcome::Failed);
                self.adopt(to);
                self.notify(notice);
                Recovery::Changed
            }
        }
    }

    fn take(&mut self, queue: Queue) -> Vec<Message> {
        let mut messages = if std::mem::take(&mut self.queues.is_steered) { Vec::new() } else { self.dequeue(queue) };
        messages.extend(self.cue(&messages));
        messages.extend(self.duty.as_mut().and_then(|duty| duty.take_letters(&mut self.journal)));
        let is_last_word =
            messages.is_empty() && !self.crew.as_ref().is_some_and(|crew| crew.is_active() || crew.would_wake(0));
        let last = self.journal.last_message();
        if let (Queue::FollowUp, true, Some(check), Some(Message::Assistant(reply))) =
            (queue, is_last_word, &mut self.answer, last)
        {
            messages.extend(check.correction(&reply.text()));
        }
        if !messages.is_empty() || matches!(last, Some(Message::ToolResult(_))) {
            // A worker's letter has to be the next thing that is saved.
            let at = if self.duty.is_some() { messages.len() } else { 0 };
            messages.splice(at..at, self.queues.context.take());
        }
        messages
    }

    pub(super) fn dequeue(&mut self, queue: Queue) -> Vec<Message> {
        let messages = self.queues.of(queue).take();
        if !messages.is_empty() {
            self.publish_queues();
        }
        messages
    }

    fn publish_queues(&mut self) {
        let (steering, follow_up) = (self.queues.steering.texts(), self.queues.follow_up.texts());
        self.publish(SessionEvent::QueueUpdate { steering, follow_up });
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
