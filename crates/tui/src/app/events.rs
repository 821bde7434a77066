//! What the screen does with a session's events, and with the answers to what the session asks.

use std::time::Duration;

use coding_agent::api::{Answer, Command, Event, RunEvent, SessionEvent};
use coding_agent::session::{Events, SessionChoice};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::app::App;
use crate::desk::Launch;
use crate::dialogs::{Accept, Approval, Dialog, Question};
use crate::theme::Role;
use crate::{terminal, text};

/// A key that comes sooner than this was typed before the request could be read.
const READING_TIME: Duration = Duration::from_millis(400);
/// After a shorter run, the user is still looking.
const WORTH_A_BELL: Duration = Duration::from_secs(5);
const BELL: &[u8] = b"\x07";
const PLAN_ACCEPTED: &str = "I accept the plan. Carry it out.";

/// Something that waits for the user, above the editor.
pub(super) struct Ask {
    /// The session's, or `None` for a plan.
    id: Option<u64>,
    pub dialog: Box<dyn Dialog>,
    outcome: Box<dyn FnMut() -> Option<Outcome>>,
    /// `None` while the keyboard stays with the draft.
    pub takes_keys_from: Option<Instant>,
}

enum Outcome {
    Approval { id: u64, answer: Answer, receipt: String },
    Reply(u64, String),
    Plan { is_accepted: bool },
}

impl App {
    /// A command's word on what it did must come after the events that it caused, or a reload would wipe it.
    pub(super) async fn catch_up(&mut self) {
        for _ in 0..self.events.as_ref().map_or(0, Events::len) {
            let Some(Ok(numbered)) = self.events.as_mut().map(Events::try_recv) else { return };
            self.hear(numbered.event).await;
        }
    }

    /// Says whether the event should be drawn at once.
    pub(super) async fn hear(&mut self, event: Event) -> bool {
        self.transcript.apply(&event);
        let ran_for = self.activity.elapsed();
        self.activity.hear(&event);
        let event = match event {
            Event::Session(event) => event,
            Event::Run(event) => {
                self.status_is_stale |=
                    matches!(event, RunEvent::MessageEnd { .. } | RunEvent::ToolExecutionEnd { .. });
                return false;
            }
        };
        self.status_is_stale = true;
        match event {
            SessionEvent::Notice { message } => self.transcript.note(Role::Warning, &message),
            SessionEvent::JobEnded { command, ending, .. } => {
                self.transcript.note(Role::Dim, &format!("The job `{}` {ending}.", text::line(&command, 40)));
            }
            SessionEvent::ApprovalRequested(pending) => {
                let (id, action) = (pending.id, pending.request.action.clone());
                self.ask(
                    Some(id),
                    |reply| Approval::new(pending.request, reply),
                    move |answer| Outcome::Approval { id, receipt: receipt(&action, &answer), answer },
                );
            }
            SessionEvent::QuestionAsked { id, question } => {
                self.ask(Some(id), |reply| Question::new(question, reply), move |answer| Outcome::Reply(id, answer));
            }
            SessionEvent::ApprovalResolved { id, .. } => self.asks.retain(|ask| ask.id != Some(id)),
            SessionEvent::HistoryChanged => match self.subscribe().await {
                Ok(snapshot) => self.transcript.switch_branch(&snapshot.messages),
                Err(error) => self.transcript.error(&error),
            },
            SessionEvent::AgentSettled { aborted: true, .. } => {
                self.transcript.note_stop();
                if self.jobs() > 0 {
                    self.transcript.note(Role::Dim, "Background jobs still run; /jobs stops them.");
                }
                self.send_offered().await;
                self.run_held_command().await;
            }
            SessionEvent::AgentSettled { answer, error, .. } => {
                error.iter().for_each(|error| self.transcript.error(error));
                if answer.is_some() && self.launch.is_planning {
                    self.ask(None, Accept::new, |is_accepted| Outcome::Plan { is_accepted });
                } else if ran_for >= WORTH_A_BELL {
                    terminal::write(BELL);
                }
                self.send_offered().await;
                self.run_held_command().await;
            }
            _ => {}
        }
        true
    }

    fn ask<T: Send + 'static, D: Dialog + 'static>(
        &mut self,
        id: Option<u64>,
        dialog: impl FnOnce(oneshot::Sender<T>) -> D,
        outcome: impl Fn(T) -> Outcome + 'static,
    ) {
        let (reply, mut answer) = oneshot::channel();
        self.asks.push_back(Ask {
            id,
            dialog: Box::new(dialog(reply)),
            outcome: Box::new(move || answer.try_recv().ok().map(&outcome)),
            takes_keys_from: self.editor.is_empty().then(|| Instant::now() + READING_TIME),
        });
        terminal::write(BELL);
    }

    /// A request that waited out of sight must not take a key that was meant for what covered it.
    fn restart_reading_time(&mut self) {
        if let Some(ask) = self.asks.front_mut() {
            ask.takes_keys_from = self.editor.is_empty().then(|| Instant::now() + READING_TIME);
        }
    }

    /// A plan that the user has talked past waits no longer.
    pub(super) fn withdraw_plan(&mut self) {
        self.asks.retain(|ask| ask.id.is_some());
    }

    pub(super) async fn collect_answers(&mut self) {
        if self.dialogs.extract_if(.., |dialog| dialog.is_closed()).count() > 0 {
            self.restart_reading_time();
        }
        let Some(mut ask) = self.asks.pop_front_if(|ask| ask.dialog.is_closed()) else { return };
        self.restart_reading_time();
        match (ask.outcome)() {
            Some(Outcome::Approval { id, answer, receipt }) => match self.send(Command::Answer(id, answer)).await {
                true => self.transcript.note(Role::Dim, &receipt),
                false => self.stop().await,
            },
            Some(Outcome::Reply(id, answer)) => _ = self.send(Command::Reply(id, answer)).await,
            Some(Outcome::Plan { is_accepted: true }) => {
                let desk = self.desk();
                // A session that is not stored opens again empty.
                let lost_plan =
                    self.transcript.last_answer().filter(|_| desk.launch.options.session == SessionChoice::Unsaved);
                let prompt = lost_plan.map_or(PLAN_ACCEPTED.into(), |plan| format!("{PLAN_ACCEPTED}\n\n{plan}"));
                self.spawn(async move {
                    let session = desk.reopen(Launch { is_planning: false, ..desk.launch.clone() }).await?;
                    session.send(Command::Prompt(prompt.as_str().into())).await
                });
            }
            // Or the run would wait for an answer that cannot be given any more.
            None if ask.id.is_some() => self.stop().await,
            _ => {}
        }
    }
}

fn receipt(action: &str, answer: &Answer) -> String {
    let verdict = match answer {
        Answer::Once => "Allowed once",
        Answer::Session => "Allowed for this session",
        Answer::Always => "Always allowed here",
        Answer::No { .. } => "Refused",
    };
    format!("{verdict}: {action}")
}
