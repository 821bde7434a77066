//! All that a session can ask of the user, as a choice between answers.

use coding_agent::api::{
    Answer, Command, DialogAnswer, DialogKind, PendingApproval, PendingDialog, SessionEvent, WorkCommand,
};

/// What a request is known by in the session.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Topic {
    Approval(u64),
    Question(u64),
    Dialog(u64),
    Work(String),
}

pub(crate) struct Ask {
    pub topic: Topic,
    pub title: String,
    /// Plain text, which may be a model's.
    pub detail: String,
    pub choices: Vec<Choice>,
}

pub(crate) struct Choice {
    pub label: String,
    pub effect: Effect,
    pub command: Command,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Allows,
    Lasts,
    Refuses,
}

impl Ask {
    /// A dialog that takes text has no choices.
    pub(crate) fn of(event: &SessionEvent) -> Option<Self> {
        let choice = |label: &str, effect, command| Choice { label: label.into(), effect, command };
        let (topic, title, detail, choices) = match event {
            SessionEvent::ApprovalRequested(pending) => return Some(Self::approval(pending)),
            SessionEvent::QuestionAsked { id, question } => {
                let option = |text: &String| choice(text, Effect::Allows, Command::Reply(*id, text.clone()));
                let choices = question.options.iter().map(option).collect();
                (Topic::Question(*id), question.question.clone(), String::new(), choices)
            }
            SessionEvent::WorkRequested { request } => {
                let answer =
                    |is_approved| Command::Work(WorkCommand::Answer { request: request.id.clone(), is_approved });
                let choices = [("Allow", Effect::Allows, true), ("Deny", Effect::Refuses, false)];
                let choices = choices.map(|(label, effect, is_approved)| choice(label, effect, answer(is_approved)));
                (Topic::Work(request.id.clone()), request.question.clone(), String::new(), choices.into())
            }
            SessionEvent::DialogOpened(PendingDialog { id, dialog }) => {
                let answer = |label: &str, effect, answer| choice(label, effect, Command::AnswerDialog(*id, answer));
                let option = |text: &String| answer(text, Effect::Allows, DialogAnswer::Value(text.clone()));
                let (detail, choices) = match &dialog.kind {
                    DialogKind::Select { options } => (String::new(), options.iter().map(option).collect()),
                    DialogKind::Confirm { message } => {
                        let yes = answer("Yes", Effect::Allows, DialogAnswer::Confirmed(true));
                        (message.clone(), vec![yes, answer("No", Effect::Refuses, DialogAnswer::Confirmed(false))])
                    }
                    DialogKind::Input { .. } | DialogKind::Editor { .. } => Default::default(),
                };
                (Topic::Dialog(*id), dialog.title.clone(), detail, choices)
            }
            _ => return None,
        };
        Some(Self { topic, title, detail, choices })
    }

    fn approval(PendingApproval { id, worker, request }: &PendingApproval) -> Self {
        let choices = [
            ("Allow once", Effect::Allows, Answer::Once),
            ("Allow for this session", Effect::Lasts, Answer::Session),
            ("Always allow in this project", Effect::Lasts, Answer::Always),
            ("Deny", Effect::Refuses, Answer::No { reason: String::new() }),
        ];
        let choices =
            choices.into_iter().filter(|(_, effect, _)| *effect != Effect::Lasts || !request.rules.is_empty());
        let rules: String = request.rules.iter().map(|rule| format!("\nA lasting answer allows {rule}")).collect();
        let asker = worker.as_ref().map_or("The model".into(), |worker| format!("Worker {worker}"));
        Self {
            topic: Topic::Approval(*id),
            title: format!("{asker} asks to {}", request.action),
            detail: format!("{}\n\nWhy: {}{rules}", request.detail.trim_end(), request.reason),
            choices: choices
                .map(|(label, effect, answer)| Choice {
                    label: label.into(),
                    effect,
                    command: Command::Answer(*id, answer),
                })
                .collect(),
        }
    }
}

impl Topic {
    /// Whether the event says that this waits no longer.
    pub(crate) fn is_ended_by(&self, event: &SessionEvent) -> bool {
        match (self, event) {
            (Self::Approval(own) | Self::Question(own), SessionEvent::ApprovalResolved { id, .. })
            | (Self::Dialog(own), SessionEvent::DialogClosed { id }) => own == id,
            _ => false,
        }
    }

    /// For an answer that is none of the choices: some text, or nothing at all. It allows nothing.
    pub(crate) fn otherwise(self, text: Option<String>) -> Command {
        match self {
            Self::Approval(id) => Command::Answer(id, Answer::No { reason: text.unwrap_or_default() }),
            Self::Question(id) => Command::Reply(id, text.unwrap_or_default()),
            Self::Dialog(id) => Command::AnswerDialog(id, text.map_or(DialogAnswer::Cancelled, DialogAnswer::Value)),
            Self::Work(request) => Command::Work(WorkCommand::Answer { request, is_approved: false }),
        }
    }
}
