//! What the screen does with a session's events.

use std::time::Duration;

use coding_agent::api::{Event, RunEvent, SessionEvent, extension_failure};
use coding_agent::session::Events;

use crate::app::App;
use crate::app::asks::BELL;
use crate::theme::Tone;
use crate::words;
use crate::{terminal, text};

/// After a shorter run, the user is still looking.
const WORTH_A_BELL: Duration = Duration::from_secs(5);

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
            Event::Session(SessionEvent::TaskUpdate { task }) => {
                let visit = self.visit.iter_mut().filter(|visit| task.agent_id.as_ref() == Some(&visit.worker));
                visit.for_each(|visit| visit.is_stale = true);
                self.roster.send_modify(|roster| roster.update(*task));
                return false;
            }
            // A notice can start a run with no word from the user.
            Event::Run(RunEvent::TurnStart) => {
                self.withdraw_plan();
                return false;
            }
            // A spinner sends many of these.
            Event::Session(SessionEvent::ExtensionDisplay(display)) => {
                self.display(display);
                return false;
            }
            Event::Session(event) => event,
            Event::Run(event) => {
                self.status_is_stale |=
                    matches!(event, RunEvent::MessageEnd { .. } | RunEvent::ToolExecutionEnd { .. });
                return false;
            }
        };
        self.status_is_stale = true;
        match event {
            SessionEvent::Notice { message } => self.transcript.note(Tone::Warning, &message),
            SessionEvent::RoutingStart { tier, model, reason } => {
                self.transcript.note(Tone::Dim, &words::route(tier, &model, &reason));
            }
            SessionEvent::ResearchEnd { report, failure, .. } => {
                report.iter().for_each(|report| self.transcript.markdown(report));
                failure.iter().for_each(|failure| self.transcript.note(Tone::Warning, failure));
            }
            SessionEvent::JobEnded { command, ending, .. } => {
                self.transcript.note(Tone::Dim, &format!("The job `{}` {ending}.", text::line(&command, 40)));
            }
            SessionEvent::ApprovalRequested(pending) => self.ask_approval(pending),
            SessionEvent::QuestionAsked { id, question } => self.ask_question(id, question),
            SessionEvent::ApprovalResolved { id, .. } => self.withdraw_call(id),
            SessionEvent::DialogOpened(dialog) => self.open_extension_dialog(dialog),
            SessionEvent::DialogClosed { id } => self.withdraw_dialog(id),
            SessionEvent::ExtensionError { extension_path, event, error } => {
                self.transcript.note(Tone::Error, &extension_failure(&extension_path, &event, &error));
            }
            SessionEvent::ShutdownRequested => self.exit = Some(std::process::ExitCode::SUCCESS),
            SessionEvent::CommandsChanged => self.reload_settings(),
            SessionEvent::AgentWaiting => self.send_what_waited().await,
            SessionEvent::HistoryChanged => match self.subscribe().await {
                Ok(view) => self.transcript.switch_branch(&view.messages),
                Err(error) => self.transcript.error(&error),
            },
            SessionEvent::AgentSettled { aborted: true, .. } => {
                self.transcript.note_stop();
                self.tell_what_runs();
                if self.jobs() > 0 {
                    self.transcript.note(Tone::Dim, "Background jobs still run; /jobs stops them.");
                }
                self.send_what_waited().await;
            }
            SessionEvent::AgentSettled { answer, error, .. } => {
                error.iter().for_each(|error| self.transcript.error(error));
                if answer.is_some() && self.launch.is_planning {
                    self.ask_about_plan();
                } else if ran_for >= WORTH_A_BELL {
                    terminal::write(BELL);
                }
                self.send_what_waited().await;
            }
            _ => {}
        }
        true
    }

    /// What the user has lined up for when the root stops.
    async fn send_what_waited(&mut self) {
        self.send_offered().await;
        self.run_held_command().await;
    }
}
