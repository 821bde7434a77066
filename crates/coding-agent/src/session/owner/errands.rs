//! The owner never waits for an extension, which may be waiting for it, or for a server's prompt. It sends errands, and
//! settles once they are back.

use std::sync::Arc;

use agent::queue::Queue;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::api::{Departure, FrontEnd, Prompt, SessionEvent};
use crate::error::Error;
use crate::extension::{ExtensionFault, Extensions, Preparation, Responder};
use crate::session::owner::Owner;
use crate::session::owner::liaison::{Arrival, Done, LiaisonNews};
use crate::session::owner::reload::Reload;
use crate::slash;

const MAX_ARRIVALS: usize = 100;

impl Owner {
    pub(super) fn extensions(&self) -> Arc<Extensions> {
        self.shared.extensions.clone()
    }

    /// With a run, or with what extensions do before or after one.
    pub(super) fn is_busy(&self) -> bool {
        self.turns.is_running() || self.liaison.unsettled.is_some() && !self.is_waiting()
    }

    pub(super) fn greet_extensions(&mut self) {
        let (extensions, reason) = (self.extensions(), if self.journal.is_stored() { "resume" } else { "startup" });
        if extensions.listens("session_start") {
            self.liaison.send_ahead(async move {
                extensions.tell("session_start", json!({"reason": reason})).await;
                Done::Released
            });
        }
    }

    /// The name and argument, if the text calls an extension's command.
    pub(super) fn extension_command(&self, text: &str) -> Option<(String, String)> {
        let (name, argument) = slash::split(text)?;
        let is_offered = self.shared.extensions.commands().iter().any(|command| command.name == name);
        is_offered.then(|| (name.into(), argument.into()))
    }

    pub(super) fn receive(&mut self, prompt: Prompt, queue: Queue) -> Result<(), Error> {
        let (liaison, extensions) = (&self.liaison, &self.shared.extensions);
        let must_wait = liaison.holds_arrivals || !liaison.arrivals.is_empty();
        let is_wanted = extensions.listens("input") || extensions.listens("before_agent_start");
        let calls_server = self.bench.mcp.is_called_by(&prompt.text)?;
        match must_wait || is_wanted || calls_server || self.extension_command(&prompt.text).is_some() {
            true => self.note_arrival(Arrival { prompt, queue, is_users: true, may_call_command: true }),
            false => self.submit(prompt, queue),
        }
    }

    pub(super) fn note_arrival(&mut self, arrival: Arrival) -> Result<(), Error> {
        if self.liaison.arrivals.len() == MAX_ARRIVALS {
            return Err(Error::usage(format!("{MAX_ARRIVALS} prompts wait for the extensions"), "wait, or abort"));
        }
        self.liaison.arrivals.push_back(arrival);
        self.liaison.expect_settling();
        Ok(())
    }

    pub(super) async fn hear_liaison(&mut self, news: LiaisonNews) {
        let done = match news {
            LiaisonNews::Incoming(incoming) => return self.hear_extension(incoming).await,
            LiaisonNews::DialogIsLate => return self.close_dialogs(|_| false),
            LiaisonNews::Done(done) => done,
        };
        self.liaison.holds_arrivals &= matches!(done, Done::Nothing | Done::Command(_) | Done::Notices(_));
        match done {
            Done::Nothing | Done::Released | Done::Command(Ok(())) => {}
            Done::Command(Err(ExtensionFault { occasion, reason, .. })) => {
                self.fail(Error::failed(
                    format!("/{occasion} failed: {reason}"),
                    "correct its extension, then /reload",
                ));
            }
            Done::Notices(notices) => notices.into_iter().for_each(|message| self.notify(message)),
            Done::Fetched(_, stop) if stop.is_cancelled() => {}
            Done::Fetched(Ok(arrival), _) => self.admit(arrival),
            Done::Fetched(Err(error), _) => self.fail(error),
            Done::Heard(prompt, queue) => self.prepare(prompt, queue),
            Done::Prepared(prompt, queue, Preparation { system, messages }) => {
                if self.shared.extensions.set_system(system) {
                    self.refresh_runtime();
                }
                messages.into_iter().for_each(|message| _ = self.queues.context.push(message));
                self.submit(prompt, queue).unwrap_or_else(|error| self.fail(error));
            }
            Done::Built(built) => self.note_built(*built),
        }
    }

