//! What waits for the user above the editor, and what becomes of the answers.

use std::time::Duration;

use coding_agent::api::{Answer, Command, DialogAnswer, PendingApproval, Question, WorkCommand, WorkRequest};
use coding_agent::session::SessionChoice;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::app::App;
use crate::desk::Launch;
use crate::dialogs::{ApprovalDialog, ChoiceDialog, Dialog, QuestionDialog};
use crate::terminal;
use crate::theme::Tone;

/// A key that comes sooner than this was typed before the request could be read.
const READING_TIME: Duration = Duration::from_millis(400);
pub(super) const BELL: &[u8] = b"\x07";
const PLAN_ACCEPTED: &str = "I accept the plan. Carry it out.";

pub(super) struct Ask {
    subject: Subject,
    pub dialog: Box<dyn Dialog>,
    outcome: Box<dyn FnMut() -> Option<Outcome>>,
    /// `None` while the keyboard stays with the draft.
    pub takes_keys_from: Option<Instant>,
}

#[derive(PartialEq)]
enum Subject {
    /// An approval or a question, and the worker whose call waits for it, if the root's does not.
    Call(u64, Option<String>),
    /// A request that waits in the store.
    Request(String),
    /// An extension's dialog.
    Dialog(u64),
    Plan,
}

enum Outcome {
    Answer { command: Command, receipt: Option<String> },
    Plan { is_accepted: bool },
}

impl Ask {
    pub(super) fn worker(&self) -> Option<&str> {
        if let Subject::Call(_, worker) = &self.subject { worker.as_deref() } else { None }
    }
}

impl App {
    pub(super) fn ask_approval(&mut self, PendingApproval { id, worker, request }: PendingApproval) {
        let (asker, action) = (worker.as_deref().map(|worker| self.name_of(worker)), request.action.clone());
        let whom = asker.as_ref().map(|asker| format!(", for {asker}")).unwrap_or_default();
        self.ask(
            Subject::Call(id, worker),
            |reply| ApprovalDialog::new(request, asker, reply),
            move |answer| {
                let receipt = Some(format!("{}{whom}: {action}", verdict(&answer)));
                Outcome::Answer { command: Command::Answer(id, answer), receipt }
            },
        );
    }

    pub(super) fn ask_question(&mut self, id: u64, question: Question) {
        let outcome = move |answer| Outcome::Answer { command: Command::Reply(id, answer), receipt: None };
        self.ask(Subject::Call(id, None), |reply| QuestionDialog::new(question, reply), outcome);
    }

    pub(super) fn ask_for_extension<T: Send + 'static, D: Dialog + 'static>(
        &mut self,
        id: u64,
        dialog: impl FnOnce(oneshot::Sender<T>) -> D,
        answer: fn(T) -> DialogAnswer,
    ) {
        let outcome = move |given| Outcome::Answer { command: Command::AnswerDialog(id, answer(given)), receipt: None };
        self.ask(Subject::Dialog(id), dialog, outcome);
    }

    pub(super) fn withdraw_dialog(&mut self, id: u64) {
        self.withdraw(|subject| *subject == Subject::Dialog(id));
    }

    pub(super) fn ask_about_plan(&mut self) {
        self.ask(Subject::Plan, ChoiceDialog::about_plan, |is_accepted| Outcome::Plan { is_accepted });
    }

    /// Shows the stored requests that are new, and takes away those that wait no longer.
    pub(super) fn match_requests(&mut self) {
        let mut requests = self.roster.borrow().requests.clone();
        let waits = |id: &String| requests.iter().any(|request| request.id == *id);
        self.postponed.retain(waits);
        self.withdraw(|subject| matches!(subject, Subject::Request(id) if !waits(id)));
        requests.retain(|request| !self.postponed.contains(&request.id));
        for WorkRequest { id, task, question } in requests {
            let title = task.map_or("The workers ask".into(), |task| format!("{task} asks"));
            let (answers, detail) = ([("y yes", true), ("n no", false)], question.clone());
            self.ask(
                Subject::Request(id.clone()),
                |reply| ChoiceDialog::between(&title, &detail, answers, reply).postponable(),
                move |is_approved| Outcome::Answer {
                    command: Command::Work(WorkCommand::Answer { request: id.clone(), is_approved }),
                    receipt: Some(format!("{}: {question}", if is_approved { "Allowed" } else { "Refused" })),
                },
            );
        }
    }

