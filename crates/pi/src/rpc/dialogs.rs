//! Approvals, questions, workers' requests and extensions' dialogs, all as upstream's `extension_ui_request`.

use coding_agent::api::{Command, DialogAnswer, SessionEvent};
use serde_json::{Value, json};

use crate::remote::{Ask, Outgoing, Topic};

#[derive(Default)]
pub(super) struct Dialogs {
    open: Vec<(String, Ask)>,
    /// Counts across sessions, so that a late answer can never meet another's request.
    sent: u64,
}

impl Dialogs {
    /// Returns whether the event has been dealt with.
    pub(super) fn show(&mut self, event: &SessionEvent, outgoing: &Outgoing) -> bool {
        self.withdraw(|topic| topic.is_ended_by(event), outgoing);
        let ask = Ask::of(event);
        let mut request = match (event, &ask) {
            (SessionEvent::DialogClosed { .. } | SessionEvent::ApprovalResolved { .. }, _) => return true,
            (_, Some(ask)) if self.open.iter().any(|(_, open)| open.topic == ask.topic) => return true,
            (SessionEvent::ExtensionDisplay(display), _) => json!(display),
            (SessionEvent::DialogOpened(pending), _) => json!(pending.dialog),
            (_, Some(Ask { title, detail, choices, .. })) => {
                let options: Vec<_> = choices.iter().map(|choice| &choice.label).collect();
                json!({"method": "select", "title": format!("{title}\n\n{detail}").trim_end(), "options": options})
            }
            _ => return false,
        };
        self.sent += 1;
        let id = format!("ui-{}", self.sent);
        (request["type"], request["id"]) = ("extension_ui_request".into(), id.as_str().into());
        outgoing.push(&request);
        self.open.extend(ask.map(|ask| (id, ask)));
        true
    }

    pub(super) fn withdraw(&mut self, is_over: impl Fn(&Topic) -> bool, outgoing: &Outgoing) {
        for (id, _) in self.open.extract_if(.., |(_, ask)| is_over(&ask.topic)) {
            outgoing.push(&json!({"type": "dialog_closed", "id": id}));
        }
    }

    /// Refuses an extension's dialog, if one is open.
    pub(super) fn dismiss(&mut self) -> Option<Command> {
        let at = self.open.iter().position(|(_, ask)| matches!(ask.topic, Topic::Dialog(_)))?;
        Some(self.open.remove(at).1.topic.otherwise(None))
    }

    /// `None` for a dialog that is not open: clients answer late, and also answer what needs no answer.
    pub(super) fn answer(&mut self, response: &Value) -> Option<Command> {
        let at = self.open.iter().position(|(id, _)| response["id"] == *id)?;
        let (_, Ask { topic, choices, .. }) = self.open.remove(at);
        let (value, mut choices) = (response["value"].as_str(), choices.into_iter());
        let chosen = match (&topic, response["confirmed"].as_bool()) {
            _ if response["cancelled"] == true => return Some(topic.otherwise(None)),
            _ if value.is_some() => choices.find(|choice| Some(choice.label.as_str()) == value),
            (Topic::Dialog(id), Some(yes)) => return Some(Command::AnswerDialog(*id, DialogAnswer::Confirmed(yes))),
            (Topic::Approval(_) | Topic::Work(_), Some(true)) => choices.next(),
            _ => None,
        };
        Some(chosen.map_or_else(|| topic.otherwise(value.map(Into::into)), |choice| choice.command))
    }
}

pub(super) fn is_answer(line: &Value) -> bool {
    line["type"] == "extension_ui_response"
}