    /// Does all that has become possible. It follows each thing that the owner hears.
    pub(super) fn tend(&mut self) {
        self.tend_reload();
        while !self.liaison.holds_arrivals
            && let Some(arrival) = self.liaison.arrivals.pop_front()
        {
            self.admit(arrival);
        }
        if self.turns.is_running() || self.liaison.holds_arrivals {
            return;
        }
        self.liaison.idle_waiters.drain(..).for_each(|waiter| waiter.answer(Ok(Value::Null)));
        if self.liaison.errands.is_empty() && matches!(self.liaison.reload, Reload::No) && !self.is_waiting() {
            self.publish_unsettled();
            if std::mem::take(&mut self.liaison.wants_shutdown) {
                self.publish(SessionEvent::ShutdownRequested);
            }
        }
    }

    fn publish_unsettled(&mut self) {
        if let Some(settled) = self.liaison.unsettled.take() {
            self.publish(settled);
        }
    }

    fn admit(&mut self, Arrival { prompt, queue, is_users, may_call_command }: Arrival) {
        let extensions = self.extensions();
        if let Some((name, argument)) = self.extension_command(&prompt.text).filter(|_| may_call_command) {
            self.liaison.errands.spawn(async move { Done::Command(extensions.run_command(&name, &argument).await) });
        } else if may_call_command && self.bench.mcp.is_called_by(&prompt.text) != Ok(false) {
            let (servers, stop) = (self.bench.mcp.clone(), self.liaison.stop.clone());
            self.liaison.send_ahead(async move {
                let fetched = servers.expand(prompt, &stop).await;
                Done::Fetched(fetched.map(|prompt| Arrival { prompt, queue, is_users, may_call_command: false }), stop)
            });
        } else if extensions.listens("input") {
            let event = self.input_event(queue, is_users);
            self.liaison.send_ahead(async move {
                extensions.hear_input(prompt, event).await.map_or(Done::Released, |prompt| Done::Heard(prompt, queue))
            });
        } else {
            self.prepare(prompt, queue);
        }
    }

    fn input_event(&self, queue: Queue, is_users: bool) -> Value {
        let is_remote = self.options.as_ref().is_some_and(|options| options.front_end == FrontEnd::Rpc);
        let users = if is_remote { "rpc" } else { "interactive" };
        let mut event = json!({"source": if is_users { users } else { "extension" }});
        if self.turns.is_running() {
            event["streamingBehavior"] = if queue == Queue::Steering { "steer" } else { "followUp" }.into();
        }
        event
    }

    pub(super) fn offer_input(&mut self, prompt: Prompt, queue: Queue, reply: oneshot::Sender<Option<Prompt>>) {
        let (extensions, event) = (self.extensions(), self.input_event(queue, true));
        if !extensions.listens("input") {
            return drop(reply.send(Some(prompt)));
        }
        self.liaison.errands.spawn(async move {
            _ = reply.send(extensions.hear_input(prompt, event).await);
            Done::Nothing
        });
    }

    fn prepare(&mut self, prompt: Prompt, queue: Queue) {
        let extensions = self.extensions();
        if self.turns.is_running() || !extensions.listens("before_agent_start") {
            return self.submit(prompt, queue).unwrap_or_else(|error| self.fail(error));
        }
        let (text, system) = (self.resources.expand(prompt.text.clone()).unwrap_or_default(), self.own_system());
        let secrets = self.bench.grant.secrets.clone();
        self.liaison.send_ahead(async move {
            let preparation = extensions.prepare(&text, &system, &secrets).await;
            Done::Prepared(prompt, queue, preparation)
        });
    }