    /// Does nothing if it is being asked already.
    fn ask<T: Send + 'static, D: Dialog + 'static>(
        &mut self,
        subject: Subject,
        dialog: impl FnOnce(oneshot::Sender<T>) -> D,
        outcome: impl Fn(T) -> Outcome + 'static,
    ) {
        if self.asks.iter().any(|ask| ask.subject == subject) {
            return;
        }
        if self.asks.is_empty() {
            terminal::write(BELL);
        }
        let (reply, mut answer) = oneshot::channel();
        self.asks.push_back(Ask {
            subject,
            dialog: Box::new(dialog(reply)),
            outcome: Box::new(move || answer.try_recv().ok().map(&outcome)),
            takes_keys_from: self.editor.is_empty().then(|| Instant::now() + READING_TIME),
        });
    }

    /// A request that waited out of sight must not take a key that was meant for what covered it.
    fn restart_reading_time(&mut self) {
        if let Some(ask) = self.asks.front_mut() {
            ask.takes_keys_from = self.editor.is_empty().then(|| Instant::now() + READING_TIME);
        }
    }

    fn withdraw(&mut self, is_over: impl Fn(&Subject) -> bool) {
        let was_in_sight = self.asks.front().is_some_and(|ask| is_over(&ask.subject));
        self.asks.retain(|ask| !is_over(&ask.subject));
        if was_in_sight {
            self.restart_reading_time();
        }
    }

    pub(super) fn withdraw_call(&mut self, id: u64) {
        self.withdraw(|subject| matches!(subject, Subject::Call(asked, _) if *asked == id));
    }

    /// A plan that the conversation has gone past waits no longer.
    pub(super) fn withdraw_plan(&mut self) {
        self.withdraw(|subject| *subject == Subject::Plan);
    }

    pub(super) async fn collect_answers(&mut self) {
        if self.dialogs.extract_if(.., |dialog| dialog.is_closed()).count() > 0 {
            self.restart_reading_time();
        }
        let Some(mut ask) = self.asks.pop_front_if(|ask| ask.dialog.is_closed()) else { return };
        self.restart_reading_time();
        match (ask.outcome)() {
            Some(Outcome::Answer { command, receipt }) => {
                if !self.send(command).await {
                    return self.go_without_answer(ask.subject).await;
                }
                let visited = self.visit.as_mut().map(|visit| &mut visit.transcript);
                for transcript in visited.into_iter().chain([&mut self.transcript]) {
                    receipt.iter().for_each(|receipt| transcript.note(Tone::Dim, receipt));
                }
                self.doubt_roster();
            }
            Some(Outcome::Plan { is_accepted: true }) => self.carry_out_plan(),
            _ => self.go_without_answer(ask.subject).await,
        }
    }

    async fn go_without_answer(&mut self, subject: Subject) {
        match subject {
            // Or the run would wait for an answer that cannot be given any more.
            Subject::Call(_, None) => self.stop().await,
            Subject::Call(_, Some(_)) => {
                let waiting = self.view().await.into_iter().flat_map(|view| view.approvals);
                waiting.for_each(|pending| self.ask_approval(pending));
            }
            Subject::Request(id) => self.postponed.push(id),
            // It may have timed out meanwhile.
            Subject::Dialog(id) => _ = self.try_send(Command::AnswerDialog(id, DialogAnswer::Cancelled)).await,
            Subject::Plan => {}
        }
    }

    fn carry_out_plan(&mut self) {
        let desk = self.desk();
        // A session that is not stored opens again empty.
        let lost_plan = self.transcript.last_answer().filter(|_| desk.launch.options.session == SessionChoice::Unsaved);
        let prompt = lost_plan.map_or(PLAN_ACCEPTED.into(), |plan| format!("{PLAN_ACCEPTED}\n\n{plan}"));
        self.spawn(async move {
            let session = desk.reopen(Launch { is_planning: false, ..desk.launch.clone() }).await?;
            session.send(Command::FollowUp(prompt.as_str().into())).await
        });
    }
}

fn verdict(answer: &Answer) -> &'static str {
    match answer {
        Answer::Once => "Allowed once",
        Answer::Session => "Allowed for this session",
        Answer::Always => "Always allowed here",
        Answer::No { .. } => "Refused",
    }
}
