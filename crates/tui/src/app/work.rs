//! Keeps the roster current, opens the board, and shows a worker's transcript in place of the root's.

use coding_agent::Error;
use coding_agent::api::{Command, Prompt, TaskStatus, WorkCommand};

use crate::app::App;
use crate::commands;
use crate::desk::ScreenOrder;
use crate::dialogs::BoardDialog;
use crate::keys::action;
use crate::roster::Roster;
use crate::text;
use crate::theme::Tone;
use crate::transcript::Transcript;

/// While there is one, the editor's messages go to this worker.
pub(super) struct Visit {
    pub worker: String,
    pub transcript: Transcript,
    cursor: i64,
    pub is_stale: bool,
}

impl App {
    /// The transcript that is on screen.
    pub(super) fn shown(&mut self) -> &mut Transcript {
        self.visit.as_mut().map_or(&mut self.transcript, |visit| &mut visit.transcript)
    }

    pub(super) async fn load_board(&mut self) {
        let board = async { self.session.clone()?.board().await }.await;
        self.roster.send_replace(board.map(Roster::from).unwrap_or_default());
        self.postponed.clear();
        self.match_requests();
    }

    /// Ahead of a frame, so however many workers report, this is done at most once for each.
    pub(super) async fn refresh_work(&mut self) {
        let Ok(session) = self.session.clone() else { return };
        let is_stale = self.roster.borrow().is_stale;
        if is_stale && let Ok(board) = session.board().await {
            self.roster.send_modify(|roster| roster.replace(board));
            self.match_requests();
        }
        let asking: Vec<_> = self.asks.iter().filter_map(|ask| ask.worker()).collect();
        self.roster.send_modify(|roster| roster.mark_asking(&asking));

        let Some(visit) = self.visit.as_mut().filter(|visit| visit.is_stale) else { return };
        while std::mem::take(&mut visit.is_stale) {
            match session.transcript(&visit.worker, visit.cursor).await {
                Ok(page) => {
                    page.messages.iter().for_each(|message| visit.transcript.add_stored(message));
                    (visit.cursor, visit.is_stale) = (page.next_cursor, page.has_more);
                }
                Err(error) => visit.transcript.error(&error),
            }
        }
        if self.roster.borrow().latest_of(&visit.worker).is_some_and(|task| task.view.status == TaskStatus::Running) {
            visit.transcript.show_calls_as_running();
        }
    }

    pub(super) fn doubt_roster(&self) {
        self.roster.send_modify(|roster| roster.is_stale = true);
    }

    pub(super) fn open_board(&mut self) {
        if self.roster.borrow().tasks().next().is_none() && !self.roster.borrow().is_paused {
            return self.transcript.note(Tone::Dim, "There are no workers. Ask the model to delegate, or try /review.");
        }
        self.roster.send_modify(Roster::mark_seen);
        let desk = self.desk();
        self.dialogs.push(Box::new(BoardDialog::new(self.roster.subscribe(), move |act| {
            let desk = desk.clone();
            tokio::spawn(async move {
                commands::act(&desk, act).await.map_err(|error| desk.order(ScreenOrder::Error(error)))
            });
        })));
    }

    pub(super) fn start_visit(&mut self, worker: String) {
        let transcript = self.transcript.sibling("a worker's transcript");
        self.visit = Some(Visit { worker, transcript, cursor: 0, is_stale: true });
    }

    pub(super) fn end_visit(&mut self) {
        if self.visit.take().is_some() {
            self.search = None;
            self.transcript.divide("back with the root");
        }
    }

    /// Says whether it was taken.
    pub(super) async fn steer_worker(&mut self, worker: String, prompt: Prompt) -> bool {
        if !prompt.images.is_empty() {
            self.shown().error(&Error::usage("a worker cannot be sent an image", "give it the file's path"));
            return false;
        }
        let is_taken = self.send(Command::Work(WorkCommand::FollowUp { task: worker, text: prompt.text })).await;
        if is_taken {
            self.shown().note(Tone::Dim, "Sent; the worker reads it before its next request.");
        }
        is_taken
    }

    /// What Esc has not stopped.
    pub(super) fn tell_what_runs(&mut self) {
        let workers = self.roster.borrow().live_workers();
        if let Some(live) = workers {
            let note = format!("Still at work: {live}. {} opens the board.", self.board_key());
            self.transcript.note(Tone::Dim, &note);
        }
    }

    pub(super) fn board_key(&self) -> String {
        Some(self.keys.label(action::WORKERS)).filter(|key| !key.is_empty()).unwrap_or_else(|| "/workers".into())
    }

    /// Such as `t1 (Fix the parser)`.
    pub(super) fn name_of(&self, worker: &str) -> String {
        let roster = self.roster.borrow();
        let name =
            roster.latest_of(worker).map(|task| format!("{} ({})", task.view.id, text::line(&task.view.title, 40)));
        name.unwrap_or_else(|| format!("Worker {worker}"))
    }
}