    /// For what was accepted, and has gone wrong since.
    pub(super) fn fail(&mut self, mut failure: Error) {
        self.bench.grant.secrets.mask(&mut failure.message);
        let is_at_rest = !self.turns.is_running() && !self.is_waiting() && self.liaison.arrivals.is_empty();
        match &mut self.liaison.unsettled {
            Some(SessionEvent::AgentSettled { error: error @ None, .. }) if is_at_rest => *error = Some(failure),
            _ => self.notify(failure.with_next_step()),
        }
    }

    /// Extensions and hooks hear first that the model is done, so that a script does not end before they have.
    pub(super) fn conclude(&mut self, mut settled: SessionEvent, was_prompted: bool) {
        let (extensions, hooks, stop) = (self.extensions(), self.bench.hooks.clone(), self.liaison.stop.clone());
        let is_awaited = extensions.listens("agent_settled") || !hooks.settings.agent_settled.is_empty();
        if was_prompted && is_awaited && !self.liaison.is_closing {
            let aborted = matches!(settled, SessionEvent::AgentSettled { aborted: true, .. });
            self.liaison.errands.spawn(async move {
                extensions.tell("agent_settled", json!({"aborted": aborted})).await;
                Done::Notices(hooks.after_settling(&stop).await)
            });
        }
        if let (SessionEvent::AgentSettled { answer, .. }, Some(SessionEvent::AgentSettled { answer: before, .. })) =
            (&mut settled, self.liaison.unsettled.take().filter(|_| !was_prompted))
        {
            *answer = answer.take().or(before);
        }
        let liaison = &mut self.liaison;
        match liaison.errands.is_empty() && liaison.arrivals.is_empty() && matches!(liaison.reload, Reload::No) {
            true => self.publish(settled),
            false => liaison.unsettled = Some(settled),
        }
    }

    pub(super) fn call_off_errands(&mut self) {
        std::mem::take(&mut self.liaison.stop).cancel();
        self.shared.extensions.interrupt();
        self.liaison.is_stopping = self.is_busy();
        self.liaison.arrivals.clear();
        self.liaison.reload = Reload::No;
        self.close_dialogs(|_| true);
        if let Some(SessionEvent::AgentSettled { aborted, .. }) = &mut self.liaison.unsettled {
            *aborted = true;
        }
    }

    pub(super) fn close_dialogs(&mut self, is_over: impl Fn(&Responder) -> bool) {
        let closed = self.liaison.showcase.close(is_over);
        self.publish_all(closed);
    }

    pub(super) fn ask_leave(&mut self, departure: Departure, reply: oneshot::Sender<bool>) {
        let (name, event) = match departure {
            Departure::New => ("session_before_switch", json!({"reason": "new"})),
            Departure::Resume => ("session_before_switch", json!({"reason": "resume"})),
            Departure::Fork(entry) => ("session_before_fork", json!({"entryId": entry, "position": "before"})),
        };
        let extensions = self.extensions();
        self.liaison.errands.spawn(async move {
            _ = reply.send(extensions.allows(name, event).await);
            Done::Nothing
        });
    }

    /// They may still read the session and add entries to it, but nobody is asked and no run starts.
    pub(super) async fn dismiss_extensions(&mut self) {
        self.publish_unsettled();
        let extensions = self.extensions();
        self.liaison.errands.abort_all();
        let mut farewell = std::pin::pin!(extensions.tell("session_shutdown", json!({"reason": "quit"})));
        while extensions.listens("session_shutdown") {
            tokio::select! {
                biased;
                Some(incoming) = self.liaison.inbox.recv() => self.hear_extension(incoming).await,
                () = &mut farewell => break,
            }
        }
        self.liaison.requests.drain(..).for_each(|(.., cancel)| cancel.cancel());
        extensions.close().await;
    }
}
