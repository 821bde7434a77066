//! The approval requests that are waiting for an answer, and where answers are remembered.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use agent::tree::Tree;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::oneshot;

use crate::api::{Answer, PendingApproval, Rule, SessionEvent};
use crate::config::{Folders, jsonc};
use crate::error::Error;
use crate::grant::approvals::{Appeal, Approvals};
use crate::session::journal::Journal;
use crate::session::own_entry::OwnEntry;

/// Enough to keep a model that hits the same wall over and over from filling the screen.
const MAX_TOLD: usize = 1000;

#[derive(Default)]
pub(super) struct ApprovalDesk {
    pub can_ask: bool,
    /// The rules that hold in all of this project's sessions. It is kept where commands cannot write.
    file: PathBuf,
    waiting: BTreeMap<u64, (PendingApproval, oneshot::Sender<Answer>)>,
    questions: BTreeMap<u64, oneshot::Sender<String>>,
    last_id: u64,
    told: HashSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Remembered {
    rules: Vec<Rule>,
}

/// It leaves out the request's detail: a diff may show lines, even keys, that the model never saw.
#[derive(Serialize, Deserialize)]
struct Receipt {
    action: String,
    rules: Vec<Rule>,
    answer: Answer,
}

impl ApprovalDesk {
    /// Gives `approvals` what was agreed to for this project, and earlier in this session.
    pub(super) fn open(folders: &Folders, tree: &Tree, approvals: &Approvals, can_ask: bool) -> Result<Self, Error> {
        let file = folders.state().join("approvals.json");
        approvals.remember(jsonc::read::<Remembered>(&file)?.rules);
        let receipts = tree.ancestry().filter_map(|kind| OwnEntry::APPROVAL.read::<Receipt>(kind));
        approvals
            .remember(receipts.filter(|receipt| receipt.answer == Answer::Session).flat_map(|receipt| receipt.rules));
        Ok(Self { can_ask, file, ..Self::default() })
    }

    /// `worker` is the one that appeals, if the root does not.
    pub(super) fn hear(&mut self, appeal: Appeal, worker: Option<String>) -> Option<SessionEvent> {
        let message = match appeal {
            Appeal::Ask(request, reply) if self.can_ask => {
                self.last_id += 1;
                let pending = PendingApproval { id: self.last_id, worker, request };
                self.waiting.insert(self.last_id, (pending.clone(), reply));
                return Some(SessionEvent::ApprovalRequested(pending));
            }
            // Dropping the reply says no.
            Appeal::Ask(request, _) => {
                let who = worker.map_or("the model".into(), |worker| format!("worker {worker}"));
                let way = match request.flag.as_str() {
                    "" => "only a person at the screen can allow it".into(),
                    flag => format!("`{flag}` would allow it"),
                };
                format!("denied: {who} asked to {}; {way}", request.action)
            }
            Appeal::Inquire(question, reply) => {
                self.last_id += 1;
                self.questions.insert(self.last_id, reply);
                return Some(SessionEvent::QuestionAsked { id: self.last_id, question });
            }
            Appeal::Tell(message) => message,
            Appeal::Review(..) => return None,
        };
        (self.told.len() < MAX_TOLD && self.told.insert(message.clone())).then_some(SessionEvent::Notice { message })
    }

    /// The answer is on disk before anything acts on it. If that fails, the request goes on waiting.
    pub(super) fn answer(
        &mut self,
        id: u64,
        answer: Answer,
        journal: &mut Journal,
        approvals: &Approvals,
    ) -> Result<SessionEvent, Error> {
        let (PendingApproval { request, .. }, _) = (self.waiting.get(&id)).ok_or_else(|| {
            Error::usage(
                format!("no approval request {id} is waiting"),
                "it was answered already, or its run has ended",
            )
        })?;
        if answer == Answer::Always {
            jsonc::update(&self.file, "rules", |known| {
                let mut rules = known.and_then(|known| known.as_array().cloned()).unwrap_or_default();
                for rule in request.rules.iter().map(|rule| json!(rule)) {
                    if !rules.contains(&rule) {
                        rules.push(rule);
                    }
                }
                Some(rules.into())
            })?;
        }
        let receipt = Receipt { action: request.action.clone(), rules: request.rules.clone(), answer: answer.clone() };
        journal.stage(OwnEntry::APPROVAL.with(receipt));
        journal.save_through_power_loss()?;
        if matches!(answer, Answer::Session | Answer::Always) {
            approvals.remember(request.rules.clone());
        }
        if let Some((_, reply)) = self.waiting.remove(&id) {
            _ = reply.send(answer.clone());
        }
        Ok(SessionEvent::ApprovalResolved { id, answer: Some(answer) })
    }

    pub(super) fn reply(&mut self, id: u64, answer: String) -> Result<SessionEvent, Error> {
        let gone =
            || Error::usage(format!("no question {id} is waiting"), "it was answered already, or its run has ended");
        _ = self.questions.remove(&id).ok_or_else(gone)?.send(answer);
        Ok(SessionEvent::ApprovalResolved { id, answer: None })
    }

    /// Withdraws what a run that has ended was still waiting for: a worker's, or with `None` the root's.
    pub(super) fn withdraw(&mut self, worker: Option<&str>) -> Vec<SessionEvent> {
        let approvals = self.waiting.extract_if(.., |_, (pending, _)| pending.worker.as_deref() == worker);
        let questions = self.questions.extract_if(.., |_, _| worker.is_none());
        let ids = approvals.map(|(id, _)| id).chain(questions.map(|(id, _)| id));
        ids.map(|id| SessionEvent::ApprovalResolved { id, answer: None }).collect()
    }

    pub(super) fn pending(&self) -> Vec<PendingApproval> {
        self.waiting.values().map(|(pending, _)| pending.clone()).collect()
    }
}
