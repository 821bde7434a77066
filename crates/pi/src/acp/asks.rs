//! Approvals, questions, workers' requests and extensions' dialogs, all as permission requests.

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate as Update};
use coding_agent::api::{Command, PendingApproval, SessionEvent};
use tokio::task::{AbortHandle, JoinSet};

use crate::acp::content;
use crate::acp::updates::Updates;
use crate::remote::{Ask, Effect, Topic};

const DISMISS: &str = "dismiss";

#[derive(Default)]
pub(super) struct Asks {
    open: Vec<Open>,
    /// Each gives the place of the choice that was made, if one was.
    answers: JoinSet<Option<usize>>,
}

struct Open {
    ask: Ask,
    task: AbortHandle,
    /// Made up for a request that belongs to no call of the root's.
    own_call: Option<String>,
}

impl Asks {
    pub(super) fn hear(&mut self, event: &SessionEvent, updates: &Updates) {
        self.withdraw(|topic| topic.is_ended_by(event), updates);
        let Some(ask) = Ask::of(event).filter(|ask| self.open.iter().all(|open| open.ask.topic != ask.topic)) else {
            return;
        };
        let is_roots = matches!(
            event,
            SessionEvent::ApprovalRequested(PendingApproval { worker: None, .. }) | SessionEvent::QuestionAsked { .. }
        );
        let running = updates.only_call().filter(|_| is_roots);
        let call_id = running.map_or_else(|| format!("ask-{}-{:?}", ai::now_ms(), ask.topic), Into::into);
        if ask.choices.is_empty() {
            updates.notice(&format!("an extension asked for text, which this protocol cannot carry: {}", ask.title));
            let task = self.answers.spawn_local(async { None });
            return self.open.push(Open { ask, task, own_call: None });
        }
        if running.is_none() {
            updates.send(Update::ToolCall(acp::ToolCall::new(call_id.clone(), &ask.title)));
        }
        let fields = acp::ToolCallUpdateFields::new()
            .title(ask.title.clone())
            .status(acp::ToolCallStatus::Pending)
            .content((!ask.detail.is_empty()).then(|| vec![content::verbatim(&ask.detail)]));
        let call = acp::ToolCallUpdate::new(call_id.clone(), fields);
        let request = acp::RequestPermissionRequest::new(updates.session.clone(), call, options(&ask));
        let client = updates.client.clone();
        let task = self.answers.spawn_local(async move {
            let response: acp::RequestPermissionResponse =
                client.request("session/request_permission", request).await?;
            let acp::RequestPermissionOutcome::Selected(selected) = response.outcome else { return None };
            selected.option_id.0.parse().ok()
        });
        self.open.push(Open { ask, task, own_call: running.is_none().then_some(call_id) });
    }

    /// What to tell the session of the editor's next answer. Cancelling this loses nothing.
    pub(super) async fn next(&mut self, updates: &Updates) -> Option<Command> {
        loop {
            let Ok((task, chosen)) = self.answers.join_next_with_id().await? else { continue };
            let Some(at) = self.open.iter().position(|open| open.task.id() == task) else { continue };
            let Open { ask: Ask { topic, choices, .. }, own_call, .. } = self.open.remove(at);
            let choice = chosen.and_then(|place| choices.into_iter().nth(place));
            end(own_call, choice.as_ref().is_some_and(|choice| choice.effect != Effect::Refuses), updates);
            return Some(choice.map_or_else(|| topic.otherwise(None), |choice| choice.command));
        }
    }

    pub(super) fn withdraw(&mut self, is_over: impl Fn(&Topic) -> bool, updates: &Updates) {
        for open in self.open.extract_if(.., |open| is_over(&open.ask.topic)) {
            open.task.abort();
            end(open.own_call, false, updates);
        }
    }
}

fn options(ask: &Ask) -> Vec<acp::PermissionOption> {
    let choices = ask.choices.iter().enumerate().map(|(place, choice)| {
        let kind = match choice.effect {
            Effect::Allows => acp::PermissionOptionKind::AllowOnce,
            Effect::Lasts => acp::PermissionOptionKind::AllowAlways,
            Effect::Refuses => acp::PermissionOptionKind::RejectOnce,
        };
        acp::PermissionOption::new(place.to_string(), &choice.label, kind)
    });
    let has_no_way_out = ask.choices.iter().all(|choice| choice.effect != Effect::Refuses);
    let dismiss = || acp::PermissionOption::new(DISMISS, "Do not answer", acp::PermissionOptionKind::RejectOnce);
    choices.chain(has_no_way_out.then(dismiss)).collect()
}

fn end(own_call: Option<String>, is_allowed: bool, updates: &Updates) {
    let status = if is_allowed { acp::ToolCallStatus::Completed } else { acp::ToolCallStatus::Failed };
    if let Some(id) = own_call {
        updates.send(Update::ToolCallUpdate(acp::ToolCallUpdate::new(
            id,
            acp::ToolCallUpdateFields::new().status(status),
        )));
    }
}
